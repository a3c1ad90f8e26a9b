"""The writes that this process is still answerable for. `replay` says when each is sent.

A write is *pending* while the store may not have it, and waits in its user's queue. Once a primary
has acknowledged it, it is *retained* for a while in case of a failover. Every write is safe to send
twice, so any caller may send the first pending one, and no lock is held while it does.
"""

from collections import deque
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

from refmem.domain.policy import Limits
from refmem.domain.scope import Scope
from refmem.domain.store.append import Append
from refmem.domain.store.pop import Pop
from refmem.domain.threads.log import Entry

_RECENT_POPS = 64  # A pop is remembered only for adds that began before it, so a few are enough.


@dataclass(eq=False, repr=False, slots=True)
class Write:
    """A command that the application has issued, with the timestamp that all its attempts carry."""

    command: Any
    timestamp: int
    size_bytes: int
    acknowledged_at: float | None = None  # in `Runtime.elapsed` seconds; None while buffered

    @property
    def scope(self) -> Scope:
        scope: Scope = self.command.scope
        return scope


class Outbox:
    def __init__(self, limits: Limits, mutex: AbstractContextManager[Any], epoch: int = 0) -> None:
        self.epoch = epoch  # the newest failover epoch that this process has noticed
        self.refused = 0  # buffered adds whose id turned out to be held with other content
        self.unprotected = 0  # writes that were let go early, for lack of room
        self._limits, self._mutex = limits, mutex
        self._pending: dict[Scope, deque[Write]] = {}
        self._retained: deque[Write] = deque()
        self._popped: deque[tuple[Scope, str, int]] = deque(maxlen=_RECENT_POPS)
        self._buffered_bytes = self._retained_bytes = 0

    @property
    def idle(self) -> bool:
        return not self._pending and not self._retained

    @property
    def has_pending(self) -> bool:
        return bool(self._pending)

    @property
    def pending(self) -> int:
        with self._mutex:
            return sum(map(len, self._pending.values()))

    def scopes(self) -> list[Scope]:
        with self._mutex:
            return list(self._pending)

    def first(self, scope: Scope) -> Write | None:
        if not self._pending:  # This is nearly always so, and then the lock is not worth its cost.
            return None
        with self._mutex:
            return self._pending[scope][0] if scope in self._pending else None

    def has_replays(self, scope: Scope) -> bool:
        """Whether any of the user's pending writes was once acknowledged."""
        with self._mutex:
            return any(write.acknowledged_at is not None for write in self._pending.get(scope, ()))

    def buffered_messages(self, scope: Scope, thread: str) -> list[Entry]:
        """The messages of one thread that no store has acknowledged yet."""
        with self._mutex:
            waiting = [w.command for w in self._pending.get(scope, ()) if w.acknowledged_at is None]
        adds = (each for each in waiting if isinstance(each, Append) and each.thread == thread)
        return [entry for add in adds for entry in add.entries]

    def buffer(self, write: Write) -> bool:
        """Queue a write that the store could not take. False if there is no room."""
        with self._mutex:
            if self._buffered_bytes + write.size_bytes > self._limits.buffer_bytes:
                return False
            self._buffered_bytes += write.size_bytes
            self._pending.setdefault(write.scope, deque()).append(write)
            self._leave_out_popped(write)
            return True

    def retain(self, write: Write, epoch: int, elapsed: float) -> None:
        """Hold on to a write that the primary of this epoch has acknowledged."""
        with self._mutex:
            self._retain(write, epoch, elapsed)

    def sent(self, write: Write, epoch: int, elapsed: float, retain: bool) -> None:
        """The store has answered a pending write. If several callers sent it, the first decides."""
        with self._mutex:
            if write in self._pending.get(write.scope, ()):
                self._remove(write)
                if retain:
                    self._retain(write, epoch, elapsed)

    def notice(self, epoch: int) -> bool:
        """If the store has failed over, every retained write is pending again."""
        with self._mutex:
            if epoch <= self.epoch:
                return False
            self._pend_again(list(self._retained))
            self._retained.clear()
            self._retained_bytes, self.epoch = 0, epoch
            return True

    def release(self, elapsed: float) -> None:
        """Let go of old writes. Call this only when the primary has just answered."""
        with self._mutex:
            self._release(elapsed)

    def popped(self, scope: Scope, message_id: str, timestamp: int) -> None:
        """Note a pop. The message's `add` may have lost its reply, and be in the buffer."""
        with self._mutex:
            self._popped.append((scope, message_id, timestamp))
            for write in list(self._pending.get(scope, ())):
                self._leave_out_popped(write)

    def erased(self, scope: Scope, fence: int, kept: tuple[type, ...] = (Pop,)) -> None:
        """Let go of the writes of an erased user or tenant, which hold users' text.

        Those of the `kept` kinds stay. A pop holds no text, and its tombstone outlasts the erasure.
        """

        def is_void(write: Write) -> bool:
            is_older = scope.covers(write.scope) and write.timestamp <= fence
            return is_older and not isinstance(write.command, kept)

        with self._mutex:
            pending = [w for s, writes in self._pending.items() if scope.covers(s) for w in writes]
            for write in filter(is_void, pending):
                self._remove(write)
            self._retained = deque(write for write in self._retained if not is_void(write))
            self._retained_bytes = sum(write.size_bytes for write in self._retained)

    def _leave_out_popped(self, write: Write) -> None:
        ids = {
            id for scope, id, at in self._popped if scope == write.scope and write.timestamp < at
        }
        if ids and isinstance(write.command, Append) and write.acknowledged_at is None:
            if entries := tuple(entry for entry in write.command.entries if entry.id not in ids):
                write.command = write.command._replace(entries=entries)
            else:
                self._remove(write)

    def _remove(self, write: Write) -> None:
        self._pending[write.scope].remove(write)
        if not self._pending[write.scope]:
            del self._pending[write.scope]
        if write.acknowledged_at is None:
            self._buffered_bytes -= write.size_bytes

    def _retain(self, write: Write, epoch: int, elapsed: float) -> None:
        write.acknowledged_at = elapsed
        if epoch < self.epoch:  # The failover was noticed while the reply travelled.
            self._pend_again([write])
            return
        self._retained.append(write)
        self._retained_bytes += write.size_bytes
        self._release(elapsed)

    def _release(self, elapsed: float) -> None:
        before = elapsed - self._limits.replay_seconds
        while self._retained:
            if (self._retained[0].acknowledged_at or 0.0) > before:
                if self._retained_bytes <= self._limits.replay_bytes:
                    return
                self.unprotected += 1
            self._retained_bytes -= self._retained.popleft().size_bytes

    def _pend_again(self, writes: list[Write]) -> None:
        for write in writes:
            self._pending.setdefault(write.scope, deque()).append(write)
        for scope in dict.fromkeys(write.scope for write in writes):
            self._pending[scope] = deque(sorted(self._pending[scope], key=lambda w: w.timestamp))
