"""`remember`, and reading records without ranking them."""

from collections.abc import AsyncIterator, Mapping
from typing import Any

from refmem.domain.arguments import checked_count, checked_time, optional_time
from refmem.domain.errors import InvalidInput
from refmem.domain.messages.checking import to_json
from refmem.domain.policy import is_number
from refmem.domain.records import (
    EPISODE,
    MAX_TEXT_BYTES,
    Fact,
    Record,
    Source,
    StoredRecord,
    public,
    status_at,
)
from refmem.domain.records.consolidation import merge
from refmem.domain.records.removal import Edit, retained
from refmem.domain.scope import Scope, checked_text
from refmem.domain.threads.log import WriteToken
from refmem.ports import FailedOver, Fenced, Position
from refmem.services import delivery, shelves
from refmem.services.engine import Engine
from refmem.services.indexing import with_indexing
from refmem.services.outbox import Write
from refmem.services.tidying import tidy_jobs

_STATUSES = ("active", "superseded", "expired", None)


def checked_fact(
    text: str,
    key: str | None = None,
    type: str = "fact",
    namespace: str = "default",
    importance: float = 1.0,
    pinned: bool = False,
    valid_until: object = None,
    metadata: Mapping[str, Any] | None = None,
) -> Fact:
    if not checked_text(text, "text", MAX_TEXT_BYTES).strip():
        raise InvalidInput("text must not be blank")
    if type == EPISODE:
        raise InvalidInput('the type "episode" is for messages, which become one through `add`')
    if not (is_number(importance) and importance >= 0):
        raise InvalidInput(f"importance must be a number from 0 up, not {importance!r}")
    if not isinstance(pinned, bool):
        raise InvalidInput(f"pinned must be True or False, not {pinned!r}")
    if not isinstance(metadata, Mapping | None):
        raise InvalidInput("metadata must be a mapping")
    return Fact(
        text,
        key=None if key is None else checked_text(key, "key"),
        type=checked_text(type, "type"),
        namespace=checked_text(namespace, "namespace"),
        importance=float(importance),
        pinned=pinned,
        valid_until=optional_time(valid_until, "valid_until"),
        metadata=to_json(dict(metadata or {}), "metadata", MAX_TEXT_BYTES),
    )


async def remember(engine: Engine, scope: Scope, fact: Fact, at: object = None) -> Record:
    policy, now = engine.policy(scope), engine.runtime.now()
    said_at, utc_offset = (now, 0) if at is None else checked_time(at, "at")
    call = "r" + engine.runtime.token()
    outcome: list[StoredRecord] = []

    async def send(token: WriteToken) -> None:
        def plan(shelf: shelves.Shelf) -> Edit:
            if shelf.epoch != token.epoch:
                raise FailedOver
            if token.timestamp <= shelf.fence:
                raise Fenced(shelf.fence)
            # A replay keeps the record's id, so that its tombstone holds if it has been forgotten.
            id = outcome[0].id if token.replayed else None
            source = Source(call, said_at, token.timestamp)
            record, changed = merge(shelf.catalog, fact, source, utc_offset, id)
            if not token.replayed:
                outcome[:] = [record]
            edit = Edit(changed, jobs=tidy_jobs(engine, scope, shelf.catalog, policy, changed))
            if id and changed and record.id != id:  # it joins a later statement's record
                edit = edit._replace(unless_tombstoned=id)
            return with_indexing(engine, scope, edit)

        await shelves.edit(engine, scope, plan)

    write = Write(scope, engine.timestamp(), send, 4096 + 4 * len(fact.text) + len(fact.metadata))
    _, epoch = await delivery.deliver(engine, write)
    delivery.keep(engine, write, epoch)
    return public(outcome[0], scope, now)


async def get(engine: Engine, scope: Scope, id: str) -> Record | None:
    checked_text(id, "id")
    shelf = await delivery.read(engine, scope, lambda: shelves.fetch(engine, scope))
    with shelf.mutex:
        record, now = shelf.catalog.records.get(id), engine.runtime.now()
    visible = retained(lambda record: record.status != "pending", engine.policy(scope), now)
    return public(record, scope, now) if record and visible(record) else None


def memories(
    engine: Engine,
    scope: Scope,
    type: str | None = None,
    namespace: str | None = None,
    status: str | None = "active",
    limit: int | None = None,
) -> AsyncIterator[Record]:
    """Checks its arguments now, and reads nothing until it is asked for a record."""
    for value, what in ((type, "type"), (namespace, "namespace")):
        if value is not None:
            checked_text(value, what)
    if status not in _STATUSES:
        raise InvalidInput(f"status must be one of {_STATUSES}, not {status!r}")
    if limit is not None:
        checked_count(limit, "limit", least=0)
    now = engine.runtime.now()

    def wanted(record: StoredRecord) -> bool:
        return (
            record.status != "pending"
            and (record.type != EPISODE if type is None else record.type == type)
            and namespace in (None, record.namespace)
            and status in (None, status_at(record, now))
        )

    async def listing() -> AsyncIterator[Record]:
        visible, position = retained(wanted, engine.policy(scope), now), Position()
        listed: set[str] = set()  # a record that changes meanwhile comes round again
        while len(listed) != limit:
            epoch = await delivery.catch_up(engine, scope)
            page = await engine.store.changes(scope, position, shelves.PAGE)
            if engine.store.epoch != epoch:
                position = Position()
                continue
            for record in filter(visible, page.put):
                if record.id not in listed and len(listed) != limit:
                    listed.add(record.id)
                    yield public(record, scope, now)
            if not page.more:
                return
            position = page.position

    return listing()
