"""Short locks and idempotency keys. Both are a name that one random token holds for a while."""

from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from refmem.domain.arguments import checked_seconds
from refmem.domain.errors import Unavailable
from refmem.domain.scope import Scope, checked_text, digest
from refmem.ports import Runtime
from refmem.ports.locks import Locks

_LONGEST_PAUSE_SECONDS = 0.05


class Held(NamedTuple):
    name: str
    token: str


@dataclass(eq=False, repr=False)
class Locking:
    locks: Locks
    runtime: Runtime

    async def lock(self, scope: Scope, name: str, ttl: float, wait: float | None) -> Held:
        ttl, runtime = checked_seconds(ttl, "ttl"), self.runtime
        wait = ttl if wait is None else 0.0 if wait == 0 else checked_seconds(wait, "wait")
        held = Held(digest("lock", checked_text(name, "name")), runtime.token())
        started, pause = runtime.elapsed(), 0.001
        while not await self.locks.acquire(scope, *held, runtime.now(), ttl):
            if runtime.elapsed() - started >= wait:
                raise Unavailable(
                    f"the lock is still held by another caller after {wait:g} seconds"
                )
            await runtime.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
        return held

    async def unlock(self, scope: Scope, held: Held) -> None:
        # The work under the lock is done, and must not look failed. The lock runs out by itself.
        with suppress(Unavailable):
            await self.locks.release(scope, *held)

    async def first_time(self, scope: Scope, key: str, ttl: float) -> bool:
        name, ttl = digest("first_time", checked_text(key, "key")), checked_seconds(ttl, "ttl")
        return await self.locks.acquire(scope, name, self.runtime.token(), self.runtime.now(), ttl)
