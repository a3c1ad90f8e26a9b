"""refmem with one safeguard taken out. Each works until it meets the right race or fault.

They show that the simulator can fail: it must catch each one, on its rule, within 200 seeds.
Mistakes that need no race are in properties/mutants, and the conformance suite catches those.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from operator import attrgetter
from typing import Any, NamedTuple

from chaos.points import points_of
from chaos.simulator.plan import TTL_SECONDS
from chaos.simulator.world import Parts
from fakes import FakeRedis
from refmem.domain.errors import MalformedReply, MustWait, Unavailable
from refmem.domain.jobs import Job
from refmem.domain.scope import Scope, ThreadKey
from refmem.domain.store.append import Append
from refmem.domain.store.changes import Changes
from refmem.domain.store.commit import CommitRecords
from refmem.domain.store.erase import Erase
from refmem.domain.store.expiry import Expiry, live_thread
from refmem.domain.store.fences import WriteToken
from refmem.domain.store.listing import PageThreads
from refmem.domain.store.owners import EraseTenant
from refmem.domain.store.pop import Pop
from refmem.domain.store.queue import Enqueue
from refmem.domain.store.reading import ReadLog, ReadTurn, id_at
from refmem.domain.store.rewind import Rewind
from refmem.domain.store.rows import NOTHING, Decision, Effects, Lookups
from refmem.domain.store.state import ReadState
from refmem.domain.store.summary import CommitSummary
from refmem.domain.summary.folding import SUMMARY_SCHEMA
from refmem.ports.store import FailedOver
from refmem.services.assembly import Ports, Services
from refmem.services.rewriting import Rewriting
from refmem.services.store.cache import Cache, Key, Slot
from refmem.services.store.edits import Remember
from refmem.services.store.last_context import LastContext, LastContexts
from refmem.services.store.outage import Degrading
from refmem.services.store.outbox import Outbox, Write

# Stores that lack a guard


class Altered(FakeRedis):
    """A method that is named after a point takes the place of that command."""

    async def write(self, command: Any, token: WriteToken) -> Any:
        (point,) = points_of("write", [command])
        return await getattr(self, point, self.soundly)(command, token)

    async def soundly(self, command: Any, token: WriteToken) -> Any:
        return await super().write(command, token)


class SummaryWithoutCas(Altered):
    """A summary is stored whatever has become of its thread."""

    async def commit_summary(self, command: CommitSummary, token: WriteToken) -> bool:
        def blindly(found: Lookups) -> Decision[bool]:
            if not (thread := live_thread(found, command.thread, command.now)):
                return False, NOTHING
            thread = thread.with_head(thread.head._replace(summary=command.summary))
            return True, Effects(put_threads=[(thread, ())])

        return self.run(command.scope, blindly, token.epoch)


class RecordsWithoutCas(Altered):
    """An edit of the records is applied although they have changed since it was planned."""

    async def commit_records(self, command: CommitRecords, token: WriteToken) -> Any:
        current = self.data.peek(command.scope).row.version
        return await self.soundly(command._replace(expected=current), token)


class EraseWithoutFence(Altered):
    """An erase deletes what is there, and leaves nothing to stop a write that comes late."""

    async def erase(self, command: Erase, token: WriteToken) -> Any:
        erased, user = await self.soundly(command, token), self.data.user(command.scope)
        user.row = user.row._replace(fence=0)
        return erased


class PopWithoutTombstone(Altered):
    """Nothing marks a popped message, so a retry of its add brings it back."""

    async def pop(self, command: Pop, token: WriteToken) -> Any:
        removed, user = await self.soundly(command, token), self.data.peek(command.scope)
        user.tombstones = {id: held for id, held in user.tombstones.items() if held[0]}  # fences
        return removed


class TenantWithoutFence(Altered):
    """A tenant's erasure takes the users who are listed, and misses a first write in flight."""

    async def erase_tenant(self, command: EraseTenant, token: WriteToken) -> None:
        await self.soundly(command, token)
        self.data.user(command.scope).tombstones.clear()


class TenantErasureNotResumed(Altered):
    """Only the caller erases a tenant's users, so an erasure that is cut short stays so."""

    async def erase_tenant(self, command: EraseTenant, token: WriteToken) -> None:
        await self.soundly(command, token)
        self.data.user(command.scope).queue.clear()


class NameReleasedByErase(Altered):
    """An erasure takes its user out of the directory, even if a replay has spared newer data."""

    async def erase(self, command: Erase, token: WriteToken) -> Any:
        erased, user = await self.soundly(command, token), self.data.user(command.scope)
        user.row = user.row._replace(named=False)
        return erased


class JobGoneOnceClaimed(FakeRedis):
    """A worker takes a job off the queue, as with LPOP, and puts it back only if it fails."""

    async def claim(
        self, now: float, lease_seconds: float, scope: Scope | None = None
    ) -> Job | None:
        if job := await super().claim(now, lease_seconds, scope):
            await self.finish(job, self.epoch)
        return job

    async def fail(
        self, job: Job, error: str, retry_at: float | None, attempts: int | None = None
    ) -> None:
        again = job._replace(due_at=retry_at or job.due_at + 600)
        await self.write(Enqueue(job.scope, again), WriteToken(0, self.epoch))


class UsersJobsAtOnce(FakeRedis):
    """Any job that is due can be claimed, even while another job of its user is running."""

    def free_jobs(self, now: float) -> list[Job]:
        return self.data.due_jobs(now)


class FirstComeFirstServed(FakeRedis):
    """The oldest job always goes first, so one tenant's backlog holds up all the others."""

    async def next_in_turn(self, free: list[Job]) -> Job | None:
        return free[0]


class DeathsNotNoticed(FakeRedis):
    """A job is given up only when it reports a failure, and one that kills workers never does."""

    async def claim(
        self, now: float, lease_seconds: float, scope: Scope | None = None
    ) -> Job | None:
        job = await super().claim(now, lease_seconds, scope)
        return job and job._replace(abandoned=False)


class EvictionByKey(FakeRedis):
    """A thread's parts are separate keys, so eviction takes its state and leaves its log."""

    def evict(self, count: int = 1) -> list[ThreadKey]:
        before = {scope: dict(user.by_name) for scope, user in self.data.users.items()}
        evicted = super().evict(count)
        for scope, name in evicted:
            thread = self.data.users[scope].by_name[name] = before[scope][name]
            thread.row = thread.row._replace(state="{}")
        return evicted


class UnlockByAnyone(FakeRedis):
    """Releasing a lock is a plain DEL, even when it has run out and another caller holds it."""

    async def release(self, scope: Scope, name: str, token: str) -> None:
        with self._command() as data:
            data.peek(scope).locks.pop(name, None)


# Clients that misuse a sound server


class Between:
    """Stands between the services and a port, and passes on whatever it does not define.

    A method that is named after a point takes the place of that query or command.
    """

    port = "store"

    def __init__(self, ports: Ports) -> None:
        self.ports, self.real = ports, getattr(ports, self.port)
        if self.real:
            setattr(ports, self.port, self)

    def __getattr__(self, name: str) -> Any:
        if name not in ("read", "write"):
            return getattr(self.real, name)

        def call(*arguments: Any) -> Any:
            point = points_of(name, arguments)[0]
            own = getattr(self, point) if hasattr(type(self), point) else None
            return (own or getattr(self.real, name))(*arguments)

        return call


class RetryUnderNewId(Between):
    """An add whose outcome is unknown is sent again under a new id."""

    tried: frozenset[int] = frozenset()  # the timestamps of writes

    async def append(self, command: Append, token: WriteToken) -> Any:
        if token.timestamp in self.tried and not token.replayed:
            name = self.ports.runtime.token()
            entries = (e._replace(id=f"{name}.{n}") for n, e in enumerate(command.entries))
            command = command._replace(entries=tuple(entries))
        self.tried |= {token.timestamp}
        return await self.real.write(command, token)


class NoReplayAfterFailover(Between):
    """An acknowledgement is taken to mean that the write is safe."""

    may_fail_over = False


class OutageShownAsEmpty(Between):
    """A read that fails is returned as "no such conversation"."""

    async def read_log(self, query: ReadLog | ReadTurn, epoch: int) -> Any:
        try:
            return await self.real.read(query, epoch)
        except FailedOver:
            raise
        except Unavailable:
            if isinstance(query, ReadLog):
                return None
            return None, Changes(query.changes.after, False, [], [], False, "", 0)


class ReadModifyWrite(Between):
    """An add reads the log and then writes it back, longer, over whatever came between."""

    async def append(self, command: Append, token: WriteToken) -> Any:
        read = await self.real.read(ReadLog(*command[:3], limit=1), token.epoch)
        return await self.real.write(AppendAfter(command, read.cursor.seq if read else 0), token)


class AppendAfter:
    def __init__(self, command: Append, keep: int) -> None:
        self.command, self.keep = command, keep

    def __getattr__(self, name: str) -> Any:
        return getattr(self.command, name)

    def decide(self, found: Any, token: WriteToken) -> Any:
        if (thread := found.thread(self.thread)) and thread.last_seq > self.keep:
            cut = thread._replace(last_seq=self.keep, last_id=id_at(found, thread, self.keep))
            found.apply(Effects(put_threads=[(cut, ())]))
        return self.command.decide(found, token)


class Expire(ReadState):
    def decide(self, found: Lookups, token: WriteToken | None = None) -> Any:
        thread = live_thread(found, self.thread, self.expiry.now)
        renewed = [(thread._replace(expires_at=self.expiry.expires_at), ())] if thread else []
        return None, Effects(put_threads=renewed)


class SeparateExpire(Between):
    """An add is one call and its TTL another."""

    async def append(self, command: Append, token: WriteToken) -> Any:
        lasting = command._replace(expiry=Expiry(command.expiry.now, renew=False))
        placed = await self.real.write(lasting, token)
        await self.real.write(Expire(*command[:3]), token)
        return placed


class JobQueuedSeparately(Between):
    """A message is stored by one call, and the work that it causes is queued by the next."""

    async def append(self, command: Append, token: WriteToken) -> Any:
        placed = await self.real.write(command._replace(jobs=()), token)
        for job in command.jobs if placed.outcome == "stored" else ():
            await self.real.write(Enqueue(job.scope, job), token)
        return placed


class IndexErrorsIgnored(Between):
    """A deletion that cannot reach the index is logged and counted as done."""

    port = "index"

    async def delete(self, scope: Scope, ids: Sequence[str]) -> None:
        with suppress(Unavailable):
            await self.real.delete(scope, ids)

    async def erase(self, scope: Scope, stamp: int) -> None:
        with suppress(Unavailable):
            await self.real.erase(scope, stamp)


class FailureTakenForNoFacts(Between):
    """A model that fails is taken to have found nothing to remember."""

    port = "llm"

    async def complete(self, messages: Any, schema: Any = None) -> Any:
        try:
            return await self.real.complete(messages, schema)
        except Unavailable:
            if schema is SUMMARY_SCHEMA:
                raise
            return '{"facts": []}'


class SyncInTwoSteps(Between):
    """`sync` removes the old messages with one write, and adds the new ones with another."""

    async def rewind(self, command: Rewind, token: WriteToken) -> Any:
        if not (command.removed and command.then):
            return await self.real.write(command, token)
        rewound = await self.real.write(command._replace(then=None), token)
        return rewound if rewound.outcome == "moved" else await self.real.write(command.then, token)


class SidebarThatRenews(Between):
    """A list of threads is made by reading each of them, which keeps them all alive."""

    async def page_threads(self, query: PageThreads, epoch: int) -> Any:
        for thread in (page := await self.real.read(query, epoch)):
            expiry = Expiry(query.now, 2 * TTL_SECONDS)
            await self.real.read(ReadState(query.scope, thread.name, expiry), epoch)
        return page


class PauseTakenForFailure(Between):
    """A model that asks for a pause counts as one that has failed."""

    port = "llm"

    async def complete(self, messages: Any, schema: Any = None) -> Any:
        try:
            return await self.real.complete(messages, schema)
        except MustWait as pause:
            raise Unavailable(str(pause)) from None


class LeaseNeverRenewed(Between):
    """A lease is taken once, so a job that is slow is given to a second worker."""

    async def renew(self, job: Job, now: float, lease_seconds: float) -> bool:
        return True


class CloseDrainsTheQueue(Between):
    """A process that is closing goes on with anybody's jobs."""

    async def claim(self, now: float, lease_seconds: float, scope: Scope | None) -> Any:
        return await self.real.claim(now, lease_seconds, None)


class FactsOfTheFirstMessage(Between):
    """All that a model finds in several messages is credited to the first of them."""

    port = "llm"

    async def complete(self, messages: Any, schema: Any = None) -> Any:
        return re.sub(r'"message": \d+', '"message": 1', await self.real.complete(messages, schema))


class FailedCallCharged(Between):
    """A call that the model never answered is charged to the tenant all the same."""

    port = "llm"

    async def complete(self, messages: Any, schema: Any = None) -> Any:
        try:
            return await self.real.complete(messages, schema)
        except Unavailable as outage:
            raise outage if isinstance(outage, MustWait) else MalformedReply() from None


# Processes that keep their own state badly


class NewestFirst(Outbox):
    """The buffer is a stack, so it is delivered backwards."""

    def first(self, scope: Scope) -> Write | None:
        return self._pending[scope][-1] if scope in self._pending else None


class CacheByThreadId(Cache):
    """Copies are kept by thread id alone. The store corrects that, until it is down."""

    def get(self, key: Key) -> Any:
        alike = (
            held
            for held, slot in reversed(self._slots.items())
            if slot.value and held[1:] == key[1:]
        )
        return super().get(next(alike, key) if key[1] == "thread" else key)


class CorrectionsNotRetained(Outbox):
    """A correction is not sent again after a failover, so the wrong value comes back."""

    def retain(self, write: Write, epoch: int, elapsed: float) -> None:
        if not (isinstance(write.command, Remember) and write.command.fact.is_correction):
            super().retain(write, epoch, elapsed)


class RewindWithoutGuard(Rewriting):
    """A rewind does not look at what the caller saw last, and takes what was added since too."""

    async def rewind(self, scope: Scope, thread: str, seq: int, expect_last: str | None) -> int:
        return await super().rewind(scope, thread, seq, None)


class SharedByNameAlone(Degrading):
    """Shared records are found by the name of their store, whichever tenant asks."""

    async def with_records(self, scope: Scope, *arguments: Any) -> Any:
        return await super().with_records(scope._replace(tenant="shop"), *arguments)


class NoPromptPrefix(LastContexts):
    """Each context of a tool loop is built afresh, so what a worker has learnt meanwhile shows."""

    def keep(self, begun: Slot[LastContext], last: LastContext) -> None:
        super().keep(begun, last._replace(built=None))


class Mutant(NamedTuple):
    rule: str
    mistake: str
    parts: Parts
    scenario: str = "mixed"  # the one in which to look for it


def _store(rule: str, redis: type[FakeRedis]) -> Mutant:
    return Mutant(rule, redis.__doc__ or "", Parts(redis))


def _client(rule: str, client: type[Between]) -> Mutant:
    return Mutant(rule, client.__doc__ or "", Parts(rewire=client))


def _process(rule: str, part: type, path: str) -> Mutant:
    def tamper(services: Services) -> None:
        attrgetter(path)(services).__class__ = part  # Many services share that one object.

    return Mutant(rule, part.__doc__ or "", Parts(tamper=tamper))


def _in_product(mutant: Mutant) -> Mutant:
    return mutant._replace(scenario="product")


def _in_workers(mutant: Mutant) -> Mutant:
    return mutant._replace(scenario="workers")


MUTANTS = {
    "cache-by-thread-id": _process("I2", CacheByThreadId, "cache"),
    "read-modify-write": _client("L1", ReadModifyWrite),
    "retry-under-new-id": _client("L2", RetryUnderNewId),
    "tool-loop-without-frame": _process("C6", NoPromptPrefix, "contexts.last_contexts"),
    "summary-without-cas": _store("S3", SummaryWithoutCas),
    "job-queued-separately": _client("M1", JobQueuedSeparately),
    "job-gone-once-claimed": _store("M1", JobGoneOnceClaimed),
    "failure-taken-for-no-facts": _client("M1", FailureTakenForNoFacts),
    "records-without-cas": _store("M2", RecordsWithoutCas),
    "separate-expire": _client("E1", SeparateExpire),
    "eviction-by-key": _store("E2", EvictionByKey),
    "erase-without-fence": _store("E3", EraseWithoutFence),
    "index-errors-ignored": _client("E3", IndexErrorsIgnored)._replace(scenario="failover"),
    "pop-without-tombstone": _store("E4", PopWithoutTombstone),
    "outage-shown-as-empty": _client("O2", OutageShownAsEmpty),
    "no-replay-after-failover": _client("O3", NoReplayAfterFailover),
    "buffer-sent-backwards": _process("O3", NewestFirst, "store.outbox"),
    "users-jobs-at-once": _store("W1", UsersJobsAtOnce),
    "first-come-first-served": _store("W2", FirstComeFirstServed),
    "lease-never-renewed": _in_workers(_client("W3", LeaseNeverRenewed)),
    "deaths-not-noticed": _in_workers(_store("W4", DeathsNotNoticed)),
    "facts-of-the-first-message": _in_workers(_client("M2", FactsOfTheFirstMessage)),
    "close-drains-the-queue": _in_workers(_client("W7", CloseDrainsTheQueue)),
    "pause-taken-for-failure": _client("W5", PauseTakenForFailure),
    "failed-call-charged": _client("U1", FailedCallCharged),
    "unlock-by-anyone": _store("lock", UnlockByAnyone),
    "rewind-without-guard": _in_product(_process("L6", RewindWithoutGuard, "rewriting")),
    "sync-in-two-steps": _in_product(_client("L1", SyncInTwoSteps)),
    "sidebar-that-renews": _in_product(_client("E1", SidebarThatRenews)),
    "correction-not-replayed": _in_product(_process("M8", CorrectionsNotRetained, "store.outbox")),
    "name-released-by-erase": _in_product(_store("T1", NameReleasedByErase)),
    "tenant-without-fence": _in_product(_store("T2", TenantWithoutFence)),
    "tenant-erasure-not-resumed": _in_product(_store("T2", TenantErasureNotResumed)),
    "shared-by-name-alone": _in_product(_process("I2", SharedByNameAlone, "contexts.store")),
}
