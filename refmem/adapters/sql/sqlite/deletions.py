"""`remove`, `clear` and `erase`, with the tombstones and fences that they leave."""

import sqlite3

from refmem.adapters.sql.sqlite.database import Database, owner_of
from refmem.adapters.sql.sqlite.queue import add_jobs, jobs_of, remove_job
from refmem.adapters.sql.sqlite.records import new_token, put_records, tombstone
from refmem.adapters.sql.sqlite.threads import (
    LIVE,
    as_json,
    check_epoch,
    entry_of,
    fence_of,
    find,
    head_of,
    renew,
    update,
)
from refmem.domain.jobs import Job, outlives_erasure, summary_job_id
from refmem.domain.scope import Scope, ThreadKey, digest
from refmem.domain.threads.log import Entry, Expiry, WriteToken, episode_of
from refmem.ports import Erased


class SqliteDeletions:
    _database: Database

    async def remove(
        self, key: ThreadKey, message_id: str, sweep: Job, token: WriteToken, expiry: Expiry
    ) -> bool:
        check_epoch(token)
        with self._database.transaction() as db:
            thread, seq = find(db, key, expiry.now), None
            if thread and (token.replayed or thread["last_id"] == message_id):
                (seq,) = db.execute(
                    "SELECT max(seq) FROM messages WHERE thread = ? AND id = ?",
                    (thread["id"], message_id),
                ).fetchone()
            if thread and seq:
                _take_out(db, thread, seq)
                renew(db, thread, expiry)
            if seq or token.replayed:
                tombstone(db, owner_of(key.scope), [message_id, episode_of(message_id)], expiry.now)
                add_jobs(db, [sweep])
            return seq is not None

    async def clear(self, key: ThreadKey, sweep: Job, token: WriteToken, now: float) -> int:
        check_epoch(token)
        owner = owner_of(key.scope)
        with self._database.transaction() as db:
            earlier, fence = fence_of(db, key), token.timestamp
            if token.replayed and earlier >= fence:
                return fence
            threads = db.execute(
                "SELECT * FROM threads WHERE owner = ? AND name = ?", (owner, key.thread)
            ).fetchall()
            if not token.replayed:
                fence = max(fence, earlier, *(thread["stamp"] for thread in threads))
            for thread in threads:
                _clear_through(db, thread, fence)
            tombstone(db, owner, [digest(key.thread)], now, fence)
            remove_job(db, owner, summary_job_id(key.thread))
            add_jobs(db, [sweep._replace(timestamp=fence)])
            return fence

    async def erase(self, scope: Scope, purge: Job, token: WriteToken, now: float) -> Erased:
        check_epoch(token)
        owner = owner_of(scope)
        with self._database.transaction() as db:

            def number(sql: str, *arguments: float) -> int:
                return int(db.execute(sql, (owner, *arguments)).fetchone()[0] or 0)

            earlier, fence = number("SELECT max(fence) FROM users WHERE owner = ?"), token.timestamp
            if token.replayed and earlier >= fence:
                return Erased(fence, 0)
            threads = db.execute("SELECT * FROM threads WHERE owner = ?", (owner,)).fetchall()
            jobs = [job for job in jobs_of(db, owner) if not outlives_erasure(job)]
            if not token.replayed:
                timestamps = [
                    *(thread["stamp"] for thread in threads),
                    *(job.timestamp for job in jobs),
                ]
                newest = number("SELECT max(stamp) FROM records WHERE owner = ?")
                fence = max(fence, earlier, newest, *timestamps)

            count_threads = f"SELECT count(*) FROM threads WHERE owner = ? AND {LIVE}"
            records = "FROM records WHERE owner = ? AND stamp <= ?"
            removed = number(count_threads, now) + number(f"SELECT count(body) {records}", fence)
            for thread in threads:
                _clear_through(db, thread, fence)
            db.execute(f"DELETE {records}", (owner, fence))
            for job in jobs:
                if job.timestamp <= fence:
                    remove_job(db, owner, job.id)

            put_records(db, scope, [])
            spared = number("SELECT count(*) FROM records WHERE owner = ?")
            db.execute(
                "UPDATE users SET incarnation = ?, version = ?, fence = ?,"
                " scope = CASE WHEN ? THEN scope END WHERE owner = ?",
                (new_token(), new_token(), fence, spared, owner),
            )
            add_jobs(db, [purge._replace(timestamp=fence)])
            return Erased(fence, removed - number(count_threads, now))


def _take_out(db: sqlite3.Connection, thread: sqlite3.Row, seq: int) -> None:
    db.execute("DELETE FROM messages WHERE thread = ? AND seq = ?", (thread["id"], seq))
    db.execute(
        "UPDATE messages SET seq = seq - 1 WHERE thread = ? AND seq > ?", (thread["id"], seq)
    )
    summary, instruction, _ = head_of(thread)
    if instruction and instruction.seq >= seq:
        instruction = _newest(db, thread, "instruction")
    last = _newest(db, thread)
    update(
        db,
        thread,
        incarnation=new_token(),
        frame="",
        last_seq=thread["last_seq"] - 1,
        last_id=last.id if last else "",
        instruction=as_json(instruction),
        summary=as_json(summary) if summary and summary.through_seq < seq else None,
    )


def _clear_through(db: sqlite3.Connection, thread: sqlite3.Row, fence: int) -> None:
    """Drop a thread, except for messages above the fence, which only a replay can meet."""
    later = db.execute(
        "SELECT rowid FROM messages WHERE thread = ? AND stamp > ? ORDER BY seq",
        (thread["id"], fence),
    ).fetchall()
    if not later:
        db.execute("DELETE FROM threads WHERE id = ?", (thread["id"],))
        return
    db.execute("DELETE FROM messages WHERE thread = ? AND stamp <= ?", (thread["id"], fence))
    db.execute("DELETE FROM events WHERE thread = ?", (thread["id"],))
    db.executemany(
        "UPDATE messages SET seq = ? WHERE rowid = ?",
        [(seq, row["rowid"]) for seq, row in enumerate(later, 1)],
    )
    last = _newest(db, thread)
    update(
        db,
        thread,
        incarnation=new_token(),
        frame="",
        first_seq=1,
        last_seq=len(later),
        last_id=last.id if last else "",
        instruction=as_json(_newest(db, thread, "instruction")),
        summary=None,
        state="{}",
    )


def _newest(db: sqlite3.Connection, thread: sqlite3.Row, condition: str = "1") -> Entry | None:
    row = db.execute(
        f"SELECT * FROM messages WHERE thread = ? AND {condition} ORDER BY seq DESC LIMIT 1",
        (thread["id"],),
    ).fetchone()
    return entry_of(row) if row else None
