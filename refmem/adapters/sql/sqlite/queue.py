"""The work queue, as one table."""

import json
import os
import platform
import sqlite3
from collections.abc import Iterable
from contextlib import suppress

from refmem.adapters.sql.sqlite.database import Database, owner_of
from refmem.domain.errors import Unavailable
from refmem.domain.jobs import Job, summary_job_id
from refmem.domain.scope import Scope
from refmem.domain.threads.log import SummaryWork

_THIS_JOB = "owner = ? AND id = ?"


class SqliteQueue:
    _database: Database

    async def enqueue(self, job: Job) -> None:
        with self._database.transaction() as db:
            add_jobs(db, [job])

    async def claim(self, now: float, lease_seconds: float) -> Job | None:
        with self._database.transaction() as db:
            row = db.execute(
                "SELECT rowid, * FROM jobs WHERE free_at <= ? ORDER BY free_at, rowid LIMIT 1",
                (now,),
            ).fetchone()
            if row is None:
                return None
            db.execute(
                "UPDATE jobs SET free_at = ?, attempts = attempts + 1, holder = ? WHERE rowid = ?",
                (now + lease_seconds, f"{os.getpid()}@{platform.node()}", row["rowid"]),
            )
        return _job(row)._replace(attempts=row["attempts"] + 1)

    async def finish(self, job: Job, epoch: int | None = None) -> None:
        with self._database.transaction() as db:
            remove_job(db, owner_of(job.scope), job.id)
        if job.kind == "purge" and not job.ids:  # its row was the last to name the erased user
            with suppress(Unavailable):
                self._database.scrub(thoroughly=False)

    async def fail(self, job: Job, error: str, retry_at: float | None) -> None:
        with self._database.transaction() as db:
            db.execute(
                "UPDATE jobs SET error = ?, free_at = ?, due_at = coalesce(?, due_at),"
                f" holder = NULL WHERE {_THIS_JOB}",
                (error, retry_at, retry_at, owner_of(job.scope), job.id),
            )

    async def jobs(self, scope: Scope) -> list[Job]:
        with self._database.transaction(write=False) as db:
            return jobs_of(db, owner_of(scope))

    async def dead_letters(self, limit: int) -> list[Job]:
        with self._database.transaction(write=False) as db:
            rows = db.execute("SELECT * FROM jobs WHERE free_at IS NULL LIMIT ?", (limit,))
            return list(map(_job, rows))


def add_jobs(db: sqlite3.Connection, jobs: Iterable[Job]) -> None:
    for job in jobs:
        body = [
            job.kind,
            job.scope,
            job.timestamp,
            job.thread,
            job.ids,
            job.used,
            job.budget,
            job.room,
        ]
        db.execute(
            "INSERT INTO jobs (owner, id, due_at, free_at, attempts, body)"
            " VALUES (?, ?, ?, ?, ?, ?)"
            " ON CONFLICT (owner, id) DO UPDATE SET due_at = excluded.due_at,"
            " free_at = excluded.free_at WHERE free_at IS NULL",
            (owner_of(job.scope), job.id, job.due_at, job.due_at, job.attempts, json.dumps(body)),
        )


def remove_job(db: sqlite3.Connection, owner: str, id: str) -> None:
    db.execute(f"DELETE FROM jobs WHERE {_THIS_JOB}", (owner, id))


def jobs_of(db: sqlite3.Connection, owner: str) -> list[Job]:
    return list(map(_job, db.execute("SELECT * FROM jobs WHERE owner = ? ORDER BY rowid", [owner])))


def summary_work(db: sqlite3.Connection, owner: str, thread: str) -> SummaryWork:
    row = db.execute(
        f"SELECT free_at, error FROM jobs WHERE {_THIS_JOB}", (owner, summary_job_id(thread))
    ).fetchone()
    if row is None:
        return "none"
    return "set_aside" if row["free_at"] is None else "failing" if row["error"] else "queued"


def free_abandoned_jobs(db: sqlite3.Connection) -> None:
    """End the leases of processes that have died, so that a restart need not wait them out."""
    for (holder,) in db.execute(
        "SELECT DISTINCT holder FROM jobs WHERE holder NOT NULL"
    ).fetchall():
        pid, _, host = holder.partition("@")
        if os.name == "posix" and host == platform.node() and not _alive(int(pid)):
            db.execute("UPDATE jobs SET free_at = due_at, holder = NULL WHERE holder = ?", [holder])


def _alive(pid: int) -> bool:
    try:
        os.kill(pid, 0)  # signal 0 only asks
    except OSError as error:
        return not isinstance(error, ProcessLookupError)
    return True


def _job(row: sqlite3.Row) -> Job:
    kind, scope, timestamp, thread, ids, used, budget, room = json.loads(row["body"])
    return Job(
        *(row["id"], kind, Scope(*scope), timestamp, row["due_at"]),
        *(thread, tuple(ids), tuple(used), budget, room),
        attempts=row["attempts"],
        error=row["error"],
        dead_letter=row["free_at"] is None,
    )
