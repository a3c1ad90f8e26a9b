"""refmem with one safeguard taken out. Each works until it meets the right race or fault.

They show that the simulator can fail: it must catch each one, on its rule, within 200 seeds.
Mistakes that need no race are in properties/mutants, and the conformance suite catches those.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from chaos.simulator.world import Parts
from fakes import FakeRedis
from refmem.domain.errors import Unavailable
from refmem.domain.jobs import Job
from refmem.domain.scope import Scope, ThreadKey
from refmem.domain.summary.folding import SUMMARY_SCHEMA
from refmem.domain.threads.log import Appended, Batch, Expiry, Summary, Tail, WriteToken
from refmem.ports import Change, Erased
from refmem.services.cache import Cache, Key
from refmem.services.engine import Engine
from refmem.services.outbox import Outbox, Write

# Stores that lack a guard


class SummaryWithoutCas(FakeRedis):
    """A summary is stored whatever has become of its thread."""

    async def commit_summary(
        self,
        key: ThreadKey,
        incarnation: str,
        previous_id: str,
        summary: Summary,
        now: float,
        epoch: int | None = None,
    ) -> bool:
        with self._command(epoch) as data:
            if thread := data.peek(key.scope).thread(key.thread, now):
                thread.set_head(thread.head._replace(summary=summary))
            return thread is not None


class RecordsWithoutCas(FakeRedis):
    """An edit of the records is applied although they have changed since it was planned."""

    async def commit(
        self, scope: Scope, change: Change, now: float, epoch: int | None = None
    ) -> bool:
        current = self.data.peek(scope).version
        return await super().commit(scope, change._replace(expected=current), now, epoch)


class EraseWithoutFence(FakeRedis):
    """An erase deletes what is there, and leaves nothing to stop a write that comes late."""

    async def erase(self, scope: Scope, purge: Job, token: WriteToken, now: float) -> Erased:
        erased = await super().erase(scope, purge, token, now)
        self.data.user(scope).fence = 0
        return erased


class PopWithoutTombstone(FakeRedis):
    """Nothing marks a popped message, so a retry of its add brings it back."""

    async def remove(self, key: ThreadKey, *args: Any) -> bool:
        removed = await super().remove(key, *args)
        self.data.peek(key.scope).tombstones.clear()
        return removed


class JobGoneOnceClaimed(FakeRedis):
    """A worker takes a job off the queue, as with LPOP, and puts it back only if it fails."""

    async def claim(self, now: float, lease_seconds: float) -> Job | None:
        if job := await super().claim(now, lease_seconds):
            await self.finish(job)
        return job

    async def fail(self, job: Job, error: str, retry_at: float | None) -> None:
        await self.enqueue(job._replace(due_at=retry_at or job.due_at + 600))


class EvictionByKey(FakeRedis):
    """A thread's parts are separate keys, so eviction takes its state and leaves its log."""

    def evict(self, count: int = 1) -> list[ThreadKey]:
        before = {scope: dict(user.threads) for scope, user in self.data.users.items()}
        evicted = super().evict(count)
        for scope, name in evicted:
            thread = self.data.users[scope].threads[name] = before[scope][name]
            thread.state = {}
        return evicted


class UnlockByAnyone(FakeRedis):
    """Releasing a lock is a plain DEL, even when it has run out and another caller holds it."""

    async def release(self, scope: Scope, name: str, token: str) -> None:
        with self._command() as data:
            data.peek(scope).locks.pop(name, None)


# Clients that misuse a sound server


class Between:
    """Stands between the services and a port, and passes on whatever it does not define."""

    port = "store"

    def __init__(self, engine: Engine) -> None:
        self.engine, self.real = engine, getattr(engine, self.port)
        if self.real:
            setattr(engine, self.port, self)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.real, name)


class RetryUnderNewId(Between):
    """An add whose outcome is unknown is sent again under a new id."""

    tried: frozenset[int] = frozenset()  # the timestamps of writes

    async def append(self, key: ThreadKey, batch: Batch, token: WriteToken, expiry: Expiry) -> Any:
        if token.timestamp in self.tried and not token.replayed:
            name = self.engine.runtime.token()
            entries = (e._replace(id=f"{name}.{n}") for n, e in enumerate(batch.entries))
            batch = batch._replace(entries=tuple(entries))
        self.tried |= {token.timestamp}
        return await self.real.append(key, batch, token, expiry)


class NoReplayAfterFailover(Between):
    """An acknowledgement is taken to mean that the write is safe."""

    may_fail_over = False


class OutageShownAsEmpty(Between):
    """A read that fails is returned as "no such conversation"."""

    async def read(self, *args: Any, **keywords: Any) -> Any:
        try:
            return await self.real.read(*args, **keywords)
        except Unavailable:
            return None


class ReadModifyWrite(Between):
    """An add reads the log and then writes it back, longer, over whatever came between."""

    async def append(self, key: ThreadKey, batch: Batch, token: WriteToken, expiry: Expiry) -> Any:
        read: Tail | None = await self.real.read(key, expiry, 1)
        keep = read.cursor.seq if read else 0
        return await self.real.append_after(key, keep, batch, token, expiry)


class _Overwritable(FakeRedis):
    async def append_after(self, key: ThreadKey, keep: int, *args: Any) -> Appended:
        with self._command() as data:
            if thread := data.peek(key.scope).threads.get(key.thread):
                thread.set_log(thread.log[:keep])
        return await self.append(key, *args)


class SeparateExpire(Between):
    """An add is one call and its TTL another."""

    async def append(self, key: ThreadKey, batch: Batch, token: WriteToken, expiry: Expiry) -> Any:
        placed = await self.real.append(key, batch, token, Expiry(expiry.now, renew=False))
        await self.real.expire(key, expiry)
        return placed


class _WithExpire(FakeRedis):
    async def expire(self, key: ThreadKey, expiry: Expiry) -> None:
        await self.state(key, expiry)  # which renews the thread


class JobQueuedSeparately(Between):
    """A message is stored by one call, and the work that it causes is queued by the next."""

    async def append(self, key: ThreadKey, batch: Batch, token: WriteToken, expiry: Expiry) -> Any:
        placed = await self.real.append(key, batch._replace(jobs=()), token, expiry)
        for job in batch.jobs if placed.outcome == "stored" else ():
            await self.real.enqueue(job)
        return placed


class NoPromptPrefix(Between):
    """Each context of a tool loop is built afresh, so what a worker has learnt meanwhile shows."""

    async def append(self, key: ThreadKey, batch: Batch, token: WriteToken, expiry: Expiry) -> Any:
        return await self.real.append(key, batch._replace(prompt_prefix=None), token, expiry)


class IndexErrorsIgnored(Between):
    """A deletion that cannot reach the index is logged and counted as done."""

    port = "index"

    async def delete(self, scope: Scope, ids: Sequence[str]) -> None:
        with suppress(Unavailable):
            await self.real.delete(scope, ids)

    async def erase(self, scope: Scope, timestamp: int) -> None:
        with suppress(Unavailable):
            await self.real.erase(scope, timestamp)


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


# Processes that keep their own state badly


class NewestFirst(Outbox):
    """The buffer is a stack, so it is delivered backwards."""

    def first(self, scope: Scope) -> Write | None:
        return self._owed[scope][-1] if scope in self._owed else None


class CacheByThreadId(Cache):
    """Copies are kept by thread id alone. The store corrects that, until it is down."""

    def get(self, key: Key) -> Any:
        alike = (held for held in reversed(self._copies) if held[1] == key[1])
        return super().get(key if key[1] is None else next(alike, key))


def _newest_first(engine: Engine) -> None:
    engine.outbox = NewestFirst(engine.limits, engine.runtime.mutex())


def _cache_by_thread_id(engine: Engine) -> None:
    engine.cache = CacheByThreadId(engine.limits.cache_bytes, engine.runtime.mutex())


class Mutant(NamedTuple):
    rule: str
    mistake: str
    parts: Parts


def _store(rule: str, redis: type[FakeRedis]) -> Mutant:
    return Mutant(rule, redis.__doc__ or "", Parts(redis))


def _client(rule: str, client: type[Between], redis: type[FakeRedis] = FakeRedis) -> Mutant:
    return Mutant(rule, client.__doc__ or "", Parts(redis, client))


def _process(rule: str, part: type, rewire: Callable[[Engine], None]) -> Mutant:
    return Mutant(rule, part.__doc__ or "", Parts(rewire=rewire))


MUTANTS = {
    "cache-by-thread-id": _process("I2", CacheByThreadId, _cache_by_thread_id),
    "read-modify-write": _client("L1", ReadModifyWrite, _Overwritable),
    "retry-under-new-id": _client("L2", RetryUnderNewId),
    "tool-loop-without-frame": _client("C6", NoPromptPrefix),
    "summary-without-cas": _store("S3", SummaryWithoutCas),
    "job-queued-separately": _client("M1", JobQueuedSeparately),
    "job-gone-once-claimed": _store("M1", JobGoneOnceClaimed),
    "failure-taken-for-no-facts": _client("M1", FailureTakenForNoFacts),
    "records-without-cas": _store("M2", RecordsWithoutCas),
    "separate-expire": _client("E1", SeparateExpire, _WithExpire),
    "eviction-by-key": _store("E2", EvictionByKey),
    "erase-without-fence": _store("E3", EraseWithoutFence),
    "index-errors-ignored": _client("E3", IndexErrorsIgnored),
    "pop-without-tombstone": _store("E4", PopWithoutTombstone),
    "outage-shown-as-empty": _client("O2", OutageShownAsEmpty),
    "no-replay-after-failover": _client("O3", NoReplayAfterFailover),
    "buffer-sent-backwards": _process("O3", NewestFirst, _newest_first),
    "unlock-by-anyone": _store("lock", UnlockByAnyone),
}
