"""The rules' `Effects`, as SQL. Columns keep the names that they have in stored format 1."""

import json
from collections.abc import Iterator, Sequence

from refmem.adapters.codecs import encode_entry, encode_record, encode_summary
from refmem.adapters.sql.directory import ANSWERS_GUARD, RELEASE_NAME
from refmem.adapters.sql.lookups import SqlLookups
from refmem.adapters.sql.statements import Statement, put
from refmem.domain.jobs import Job
from refmem.domain.scope import Scope, tenant_digest
from refmem.domain.store.rows import Effects, MessageRow, ThreadRow
from refmem.ports.meters import MESSAGES

# The total of messages is kept in parts, by the start of the user's digest, so that a tenant's
# users seldom wait for one row.
ADDING_UP = (
    "ON CONFLICT (owner, day, name, part) DO UPDATE SET amount = usage.amount + excluded.amount"
)
ADD_USAGE = f"INSERT INTO usage (owner, day, name, part, amount) VALUES (?, ?, ?, ?, ?) {ADDING_UP}"
_MOVE_ON = (
    "UPDATE threads SET incarnation = ?, expires_at = ?, stamp = ?, first_seq = ?, last_seq = ?,"
    " last_id = ?, revision = ?, created = ?, updated = ? WHERE owner = ? AND name = ?"
)
_ADD_MESSAGE = (
    "INSERT INTO messages ({thread_columns}, seq, id, stamp, at, instruction, seal, body)"
    " VALUES ({thread_values}, ?, ?, ?, ?, ?, ?, ?)"
)
_ADD_EVENT = "INSERT INTO events ({thread_columns}, body) VALUES ({thread_values}, ?)"
_TRIM_EVENTS = (
    "DELETE FROM events WHERE {of_thread} AND id <="
    " (SELECT id FROM events WHERE {of_thread} ORDER BY id DESC LIMIT 1 OFFSET ?)"
)


def statements(scope: Scope, effects: Effects, found: SqlLookups) -> Iterator[Statement]:
    """`found` is what the rule decided from."""
    owner = found.owner
    for name in effects.drop_threads:
        yield "DELETE FROM threads WHERE owner = ? AND name = ?", (owner, name)
        found.threads_seen.pop(name, None)
    for thread, messages in effects.put_threads:
        before = found.threads_seen.pop(thread.name, None)
        yield _put_thread(owner, thread, before)
        yield from _put_messages(owner, thread, before, messages)
    if effects.add_event:
        name, event, max_events = effects.add_event
        yield _ADD_EVENT, (owner, name, event)
        yield _TRIM_EVENTS, (owner, name, owner, name, max_events)
    yield from _put_records(scope, owner, effects)
    yield from _put_blocks(owner, effects)
    for id, fence in effects.put_tombstones:
        key = {"owner": owner, "id": id}
        yield put("tombstones", key, stamp=fence, kept_until=effects.kept_until)
    for id in effects.drop_jobs:
        yield "DELETE FROM jobs WHERE owner = ? AND id = ?", (owner, id)
    for job in effects.put_jobs:
        yield put("jobs", {"owner": owner, "id": job.id}, **job_columns(job))
    if effects.answers_until:
        key = {"owner": owner, "name": ANSWERS_GUARD}
        yield put("guards", key, token="", expires_at=effects.answers_until)
    elif effects.answers_until is not None:
        yield "DELETE FROM guards WHERE owner = ? AND name = ?", (owner, ANSWERS_GUARD)
    if effects.release_name:
        yield RELEASE_NAME, (owner,)
    if effects.lost_messages:
        yield "{count_dropped}", (owner, effects.lost_messages)
    if effects.added_messages:
        yield ADD_USAGE, (tenant_digest(scope.tenant), *MESSAGES, owner[:2], effects.added_messages)
    if effects.drop_usage:
        yield "DELETE FROM usage WHERE owner = ?", (owner,)


def _put_thread(owner: str, t: ThreadRow, before: ThreadRow | None) -> Statement:
    # The head and the state can be large, and most writes leave them as they are.
    if before and _large_parts(before) == _large_parts(t):
        log = t.first_seq, t.last_seq, t.last_id, t.revision, t.created, t.updated
        return _MOVE_ON, (t.incarnation, t.expires_at, t.timestamp, *log, owner, t.name)
    summary, instruction, prompt_prefix = t.head
    return put(
        "threads", {"owner": owner, "name": t.name}, incarnation=t.incarnation,
        expires_at=t.expires_at, stamp=t.timestamp, first_seq=t.first_seq, last_seq=t.last_seq,
        last_id=t.last_id, revision=t.revision, state=t.state, frame=prompt_prefix,
        created=t.created, updated=t.updated, title=t.title, metadata=t.metadata,
        summary=summary and encode_summary(summary),
        instruction=instruction and encode_entry(instruction),
        trimmed_instruction=t.trimmed_instruction and encode_entry(t.trimmed_instruction),
    )  # fmt: skip


def _large_parts(thread: ThreadRow) -> tuple[object, ...]:
    return thread.head, thread.state, thread.trimmed_instruction, thread.title, thread.metadata


def _put_messages(
    owner: str, t: ThreadRow, before: ThreadRow | None, messages: Sequence[MessageRow]
) -> Iterator[Statement]:
    kept_through = t.last_seq - len(messages)
    if not before or before.first_seq < t.first_seq:
        yield "DELETE FROM messages WHERE {of_thread} AND seq < ?", (owner, t.name, t.first_seq)
    if not before or before.last_seq > kept_through:
        yield "DELETE FROM messages WHERE {of_thread} AND seq > ?", (owner, t.name, kept_through)
    for e, timestamp in messages:
        columns = e.seq, e.id, timestamp, e.at, e.instruction, e.prefix_hash, e.body
        yield _ADD_MESSAGE, (owner, t.name, *columns)
        if e.metadata:
            yield "{set_metadata}", (e.metadata, owner, t.name, e.seq)


def _put_records(scope: Scope, owner: str, effects: Effects) -> Iterator[Statement]:
    if (fence := effects.erase_records_through) is not None:
        yield "DELETE FROM records WHERE owner = ? AND stamp <= ?", (owner, fence)
    for change, id, record in effects.put_changes:
        yield put(
            "records", {"owner": owner, "id": id}, change=change,
            stamp=record.stamp if record else 0, body=record and encode_record(record),
            vector=record and record.vector, kept_until=None if record else effects.kept_until,
        )  # fmt: skip
    if user := effects.put_user:
        yield put(
            "users", {"owner": owner}, scope=scope_column(scope) if user.named else None,
            tenant=tenant_digest(scope.tenant) if user.named else None,
            incarnation=user.incarnation, version=user.version, change=user.last_change,
            floor=user.floor, fence=user.fence,
        )  # fmt: skip


def _put_blocks(owner: str, effects: Effects) -> Iterator[Statement]:
    if effects.drop_index:
        yield "DELETE FROM index_blocks WHERE owner = ?", (owner,)
    for name, body in effects.put_blocks.items():
        if body is None:
            yield "DELETE FROM index_blocks WHERE owner = ? AND name = ?", (owner, name)
        else:
            yield put("index_blocks", {"owner": owner, "name": name}, body=body)


def job_columns(j: Job) -> dict[str, object]:
    body = json.dumps([j.kind, j.scope, j.timestamp, j.thread, j.ids, j.used, j.budget, j.room])
    return {
        "body": body, "attempts": j.attempts, "error": j.error, "due_at": j.due_at,
        "free_at": None if j.dead_letter else j.due_at, "holder": None,
        "tenant": tenant_digest(j.scope.tenant),
    }  # fmt: skip


def scope_column(scope: Scope) -> str:
    return json.dumps(scope)
