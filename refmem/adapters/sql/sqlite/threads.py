"""Threads: a row for each, and rows for its messages and events, which go when it does."""

import json
import sqlite3
from collections.abc import Mapping
from typing import Any

from refmem.adapters.sql.sqlite.database import Database, owner_of
from refmem.adapters.sql.sqlite.queue import add_jobs, summary_work
from refmem.adapters.sql.sqlite.records import has_tombstone, holds_record, new_token, put_records
from refmem.domain.scope import Scope, ThreadKey, digest
from refmem.domain.threads.log import (
    Appended,
    Batch,
    Cursor,
    Entry,
    Expiry,
    Head,
    Summary,
    Tail,
    WriteToken,
    add_of,
    content_of,
    episode_of,
)
from refmem.ports import FailedOver, Fenced

LIVE = "(expires_at IS NULL OR expires_at > ?)"
DROPPED = "dropped"  # the setting that counts what the log's bound took unsummarised


class SqliteThreads:
    _database: Database

    async def append(
        self, key: ThreadKey, batch: Batch, token: WriteToken, expiry: Expiry
    ) -> Appended:
        owner, first_id = owner_of(key.scope), batch.entries[0].id
        with self._database.transaction() as db:
            _check(db, key, token)
            thread = find(db, key, expiry.now)
            held = thread and _last_of_add(db, thread["id"], add_of(first_id))
            if thread and held and content_of(held["id"]) != content_of(first_id):
                return Appended("conflict", held["seq"], thread["incarnation"])
            entries = (
                [] if held else [e for e in batch.entries if not has_tombstone(db, owner, e.id)]
            )
            if not entries:
                if thread is None:
                    return Appended("duplicate", 0, "")
                renew(db, thread, expiry)
                seq = held["seq"] if held else thread["last_seq"]
                return Appended("duplicate", seq, thread["incarnation"])

            thread = _for_writing(db, key, thread, token, expiry, batch.first_seq)
            entries = [e._replace(seq=seq) for seq, e in enumerate(entries, thread["last_seq"] + 1)]
            _extend(db, thread, entries, batch, token.timestamp)
            seqs = {episode_of(entry.id): entry.seq for entry in entries}
            if episodes := [
                each._replace(seq=seqs[each.id], timestamp=token.timestamp)
                for each in batch.episodes
                if each.id in seqs
                and not (has_tombstone(db, owner, each.id) or holds_record(db, owner, each.id))
            ]:
                put_records(db, key.scope, episodes)
            add_jobs(db, batch.jobs)
            whole, seq = len(entries) == len(batch.entries), entries[-1].seq
            return Appended("stored" if whole else "partial", seq, thread["incarnation"])

    async def read(
        self,
        key: ThreadKey,
        expiry: Expiry,
        limit: int,
        after: Cursor | None = None,
        before_seq: int | None = None,
    ) -> Tail | None:
        with self._database.transaction(write=expiry.renew) as db:
            if (thread := _visit(db, key, expiry)) is None:
                return None
            cursor = Cursor(
                *(thread[n] for n in ("incarnation", "revision", "last_seq", "last_id"))
            )
            below = cursor.seq + 1 if before_seq is None else before_seq
            held = after if after and _continues(db, thread, after, limit) else None
            rows = db.execute(
                "SELECT * FROM messages WHERE thread = ? AND seq > ? AND seq < ?"
                " ORDER BY seq DESC LIMIT ?",
                (thread["id"], held.seq if held else 0, below, limit),
            ).fetchall()
            return Tail(
                cursor,
                thread["first_seq"],
                [entry_of(row) for row in reversed(rows)],
                held is not None,
                None if held and held.revision == cursor.revision else head_of(thread),
                summary_work(db, thread["owner"], key.thread),
            )

    async def commit_summary(
        self,
        key: ThreadKey,
        incarnation: str,
        previous_id: str,
        summary: Summary,
        now: float,
        epoch: int | None = None,
    ) -> bool:
        with self._database.transaction() as db:
            thread = find(db, key, now)
            if thread is None or thread["incarnation"] != incarnation:
                return False
            previous = head_of(thread).summary
            in_place = summary.through_seq < thread["first_seq"] or (
                _id_at(db, thread, summary.through_seq) == summary.through_id
            )
            if not in_place or (previous.through_id if previous else "") != previous_id:
                return False
            update(db, thread, summary=as_json(summary), revision=thread["revision"] + 1)
            return True

    async def state(self, key: ThreadKey, expiry: Expiry) -> dict[str, str]:
        with self._database.transaction(write=expiry.renew) as db:
            thread = _visit(db, key, expiry)
        return dict(json.loads(thread["state"])) if thread else {}

    async def update_state(
        self, key: ThreadKey, changes: Mapping[str, str | None], token: WriteToken, expiry: Expiry
    ) -> None:
        with self._database.transaction() as db:
            _check(db, key, token)
            thread = _for_writing(db, key, find(db, key, expiry.now), token, expiry)
            state = json.loads(thread["state"]) | dict(changes)
            update(db, thread, state=as_json({n: v for n, v in state.items() if v is not None}))

    async def events(self, key: ThreadKey, limit: int, expiry: Expiry) -> list[str]:
        with self._database.transaction(write=expiry.renew) as db:
            if (thread := _visit(db, key, expiry)) is None:
                return []
            rows = db.execute(
                "SELECT body FROM events WHERE thread = ? ORDER BY id DESC LIMIT ?",
                (thread["id"], limit),
            )
            return [row["body"] for row in rows][::-1]

    async def log_event(
        self, key: ThreadKey, event: str, max_events: int, token: WriteToken, expiry: Expiry
    ) -> None:
        with self._database.transaction() as db:
            _check(db, key, token)
            thread = _for_writing(db, key, find(db, key, expiry.now), token, expiry)
            db.execute("INSERT INTO events (thread, body) VALUES (?, ?)", (thread["id"], event))
            db.execute(
                "DELETE FROM events WHERE id IN"
                " (SELECT id FROM events WHERE thread = ? ORDER BY id DESC LIMIT -1 OFFSET ?)",
                (thread["id"], max_events),
            )

    async def threads(self, scope: Scope, now: float) -> list[str]:
        with self._database.transaction(write=False) as db:
            rows = db.execute(
                f"SELECT name FROM threads WHERE owner = ? AND {LIVE}", (owner_of(scope), now)
            )
            return [row["name"] for row in rows]


def find(db: sqlite3.Connection, key: ThreadKey, now: float) -> sqlite3.Row | None:
    found: sqlite3.Row | None = db.execute(
        f"SELECT * FROM threads WHERE owner = ? AND name = ? AND {LIVE}",
        (owner_of(key.scope), key.thread, now),
    ).fetchone()
    return found


def update(db: sqlite3.Connection, thread: sqlite3.Row, **columns: Any) -> None:
    assignments = ", ".join(f"{name} = ?" for name in columns)
    db.execute(f"UPDATE threads SET {assignments} WHERE id = ?", (*columns.values(), thread["id"]))


def renew(db: sqlite3.Connection, thread: sqlite3.Row, expiry: Expiry) -> None:
    if expiry.renew and _expiry(expiry) != thread["expires_at"]:
        update(db, thread, expires_at=_expiry(expiry))


def fence_of(db: sqlite3.Connection, key: ThreadKey) -> int:
    """The higher of the user's fence and the thread's."""
    (fence,) = db.execute(
        "SELECT max(coalesce((SELECT fence FROM users WHERE owner = :owner), 0),"
        " coalesce((SELECT stamp FROM tombstones WHERE owner = :owner AND id = :thread), 0))",
        {"owner": owner_of(key.scope), "thread": digest(key.thread)},
    ).fetchone()
    return int(fence)


def check_epoch(token: WriteToken) -> None:
    if token.epoch:  # a file never fails over
        raise FailedOver


def head_of(thread: sqlite3.Row) -> Head:
    summary, instruction = thread["summary"], thread["instruction"]
    return Head(
        Summary(*json.loads(summary)) if summary else None,
        Entry(*json.loads(instruction)) if instruction else None,
        thread["frame"],
    )


def entry_of(row: sqlite3.Row) -> Entry:
    return Entry(
        row["id"], row["seq"], row["at"], row["body"], bool(row["instruction"]), row["seal"]
    )


def as_json(value: object) -> str | None:
    return None if value is None else json.dumps(value, ensure_ascii=False)


def _check(db: sqlite3.Connection, key: ThreadKey, token: WriteToken) -> None:
    check_epoch(token)
    if token.timestamp <= (fence := fence_of(db, key)):
        raise Fenced(fence)


def _expiry(expiry: Expiry) -> float | None:
    return None if expiry.ttl_seconds is None else expiry.now + expiry.ttl_seconds


def _visit(db: sqlite3.Connection, key: ThreadKey, expiry: Expiry) -> sqlite3.Row | None:
    if thread := find(db, key, expiry.now):
        renew(db, thread, expiry)
    return thread


def _for_writing(
    db: sqlite3.Connection,
    key: ThreadKey,
    thread: sqlite3.Row | None,
    token: WriteToken,
    expiry: Expiry,
    first_seq: int = 1,
) -> sqlite3.Row:
    if thread:
        renew(db, thread, expiry)
        update(db, thread, stamp=max(thread["stamp"], token.timestamp))
        return thread
    made = db.execute(  # REPLACE clears away an expired thread of the same name
        "REPLACE INTO threads (owner, name, incarnation, first_seq, last_seq, stamp, expires_at)"
        " VALUES (?, ?, ?, ?, ?, ?, ?)",
        (
            *(owner_of(key.scope), key.thread, new_token()),
            *(first_seq, first_seq - 1, token.timestamp, _expiry(expiry)),
        ),
    )
    row: sqlite3.Row = db.execute("SELECT * FROM threads WHERE id = ?", [made.lastrowid]).fetchone()
    return row


def _extend(
    db: sqlite3.Connection, thread: sqlite3.Row, entries: list[Entry], batch: Batch, timestamp: int
) -> None:
    db.executemany(
        "INSERT INTO messages VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        [
            (thread["id"], e.seq, e.id, timestamp, e.at, e.instruction, e.prefix_hash, e.body)
            for e in entries
        ],
    )
    first_seq = max(thread["first_seq"], entries[-1].seq - batch.max_messages + 1)
    update(db, thread, first_seq=first_seq, last_seq=entries[-1].seq, last_id=entries[-1].id)

    continued = batch.prompt_prefix is not None and batch.prefix_incarnation in (
        "",
        thread["incarnation"],
    )
    head: dict[str, Any] = {"frame": batch.prompt_prefix} if continued else {}
    if instructions := [entry for entry in entries if entry.instruction]:
        head["instruction"] = as_json(instructions[-1])
    if head:
        update(db, thread, revision=thread["revision"] + 1, **head)

    if first_seq > thread["first_seq"]:
        db.execute("DELETE FROM messages WHERE thread = ? AND seq < ?", (thread["id"], first_seq))
        summary = head_of(thread).summary
        lost = first_seq - max(thread["first_seq"], summary.through_seq + 1 if summary else 0)
        if batch.summarised and lost > 0:
            db.execute(
                "INSERT INTO settings VALUES (?, ?)"
                " ON CONFLICT (name) DO UPDATE SET value = value + excluded.value",
                (DROPPED, lost),
            )


def _last_of_add(db: sqlite3.Connection, thread_id: int, add: str) -> sqlite3.Row | None:
    found: sqlite3.Row | None = db.execute(
        "SELECT id, seq FROM messages INDEXED BY messages_by_id"
        " WHERE thread = ? AND id > ? AND id < ? ORDER BY seq DESC LIMIT 1",
        (thread_id, add, add + "~"),
    ).fetchone()
    return found


def _id_at(db: sqlite3.Connection, thread: sqlite3.Row, seq: int) -> str | None:
    row = db.execute(
        "SELECT id FROM messages WHERE thread = ? AND seq = ?", (thread["id"], seq)
    ).fetchone()
    return row["id"] if row else None


def _continues(db: sqlite3.Connection, thread: sqlite3.Row, after: Cursor, limit: int) -> bool:
    at_end = after.seq == thread["last_seq"]
    return bool(
        after.incarnation == thread["incarnation"]
        and thread["last_seq"] - after.seq <= limit
        and after.id == (thread["last_id"] if at_end else _id_at(db, thread, after.seq))
    )
