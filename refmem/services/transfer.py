"""`export` and `load`: moving a user between stores. Loading rows again changes nothing."""

from collections.abc import AsyncIterable, AsyncIterator, Iterable, Mapping, Sequence
from itertools import groupby

from refmem.domain.errors import InvalidInput
from refmem.domain.export import (
    RecordRow,
    Row,
    ThreadRow,
    check_row,
    header_row,
    record_row,
    thread_row,
)
from refmem.domain.records import StoredRecord
from refmem.domain.records.consolidation import settle
from refmem.domain.records.removal import Edit
from refmem.domain.scope import Scope, ThreadKey
from refmem.domain.threads.log import Batch, WriteToken, add_of
from refmem.services import delivery, shelves, views
from refmem.services.adding import as_write, extract_jobs
from refmem.services.engine import Engine
from refmem.services.indexing import with_indexing
from refmem.services.outbox import Write
from refmem.services.tidying import tidy_jobs

_RECORDS_PER_COMMIT = 128


async def export(engine: Engine, scope: Scope) -> AsyncIterator[Row]:
    """It renews nothing. Each thread is whole, but it is no snapshot of the user."""
    store, max_events = engine.store, engine.policy(scope).max_events
    names = await delivery.read(engine, scope, lambda: store.threads(scope, engine.runtime.now()))
    yield header_row(scope)
    for key in (ThreadKey(scope, name) for name in sorted(names)):
        glance = engine.glance()
        if tail := await views.whole(engine, key, glance):
            state, events = (
                await store.state(key, glance),
                await store.events(key, max_events, glance),
            )
            yield thread_row(key, tail, state, events)

    # Jobs first: reading an episode twice does no harm, and missing one does.
    unread = {id for job in await store.jobs(scope) if job.kind == "extract" for id in job.ids}
    shelf = await shelves.fetch(engine, scope)
    with shelf.mutex:
        records = list(shelf.catalog.records.values())
    for record in sorted(records, key=lambda each: (each.timestamp, each.seq or 0, each.id)):
        yield record_row(scope, record, record.id in unread)


async def load(engine: Engine, rows: Iterable[object] | AsyncIterable[object]) -> int:
    """Returns how many messages and records were new."""
    if isinstance(rows, AsyncIterable):
        rows = [row async for row in rows]
    if isinstance(rows, str | bytes | Mapping) or not isinstance(rows, Iterable):
        raise InvalidInput("load needs the rows of an export, such as those of user.export()")
    checked: Iterable[ThreadRow | RecordRow | None] = map(check_row, rows)
    if isinstance(rows, Sequence):  # all at hand, so a bad row can be refused before any write
        checked = list(checked)
    loaded = 0
    records: list[RecordRow] = []
    for row in checked:
        if isinstance(row, ThreadRow):
            loaded += await _load_thread(engine, row)
        elif row:
            if records and (len(records) == _RECORDS_PER_COMMIT or row.scope != records[0].scope):
                loaded += await _load_records(engine, records)
                records = []
            records.append(row)
    return loaded + (await _load_records(engine, records) if records else 0)


async def _load_thread(engine: Engine, row: ThreadRow) -> int:
    key, store, loaded = row.key, engine.store, 0
    policy = engine.policy(key.scope)
    before = await delivery.read(engine, key.scope, lambda: store.read(key, engine.glance(), 1))
    # What the log's bound took after an earlier load must not be appended again.
    entries = row.entries[-policy.max_log_messages :] if before else row.entries
    for _, group in groupby(entries, lambda entry: add_of(entry.id)):
        add = tuple(group)
        prompt_prefix = row.prompt_prefix if add[-1] is entries[-1] else None
        batch = Batch(
            add, policy.max_log_messages, prompt_prefix=prompt_prefix, first_seq=add[0].seq
        )
        write = as_write(engine, key, batch, policy)
        placed, epoch = await delivery.deliver(engine, write)
        if placed.outcome == "conflict":
            raise InvalidInput(
                f"thread {key.thread!r} holds message {add[0].seq} with other content"
            )
        delivery.keep(engine, write, epoch)
        loaded += len(add) * (placed.outcome in ("stored", "partial"))

    async def notes(token: WriteToken) -> None:
        expiry = engine.expiry(policy)
        held = await store.state(key, expiry)
        if missing := {name: value for name, value in row.state.items() if name not in held}:
            await store.update_state(key, missing, token, expiry)
        events = await store.events(key, policy.max_events, expiry)
        if events == row.events[: len(events)]:
            for event in row.events[len(events) :]:
                await store.log_event(key, event, policy.max_events, token, expiry)

    await delivery.deliver(engine, Write(key.scope, engine.timestamp(), notes))
    if row.summary and (tail := await store.read(key, engine.glance(), 1)):
        now = engine.runtime.now()
        await store.commit_summary(key, tail.cursor.incarnation, "", row.summary, now)
    engine.cache.drop(key)
    return loaded


async def _load_records(engine: Engine, rows: Sequence[RecordRow]) -> int:
    scope, loaded = rows[0].scope, 0

    def plan(shelf: shelves.Shelf) -> Edit:
        nonlocal loaded
        catalog = shelf.catalog
        new = [row for row in rows if row.record.id not in catalog.records]
        put = {
            r.record.id: r.record._replace(timestamp=engine.timestamp(above=shelf.fence))
            for r in new
        }
        loaded = len(put)
        for record in list(put.values()):  # the user may already have another value for a key
            held = [put.get(each.id, each) for each in catalog.keyed(record.namespace, record.key)]
            same_key: list[StoredRecord] = [r for r in (*held, record) if r.status == "active"]
            if len(same_key) > 1:
                put |= {each.id: each for each in settle(same_key)}
        jobs = [
            *extract_jobs(engine, scope, [row.record.id for row in new if row.unread]),
            *tidy_jobs(engine, scope, catalog, engine.policy(scope), put.values()),
        ]
        return with_indexing(engine, scope, Edit(list(put.values()), jobs=jobs))

    await delivery.catch_up(engine, scope)
    await shelves.edit(engine, scope, plan)
    return loaded
