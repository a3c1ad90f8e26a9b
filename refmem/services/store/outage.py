"""What `add` and `context` do while the store is down (O2, O3).

With `Policy(on_outage="fail")` both raise `Unavailable`. By default they degrade, and say so:

- An `add` is buffered in this process, and its receipt is `pending`. `replay` sends it when the
  store is back. If the buffer is full, the add raises.
- A context has "store" in `degraded`. Its thread is the copy that this process last saw, followed
  by the messages that this process has added or buffered since. If another writer's messages came
  in between, only this process's last 256 adds are kept. A copy is not used if it is older than
  `Limits.stale_seconds`, or if its thread may have expired.
- The context's memories come from those of the user's records that this process has fetched, if
  that copy is as fresh: the pinned ones, the newest, and the candidates of earlier searches.
  Without such a copy, the context searches the facts in the vector index, if there is an index and
  the embedder answers (O4). Otherwise the context has no memories.
- This process's copies hold nothing that it knows to be deleted, because a deletion evicts them.
  The vector index may still hold a record whose deletion is not `complete`.
- Only the store remembers every add's id. So the retry of an add that the store already has, or
  that was popped, may be buffered and shown. The store leaves it out when the buffer is sent.
- Such a context asks for no summary, and is not remembered as the thread's last context.

A store that is full refuses the buffered adds and still answers reads. A context then has the
store's own thread and records, followed by the buffered messages, and is degraded in the same way.

A long backlog of pending writes counts as an outage too, so that no turn waits for all of it.
"""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeVar

from refmem.domain.errors import Unavailable
from refmem.domain.policy import Policy
from refmem.domain.scope import Scope
from refmem.domain.store.append import Append, Appended
from refmem.domain.threads.log import add_of, content_of
from refmem.ports.store import Records
from refmem.services.events import Report
from refmem.services.store.cached import Cached, ReadSnapshot, Snapshot
from refmem.services.store.outbox import Outbox, Write
from refmem.services.store.replay import Replaying

R = TypeVar("R")

_BACKLOG_SECONDS = 0.25


class Buffered(NamedTuple):
    outcome: Literal["buffered", "duplicate", "conflict"]
    seq: None = None


@dataclass(eq=False, repr=False)
class Degrading:
    """The outermost layer of the store, through which `add` and `context` go."""

    store: Replaying
    cached: Cached
    outbox: Outbox
    report: Report

    async def read(self, query: ReadSnapshot, policy: Policy) -> Snapshot:
        return await self.read_and(query, policy, _itself)

    async def read_and(
        self, query: ReadSnapshot, policy: Policy, then: Callable[[Snapshot], Awaitable[R]]
    ) -> R:
        """`then` may search the snapshot's records, which can reach the store again."""

        async def both(epoch: int) -> R:
            return await then(await query.through(self.cached, epoch))

        async def with_buffer(epoch: int) -> R:
            return await then(self._with_buffer(query, await query.through(self.cached, epoch)))

        if policy.on_outage == "fail":
            return await self.store.on_primary(query.scope, both, None, with_buffer)
        try:
            return await self.store.on_primary(query.scope, both, _BACKLOG_SECONDS, with_buffer)
        except Unavailable:
            return await then(self._last_seen(query))

    async def with_records(
        self,
        scope: Scope,
        policy: Policy,
        use: Callable[[Records | None, bool], Awaitable[R]],
        store_is_down: bool,
    ) -> R:
        """For a shared store. `use` is given the records, and whether they are only a copy."""
        try:
            if not store_is_down:
                return await self.store.with_records(scope, lambda records: use(records, False))
        except Unavailable:
            if policy.on_outage == "fail":
                raise
        return await use(self.cached.records.last_seen(scope), True)

    async def append(
        self, command: Append, may_be_retry: bool, store_is_down: bool = False
    ) -> Appended | Buffered:
        """`store_is_down` says that this call has already waited for the store once (O1)."""
        if command.policy.on_outage == "fail":
            return await self.store.write(command)
        write = self.store.accept(command)
        try:
            if store_is_down:
                raise Unavailable("the store did not answer")
            placed: Appended = await self.store.send(write, _BACKLOG_SECONDS)
        except Unavailable as outage:
            return (may_be_retry and self._already_buffered(command, outage)) or self._buffer(
                write, outage
            )
        return placed

    def _last_seen(self, query: ReadSnapshot) -> Snapshot:
        copy = self.cached.threads.last_seen(query.scope, query.thread, query.expiry)
        held = {entry.id for entry in copy.transcript.entries}
        own = (*copy.unread, *self.outbox.buffered_messages(query.scope, query.thread))
        transcript = copy.followed_by(list({e.id: e for e in own if e.id not in held}.values()))
        records = self.cached.records.last_seen(query.scope)
        return Snapshot(transcript, copy.head, "", copy.summary_work, records, store_is_down=True)

    def _with_buffer(self, query: ReadSnapshot, stored: Snapshot) -> Snapshot:
        held = {entry.id for entry in stored.transcript.entries}
        own = self.outbox.buffered_messages(query.scope, query.thread)
        unplaced = {entry.id: entry._replace(seq=0) for entry in own if entry.id not in held}
        transcript = stored.transcript.extended(list(unplaced.values()))
        return stored._replace(transcript=transcript, incarnation="", store_is_down=True)

    def _already_buffered(self, command: Append, outage: Unavailable) -> Buffered | None:
        mine = command.entries[0].id
        for entry in self.outbox.buffered_messages(command.scope, command.thread):
            if add_of(entry.id) == add_of(mine):
                if content_of(entry.id) == content_of(mine):
                    return Buffered("duplicate")
                # This add may have been stored, and the buffered one would then be the conflict.
                # We cannot tell which of the two wins, so report the outage.
                if outage.maybe_applied:
                    raise outage
                return Buffered("conflict")
        return None

    def _buffer(self, write: Write, outage: Unavailable) -> Buffered:
        if not self.outbox.has_pending:
            self.report("buffering_began", 1, None, outage)
        if not self.outbox.buffer(write):
            self.report("buffer_full")
            raise Unavailable(
                f"{outage}, and the buffer is full (Limits.buffer_bytes)",
                maybe_applied=outage.maybe_applied,
            )
        self.report("write_buffered")
        return Buffered("buffered")


async def _itself(snapshot: Snapshot) -> Snapshot:
    return snapshot
