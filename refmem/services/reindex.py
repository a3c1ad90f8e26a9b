"""Rebuilding every vector from the store: after corruption, or for another embedder or index (M6).

First all old vectors go, and only then does the store take the new embedder's name, so two models'
vectors never meet. From there on the application may run, while the new vectors are made.

Progress is kept in a store setting, and a run with the same embedder carries on from it. Each
batch is an "index" job that has already started, so an erasure waits for it as it would for a
worker's, and a worker cleans up after it if this process dies (E3).
"""

import json
from collections.abc import AsyncIterator, Callable
from typing import NamedTuple

from refmem.domain.errors import ConfigError, Unavailable
from refmem.domain.records.removal import Edit
from refmem.domain.scope import Scope, digest
from refmem.services import indexing, shelves
from refmem.services.embedding import DIMENSION, EMBEDDER, VECTORS, embed, home_of_vectors
from refmem.services.engine import Engine

REINDEX = "reindex"  # the setting: a `_Place` as JSON, or "" when no reindex is under way
BATCH = 64

_CHANGING = "none yet: a reindex has begun"


class _Place(NamedTuple):
    target: dict[str, str]  # the settings that the new vectors are made for
    after: str = ""  # the store's cursor over users
    user: str = ""  # a digest of the user after it, if that one is partly done
    through: str = ""  # the last of that user's record ids that is done


async def reindex(engine: Engine, progress: Callable[[int, int], None] | None = None) -> int:
    """Returns how many records this run embedded. `progress` is told how many of how many."""
    if engine.embedder is None:
        raise ConfigError("reindex needs an embedder to make the vectors with")
    # Before anything is dropped, so that an embedder that does not work costs nothing.
    (probe,) = await embed(engine, ["refmem"], store_is_down=True)
    target = {
        DIMENSION: str(len(probe) // 4),
        VECTORS: home_of_vectors(engine),
        EMBEDDER: engine.embedder.name,  # last, because it lets other processes in
    }
    place = await _unfinished(engine, target) or await _begin(engine, target)
    done, total = 0, 0
    if progress:
        total = sum([len(ids) async for _, _, ids in _batches(engine, place)])
    async for cursor, scope, ids in _batches(engine, place):
        await _index(engine, scope, ids)
        await _save(engine, _Place(target, cursor, digest(*scope), ids[-1]))
        done += len(ids)
        if progress:
            progress(done, max(done, total))  # the application may have added more meanwhile
    await engine.store.setting(REINDEX, "", replace=True)
    return done


async def _unfinished(engine: Engine, target: dict[str, str]) -> _Place | None:
    stored = await engine.store.setting(REINDEX)
    place = _Place(*json.loads(stored)) if stored else None
    if place is None or place.target != target:
        return None
    try:
        if engine.index:
            await engine.index.ping()
    except Unavailable:
        return None  # it may be corrupt again, and then only a reset helps
    return place


async def _begin(engine: Engine, target: dict[str, str]) -> _Place:
    begun = _Place({})  # it matches no target, so a run that dies here starts again
    if await engine.store.setting(REINDEX):
        await _save(engine, begun)  # the reset undoes what an earlier run has done
    if engine.index:
        await engine.index.reset()  # before any other change, so that a mistyped URL costs nothing
    await _save(engine, begun)
    if any([await engine.store.setting(name) != value for name, value in target.items()]):
        await engine.store.setting(EMBEDDER, _CHANGING, replace=True)
        if engine.index:
            await engine.index.reset()  # of what the old embedder's workers wrote meanwhile
    async for _, scope in _users(engine, ""):
        while (await shelves.edit(engine, scope, _without_vectors)).put:
            pass
    for name, value in target.items():
        await engine.store.setting(name, value, replace=True)
    await _save(engine, place := _Place(target))
    return place


def _without_vectors(shelf: shelves.Shelf) -> Edit:
    embedded = [record for record in shelf.catalog.records.values() if record.vector]
    return Edit([record._replace(vector=None) for record in embedded[: shelves.PAGE]])


async def _users(engine: Engine, after: str) -> AsyncIterator[tuple[str, Scope]]:
    """Each user who has records, with the cursor that leads to that user."""
    while True:
        scopes, following = await engine.store.scopes(after, 1)
        for scope in scopes:
            yield after, scope
        if not (after := following):
            return


async def _batches(
    engine: Engine, place: _Place
) -> AsyncIterator[tuple[str, Scope, tuple[str, ...]]]:
    """The ids of the active records that lie beyond `place`."""
    async for cursor, scope in _users(engine, place.after):
        through = place.through if place.user == digest(*scope) else ""
        shelf = await shelves.fetch(engine, scope)
        with shelf.mutex:
            active = [id for id, each in shelf.catalog.records.items() if each.status == "active"]
        ids = sorted(id for id in active if id > through)
        for start in range(0, len(ids), BATCH):
            yield cursor, scope, tuple(ids[start : start + BATCH])


async def _index(engine: Engine, scope: Scope, ids: tuple[str, ...]) -> None:
    lease_ends = engine.runtime.now() + engine.limits.lease_seconds
    job = engine.job("index", scope, ids=ids, attempts=1, due_at=lease_ends)
    await engine.store.enqueue(job)
    try:
        await indexing.index(engine, job)
    except Unavailable as outage:  # no erasure should have to wait out the lease
        await engine.store.fail(job, type(outage).__name__, engine.runtime.now())
        raise
    await engine.store.finish(job)


async def _save(engine: Engine, place: _Place) -> None:
    await engine.store.setting(REINDEX, json.dumps(place), replace=True)
