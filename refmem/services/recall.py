"""Recall: embed the query if there is an embedder, and let the domain rank (M5, O4)."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from operator import attrgetter

from refmem.domain.arguments import checked_count, checked_query, optional_time
from refmem.domain.errors import Unavailable
from refmem.domain.policy import Policy
from refmem.domain.recall import CANDIDATES, Ranking, clip_query
from refmem.domain.records import Filter, Hit, Record, StoredRecord, public
from refmem.domain.records.removal import retained
from refmem.domain.scope import Scope, checked_text
from refmem.services import delivery, shelves
from refmem.services.embedding import embed
from refmem.services.engine import Engine

_DEPTH_PER_HIT = 3
_WRITTEN = attrgetter("timestamp", "id")


class Recalled(list[Record]):
    """Records, best first. `degraded` names the parts that were down, and is empty when healthy."""

    def __init__(self, records: Iterable[Record] = (), degraded: tuple[str, ...] = ()) -> None:
        super().__init__(records)
        self.degraded = degraded


@dataclass(eq=False)
class Search:
    """A query with all of its I/O done. Rank it within one hold of the shelf's lock."""

    shelf: shelves.Shelf
    query: str
    only: Filter
    policy: Policy
    similarities: dict[str, float] = field(default_factory=dict)
    threshold: float = 0.0
    degraded: tuple[str, ...] = ()
    _ranking: Ranking | None = None

    def rank(self, k: int, admits: Callable[[StoredRecord], bool] | None = None) -> list[Hit]:
        if not (k and self.query):
            return []
        self._ranking = self._ranking or self.shelf.catalog.ranker.ranking(
            self.query, self.only.now, self.policy, self.similarities, self.threshold
        )
        current = retained(self.only.accepts, self.policy, self.only.now)
        if admits is None:
            return self._ranking.best(k, current)
        # A context does this on every turn, for a few records, so it looks less deep.
        return self._ranking.best(k, lambda r: admits(r) and current(r), _DEPTH_PER_HIT * k)


async def recall(
    engine: Engine,
    scope: Scope,
    query: str,
    k: int = 5,
    type: str | None = None,
    namespace: str | None = None,
    since: object = None,
    until: object = None,
) -> Recalled:
    query, k = checked_query(query), checked_count(k, "k", least=0)
    only = Filter(
        engine.runtime.now(),
        None if type is None else checked_text(type, "type"),
        None if namespace is None else checked_text(namespace, "namespace"),
        optional_time(since, "since"),
        optional_time(until, "until"),
    )
    policy = engine.policy(scope)
    try:
        shelf = await delivery.read(engine, scope, lambda: shelves.fetch(engine, scope))
    except Unavailable:
        if engine.index is None:
            raise
        search = await prepare(engine, scope, None, query, only, policy, k)
        if search.degraded:
            raise
        search.degraded = ("store",)
    else:
        search = await prepare(engine, scope, shelf, query, only, policy, k)
    with search.shelf.mutex:
        hits = search.rank(k)
    if search.degraded:
        engine.report("recall_degraded")
    return Recalled((public(hit.record, scope, only.now, hit) for hit in hits), search.degraded)


async def prepare(
    engine: Engine,
    scope: Scope,
    shelf: shelves.Shelf | None,
    query: str,
    only: Filter,
    policy: Policy,
    k: int = 0,
    store_is_down: bool = False,
) -> Search:
    """Without a shelf the store is down, and the index's copies of the facts stand in for it."""
    standing_in = shelf is None
    shelf = shelf or shelves.Shelf(engine.runtime.mutex())
    search = Search(shelf, clip_query(query), only, policy)
    if not (search.query and (shelf.catalog.records or (standing_in and engine.index))):
        return search
    with shelf.mutex:
        shelf.catalog.ranker.catch_up()
    shelves.charge(engine, scope, shelf)
    if engine.embedder is None:
        return search

    try:
        vector = await _query_vector(engine, search, standing_in or store_is_down)
    except Unavailable:
        return replace(search, degraded=("embedder",))
    shelves.charge(engine, scope, shelf)
    limit = max(CANDIDATES, k)
    if engine.index is None:
        search.similarities = _nearest_in_shelf(engine, search, vector, limit)
    else:
        try:
            matches = await engine.index.search(scope, vector, limit, only)
        except Unavailable:
            return replace(search, degraded=("vectors",))
        for match in matches if standing_in else ():
            if match.copy:
                shelf.catalog.put(match.copy)
        # The index may lag the store, and the ranker ignores what the store no longer has.
        search.similarities = {match.id: match.similarity for match in matches}
    threshold = policy.similarity_threshold
    search.threshold = engine.embedder.threshold if threshold is None else threshold
    return search


async def _query_vector(engine: Engine, search: Search, store_is_down: bool) -> bytes:
    shelf = search.shelf
    with shelf.mutex:
        asked = shelf.catalog.ranker.embedding_query(search.query)
    last_asked, vector = shelf.last_query
    if last_asked != asked:
        (vector,) = await embed(engine, [asked], store_is_down)
        shelf.last_query = asked, vector
    return vector


def _nearest_in_shelf(engine: Engine, search: Search, vector: bytes, k: int) -> dict[str, float]:
    current = retained(search.only.accepts, search.policy, search.only.now)
    with search.shelf.mutex:
        records = search.shelf.catalog.records.values()
        held = [r for r in records if r.vector and len(r.vector) == len(vector) and current(r)]
    held.sort(key=_WRITTEN, reverse=True)  # so that equal vectors tie alike in every process (M5)
    found = engine.nearest(vector, [r.vector or b"" for r in held], k) if held else []
    return {held[at].id: cosine for at, cosine in found}
