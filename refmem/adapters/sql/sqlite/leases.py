"""Leasing jobs. All workers of one file share a machine, so a dead one's leases can be ended."""

import os
import socket
from sqlite3 import Connection

from refmem.adapters.sql.lookups import job_of
from refmem.domain.jobs import Job


def lease_next_job(db: Connection, now: float, lease_seconds: float) -> Job | None:
    sql = "SELECT rowid, * FROM jobs WHERE free_at <= ? ORDER BY free_at, rowid LIMIT 1"
    if not (row := db.execute(sql, (now,)).fetchone()):
        return None
    db.execute(
        "UPDATE jobs SET free_at = ?, attempts = attempts + 1, holder = ? WHERE rowid = ?",
        (now + lease_seconds, f"{os.getpid()}@{socket.gethostname()}", row["rowid"]),
    )
    return job_of(row)._replace(attempts=row["attempts"] + 1)


def end_abandoned_leases(db: Connection) -> None:
    """A restarted application then need not wait out the leases of its predecessor."""
    holders = db.execute("SELECT DISTINCT holder FROM jobs WHERE holder NOT NULL").fetchall()
    for (holder,) in holders:
        pid, _, host = holder.partition("@")
        if os.name == "posix" and host == socket.gethostname() and not _alive(int(pid)):
            db.execute("UPDATE jobs SET free_at = due_at, holder = NULL WHERE holder = ?", [holder])


def _alive(pid: int) -> bool:
    try:
        os.kill(pid, 0)  # Signal 0 only asks whether the process exists.
    except OSError as error:
        return not isinstance(error, ProcessLookupError)
    return True
