"""All of one user's records in memory, and the answer to any `RecordQuery` from them."""

import heapq
from collections.abc import Iterable, Iterator
from operator import attrgetter

from refmem.domain import vectors
from refmem.domain.recall.candidates import NEAREST, Accepts, Candidates, Search
from refmem.domain.recall.index import RecallIndex
from refmem.domain.records import StoredRecord, newest_first
from refmem.domain.records.masking import RecordMasker
from refmem.domain.records.query import Found, RecordQuery
from refmem.domain.records.record_set import RecordSet
from refmem.domain.records.removal import episodes_repeating
from refmem.domain.records.retention import lapsed, next_to_lapse, retained, surplus
from refmem.domain.store.changes import Position

_RECORD_OVERHEAD_BYTES = 900
_SOURCE_BYTES = 400
_WRITTEN = attrgetter("stamp", "id")


class Catalog:
    def __init__(self, nearest: vectors.Nearest = vectors.nearest) -> None:
        self.version: str | None = None
        self.fence, self.position = 0, Position()
        self._records, self._index = RecordSet(), RecallIndex()
        self._nearest = nearest
        self._record_bytes = 0
        self._masker = RecordMasker(self._records)

    @property
    def size_bytes(self) -> int:
        return self._record_bytes + self._index.size_bytes

    def update(self, put: Iterable[StoredRecord] = (), drop: Iterable[str] = ()) -> None:
        held = self._records.by_id
        for id in drop:
            self._record_bytes -= _size(held.get(id))
            self._records.drop(id)
            self._index.remove(id)
            self._masker.dropped(id)
        for record in put:
            self._record_bytes += _size(record) - _size(held.get(record.id))
            self._records.put(record)
            self._masker.added(record)
            if record.status == "active":
                self._index.add(record)
            else:
                self._index.remove(record.id)

    def find(self, query: RecordQuery) -> Found:
        held, found = self._records, list(self._named(query))
        if query.same_key:
            found += [each for key in {r.key for r in found} for each in held.with_key(key)]
        for episode in held.episodes_behind(found) if query.turns else ():
            found += filter(None, [episode, held.before(episode)])
            found += held.after(episode) if query.replies else ()
        if record := held.by_id.get(query.repeats_of or ""):
            found += episodes_repeating(held, record)
        return Found(
            RecordSet(found, held.totals),
            self.version,
            self.fence,
            self.position,
            self._index.speakers() if query.speakers else {},
            self._candidates(query.search) if query.search else None,
            self._masker,
        )

    def _named(self, query: RecordQuery) -> Iterator[StoredRecord]:
        held = self._records
        yield from held.by_id.values() if query.everything else ()
        yield from filter(None, map(held.by_id.get, query.ids))
        yield from held.pinned.values() if query.pinned else ()
        for text in query.texts:
            yield from held.with_text(text)
        for key in query.keys:
            yield from held.with_key(key)
        if (thread := query.thread) is not None:
            yield from held.episodes_of(thread)
            yield from (
                f for f in held.facts.values() if any(s.thread == thread for s in f.sources)
            )
        if query.newest_facts:
            count, only = query.newest_facts
            yield from heapq.nsmallest(
                count, filter(only.accepts, held.facts.values()), newest_first
            )
        if query.lapsing:
            yield from (surplus if query.over_bounds else lapsed)(held, *query.lapsing)
            yield from next_to_lapse(held, *query.lapsing)

    def _candidates(self, search: Search) -> Candidates:
        current = retained(search.only.accepts, search.policy, search.only.now)
        held, further, unprompted = self._records, search.accepts, search.unprompted
        outdated = held.turns_behind(held.superseded.values()) if unprompted else set()

        def accepts(record: StoredRecord) -> bool:
            if unprompted and (record.pinned or record.id in outdated):
                return False
            return current(record) and (further is None or further(record))

        similar = self._similar(search, current) if search.vector else search.similarities
        return self._index.candidates(search, accepts, similar)

    def _similar(self, search: Search, current: Accepts) -> dict[str, float]:
        vector, records = search.vector or b"", self._records.by_id.values()
        held = [r for r in records if r.vector and len(r.vector) == len(vector) and current(r)]
        held.sort(key=_WRITTEN, reverse=True)  # Equal vectors must tie alike in every process (M5).
        most = max(NEAREST, search.depth)
        found = self._nearest(vector, [r.vector or b"" for r in held], most) if held else []
        return {held[at].id: cosine for at, cosine in found}


def _size(record: StoredRecord | None) -> int:
    if record is None:
        return 0
    # A fact's text is held twice, because facts are also looked up by their wording.
    text_bytes = record.text.__sizeof__() * (2 if record.sources else 1)
    beside = len(record.vector or b"") + len(record.metadata) + _SOURCE_BYTES * len(record.sources)
    return _RECORD_OVERHEAD_BYTES + text_bytes + beside
