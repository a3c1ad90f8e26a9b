"""A vector index that remembers its failures, for `health()`.

An index can answer a ping and still refuse every row, as it does when the login may only read.
"""

from collections.abc import Awaitable, Sequence
from typing import TypeVar

from refmem.domain.errors import RefmemError
from refmem.domain.records import Filter, StoredRecord
from refmem.domain.scope import Scope
from refmem.ports import Match, VectorIndex

T = TypeVar("T")


class WatchedIndex:
    def __init__(self, index: VectorIndex) -> None:
        # By kind of call, so that a search that works does not hide a write that fails.
        self.errors: dict[str, str] = {}
        self._index = index

    async def upsert(self, scope: Scope, records: Sequence[StoredRecord]) -> None:
        await self._watch("write", self._index.upsert(scope, records))

    async def search(self, scope: Scope, vector: bytes, k: int, only: Filter) -> list[Match]:
        return await self._watch("search", self._index.search(scope, vector, k, only))

    async def delete(self, scope: Scope, ids: Sequence[str]) -> None:
        await self._watch("deletion", self._index.delete(scope, ids))

    async def erase(self, scope: Scope, stamp: int) -> None:
        await self._watch("deletion", self._index.erase(scope, stamp))

    async def reset(self) -> None:
        await self._index.reset()

    async def ping(self) -> None:
        await self._index.ping()

    async def close(self) -> None:
        await self._index.close()

    async def _watch(self, kind: str, call: Awaitable[T]) -> T:
        try:
            result = await call
        except Exception as error:
            # Another library's message may quote a row, so only its class is named.
            ours = isinstance(error, RefmemError)
            self.errors[kind] = str(error) if ours else f"it raised {type(error).__name__}"
            raise
        self.errors.pop(kind, None)
        return result
