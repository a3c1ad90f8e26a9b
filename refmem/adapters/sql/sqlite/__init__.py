"""The embedded store: one SQLite file, on the standard library."""

import json
from contextlib import suppress
from typing import TypeVar

from refmem.adapters.rule_store import Rule, RuleStore
from refmem.adapters.sql.effects import DROPPED, apply, put
from refmem.adapters.sql.lookups import SqlLookups, job_of, owner_of
from refmem.adapters.sql.sqlite.database import IN_MEMORY, Database
from refmem.adapters.sql.sqlite.leases import end_abandoned_leases, lease_next_job
from refmem.domain.errors import Unavailable
from refmem.domain.jobs import Job
from refmem.domain.scope import Scope
from refmem.domain.store.answers import CachedAnswer, overflow
from refmem.domain.store.locks import may_take
from refmem.domain.store.rows import NOTHING
from refmem.ports.maintenance import StoreStatus

R = TypeVar("R")

_BUCKET = "owner = ? AND bucket = ?"


class SqliteStore(RuleStore):
    default_ttl_seconds: float | None = None
    may_fail_over = False
    epoch = 0
    breaker = "closed"

    def __init__(self, path: str = IN_MEMORY) -> None:
        self._database = Database(path)
        with self._database.transaction() as db:
            end_abandoned_leases(db)

    def run(self, scope: Scope, rule: Rule[R], epoch: int | None = None, writes: bool = True) -> R:
        # A reader takes no lock. Only if it has a thread to renew does it start again as a writer.
        if not writes:
            with self._database.transaction(write=False) as db:
                result, effects = rule(SqlLookups(db, scope))
            if effects is NOTHING:
                return result
        with self._database.transaction() as db:
            result, effects = rule(SqlLookups(db, scope))
            apply(db, scope, effects)
        return result

    # Queue

    async def claim(self, now: float, lease_seconds: float) -> Job | None:
        with self._database.transaction() as db:
            return lease_next_job(db, now, lease_seconds)

    async def finish(self, job: Job, epoch: int) -> None:
        await super().finish(job, epoch)
        if job.kind == "purge" and not job.ids:  # Its row was the last to name the erased user.
            with suppress(Unavailable):
                self._database.scrub(thoroughly=False)

    async def dead_letters(self, limit: int) -> list[Job]:
        with self._database.transaction(write=False) as db:
            rows = db.execute("SELECT * FROM jobs WHERE free_at IS NULL LIMIT ?", (limit,))
            return list(map(job_of, rows))

    # Locks

    async def acquire(
        self, scope: Scope, name: str, token: str, now: float, ttl_seconds: float
    ) -> bool:
        key = {"owner": owner_of(scope), "name": name}
        with self._database.transaction() as db:
            sql = "SELECT token, expires_at FROM guards WHERE owner = :owner AND name = :name"
            if taken := may_take(db.execute(sql, key).fetchone(), token, now):
                put(db, "guards", key, token=token, expires_at=now + ttl_seconds)
            return taken

    async def release(self, scope: Scope, name: str, token: str) -> None:
        with self._database.transaction() as db:
            db.execute(
                "DELETE FROM guards WHERE owner = ? AND name = ? AND token = ?",
                (owner_of(scope), name, token),
            )

    # Answers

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
            put(
                db, "answers", {"owner": where[0], "bucket": bucket, "id": answer.id},
                question=answer.question, answer=answer.answer, expires_at=answer.expires_at,
                vector=answer.vector,
            )  # fmt: skip
            held = db.execute(f"SELECT id, expires_at FROM answers WHERE {_BUCKET}", where)
            for id in overflow(dict(held), max_answers):
                db.execute(f"DELETE FROM answers WHERE {_BUCKET} AND id = ?", (*where, id))

    async def drop_answers(self, scope: Scope) -> None:
        with self._database.transaction() as db:
            db.execute("DELETE FROM answers WHERE owner = ?", (owner_of(scope),))

    # Directory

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

    # Maintenance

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
            old = "FROM records WHERE kept_until < ?"  # the marks of dropped records
            marks = db.execute(f"SELECT change, owner {old}", (now,)).fetchall()
            db.executemany("UPDATE users SET floor = max(floor, ?) WHERE owner = ?", marks)
            db.execute(f"DELETE {old}", (now,))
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
