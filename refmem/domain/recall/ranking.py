"""One query against one user's records: choose the candidates, and put them in order (M4, M5).

The candidates are the best matches by keyword and by meaning, and the records that those lead to.
The filter decides which matches are the best, so it can never leave a result short (I3).
"""

from bisect import insort
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from operator import itemgetter
from typing import NamedTuple

from refmem.domain.policy import Policy
from refmem.domain.recall.decay import retention
from refmem.domain.recall.document import Document
from refmem.domain.recall.query import Query
from refmem.domain.recall.scores import Scores
from refmem.domain.recall.signals import Weighed, contributions, weigh
from refmem.domain.records import Hit, StoredRecord

CANDIDATES = 100  # asked of a vector search
DEPTH = 64  # the matches of each kind that are scored in full
MILD_FLOOR = 0.9  # a steeper decay can bring any match to the top, so then all are candidates
NEAR_MISS = 0.15  # a cosine this far below the threshold finds nothing, but helps to order

Accepts = Callable[[StoredRecord], bool]


class Closeness(NamedTuple):
    """What a vector search found."""

    cosines: Mapping[Document, float]
    threshold: float

    def meanings(self, accepts: Accepts) -> dict[Document, float]:
        """From 0 for a near miss to 1 for the closest, if that is close at all. Closest first."""
        low = self.threshold - NEAR_MISS
        if len(self.cosines) >= CANDIDATES:  # the search was cut short, so count from its last
            low = max(low, min(self.cosines.values()) - 0.01)
        near = [(c, e.place, e) for e, c in self.cosines.items() if c > low and accepts(e.record)]
        near.sort(reverse=True)
        span = max(near[0][0] - low, 2 * NEAR_MISS) if near else 1
        return {entry: (cosine - low) / span for cosine, _, entry in near}


class Ranking:
    """Valid until the records change. A context asks it several times, as its window shifts."""

    def __init__(
        self,
        query: Query,
        tally: Scores,
        closeness: Closeness,
        dated: Sequence[Document],
        now: float,
        policy: Policy,
    ) -> None:
        self._query, self._tally, self._closeness, self._dated = query, tally, closeness, dated
        self._now, self._policy = now, policy
        self._tiers = tally.tiers()
        self._read_so_far: list[Document] = []
        self._last: tuple[object, list[Weighed]] = None, []

    def best(self, k: int, accepts: Accepts, depth: int = DEPTH) -> list[Hit]:
        most = len(self._tally.entries)
        if self._policy.decay_floor >= MILD_FLOOR:
            most = min(most, max(depth, k))
        cosines, threshold = self._closeness
        meanings = self._closeness.meanings(accepts)
        found = _first(most, self._by_keyword(), accepts)
        found += [entry for entry in islice(meanings, most) if cosines[entry] >= threshold]
        if self._query.has_subject and not found:
            return []
        chosen = found, meanings, _first(most, self._dated, accepts)
        if self._last[0] != chosen:
            weighed = weigh(self._query, self._tally, *chosen)
            self._last = chosen, sorted(weighed, key=itemgetter(0), reverse=True)
        return self._top(k, self._last[1], accepts)

    def _by_keyword(self) -> Iterator[Document]:
        yield from self._read_so_far
        for tier in self._tiers:
            self._read_so_far += tier
            yield from tier

    def _top(self, k: int, most_relevant_first: list[Weighed], accepts: Accepts) -> list[Hit]:
        top: list[tuple[float, float, str, str, float, Weighed]] = []
        for weighed in most_relevant_first:
            relevance, entry, _ = weighed
            if not relevance or (len(top) >= k and relevance < -top[k - 1][0]):
                break  # decay only lowers a score, so none of the rest can get in
            if accepts(record := entry.record):
                kept = retention(record, self._now, self._policy)
                order = -relevance * kept, -record.said_at, record.text, record.id
                insort(top, (*order, kept, weighed))
        return [_hit(weighed, kept) for *_, kept, weighed in top[:k]]


def _hit(weighed: Weighed, kept: float) -> Hit:
    relevance, entry, signals = weighed
    why = contributions(signals)
    if kept < 1:
        why["decay"] = relevance * (kept - 1)
    return Hit(entry.record, relevance * kept, why)


def _first(count: int, entries: Iterable[Document], accepts: Accepts) -> list[Document]:
    return list(islice((entry for entry in entries if accepts(entry.record)), count))
