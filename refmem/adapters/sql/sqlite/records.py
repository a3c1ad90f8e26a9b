"""Records, each at its latest place in its user's change sequence, and the tombstones."""

import json
import os
import sqlite3
from collections.abc import Iterable

from refmem.adapters.codecs import decode_record, encode_record
from refmem.adapters.sql.sqlite.database import Database, owner_of
from refmem.adapters.sql.sqlite.queue import add_jobs
from refmem.domain.records import StoredRecord
from refmem.domain.scope import Scope
from refmem.ports import TOMBSTONE_SECONDS, Change, Changes, Position


class SqliteRecords:
    _database: Database

    async def changes(self, scope: Scope, after: Position, limit: int) -> Changes:
        owner = owner_of(scope)
        with self._database.transaction(write=False) as db:
            user = db.execute("SELECT * FROM users WHERE owner = ?", (owner,)).fetchone()
            if user is None:
                return Changes(Position(), after != Position(), [], [], False, "", 0)
            # The floor is part of a position's name, so forgetting a drop ends all older ones.
            incarnation = f"{user['incarnation']}.{user['floor']}"
            reset = after.incarnation != incarnation or after.seq > user["change"]
            rows = db.execute(
                "SELECT id, stamp, body, vector, change FROM records"
                " WHERE owner = ? AND change > ? ORDER BY change LIMIT ?",
                (owner, 0 if reset else after.seq, limit + 1),
            ).fetchall()
        more, rows = len(rows) > limit, rows[:limit]
        return Changes(
            Position(incarnation, rows[-1]["change"] if more else user["change"]),
            reset,
            [
                decode_record(row[0], row[1], json.loads(row[2]), row[3])
                for row in rows
                if row["body"]
            ],
            [row["id"] for row in rows if not row["body"]],
            more,
            user["version"],
            user["fence"],
        )

    async def commit(
        self, scope: Scope, change: Change, now: float, epoch: int | None = None
    ) -> bool:
        owner = owner_of(scope)
        with self._database.transaction() as db:
            user = db.execute("SELECT version FROM users WHERE owner = ?", (owner,)).fetchone()
            if (user["version"] if user else "") != change.expected:
                return False
            tombstone(db, owner, change.tombstones, now)
            put = () if has_tombstone(db, owner, change.unless_tombstoned) else change.put
            put_records(db, scope, [r for r in put if not has_tombstone(db, owner, r.id)])
            for id in change.drop:
                db.execute(
                    "UPDATE records SET body = NULL, vector = NULL, change = ?, kept_until = ?"
                    " WHERE owner = ? AND id = ? AND body NOT NULL",
                    (_next_change(db, owner), now + TOMBSTONE_SECONDS, owner, id),
                )
            db.execute("UPDATE users SET version = ? WHERE owner = ?", (change.version, owner))
            add_jobs(db, change.jobs)
            return True

    async def scopes(self, after: str, limit: int) -> tuple[list[Scope], str]:
        with self._database.transaction(write=False) as db:
            rows = db.execute(
                "SELECT owner, scope FROM users WHERE owner > ? AND EXISTS"
                " (SELECT 1 FROM records WHERE records.owner = users.owner AND body NOT NULL)"
                " ORDER BY owner LIMIT ?",
                (after, limit),
            ).fetchall()
        scopes = [Scope(*json.loads(row["scope"])) for row in rows]
        return scopes, rows[-1]["owner"] if len(rows) == limit else ""


def new_token() -> str:
    return os.urandom(12).hex()


def put_records(db: sqlite3.Connection, scope: Scope, records: Iterable[StoredRecord]) -> None:
    """Store records, and first their user, if this is the first that is heard of them."""
    owner = owner_of(scope)
    db.execute(
        "INSERT INTO users (owner, scope, incarnation) VALUES (?, ?, ?)"
        " ON CONFLICT (owner) DO UPDATE SET scope = excluded.scope WHERE scope IS NULL",
        (owner, json.dumps(scope), new_token()),
    )
    for each in records:
        db.execute(
            "REPLACE INTO records (owner, id, change, stamp, body, vector) VALUES (?,?,?,?,?,?)",
            (
                owner,
                each.id,
                _next_change(db, owner),
                each.timestamp,
                encode_record(each),
                each.vector,
            ),
        )


def holds_record(db: sqlite3.Connection, owner: str, id: str) -> bool:
    found = db.execute(
        "SELECT 1 FROM records WHERE owner = ? AND id = ? AND body NOT NULL", (owner, id)
    )
    return found.fetchone() is not None


def tombstone(
    db: sqlite3.Connection, owner: str, ids: Iterable[str], now: float, timestamp: int = 0
) -> None:
    db.executemany(
        "REPLACE INTO tombstones VALUES (?, ?, ?, ?)",
        [(owner, id, timestamp, now + TOMBSTONE_SECONDS) for id in ids],
    )


def has_tombstone(db: sqlite3.Connection, owner: str, id: str) -> bool:
    found = db.execute("SELECT 1 FROM tombstones WHERE owner = ? AND id = ?", (owner, id))
    return found.fetchone() is not None


def forget_old_drops(db: sqlite3.Connection, now: float) -> None:
    old = "FROM records WHERE kept_until < ?"
    for owner, change in db.execute(f"SELECT owner, change {old}", (now,)).fetchall():
        db.execute("UPDATE users SET floor = max(floor, ?) WHERE owner = ?", (change, owner))
    db.execute(f"DELETE {old}", (now,))


def _next_change(db: sqlite3.Connection, owner: str) -> int:
    db.execute("UPDATE users SET change = change + 1 WHERE owner = ?", (owner,))
    return int(db.execute("SELECT change FROM users WHERE owner = ?", (owner,)).fetchone()[0])
