"""The vector index."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from refmem.domain.records import Filter, StoredRecord
from refmem.domain.scope import Scope


class Match(NamedTuple):
    id: str
    similarity: float  # the cosine, from -1 to 1
    copy: StoredRecord | None  # of a fact, for when the store is down (O4); episodes have none


class VectorIndex(Protocol):
    """A copy of the records' vectors that can be rebuilt from the store."""

    async def upsert(self, scope: Scope, records: Sequence[StoredRecord]) -> None:
        """Add or replace records, each with its vector. The first sets the dimension."""

    async def search(self, scope: Scope, vector: bytes, k: int, only: Filter) -> list[Match]:
        """The `k` closest of this user's records that `only` accepts, closest first."""

    async def delete(self, scope: Scope, ids: Sequence[str]) -> None: ...

    async def erase(self, scope: Scope, stamp: int) -> None:
        """Delete the user's records whose write timestamp, `stamp`, is at most this one."""

    async def reset(self) -> None:
        """Drop everything, the dimension too. It works on a corrupt index."""

    async def ping(self) -> None: ...

    async def close(self) -> None: ...
