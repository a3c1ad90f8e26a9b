"""Rebuilding every vector from the store: after corruption, or for another embedder or index (M6).

First all old vectors go, and only then does the store take the new embedder's name, so two models'
vectors never meet. From there on the application may run, while the new vectors are made.

Progress is kept in a store setting, and a run with the same embedder carries on from it. Each
batch is an "index" job that has already started, so an erasure waits for it as it would for a
worker's, and a worker cleans up after it if this process dies (E3).
"""

import json
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from typing import NamedTuple

from refmem.domain.errors import ConfigError, Unavailable
from refmem.domain.records.query import Found, RecordQuery
from refmem.domain.scope import Scope, digest
from refmem.domain.store.commit import Edit
from refmem.domain.store.queue import Enqueue
from refmem.ports import Store
from refmem.services.embedding import DIMENSION, EMBEDDER, REINDEX, VECTORS
from refmem.services.jobs.index import Index
from refmem.services.store.planning import EditRecords
from refmem.services.store.replay import Replaying

BATCH = 64

_CHANGING = "none yet: a reindex has begun"
_RECORDS_PER_COMMIT = 1000
_EVERYTHING = RecordQuery(everything=True)


class _Place(NamedTuple):
    """How far a reindex has got."""

    target: dict[str, str]  # the settings that the new vectors are made for
    after: str = ""  # the store's cursor over users
    user: str = ""  # a digest of the user after it, if that one is partly done
    through: str = ""  # the last of that user's record ids that is done


@dataclass(eq=False, repr=False)
class Reindex:
    server: Store
    store: Replaying
    index_job: Index

    async def run(self, progress: Callable[[int, int], None] | None = None) -> int:
        """Returns how many records this run embedded. `progress` is told how many of how many."""
        embeddings = self.index_job.embeddings
        if embeddings.embedder is None:
            raise ConfigError("reindex needs an embedder to make the vectors with")
        # This comes before anything is dropped, so that an embedder that does not work costs
        # nothing.
        (probe,) = await embeddings.embed(["refmem"], check=False)
        target = {
            DIMENSION: str(len(probe) // 4),
            VECTORS: embeddings.home,
            EMBEDDER: embeddings.embedder.name,  # last, because it lets other processes in
        }
        place = await self._unfinished(target) or await self._begin(target)
        done = 0
        total = sum([len(ids) async for _, _, ids in self._batches(place)]) if progress else 0
        async for cursor, scope, ids in self._batches(place):
            await self._index(scope, ids)
            await self._save(_Place(target, cursor, digest(*scope), ids[-1]))
            done += len(ids)
            if progress:
                progress(done, max(done, total))  # The application may have added more meanwhile.
        await self.server.setting(REINDEX, "", replace=True)
        return done

    async def _unfinished(self, target: dict[str, str]) -> _Place | None:
        stored = await self.server.setting(REINDEX)
        place = _Place(*json.loads(stored)) if stored else None
        if place is None or place.target != target:
            return None
        try:
            if index := self.index_job.embeddings.index:
                await index.ping()
        except Unavailable:
            return None  # The index may be corrupt again, and then only a reset helps.
        return place

    async def _begin(self, target: dict[str, str]) -> _Place:
        server, index = self.server, self.index_job.embeddings.index
        begun = _Place({})  # It matches no target, so a run that dies here starts again.
        if await server.setting(REINDEX):
            await self._save(begun)  # The reset undoes what an earlier run has done.
        if index:
            await index.reset()  # before any other change, so that a mistyped URL costs nothing
        await self._save(begun)
        if any([await server.setting(name) != value for name, value in target.items()]):
            await server.setting(EMBEDDER, _CHANGING, replace=True)
            if index:
                await index.reset()  # of what the old embedder's workers wrote meanwhile
        async for _, scope in self._users(""):
            while (await self.store.write(EditRecords(scope, _EVERYTHING, _without_vectors))).put:
                pass
        for name, value in target.items():
            await server.setting(name, value, replace=True)
        await self._save(place := _Place(target))
        return place

    async def _users(self, after: str) -> AsyncIterator[tuple[str, Scope]]:
        """Each user who has records, with the cursor that leads to that user."""
        while True:
            scopes, following = await self.server.scopes(after, 1)
            for scope in scopes:
                yield after, scope
            if not (after := following):
                return

    async def _batches(self, place: _Place) -> AsyncIterator[tuple[str, Scope, tuple[str, ...]]]:
        """The ids of the active records that lie beyond `place`."""
        async for cursor, scope in self._users(place.after):
            through = place.through if place.user == digest(*scope) else ""
            records = (await self.store.find(scope, _EVERYTHING)).records.by_id
            ids = sorted(id for id, r in records.items() if r.status == "active" and id > through)
            for start in range(0, len(ids), BATCH):
                yield cursor, scope, tuple(ids[start : start + BATCH])

    async def _index(self, scope: Scope, ids: tuple[str, ...]) -> None:
        store = await self.store.pinned_after_writes(scope)
        lease_ends = store.opened_at + self.index_job.lease_seconds
        job = self.index_job.jobs.new("index", scope, ids=ids, attempts=1, due_at=lease_ends)
        await store.write(Enqueue(scope, job))
        try:
            await self.index_job.run(job, store)
        except Unavailable as outage:  # No erasure should have to wait out the lease.
            await self.server.fail(job, type(outage).__name__, self.store.clock.now())
            raise
        await store.finish(job)

    async def _save(self, place: _Place) -> None:
        await self.server.setting(
            REINDEX,
            json.dumps([place.target, place.after, place.user, place.through]),
            replace=True,
        )


def _without_vectors(found: Found) -> Edit:
    embedded = [record for record in found.records.by_id.values() if record.vector]
    return Edit([record._replace(vector=None) for record in embedded[:_RECORDS_PER_COMMIT]])
