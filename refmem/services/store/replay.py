"""When a write is sent again (L1, O3).

Redis and PostgreSQL may acknowledge a write before their replicas have it, so a failover can lose
the last moments of acknowledged writes. An application's write is sent again in these four cases:

1. **The store has failed over.** Each write of messages or records, and each deletion, is retained
   after it was acknowledged, for `Limits.replay_seconds` or until `Limits.replay_bytes` is full.
   When the failover epoch rises, all retained writes are replayed. The store's rules make a replay
   harmless if the write had survived. Titles, state, events and loaded records are not retained,
   and nothing is on SQLite. An add is not replayed once its thread may have expired.
2. **An add was buffered in an outage** (see `outage`). It is sent when the store is back. This
   includes an add whose reply was lost, because the store recognises an add that it already has.
3. **The store refused the write because it has failed over.** Nothing was applied, so the write is
   sent again at once, after the replays.
4. **The store refused a new write as older than a fence.** The call has not returned yet, so it
   may count as coming after the deletion. The write is sent again at once, with a later timestamp.
   A replayed or buffered write that meets a fence is dropped.

Any other write that fails is not sent again, because it may have landed. Its caller gets
`Unavailable`, with `maybe_applied`.

A user's pending writes go out before the application's next read or write for that user, which
keeps each writer's order. Only an erasure overtakes them, since it voids them. For users who make
no call, `flush_all` sends them: in `Memory.flush`, at `close`, and in the background. With
`background=False`, they are sent in the background only if the store was given as a server's URL.

If the store refuses writes but answers reads, a read goes ahead of the user's buffered adds. It
never goes ahead of a replay, since it could then show what has been deleted.

A job's writes are not sent again. The whole job runs again instead, and `Pinned` says how. Two of
refmem's own writes are retained or buffered as an application's are: a follow-up job that must not
be lost, and the note in the directory that a user has cached answers.
"""

from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar, cast

from refmem.domain.errors import Unavailable
from refmem.domain.jobs import AFTER_REPLAY, Job
from refmem.domain.scope import Scope
from refmem.domain.store.append import Append, Appended
from refmem.domain.store.clear import Clear
from refmem.domain.store.erase import Erase
from refmem.domain.store.fences import Fenced, WriteToken
from refmem.domain.store.owners import EraseTenant, NoteAnswer
from refmem.domain.store.pop import Pop
from refmem.domain.store.queue import Enqueue, ListJobs
from refmem.domain.store.rewind import Rewind
from refmem.domain.threads.log import episode_of
from refmem.ports import Runtime, Store
from refmem.ports.store import Command, FailedOver, WritesRefused
from refmem.services.clock import Clock
from refmem.services.events import Event, Report
from refmem.services.store.edits import DropErasedSources, Forget, Remember, Update
from refmem.services.store.outbox import Outbox, Write
from refmem.services.store.planning import Planned
from refmem.services.store.session import Session

R = TypeVar("R")

_BACKLOG = "earlier writes are still being sent to the store"


@dataclass(eq=False, repr=False)
class Replaying(Session):
    """The application's session, which carries on after a failover and sends lost writes again."""

    server: Store
    outbox: Outbox
    clock: Clock
    runtime: Runtime
    report: Report

    async def write(self, command: Command[R] | Planned[R]) -> R:
        return cast(R, await self.send(self.accept(command)))

    def accept(self, command: object) -> Write:
        return Write(command, self.clock.timestamp(), _size_bytes(command))

    async def send(self, write: Write, timeout: float | None = None) -> Any:
        """Make a new write. `timeout` limits the time spent on the user's pending writes."""
        overtakes = isinstance(write.command, (Erase, EraseTenant))
        while True:
            epoch = self._epoch() if overtakes else await self._flush(write.scope, timeout)
            try:
                result = await self.planning.write(
                    write.command, WriteToken(write.timestamp, epoch)
                )
            except FailedOver:
                continue
            except Fenced as fence:
                self._move_past(write, fence.timestamp)
                continue
            self._acknowledged(write, result, epoch)
            return result

    async def on_primary(
        self,
        scope: Scope,
        call: Callable[[int], Awaitable[R]],
        timeout: float | None = None,
        ahead_of_buffer: Callable[[int], Awaitable[R]] | None = None,
    ) -> R:
        """`ahead_of_buffer` takes the place of `call` if the store refuses the buffered adds."""
        while True:
            try:
                epoch, chosen = await self._flush(scope, timeout), call
            except WritesRefused:
                epoch, chosen = self._epoch(), ahead_of_buffer or call
                if self.outbox.has_replays(scope):
                    raise
            try:
                return await chosen(epoch)
            except FailedOver:
                continue

    async def flush(self, scope: Scope) -> None:
        """Send the user's pending writes, or raise. An edit of a log has to see all of it."""
        await self._flush(scope)

    def pinned(self) -> "Pinned":
        return Pinned(self.planning, self, self.server.epoch, self.clock.now())

    async def pinned_after_writes(self, scope: Scope) -> "Pinned":
        """A session on a primary that has all of this process's writes for the user."""
        return Pinned(self.planning, self, await self._flush(scope), self.clock.now())

    async def flush_all(self, timeout: float | None = None) -> None:
        """Find the current primary, and send it the pending writes of every user."""
        if self.outbox.idle:
            return
        await self.server.ping()
        epoch, failure, started = self._epoch(), None, self.runtime.elapsed()
        self.outbox.release(started)
        for scope in self.outbox.scopes():
            left = None if timeout is None else timeout - (self.runtime.elapsed() - started)
            if left is not None and left < 0:
                raise Unavailable(_BACKLOG)
            try:
                await self._flush(scope, left)
            except Unavailable as error:  # In a cluster, the next user's node may be up.
                failure = error
        if failure:
            raise failure
        if self.server.epoch != epoch:
            await self.flush_all(timeout)

    def retain(self, write: Write, epoch: int) -> None:
        if self.server.may_fail_over:
            # Check for a failover first, because `retain` discards old writes that may need replay.
            self._epoch()
            self.outbox.retain(write, epoch, self.runtime.elapsed())

    def _acknowledged(self, write: Write, result: Any, epoch: int) -> None:
        """Retain a new write, in the form in which it would be replayed."""
        match command := write.command:
            case Append() if result.outcome != "conflict":
                pass
            case Pop() if result:
                self.outbox.popped(command.scope, command.message_id, self.clock.timestamp())
            case Clear() | Erase():
                # A replay must delete exactly what this attempt did: everything up to its fence.
                write.timestamp = result.fence
                self.clock.timestamp(above=result.fence)
                if isinstance(command, Erase):
                    self.outbox.erased(command.scope, result.fence)
            case EraseTenant():
                # Keep the deletions, because their replays take effect at once, whereas a replayed
                # tenant erasure waits for a worker. Keep the jobs too, because after a failover a
                # job may be the only remaining trace of a vector that must be deleted.
                kept = Pop, Clear, Erase, Forget, Enqueue
                self.outbox.erased(command.scope, write.timestamp, kept)
            case Rewind() if result.outcome != "moved":
                for step in _steps_of(command):
                    self._acknowledged(
                        Write(step, write.timestamp, _size_bytes(step)), result, epoch
                    )
                return
            case NoteAnswer():
                pass
            case Update() if result:
                for again in result.replays:
                    self.retain(Write(again, write.timestamp, _size_bytes(again)), epoch)
                return
            case Remember():
                for replay in command.replays(result.id, joined=len(result.sources) > 1):
                    self.retain(Write(replay, write.timestamp, write.size_bytes), epoch)
                return
            case Forget() if result:
                write.command = command._replace(first=result)
            case _:
                return
        self.retain(write, epoch)

    def _move_past(self, write: Write, fence: int) -> None:
        write.timestamp = self.clock.timestamp(above=fence)
        write.command = _restamped(write.command, write.timestamp)
        self.report("write_restamped")

    async def _flush(self, scope: Scope, timeout: float | None = None) -> int:
        """Send a user's pending writes, and return the epoch in which none is left."""
        started = None
        while True:
            epoch = self._epoch()
            if (write := self.outbox.first(scope)) is None:
                return epoch
            if started is None:
                started = self.runtime.elapsed()
            elif timeout is not None and self.runtime.elapsed() - started > timeout:
                raise Unavailable(_BACKLOG)
            await self._resend(write, epoch)

    async def _resend(self, write: Write, epoch: int) -> None:
        replayed = write.acknowledged_at is not None
        token = WriteToken(write.timestamp, epoch, replayed, buffered=not replayed)
        event: Event = "write_replayed" if replayed else "write_delivered"
        command = _as_of(self.clock, self.runtime, write.command, replayed)
        if not replayed:  # Its thread's life starts now.
            write.command = command
        try:
            result = command and await self.planning.write(command, token)
            if isinstance(command, Erase):
                await self._finish_replayed(command, token)
        except FailedOver:
            return
        except Fenced:
            event = "write_fenced"
        else:
            if isinstance(result, Appended) and result.outcome == "conflict":
                event = "write_refused"
                self.outbox.refused += 1
        retain = event in ("write_replayed", "write_delivered") and self.server.may_fail_over
        self.outbox.sent(write, epoch, self.runtime.elapsed(), retain)
        self.report(event)

    async def _finish_replayed(self, erase: Erase, token: WriteToken) -> None:
        """Do at once the part of the purge that readers would notice.

        The purge is in the queue only if the failover had undone the erasure.
        """
        jobs = await self.server.read(ListJobs(erase.scope), token.epoch)
        if any(job.id == erase.purge.id for job in jobs):
            await self.planning.write(DropErasedSources(erase.scope, token.timestamp), token)

    def _epoch(self) -> int:
        epoch = self.server.epoch
        if epoch > self.outbox.epoch and self.outbox.notice(epoch):
            self.report("failover_noticed")
        return epoch


@dataclass(eq=False, repr=False)
class Pinned(Session):
    """A job's session: every call goes to one primary, or raises `FailedOver`.

    A job takes several steps, and a failover can undo the earlier ones. So the job must not be
    finished on the new primary, and runs again from its start instead.
    """

    replaying: Replaying
    epoch: int
    opened_at: float

    async def write(self, command: Command[R] | Planned[R]) -> R:
        token = WriteToken(self.replaying.clock.timestamp(), self.epoch)
        return cast(R, await self.planning.write(command, token))

    async def on_primary(
        self, scope: Scope, call: Callable[[int], Awaitable[R]], timeout: float | None = None
    ) -> R:
        return await call(self.epoch)

    async def resume_erasure(self, purge: Job) -> None:
        """Resend the replayed erasure that queued this purge.

        A store may apply such an erasure in several steps, so it may be unfinished.
        """
        erase = Erase(purge.scope, self.replaying.clock.now(), purge)
        await self.planning.write(erase, WriteToken(purge.timestamp, self.epoch, replayed=True))

    async def finish(self, job: Job) -> None:
        await self.replaying.server.finish(job, self.epoch)

    def enqueue_after_failover(self, job: Job) -> None:
        """Queue this job only if a failover may have undone what this session did."""
        self.replaying.retain(self.replaying.accept(Enqueue(job.scope, job)), self.epoch)

    def enqueue_later(self, job: Job) -> None:
        """Queue this job as soon as the store can be reached."""
        self.replaying.outbox.buffer(self.replaying.accept(Enqueue(job.scope, job)))


def _steps_of(rewind: Rewind) -> Iterator[Pop | Append]:
    """A replay of the steps has the same effect, wherever the messages then stand."""
    for n, id in enumerate(rewind.removed):
        cascade = rewind.cascade._replace(id=f"{rewind.cascade.id}-{n}", ids=(episode_of(id),))
        yield Pop(rewind.scope, rewind.thread, rewind.expiry, id, cascade)
    if rewind.then:
        yield rewind.then


def _restamped(command: Any, timestamp: int) -> Any:
    """Give an add's jobs its new timestamp, so that a replayed deletion does not remove them."""
    match command:
        case Append(jobs=jobs):
            return command._replace(jobs=tuple(job._replace(timestamp=timestamp) for job in jobs))
        case Rewind(then=then):
            return command._replace(then=_restamped(then, timestamp))
    return command


def _as_of(clock: Clock, runtime: Runtime, command: Any, replayed: bool) -> Any:
    """The command as it is sent now, or None for an add whose thread must not come back."""
    now = clock.now()
    match command:
        case Append(expiry=expiry) if replayed and now >= (expiry.expires_at or float("inf")):
            return None
        case Append(expiry=expiry):
            # If the thread was evicted, this stores the episodes again. A worker may be about to
            # finish the jobs of an earlier attempt, so the new episodes need jobs of their own.
            jobs = tuple(j._replace(id=f"{j.kind}-{runtime.token()[:20]}") for j in command.jobs)
            return command._replace(expiry=expiry._replace(now=now), jobs=jobs)
        case Pop(expiry=expiry):
            # A replayed erasure drops older jobs, though it may spare the popped message's episode.
            cascade = command.cascade._replace(timestamp=clock.timestamp())
            return command._replace(expiry=expiry._replace(now=now, renew=False), cascade=cascade)
        case Erase(purge=purge):
            return command._replace(now=now, purge=purge._replace(id=purge.id + AFTER_REPLAY))
        case EraseTenant(job=job):
            # A worker may be about to finish the first job, having passed users who have come back.
            again = job._replace(id=f"{job.kind}-{runtime.token()[:20]}", due_at=now)
            return command._replace(now=now, job=again)
        case Clear() | Remember() | Update():
            return command._replace(now=now)
    return command


def _size_bytes(command: object) -> int:
    if isinstance(command, Append):
        return sum([1024 + 2 * entry.body.__sizeof__() for entry in command.entries])
    if isinstance(command, Remember):
        return 4096 + 4 * len(command.fact.text) + len(command.fact.metadata)
    return 2048 + (100 * len(command.job.ids) if isinstance(command, Enqueue) else 0)
