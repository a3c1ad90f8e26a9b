"""Recall: embed the query if there is an embedder, and let the domain rank (M5, O4)."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from refmem.domain.arguments import checked_count, checked_query, optional_time
from refmem.domain.errors import Unavailable
from refmem.domain.policy import Policy
from refmem.domain.ranking import CANDIDATES, clip_query
from refmem.domain.records import Filter, Hit, Record, StoredRecord, public
from refmem.domain.removal import retained
from refmem.domain.scope import Scope, checked_text
from refmem.services import delivery, shelves
from refmem.services.embedding import embed
from refmem.services.engine import Engine


class Recalled(list[Record]):
    """Records, best first. `degraded` names the parts that were down, and is empty when healthy."""

    def __init__(self, records: Iterable[Record] = (), degraded: tuple[str, ...] = ()) -> None:
        super().__init__(records)
        self.degraded = degraded


class Search(NamedTuple):
    """A query with all of its I/O done, so that it can be ranked under the shelf's lock."""

    shelf: shelves.Shelf
    query: str
    only: Filter
    policy: Policy
    similarities: dict[str, float]
    threshold: float
    degraded: tuple[str, ...]

    def rank(self, k: int, admits: Callable[[StoredRecord], bool] | None = None) -> list[Hit]:
        current = retained(self.only.accepts, self.policy, self.only.now)
        accepts = current if admits is None else lambda record: current(record) and admits(record)
        if not (k and self.query):
            return []
        return self.shelf.catalog.ranker.rank(
            self.query, k, self.only.now, self.policy, accepts, self.similarities, self.threshold
        )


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
        search = search._replace(degraded=("store",))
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
) -> Search:
    """Without a shelf the store is down, and the index's copies of the facts stand in for it."""
    standing_in = shelf is None
    shelf = shelf or shelves.Shelf(engine.runtime.mutex())
    query = clip_query(query).strip()
    search = Search(shelf, query, only, policy, {}, 0.0, ())
    searchable = shelf.catalog.records or (standing_in and engine.index)
    if not (engine.embedder and query and searchable):
        return search

    with shelf.mutex:
        asked = shelf.catalog.ranker.embedding_query(query)
    last_asked, vector = shelf.last_query
    if last_asked != asked:
        try:
            (vector,) = await embed(engine, [asked], store_is_down=standing_in)
        except Unavailable:
            return search._replace(degraded=("embedder",))
        shelf.last_query = asked, vector

    limit = max(CANDIDATES, k)
    if engine.index is None:
        with shelf.mutex:
            held = [r for r in shelf.catalog.records.values() if r.vector and only.accepts(r)]
        held = [record for record in held if len(record.vector or b"") == len(vector)]
        found = (
            engine.nearest(vector, [record.vector or b"" for record in held], limit) if held else []
        )
        similarities = {held[at].id: cosine for at, cosine in found}
    else:
        try:
            matches = await engine.index.search(scope, vector, limit, only)
        except Unavailable:
            return search._replace(degraded=("vectors",))
        for match in matches if standing_in else ():
            if match.copy:
                shelf.catalog.put(match.copy)
        known = shelf.catalog.records  # the store is the authority, and the index may lag it
        similarities = {match.id: match.similarity for match in matches if match.id in known}

    threshold = policy.similarity_threshold
    threshold = engine.embedder.threshold if threshold is None else threshold
    return search._replace(similarities=similarities, threshold=threshold)
