"""The embedded store: one SQLite file, on the standard library."""

from refmem.adapters.sql.sqlite.database import IN_MEMORY, Database, owner_of
from refmem.adapters.sql.sqlite.deletions import SqliteDeletions
from refmem.adapters.sql.sqlite.queue import SqliteQueue, free_abandoned_jobs
from refmem.adapters.sql.sqlite.records import SqliteRecords, forget_old_drops
from refmem.adapters.sql.sqlite.threads import DROPPED, SqliteThreads
from refmem.domain.scope import Scope
from refmem.ports import CachedAnswer, StoreStatus

_BUCKET = "owner = ? AND bucket = ?"


class SqliteStore(SqliteThreads, SqliteRecords, SqliteDeletions, SqliteQueue):
    blocking = True
    default_ttl_seconds: float | None = None
    may_fail_over = False
    epoch = 0
    breaker = "closed"

    def __init__(self, path: str = IN_MEMORY) -> None:
        self._database = Database(path)
        with self._database.transaction() as db:
            free_abandoned_jobs(db)

    async def acquire(
        self, scope: Scope, name: str, token: str, now: float, ttl_seconds: float
    ) -> bool:
        with self._database.transaction() as db:
            taken = db.execute(
                "INSERT INTO guards VALUES (?, ?, ?, ?) ON CONFLICT (owner, name) DO UPDATE"
                " SET token = excluded.token, expires_at = excluded.expires_at"
                " WHERE token = excluded.token OR expires_at <= ?",
                (owner_of(scope), name, token, now + ttl_seconds, now),
            )
            return taken.rowcount == 1

    async def release(self, scope: Scope, name: str, token: str) -> None:
        with self._database.transaction() as db:
            db.execute(
                "DELETE FROM guards WHERE owner = ? AND name = ? AND token = ?",
                (owner_of(scope), name, token),
            )

    async def answers(self, scope: Scope, bucket: str, now: float) -> list[CachedAnswer]:
        with self._database.transaction(write=False) as db:
            rows = db.execute(
                "SELECT id, question, answer, expires_at, vector FROM answers"
                f" WHERE {_BUCKET} AND expires_at > ?",
                (owner_of(scope), bucket, now),
            )
            return [CachedAnswer(*row) for row in rows]

    async def put_answer(
        self, scope: Scope, bucket: str, answer: CachedAnswer, max_answers: int, now: float
    ) -> None:
        where = (owner_of(scope), bucket)
        with self._database.transaction() as db:
            db.execute(
                "REPLACE INTO answers (owner, bucket, id, question, answer, expires_at, vector)"
                " VALUES (?, ?, ?, ?, ?, ?, ?)",
                (*where, *answer),
            )
            db.execute(
                f"DELETE FROM answers WHERE rowid IN (SELECT rowid FROM answers WHERE {_BUCKET}"
                " ORDER BY expires_at DESC, rowid DESC LIMIT -1 OFFSET ?)",
                (*where, max_answers),
            )

    async def drop_answers(self, scope: Scope) -> None:
        with self._database.transaction() as db:
            db.execute("DELETE FROM answers WHERE owner = ?", (owner_of(scope),))

    async def ping(self) -> None:
        with self._database.connection() as db:
            db.execute("PRAGMA user_version").fetchone()

    async def status(self, now: float) -> StoreStatus:
        with self._database.transaction(write=False) as db:
            queued, total, oldest = db.execute(
                "SELECT count(free_at), count(*), min(CASE WHEN free_at <= ? THEN free_at END)"
                " FROM jobs",
                (now,),
            ).fetchone()
        lag_seconds = 0.0 if oldest is None else now - oldest
        dropped = int(await self.setting(DROPPED) or 0)
        return StoreStatus(queued, total - queued, lag_seconds, dropped)

    async def collect(self, now: float) -> None:
        with self._database.transaction() as db:
            db.execute("DELETE FROM guards WHERE expires_at <= ?", (now,))
            db.execute("DELETE FROM tombstones WHERE kept_until < ?", (now,))
            forget_old_drops(db, now)
            held_text = sum(
                db.execute(f"DELETE FROM {table} WHERE expires_at <= ?", (now,)).rowcount
                for table in ("threads", "answers")
            )
        if held_text:
            self._database.scrub(thoroughly=False)

    async def scrub(self, thoroughly: bool) -> None:
        self._database.scrub(thoroughly)

    async def setting(self, name: str, value: str | None = None, replace: bool = False) -> str:
        with self._database.transaction(write=value is not None) as db:
            if value is not None:
                verb = "REPLACE" if replace else "INSERT OR IGNORE"
                db.execute(f"{verb} INTO settings VALUES (?, ?)", (name, value))
            row = db.execute("SELECT value FROM settings WHERE name = ?", (name,)).fetchone()
        return str(row["value"]) if row else ""

    async def close(self) -> None:
        self._database.close()
