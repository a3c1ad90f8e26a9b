"""The writes that this process is still answerable for.

A write is *owed* while the store may not have it: it was buffered in an outage, or it was
acknowledged by a primary that has since been replaced. Once acknowledged it is *kept* for a while,
because replication is asynchronous. Every write is safe to send twice, so anyone may send the
first one owed for a user, and no lock is held while they do.
"""

from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

from refmem.domain.policy import Limits
from refmem.domain.scope import Scope
from refmem.domain.threads.log import Entry, WriteToken

_RECENT_POPS = 64  # each matters only to an `add` that is in flight


@dataclass(eq=False, slots=True)
class Write:
    scope: Scope
    timestamp: int
    send: Callable[[WriteToken], Awaitable[Any]]
    size_bytes: int = 2048
    thread: str = ""
    entries: tuple[Entry, ...] = ()  # of an `add`, for contexts that are built in an outage
    acknowledged_at: float | None = None  # in `Runtime.elapsed` seconds
    deletions: int = 0  # `Cache.deletions` as it was first sent, after all that was owed


class Outbox:
    def __init__(self, limits: Limits, mutex: AbstractContextManager[Any]) -> None:
        self.epoch = 0
        self.refused = 0  # buffered adds whose id turned out to be held with other content
        self.unprotected = 0  # writes let go before their time, for lack of room
        self._limits = limits
        self._mutex = mutex
        self._owed: dict[Scope, deque[Write]] = {}
        self._kept: deque[Write] = deque()
        self._popped: deque[tuple[Scope, str, int]] = deque(maxlen=_RECENT_POPS)
        self._buffered_bytes = 0
        self._kept_bytes = 0

    @property
    def idle(self) -> bool:
        return not self._owed and not self._kept

    @property
    def in_debt(self) -> bool:
        return bool(self._owed)

    @property
    def owed(self) -> int:
        with self._mutex:
            return sum(map(len, self._owed.values()))

    def scopes(self) -> list[Scope]:
        with self._mutex:
            return list(self._owed)

    def first(self, scope: Scope) -> Write | None:
        if not self._owed:  # nearly always, and then the lock is not worth its cost
            return None
        with self._mutex:
            return self._owed[scope][0] if scope in self._owed else None

    def buffered(self, scope: Scope, thread: str) -> list[Entry]:
        """The messages of one thread that no store has acknowledged yet."""
        with self._mutex:
            waiting = [w for w in self._owed.get(scope, ()) if w.acknowledged_at is None]
        return [entry for write in waiting if write.thread == thread for entry in write.entries]

    def popped(self, scope: Scope, entry_id: str, timestamp: int) -> None:
        """The `add` that stored this message may lose its reply, and must not show it again."""
        with self._mutex:
            self._popped.append((scope, entry_id, timestamp))
            for write in self._owed.get(scope, ()):
                self._hide_popped(write)

    def buffer(self, write: Write) -> bool:
        """Owe a write that the store could not take. False if there is no room."""
        with self._mutex:
            if self._buffered_bytes + write.size_bytes > self._limits.buffer_bytes:
                return False
            self._buffered_bytes += write.size_bytes
            self._hide_popped(write)
            self._owed.setdefault(write.scope, deque()).append(write)
            return True

    def notice(self, epoch: int) -> bool:
        """If the store has failed over, owe everything that was kept."""
        with self._mutex:
            if epoch <= self.epoch:
                return False
            self._owe_again(list(self._kept))
            self._kept.clear()
            self._kept_bytes = 0
            self.epoch = epoch
            return True

    def keep(self, write: Write, epoch: int, elapsed: float) -> None:
        """Hold on to a write that this epoch of the store has acknowledged."""
        with self._mutex:
            self._keep(write, epoch, elapsed)

    def sent(self, write: Write, epoch: int, elapsed: float, keep: bool) -> None:
        """An owed write has been answered. Whoever says so first decides what becomes of it."""
        with self._mutex:
            if write not in self._owed.get(write.scope, ()):
                return
            self._settle(write)
            if keep:
                self._keep(write, epoch, elapsed)

    def release(self, elapsed: float) -> None:
        """Let go of old writes. Only call this when the primary has just answered."""
        with self._mutex:
            self._release(elapsed)

    def discard(self, scope: Scope, fence: int) -> None:
        """Let go of the writes of an erased user, which hold that user's text."""
        with self._mutex:
            for write in [each for each in self._owed.get(scope, ()) if each.timestamp < fence]:
                self._settle(write)
            self._kept = deque(w for w in self._kept if w.scope != scope or w.timestamp >= fence)
            self._kept_bytes = sum(write.size_bytes for write in self._kept)

    def _hide_popped(self, write: Write) -> None:
        ids = {
            id for scope, id, at in self._popped if scope == write.scope and write.timestamp < at
        }
        write.entries = tuple(entry for entry in write.entries if entry.id not in ids)

    def _settle(self, write: Write) -> None:
        self._owed[write.scope].remove(write)
        if not self._owed[write.scope]:
            del self._owed[write.scope]
        if write.acknowledged_at is None:
            self._buffered_bytes -= write.size_bytes

    def _keep(self, write: Write, epoch: int, elapsed: float) -> None:
        write.acknowledged_at = elapsed
        if epoch < self.epoch:  # the failover was noticed while the reply travelled
            self._owe_again([write])
            return
        self._kept.append(write)
        self._kept_bytes += write.size_bytes
        self._release(elapsed)

    def _release(self, elapsed: float) -> None:
        before = elapsed - self._limits.replay_seconds
        while self._kept:
            if (self._kept[0].acknowledged_at or 0.0) > before:
                if self._kept_bytes <= self._limits.replay_bytes:
                    return
                self.unprotected += 1
            self._kept_bytes -= self._kept.popleft().size_bytes

    def _owe_again(self, writes: list[Write]) -> None:
        for write in writes:
            self._owed.setdefault(write.scope, deque()).append(write)
        for scope in dict.fromkeys(write.scope for write in writes):
            self._owed[scope] = deque(sorted(self._owed[scope], key=lambda write: write.timestamp))
