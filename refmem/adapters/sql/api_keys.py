"""API keys in SQL."""

from abc import ABC, abstractmethod
from typing import TypeVar

from refmem.adapters.codecs import decode_key, encode_key
from refmem.adapters.sql.statements import Reader, Row, Statement, Transaction, put
from refmem.domain.scope import tenant_digest
from refmem.ports.keys import StoredKey

R = TypeVar("R")

_LOCK = "api_keys"  # Changes to keys are rare, so all of them share one lock.
_BY_ID = "SELECT body FROM api_keys WHERE id = ?"


class SqlKeys(ABC):
    @abstractmethod
    async def _select(self, sql: str, *arguments: object) -> list[Row]: ...

    @abstractmethod
    async def change(self, owner: str, transaction: Transaction[R]) -> R: ...

    async def put_key(self, key: StoredKey) -> None:
        row = put(
            "api_keys", {"id": key.id}, tenant=tenant_digest(key.tenant), body=encode_key(key)
        )
        await self.change(_LOCK, lambda db: (None, [row]))

    async def key(self, id: str) -> StoredKey | None:
        return next((decode_key(body) for (body,) in await self._select(_BY_ID, id)), None)

    async def keys(self, tenant: str | None) -> list[StoredKey]:
        if tenant is None:
            rows = await self._select("SELECT body FROM api_keys")
        else:
            sql = "SELECT body FROM api_keys WHERE tenant = ?"
            rows = await self._select(sql, tenant_digest(tenant))
        return [decode_key(body) for (body,) in rows]

    async def drop_key(self, id: str) -> bool:
        def drop(db: Reader) -> tuple[bool, list[Statement]]:
            return bool(db.rows(_BY_ID, id)), [("DELETE FROM api_keys WHERE id = ?", (id,))]

        return await self.change(_LOCK, drop)
