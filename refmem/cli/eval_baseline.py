"""Plain BM25, which `refmem eval` shows beside recall. It shares no code with the ranker."""

import math
import re
from collections import Counter
from collections.abc import Sequence

K1 = 1.2
B = 0.75


def _words(text: str) -> list[str]:
    """Lower-case words, and each Chinese character. Nothing is stemmed or left out."""
    return re.findall(r"[\u4e00-\u9fff]|[^\W\u4e00-\u9fff]+", text.lower())


class Bm25:
    def __init__(self, texts: Sequence[str]) -> None:
        self._counts = [Counter(_words(text)) for text in texts]
        self._lengths = [counts.total() for counts in self._counts]
        self._mean_length = sum(self._lengths) / len(texts)

    def best(self, query: str, k: int) -> list[int]:
        """The positions of the `k` best texts."""
        scores: dict[int, float] = {}
        for word in dict.fromkeys(_words(query)):
            holders = {at: each[word] for at, each in enumerate(self._counts) if word in each}
            idf = math.log(1 + (len(self._counts) - len(holders) + 0.5) / (len(holders) + 0.5))
            for at, count in holders.items():
                damping = K1 * (1 - B + B * self._lengths[at] / self._mean_length)
                scores[at] = scores.get(at, 0.0) + idf * count / (count + damping)
        return sorted(scores, key=lambda at: (-scores[at], at))[:k]
