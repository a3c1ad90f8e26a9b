"""Talking to a store that may be down, or may have lost its latest writes (O2, O3, L1).

One rule keeps each writer's order: before any call for a user, send what is owed for that user.
Only an erasure overtakes, since it voids what is owed.
"""

from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from refmem.domain.errors import Unavailable
from refmem.domain.scope import Scope, ThreadKey
from refmem.domain.threads.log import Appended, WriteToken
from refmem.ports import FailedOver, Fenced
from refmem.services import views
from refmem.services.engine import Engine
from refmem.services.outbox import Write

T = TypeVar("T")

# How long a call that can degrade spends on a backlog before it degrades instead.
PATIENCE_SECONDS = 0.25


async def catch_up(engine: Engine, scope: Scope, patience: float | None = None) -> int:
    """Send all that is owed for a user, and return the epoch for which nothing is."""
    outbox, started = engine.outbox, None
    while True:
        epoch = _epoch(engine)
        write = outbox.first(scope)
        if write is None:
            return epoch
        if started is None:
            started = engine.runtime.elapsed()
        elif patience is not None and engine.runtime.elapsed() - started > patience:
            raise Unavailable("earlier writes are still being sent to the store")
        await _resend(engine, write, epoch)


async def deliver(
    engine: Engine, write: Write, patience: float | None = None, overtaking: bool = False
) -> tuple[Any, int]:
    """Make a new write. Returns the store's answer and the epoch that gave it."""
    while True:
        if overtaking:
            epoch = _epoch(engine)
        else:
            epoch = await catch_up(engine, write.scope, patience)
        write.deletions = engine.cache.deletions
        try:
            return await write.send(WriteToken(write.timestamp, epoch)), epoch
        except FailedOver:
            continue
        except Fenced as fence:
            # Our caller is still waiting, so this write is no older than the deletion.
            write.timestamp = engine.timestamp(above=fence.timestamp)
            engine.report("write_restamped")


def keep(engine: Engine, write: Write, epoch: int) -> None:
    """Be ready to send an acknowledged write again, if this store could lose it."""
    if engine.store.may_fail_over:
        _epoch(engine)  # keeping lets go of old writes, which a failover may have made owed
        engine.outbox.keep(write, epoch, engine.runtime.elapsed())


async def read(
    engine: Engine, scope: Scope, fetch: Callable[[], Awaitable[T]], patience: float | None = None
) -> T:
    """Read from a store that holds all of this process's writes."""
    while True:
        epoch = await catch_up(engine, scope, patience)
        found = await fetch()
        if engine.store.epoch == epoch:
            return found


async def reconcile(engine: Engine, patience: float | None = None) -> None:
    """Find the current primary and send it all that is owed, for every user."""
    if engine.outbox.idle:
        return
    await engine.store.ping()
    epoch, failure = _epoch(engine), None
    engine.outbox.release(engine.runtime.elapsed())
    started = engine.runtime.elapsed()
    for scope in engine.outbox.scopes():
        left = None if patience is None else patience - (engine.runtime.elapsed() - started)
        if left is not None and left < 0:
            raise Unavailable("earlier writes are still being sent to the store")
        try:
            await catch_up(engine, scope, left)
        except Unavailable as error:  # in a cluster, the next user's node may be up
            failure = error
    if failure:
        raise failure
    if engine.store.epoch != epoch:
        await reconcile(engine, patience)


def _epoch(engine: Engine) -> int:
    epoch = engine.store.epoch
    if epoch > engine.outbox.epoch and engine.outbox.notice(epoch):
        engine.report("failover_noticed")
    return epoch


async def _resend(engine: Engine, write: Write, epoch: int) -> None:
    replayed, deletions = write.acknowledged_at is not None, engine.cache.deletions
    try:
        answer = await write.send(WriteToken(write.timestamp, epoch, replayed))
    except FailedOver:
        return
    except Fenced:
        event = "write_fenced"
    else:
        event = "write_replayed" if replayed else "write_delivered"
        if isinstance(answer, Appended) and answer.outcome == "conflict":
            event = "write_refused"
            engine.outbox.refused += 1
        elif isinstance(answer, Appended) and answer.outcome == "partial":
            engine.cache.expire(ThreadKey(write.scope, write.thread))
        elif isinstance(answer, Appended) and answer.seq and not replayed:
            key = ThreadKey(write.scope, write.thread)
            views.delivered(engine, key, write.entries, answer.incarnation, deletions)
    landed = event in ("write_replayed", "write_delivered")
    engine.outbox.sent(
        write, epoch, engine.runtime.elapsed(), keep=landed and engine.store.may_fail_over
    )
    engine.report(event)
