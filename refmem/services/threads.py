"""Reading a thread's log, and the working state and events that live and die with it."""

import json
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from refmem.domain.arguments import checked_count
from refmem.domain.errors import InvalidInput
from refmem.domain.messages.checking import to_json
from refmem.domain.scope import Scope, ThreadKey, checked_text
from refmem.domain.threads.log import Expiry, WriteToken
from refmem.services import delivery, views
from refmem.services.engine import Engine
from refmem.services.outbox import Write

MAX_STATE_BYTES = 64 * 1024
MAX_EVENT_BYTES = 64 * 1024


async def threads(engine: Engine, scope: Scope) -> list[str]:
    now = engine.runtime.now()
    return sorted(await delivery.read(engine, scope, lambda: engine.store.threads(scope, now)))


async def messages(engine: Engine, key: ThreadKey) -> list[dict[str, Any]]:
    expiry = _touch(engine, key)
    deletions, epoch = engine.cache.deletions, engine.store.epoch
    tail = await delivery.read(engine, key.scope, lambda: views.whole(engine, key, expiry))
    if tail:
        views.saw(engine, key, tail, epoch, deletions)
    return [json.loads(entry.body) for entry in tail.entries] if tail else []


async def state(engine: Engine, key: ThreadKey) -> dict[str, Any]:
    expiry = _touch(engine, key)
    stored = await delivery.read(engine, key.scope, lambda: engine.store.state(key, expiry))
    return {name: json.loads(value) for name, value in sorted(stored.items())}


async def update_state(engine: Engine, key: ThreadKey, changes: Mapping[str, Any]) -> None:
    if not isinstance(changes, Mapping):
        raise InvalidInput(f"update_state needs a mapping, not {type(changes).__name__}")
    encoded = {
        checked_text(name, "a state name"): (
            None if value is None else to_json(value, "a state value", MAX_STATE_BYTES)
        )
        for name, value in changes.items()
    }
    held = await delivery.read(engine, key.scope, lambda: engine.store.state(key, engine.glance()))
    after = {**held, **encoded}
    size = sum(len((name + value).encode()) for name, value in after.items() if value)
    if size > MAX_STATE_BYTES and any(encoded.values()):
        raise InvalidInput(f"a thread's state is limited to {MAX_STATE_BYTES:,} bytes")
    await _write(engine, key, lambda *when: engine.store.update_state(key, encoded, *when))


async def events(engine: Engine, key: ThreadKey, limit: int = 100) -> list[Any]:
    limit = min(checked_count(limit, "limit"), engine.policy(key.scope).max_events)
    expiry = _touch(engine, key)
    stored = await delivery.read(engine, key.scope, lambda: engine.store.events(key, limit, expiry))
    return [json.loads(event) for event in stored]


async def log_event(engine: Engine, key: ThreadKey, event: object) -> None:
    encoded = to_json(event, "an event", MAX_EVENT_BYTES)
    bound = engine.policy(key.scope).max_events
    await _write(engine, key, lambda *when: engine.store.log_event(key, encoded, bound, *when))


def _touch(engine: Engine, key: ThreadKey) -> Expiry:
    return engine.expiry(engine.policy(key.scope))


async def _write(
    engine: Engine, key: ThreadKey, send: Callable[[WriteToken, Expiry], Awaitable[None]]
) -> None:
    expiry = _touch(engine, key)
    await delivery.deliver(engine, Write(key.scope, engine.timestamp(), lambda t: send(t, expiry)))
