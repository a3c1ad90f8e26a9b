"""Short locks and idempotency keys. Both are a name that one random token holds for a while."""

from contextlib import suppress
from typing import NamedTuple

from refmem.domain.arguments import checked_seconds
from refmem.domain.errors import Unavailable
from refmem.domain.scope import Scope, checked_text, digest
from refmem.services.engine import Engine

_LONGEST_PAUSE_SECONDS = 0.05


class Held(NamedTuple):
    name: str
    token: str


async def lock(engine: Engine, scope: Scope, name: str, ttl: float, wait: float | None) -> Held:
    ttl = checked_seconds(ttl, "ttl")
    wait = ttl if wait is None else 0.0 if wait == 0 else checked_seconds(wait, "wait")
    held = Held(digest("lock", checked_text(name, "name")), engine.runtime.token())
    started, pause = engine.runtime.elapsed(), 0.001
    while not await engine.store.acquire(scope, *held, engine.runtime.now(), ttl):
        if engine.runtime.elapsed() - started >= wait:
            raise Unavailable(f"the lock is still held by another caller after {wait:g} seconds")
        await engine.runtime.sleep(pause)
        pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
    return held


async def unlock(engine: Engine, scope: Scope, held: Held) -> None:
    # The work under the lock is done, and must not look failed. The lock runs out by itself.
    with suppress(Unavailable):
        await engine.store.release(scope, *held)


async def first_time(engine: Engine, scope: Scope, key: str, ttl: float) -> bool:
    name, ttl = digest("first_time", checked_text(key, "key")), checked_seconds(ttl, "ttl")
    return await engine.store.acquire(
        scope, name, engine.runtime.token(), engine.runtime.now(), ttl
    )
