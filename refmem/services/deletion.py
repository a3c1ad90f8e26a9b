"""`pop`, `clear`, `forget` and `erase` (E3, E4).

Each is one atomic write that also queues a job for the rest: other records, the index, the cache.
The caller then runs that job at once. If it cannot, or dies, a worker does.
"""

import json
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from refmem.domain.errors import Unavailable
from refmem.domain.jobs import Job
from refmem.domain.records import StoredRecord
from refmem.domain.records.removal import Edit, forgotten, forgotten_again, swept
from refmem.domain.scope import Scope, ThreadKey, checked_text
from refmem.domain.threads.log import WriteToken, episode_of
from refmem.ports import FailedOver
from refmem.services import delivery, shelves, views
from refmem.services.cache import Key
from refmem.services.embedding import VECTORS
from refmem.services.engine import Engine
from refmem.services.extraction import restatements
from refmem.services.indexing import with_indexing
from refmem.services.outbox import Write


@dataclass(frozen=True, slots=True)
class Deletion:
    """What became of a `forget` or an `erase`."""

    count: int  # records removed; for `erase`, threads as well
    complete: bool  # no copy is left in the store or the index; otherwise workers keep trying


async def pop(engine: Engine, key: ThreadKey) -> dict[str, Any] | None:
    policy = engine.policy(key.scope)
    while True:
        tail = await delivery.read(
            engine, key.scope, lambda: engine.store.read(key, engine.expiry(policy), 1)
        )
        if tail is None or not tail.entries:
            return None
        last = tail.entries[-1]
        job = engine.job("sweep", key.scope, thread=key.thread, ids=(episode_of(last.id),))

        async def remove(token: WriteToken, id: str = last.id, job: Job = job) -> bool:
            expiry = engine.expiry(policy)._replace(renew=not token.replayed)
            return await engine.store.remove(key, id, job, token, expiry)

        removed, write, epoch = await _delete(engine, key.scope, remove, _copies(key))
        if removed:  # otherwise another writer came between, and there is a new last message
            delivery.keep(engine, write, epoch)
            engine.outbox.popped(key.scope, last.id, engine.timestamp())
            if await _run_now(engine, job, epoch):
                with suppress(Unavailable):  # so that an outage can serve the rest of the thread
                    await delivery.read(engine, key.scope, lambda: views.refresh(engine, key))
            message: dict[str, Any] = json.loads(last.body)
            return message


async def clear(engine: Engine, key: ThreadKey) -> None:
    job = engine.job("sweep", key.scope, thread=key.thread)
    fence, write, epoch = await _delete(
        engine,
        key.scope,
        lambda token: engine.store.clear(key, job, token, engine.runtime.now()),
        _copies(key),
    )
    _keep_fenced(engine, write, epoch, fence)
    await _run_now(engine, job._replace(timestamp=fence), epoch)


async def erase(engine: Engine, scope: Scope) -> Deletion:
    job = engine.job("purge", scope)
    erased, write, epoch = await _delete(
        engine, scope, lambda token: engine.store.erase(scope, job, token, engine.runtime.now())
    )
    _keep_fenced(engine, write, epoch, erased.fence)
    engine.outbox.discard(scope, erased.fence)
    purged = await _run_now(engine, job._replace(timestamp=erased.fence), epoch)
    return Deletion(erased.removed, purged and await _is_complete(engine, scope))


async def forget(engine: Engine, scope: Scope, id: str) -> Deletion:
    checked_text(id, "id")
    record: StoredRecord | None = None
    ids: Sequence[str] = ()
    count = 0
    copies: list[Key] = []
    jobs = await delivery.read(engine, scope, lambda: engine.store.jobs(scope))
    unread = [id for job in jobs if job.kind == "extract" for id in job.ids]

    async def send(token: WriteToken) -> Edit:
        def plan(shelf: shelves.Shelf) -> Edit:
            nonlocal record, ids, count
            if shelf.epoch != token.epoch:
                raise FailedOver
            held = shelf.catalog.records
            if token.replayed and record:
                edit = forgotten_again(shelf.catalog, record, ids, token.timestamp)
            elif (record := held.get(id)) and record.status != "pending":
                if record.sources:  # or what was said before this call would bring it back
                    again = restatements(shelf, record, unread, engine.policy(scope))
                    record = record._replace(sources=(*record.sources, *again))
                ids = forgotten(shelf.catalog, record)
                copies.append((scope, None))
                count = sum(each in held for each in ids)
                edit = Edit(drop=ids, tombstones=ids)  # all, since an add can bring one meanwhile
            else:
                return Edit()
            return _with_purge(engine, scope, edit, edit.tombstones)

        return await shelves.edit(engine, scope, plan)

    edit, write, epoch = await _delete(engine, scope, send, copies)
    if not edit.drop:
        return Deletion(0, await _is_complete(engine, scope))
    delivery.keep(engine, write, epoch)
    purged = await _run_now(engine, edit.jobs[-1], epoch)
    return Deletion(count, purged and await _is_complete(engine, scope))


async def pending_deletions(engine: Engine, scope: Scope) -> int:
    jobs = await delivery.read(engine, scope, lambda: engine.store.jobs(scope))
    pending = sum(job.kind in ("sweep", "purge") for job in jobs)
    # An index job that has started may still write the vector of a record that has gone.
    started = [job for job in jobs if job.kind == "index" and job.attempts and not job.dead_letter]
    if started and engine.index:
        held = (await shelves.fetch(engine, scope)).catalog.records
        pending += sum(any(id not in held for id in job.ids) for job in started)
    return pending


async def sweep(engine: Engine, job: Job) -> Sequence[Job]:
    """Returns the purge that it queued, if it did."""

    def plan(shelf: shelves.Shelf) -> Edit:
        edit = swept(shelf.catalog, job)
        return _with_purge(engine, job.scope, edit, edit.drop)

    edit = await shelves.edit(engine, job.scope, plan)
    if not edit.drop:
        await engine.store.scrub(thoroughly=False)
    return [each for each in edit.jobs if each.kind == "purge"]


async def purge(engine: Engine, job: Job) -> None:
    await engine.store.drop_answers(job.scope)
    await engine.store.scrub(thoroughly=not job.ids)
    if engine.index is None:
        if await engine.store.setting(VECTORS) == "index":
            raise Unavailable("this store has a vector index, but this process was not given it")
    elif job.ids:
        held = (await shelves.fetch(engine, job.scope)).catalog.records
        if gone := [id for id in job.ids if id not in held]:
            await engine.index.delete(job.scope, gone)
    else:
        await engine.index.erase(job.scope, job.timestamp)


def _with_purge(engine: Engine, scope: Scope, edit: Edit, ids: Sequence[str]) -> Edit:
    """An edit, with jobs to index what it puts and, last, to remove other copies of `ids`."""
    jobs = list(with_indexing(engine, scope, Edit(edit.put)).jobs)
    if ids:
        jobs.append(engine.job("purge", scope, ids=tuple(ids)))
    return edit._replace(jobs=jobs)


async def _delete(
    engine: Engine,
    scope: Scope,
    send: Callable[[WriteToken], Awaitable[Any]],
    copies: Sequence[Key] | None = None,
) -> tuple[Any, Write, int]:
    """Then drop this process's `copies`, which an outage must not serve. None is an erasure."""

    def drop_copies() -> None:
        if copies is None:
            engine.cache.drop_user(scope)
        for key in copies or ():
            engine.cache.drop(key)

    write = Write(scope, engine.timestamp(), send)
    try:
        # An erasure does not wait for what it would delete: a full store may be refusing that.
        answer, epoch = await delivery.deliver(engine, write, overtaking=copies is None)
    except BaseException as error:
        if not isinstance(error, Unavailable) or error.maybe_applied:
            drop_copies()
        raise
    drop_copies()
    return answer, write, epoch


def _copies(key: ThreadKey) -> list[Key]:
    return [key, (key.scope, None)]


def _keep_fenced(engine: Engine, write: Write, epoch: int, fence: int) -> None:
    """A replay must delete exactly what the first attempt did: everything up to its fence."""
    write.timestamp = fence
    engine.timestamp(above=fence)
    delivery.keep(engine, write, epoch)


async def _run_now(engine: Engine, job: Job, epoch: int) -> bool:
    """False if it is left to a worker. It stops at the first failure, so it waits out only one."""
    try:
        purges = await sweep(engine, job) if job.kind == "sweep" else [job]
        for each in purges:
            await purge(engine, each)
            await engine.store.finish(each, epoch)
        if job.kind == "sweep":
            await engine.store.finish(job, epoch)
    except Unavailable:
        engine.report("deletion_deferred")
        engine.wake()
        return False
    finally:
        if job.kind == "sweep":  # it has read the records from before it changed them
            engine.cache.drop((job.scope, None))
    return True


async def _is_complete(engine: Engine, scope: Scope) -> bool:
    try:
        return not await pending_deletions(engine, scope)
    except Unavailable:
        return False
