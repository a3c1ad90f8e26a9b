"""The rules' `Lookups`, as SQL. Columns keep the names that they have in stored format 1."""

import json
import os
from collections.abc import Sequence

from refmem.adapters.codecs import decode_entry, decode_record, decode_summary
from refmem.adapters.sql.directory import ANSWERS_GUARD
from refmem.adapters.sql.statements import Reader, Row, owner_of
from refmem.domain.jobs import Job
from refmem.domain.records import StoredRecord
from refmem.domain.scope import Scope, tenant_digest
from refmem.domain.store.owners import TENANT_FENCE
from refmem.domain.store.rows import ChangeRow, MessageRow, ThreadRow, UserRow
from refmem.domain.threads.log import Entry, Head

JOBS = "SELECT id, body, due_at, free_at, attempts, error, holder FROM jobs"
MESSAGES = (
    "SELECT id, seq, at, body, instruction, seal, stamp, {metadata} FROM messages WHERE {of_thread}"
)
SIZES = (
    "SELECT seq, {size} AS size FROM messages WHERE {of_thread} AND seq < ?"
    " ORDER BY seq DESC LIMIT ?"
)
MESSAGES_BETWEEN = f"{MESSAGES} AND seq BETWEEN ? AND ? ORDER BY seq"
# Conditions such as `change <> 0` and `id <> ''` hold for every row. PostgreSQL's schema says why.
FEED = "SELECT change, id, stamp, body, vector FROM records WHERE owner = ? AND change <> 0"
CHANGES = f"{FEED} AND change > ? ORDER BY change LIMIT ?"
BLOCK = "SELECT name, body FROM index_blocks WHERE owner = ? AND name = ?"

_THREAD = "name, incarnation, expires_at, stamp, first_seq, last_seq"
_LISTED = "{created}, {updated}, title, metadata, {is_old}"
_WHOLE_THREAD = (
    f"SELECT {_THREAD}, last_id, summary, instruction, frame, revision, trimmed_instruction, state,"
    f" {_LISTED} FROM threads WHERE owner = ? AND name = ?"
)
_ALL_THREADS = f"SELECT {_THREAD}, {{updated}} FROM threads WHERE owner = ?"
_RECENT_THREADS = (
    f"SELECT {_THREAD}, '', NULL, NULL, '', 0, NULL, '', {_LISTED} FROM threads"
    " WHERE owner = ? AND {updated} <> 0 AND {updated} <= ? AND ({updated} < ? OR name < ?)"
    " AND coalesce(? < expires_at, true) ORDER BY {updated} DESC, name DESC LIMIT ?"
)
_TOMBSTONE = "SELECT id, stamp FROM tombstones WHERE owner = ? AND id = ?"
_RECORD = "FROM records WHERE owner = ? AND body IS NOT NULL"


class SqlLookups:
    def __init__(self, db: Reader, scope: Scope) -> None:
        self._db, self._scope, self.owner = db, scope, owner_of(scope)
        self._user: UserRow | None = None
        self.nonce = os.urandom(12).hex()
        self.threads_seen: dict[str, ThreadRow] = {}  # so that effects write only what has changed

    def user(self) -> UserRow:
        if self._user is None:
            columns = "incarnation, version, change, floor, fence, scope"
            rows = self._db.rows(f"SELECT {columns} FROM users WHERE owner = ?", self.owner)
            self._user = UserRow._make((*rows[0][:5], bool(rows[0][5]))) if rows else UserRow()
        return self._user

    def tenant_fence(self) -> int:
        tenant = tenant_digest(self._scope.tenant)
        self._db.rows("{share_lock}", tenant)
        rows = self._db.rows(_TOMBSTONE, tenant, TENANT_FENCE)
        return int(rows[0][1]) if rows else 0

    def answers_until(self) -> float:
        sql = "SELECT expires_at FROM guards WHERE owner = ? AND name = ?"
        return next((row[0] for row in self._db.rows(sql, self.owner, ANSWERS_GUARD)), 0.0)

    def recent_threads(
        self, now: float, after: tuple[int, str] | None, limit: int
    ) -> list[ThreadRow]:
        updated, name = after or (2**62, "")
        rows = self._db.rows(_RECENT_THREADS, self.owner, updated, updated, name, now, limit)
        return list(map(_thread, rows))

    def thread(self, name: str) -> ThreadRow | None:
        for row in self._db.rows(_WHOLE_THREAD, self.owner, name):
            self.threads_seen[name] = _thread(row)
        return self.threads_seen.get(name)

    def threads(self) -> list[ThreadRow]:
        rows = self._db.rows(_ALL_THREADS, self.owner)
        return [ThreadRow(*row[:-1])._replace(updated=row[-1]) for row in rows]

    def messages(self, thread: str, first_seq: int, last_seq: int) -> list[MessageRow]:
        if first_seq > last_seq:
            return []
        rows = self._db.rows(MESSAGES_BETWEEN, self.owner, thread, first_seq, last_seq)
        return [(_entry(row), row[6]) for row in rows]

    def newest_sizes(self, thread: str, before_seq: int | None, limit: int) -> list[int]:
        rows = self._db.rows(SIZES, self.owner, thread, before_seq or 2**62, limit)
        return [size for _, size in rows]

    def messages_of_add(self, thread: str, add: str) -> list[Entry]:
        # If SQL sorted them by seq, the planner would walk the whole log to save the sort.
        sql = f"{MESSAGES} AND id <> '' AND id > ? AND id < ? ORDER BY id"
        rows = self._db.rows(sql, self.owner, thread, add, add + "~")
        return sorted(map(_entry, rows), key=lambda entry: entry.seq)

    def instruction_before(self, thread: str, seq: int) -> Entry | None:
        sql = f"{MESSAGES} AND seq < ? AND instruction ORDER BY seq DESC LIMIT 1"
        return next(map(_entry, self._db.rows(sql, self.owner, thread, seq)), None)

    def newest_events(self, thread: str, limit: int) -> list[str]:
        sql = "SELECT body FROM events WHERE {of_thread} ORDER BY id DESC LIMIT ?"
        return [body for (body,) in self._db.rows(sql, self.owner, thread, limit)][::-1]

    def tombstone(self, id: str) -> int | None:
        rows = self._db.rows_by_key(_TOMBSTONE, self.owner, (id,))
        return int(rows[0][1]) if rows else None

    def has_record(self, id: str) -> bool:
        return bool(self._db.rows_by_key(f"SELECT id {_RECORD} AND id = ?", self.owner, (id,)))

    def records_with(self, ids: Sequence[str]) -> list[StoredRecord]:
        sql = f"SELECT id, stamp, body, vector {_RECORD} AND id = ?"
        rows = self._db.rows_by_key(sql, self.owner, ids)
        return [decode_record(id, ts, json.loads(body), vector) for id, ts, body, vector in rows]

    def index_blocks(self, names: Sequence[str]) -> dict[str, bytes]:
        return {row[0]: row[1] for row in self._db.rows_by_key(BLOCK, self.owner, names)}

    def record_timestamps(self) -> list[int]:
        return [timestamp for (timestamp,) in self._db.rows(f"SELECT stamp {_RECORD}", self.owner)]

    def changes(self, after: int, limit: int) -> list[ChangeRow]:
        rows = self._db.rows(CHANGES, self.owner, after, limit)
        return [
            (change, id, decode_record(id, timestamp, json.loads(body), vector) if body else None)
            for change, id, timestamp, body, vector in rows
        ]

    def job(self, id: str) -> Job | None:
        sql = JOBS + " WHERE owner = ? AND id = ? {for_update}"
        return next(map(job_of, self._db.rows(sql, self.owner, id)), None)

    def jobs(self) -> list[Job]:
        return list(map(job_of, self._db.rows(JOBS + " WHERE owner = ? {for_update}", self.owner)))


def job_of(row: Row) -> Job:
    id, body, due_at, free_at, attempts, error, _ = row
    kind, scope, timestamp, thread, ids, used, budget, room = json.loads(body)
    details = thread, tuple(ids), tuple(used), budget, room
    progress = attempts, error, free_at is None
    return Job(id, kind, Scope(*scope), timestamp, due_at, *details, *progress)


def _entry(row: Row) -> Entry:
    return Entry(row[0], row[1], row[2], row[3], bool(row[4]), row[5], row[7] or "")


def _thread(row: Row) -> ThreadRow:
    *start, summary, instruction, prompt_prefix, revision, trimmed, state = row[:13]
    instruction = instruction and decode_entry(instruction)
    trimmed = trimmed and decode_entry(trimmed)
    head = Head(summary and decode_summary(summary), instruction, prompt_prefix)
    thread = ThreadRow._make((*start, head, revision, trimmed, state, *row[13:17], bool(row[17])))
    if instruction and instruction.seq < thread.first_seq:
        return thread._replace(trimmed_instruction=instruction)  # refmem 0.1 leaves that empty
    return thread
