"""The store's ports in SQL. Each call is one transaction, which a database supplies."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping
from functools import partial
from typing import TypeVar

from refmem.adapters.rule_store import AsyncRuleStore, Rule
from refmem.adapters.sql.api_keys import SqlKeys
from refmem.adapters.sql.directory import SqlDirectory
from refmem.adapters.sql.effects import ADD_USAGE, statements
from refmem.adapters.sql.lookups import JOBS, SqlLookups, job_of
from refmem.adapters.sql.queue import TENANTS_WITH_WORK, lease, renewal
from refmem.adapters.sql.statements import (
    Reader,
    Row,
    Statement,
    Transaction,
    owner_of,
    put,
)
from refmem.adapters.turns import Turns
from refmem.domain.jobs import Job
from refmem.domain.scope import Scope, tenant_digest, tenant_scope
from refmem.domain.store.answers import CachedAnswer, overflow
from refmem.domain.store.locks import may_take
from refmem.domain.store.rows import NOTHING
from refmem.ports.maintenance import StoreStatus

R = TypeVar("R")

NOBODY = ""  # as an owner to lock: the transaction changes rows, but needs no user's lock
_BUCKET = "owner = ? AND bucket = ?"


class SqlStore(AsyncRuleStore, SqlDirectory, SqlKeys):
    default_ttl_seconds: float | None = None

    def __init__(self) -> None:
        self._turns = Turns[str](claims_per_survey=8)

    @abstractmethod
    async def look(
        self, transaction: Transaction[R], epoch: int | None = None, call: object = None
    ) -> R | None:
        """Run a transaction on one moment of the data, with no lock.

        If it turns out to have changes, give None and make none of them. A database may also give
        None when it expects changes, or when the data keeps moving between dependent reads.
        """

    @abstractmethod
    async def change(
        self, owner: str, transaction: Transaction[R], epoch: int | None = None, call: object = None
    ) -> R:
        """Run a transaction and commit its changes, while no other changes this owner's rows."""

    async def perform(
        self, scope: Scope, rule: Rule[R], epoch: int | None, writes: bool, call: object = None
    ) -> R:
        owner = owner_of(scope)

        def decide(db: Reader) -> tuple[tuple[R], Iterable[Statement]]:
            found = SqlLookups(db, scope)
            result, effects = rule(found)
            return (result,), () if effects is NOTHING else statements(scope, effects, found)

        # A reader takes no lock. Only if it has a thread to renew does it start again as a writer.
        seen = None if writes else await self.look(decide, epoch, call)
        return (seen or await self.change(owner, decide, epoch, call))[0]

    async def _select(self, sql: str, *arguments: object) -> list[Row]:
        return await self.look(lambda db: (list(db.rows(sql, *arguments)), ())) or []

    async def _execute(self, owner: str, sql: str, *arguments: object) -> None:
        await self.change(owner, lambda db: (None, [(sql, (owner, *arguments))]))

    # Queue

    async def claim(
        self, now: float, lease_seconds: float, scope: Scope | None = None
    ) -> Job | None:
        async def take(value: str, column: str = "tenant") -> Job | None:
            return await self.change(NOBODY, partial(lease, column, value, now, lease_seconds))

        if scope:
            return await take(owner_of(scope), "owner")
        return await self._turns.claim(partial(self._select, TENANTS_WITH_WORK, now, now), take)

    async def renew(self, job: Job, now: float, lease_seconds: float) -> bool:
        return await self.change(NOBODY, partial(renewal, job, now, lease_seconds))

    async def dead_letters(self, limit: int) -> list[Job]:
        return list(map(job_of, await self._select(f"{JOBS} WHERE free_at IS NULL LIMIT ?", limit)))

    # Locks

    async def acquire(
        self, scope: Scope, name: str, token: str, now: float, ttl_seconds: float
    ) -> bool:
        key = {"owner": owner_of(scope), "name": name}

        def take(db: Reader) -> tuple[bool, list[Statement]]:
            sql = "SELECT token, expires_at FROM guards WHERE owner = ? AND name = ?"
            held = next(((row[0], row[1]) for row in db.rows(sql, *key.values())), None)
            if not may_take(held, token, now):
                return False, []
            return True, [put("guards", key, token=token, expires_at=now + ttl_seconds)]

        return await self.change(key["owner"], take)

    async def release(self, scope: Scope, name: str, token: str) -> None:
        sql = "DELETE FROM guards WHERE owner = ? AND name = ? AND token = ?"
        await self._execute(owner_of(scope), sql, name, token)

    # Answers

    async def answers(self, scope: Scope, bucket: str, now: float) -> list[CachedAnswer]:
        sql = f"SELECT id, question, answer, expires_at, vector FROM answers WHERE {_BUCKET}"
        held = map(CachedAnswer._make, await self._select(sql, owner_of(scope), bucket))
        return [answer for answer in held if answer.expires_at > now]

    async def put_answer(
        self, scope: Scope, bucket: str, answer: CachedAnswer, max_answers: int, now: float
    ) -> None:
        owner = owner_of(scope)

        def store(db: Reader) -> tuple[None, list[Statement]]:
            held = db.rows(f"SELECT id, expires_at FROM answers WHERE {_BUCKET}", owner, bucket)
            expiries = {row[0]: row[1] for row in held} | {answer.id: answer.expires_at}
            stored = put(
                "answers", {"owner": owner, "bucket": bucket, "id": answer.id},
                question=answer.question, answer=answer.answer, expires_at=answer.expires_at,
                vector=answer.vector,
            )  # fmt: skip
            drop = f"DELETE FROM answers WHERE {_BUCKET} AND id = ?"
            excess = [(drop, (owner, bucket, id)) for id in overflow(expiries, max_answers)]
            return None, [stored, *excess]

        await self.change(owner, store)

    async def drop_answers(self, scope: Scope) -> None:
        await self._execute(owner_of(scope), "DELETE FROM answers WHERE owner = ?")

    # Meters

    async def add_usage(
        self, tenant: str, day: str, amounts: Mapping[str, int], timestamp: int
    ) -> None:
        def add(db: Reader) -> tuple[None, list[Statement]]:
            if timestamp <= SqlLookups(db, tenant_scope(tenant)).tenant_fence():
                return None, []
            # All writers take the rows in one order, so that no two wait for each other.
            rows = [
                (tenant_digest(tenant), day, name, "", n) for name, n in sorted(amounts.items())
            ]
            return None, [(ADD_USAGE, row) for row in rows]

        await self.change(NOBODY, add)

    async def used(self, tenant: str, day: str, name: str) -> int:
        sql = "SELECT amount FROM usage WHERE owner = ? AND day = ? AND name = ?"
        return sum(row[0] for row in await self._select(sql, tenant_digest(tenant), day, name))

    async def usage(self, tenant: str) -> dict[tuple[str, str], int]:
        sql = "SELECT day, name, CAST(sum(amount) AS bigint) FROM usage WHERE owner = ?"
        rows = await self._select(f"{sql} GROUP BY day, name", tenant_digest(tenant))
        return {(day, name): amount for day, name, amount in rows}

    # Maintenance

    async def status(self, now: float) -> StoreStatus:
        ((queued, total, oldest, dropped),) = await self._select(
            "SELECT count(free_at), count(*), min(CASE WHEN free_at <= ? THEN free_at END),"
            " ({dropped}) FROM jobs",
            now,
        )
        lag_seconds = 0.0 if oldest is None else now - oldest
        return StoreStatus(queued, total - queued, lag_seconds, int(dropped or 0))

    async def setting(self, name: str, value: str | None = None, replace: bool = False) -> str:
        def settle(db: Reader) -> tuple[str, list[Statement]]:
            held = db.rows("SELECT value FROM settings WHERE name = ?", name)
            if value is None or (held and not replace):
                return str(held[0][0]) if held else "", []
            return value, [put("settings", {"name": name}, value=value)]

        seen = await self.look(settle)
        return await self.change("settings", settle) if seen is None else seen
