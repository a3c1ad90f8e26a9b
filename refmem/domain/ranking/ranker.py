"""BM25 over one user's records, with decay."""

import math
import re
from collections import Counter
from collections.abc import Callable, Mapping

from refmem.domain.policy import Policy
from refmem.domain.ranking.decay import retention
from refmem.domain.records import Hit, StoredRecord

CANDIDATES = 100
MAX_QUERY_CHARS = 2000
_STOP = frozenset(["a", "an", "the", "is", "my", "i", "what", "of", "to", "in", "and", "it"])


def clip_query(query: str) -> str:
    return query.strip()[:MAX_QUERY_CHARS]


def embedding_text(record: StoredRecord) -> str:
    return f"{record.speaker}: {record.text}" if record.speaker else record.text


def _terms(text: str) -> list[str]:
    words = re.findall(r"[\u4e00-\u9fff]|[^\W\u4e00-\u9fff]+", text.casefold())
    return [word.removesuffix("s") for word in words if word not in _STOP]


class Ranker:
    def __init__(self) -> None:
        self._records: dict[str, tuple[StoredRecord, Counter[str]]] = {}
        self.size_bytes = 0

    def add(self, record: StoredRecord) -> None:
        self.remove(record.id)
        self._records[record.id] = record, Counter(_terms(record.text))
        self.size_bytes += 200 + 20 * len(record.text)

    def remove(self, id: str) -> None:
        if held := self._records.pop(id, None):
            self.size_bytes -= 200 + 20 * len(held[0].text)

    def embedding_query(self, query: str) -> str:
        return query

    def rank(
        self,
        query: str,
        k: int,
        now: float,
        policy: Policy,
        accepts: Callable[[StoredRecord], bool],
        similarities: Mapping[str, float] = {},
        threshold: float = 0.0,
    ) -> list[Hit]:
        scores = {id: cosine for id, cosine in similarities.items() if cosine >= threshold}
        for term in sorted(set(_terms(query))):
            found = {id: held[1][term] for id, held in self._records.items() if term in held[1]}
            rarity = math.log(1 + (len(self._records) - len(found) + 0.5) / (len(found) + 0.5))
            for id, count in found.items():
                scores[id] = scores.get(id, 0.0) + rarity * count / (count + 1.2)
        hits = [
            Hit(held[0], score * retention(held[0], now, policy), {"relevance": score})
            for id, score in scores.items()
            if score > 0 and (held := self._records.get(id)) and accepts(held[0])
        ]
        hits.sort(key=lambda hit: (-hit.score, -hit.record.said_at, hit.record.text, hit.record.id))
        return hits[:k]
