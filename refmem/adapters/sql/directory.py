"""The directory in SQL: the rows of `users` that have a name and a tenant."""

import json
from abc import ABC, abstractmethod

from refmem.adapters.sql.statements import Row
from refmem.domain.jobs import RECHECK
from refmem.domain.scope import Scope, tenant_digest


def _lacks(table: str, condition: str = "") -> str:
    return f" AND NOT EXISTS (SELECT 1 FROM {table} WHERE owner = users.owner {condition})"


ANSWERS_GUARD = "answers"  # a row of `guards` that lasts as long as the owner's cached answers
RELEASE_NAME = (
    "UPDATE users SET scope = NULL, tenant = NULL WHERE owner = ? AND scope IS NOT NULL"
    + _lacks("threads")
    + _lacks("records", "AND body IS NOT NULL")
    + _lacks("guards", f"AND name = '{ANSWERS_GUARD}'")
    + _lacks("jobs", f"AND id NOT LIKE '%{RECHECK}'")
)

_NAMED = "FROM users WHERE tenant IS NOT NULL AND scope IS NOT NULL"
# Each step goes straight to the next tenant, however many users the one before it has.
_TENANTS = f"""
WITH RECURSIVE step (tenant, n) AS (
    SELECT (SELECT min(tenant) {_NAMED} AND tenant > ?), 1
    UNION ALL
    SELECT (SELECT min(users.tenant) {_NAMED} AND users.tenant > step.tenant), n + 1
    FROM step WHERE step.tenant IS NOT NULL AND n < ?)
SELECT step.tenant, (SELECT scope {_NAMED} AND users.tenant = step.tenant ORDER BY owner LIMIT 1)
FROM step WHERE step.tenant IS NOT NULL
"""
_OWNERS = f"SELECT owner, scope {_NAMED} AND tenant = ? AND owner > ? ORDER BY owner LIMIT ?"
_WITH_RECORDS = (
    "SELECT owner, scope FROM users WHERE owner > ? AND (SELECT id FROM records"
    " WHERE records.owner = users.owner AND body IS NOT NULL ORDER BY id LIMIT 1)"
    " IS NOT NULL ORDER BY owner LIMIT ?"
)


class SqlDirectory(ABC):
    @abstractmethod
    async def _select(self, sql: str, *arguments: object) -> list[Row]: ...

    async def tenants(self, after: str, limit: int) -> tuple[list[str], str]:
        scopes, following = _page(await self._select(_TENANTS, after, limit), limit)
        return [scope.tenant for scope in scopes], following

    async def owners(self, tenant: str, after: str, limit: int) -> tuple[list[Scope], str]:
        return _page(await self._select(_OWNERS, tenant_digest(tenant), after, limit), limit)

    async def scopes(self, after: str, limit: int) -> tuple[list[Scope], str]:
        return _page(await self._select(_WITH_RECORDS, after, limit), limit)

    async def survey(self) -> int:
        """Only a SQLite file can have been written by refmem 0.1."""
        return 0


def _page(rows: list[Row], limit: int) -> tuple[list[Scope], str]:
    scopes = [Scope(*json.loads(scope)) for _, scope in rows]
    return scopes, rows[-1][0] if len(rows) == limit else ""
