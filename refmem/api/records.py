"""The calls on records, which a user and a tenant's shared store have in common."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from refmem.api.lifetime import Lifetime
from refmem.api.spans import traced
from refmem.api.twins import Pages, blocking, iterating
from refmem.domain.arguments import UNCHANGED, Unchanged
from refmem.domain.pages import Page
from refmem.domain.records import Record
from refmem.domain.scope import Scope
from refmem.services.deletion import Deletion
from refmem.services.recall import Recalled
from refmem.services.records import checked_changes, checked_fact


class Owner:
    def __init__(self, life: Lifetime, scope: Scope) -> None:
        self._life, self._scope = life, scope

    @property
    def tenant(self) -> str:
        return self._scope.tenant


class AsyncRecords(Owner):
    @traced("upsert_memory")
    async def remember(
        self,
        text: str,
        *,
        key: str | None = None,
        type: str = "fact",
        namespace: str = "default",
        importance: float = 1.0,
        pinned: bool = False,
        valid_until: datetime | None = None,
        metadata: Mapping[str, Any] | None = None,
        at: datetime | None = None,
    ) -> Record:
        """Store a fact, or reinforce a known one. A `key` supersedes that key's older value."""
        fact = checked_fact(text, key, type, namespace, importance, pinned, valid_until, metadata)
        return await self._life.services.records.remember(self._scope, fact, at)

    @traced("search_memory")
    async def recall(
        self,
        query: str,
        *,
        k: int = 5,
        type: str | None = None,
        namespace: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
    ) -> Recalled:
        """The `k` records that best match a query, best first. It changes nothing."""
        return await self._life.services.recall.recall(
            self._scope, query, k, type, namespace, since, until
        )

    def memories(
        self,
        *,
        type: str | None = None,
        namespace: str | None = None,
        status: str | None = "active",
        limit: int | None = None,
    ) -> Pages[Record]:
        """Records, in the order in which each was last stated. Episodes need `type="episode"`."""
        return Pages(
            self._life.services.records.memories(self._scope, type, namespace, status, limit)
        )

    async def list_memories(
        self,
        limit: int = 50,
        after: str | None = None,
        *,
        type: str | None = None,
        namespace: str | None = None,
        status: str | None = "active",
    ) -> Page[Record, str]:
        """A page of what `memories` gives. Pass its `next` as `after`."""
        records = self._life.services.records
        return await records.page(self._scope, type, namespace, status, limit, after)

    async def get(self, id: str) -> Record | None:
        """One record, or None."""
        return await self._life.services.records.get(self._scope, id)

    @traced("update_memory")
    async def update(
        self,
        id: str,
        *,
        text: str | None = None,
        pinned: bool | None = None,
        importance: float | None = None,
        valid_until: datetime | Unchanged | None = UNCHANGED,
        metadata: Mapping[str, Any] | None = None,
    ) -> Record | None:
        """Set what is given, and return the record, or None if there is no such record.

        New text makes a new record, with an id of its own, that supersedes this one.
        """
        changes = checked_changes(text, pinned, importance, valid_until, metadata)
        return await self._life.services.records.update(self._scope, id, changes)

    @traced("delete_memory")
    async def forget(self, id: str) -> Deletion:
        """Remove a record and the episodes that it came from. The log stays."""
        return await self._life.services.deletions.forget(self._scope, id)

    @traced("delete_memory_store")
    async def erase(self) -> Deletion:
        """Remove everything about this user, or everything in this shared store."""
        return await self._life.services.deletions.erase(self._scope)

    def export(self) -> Pages[dict[str, Any]]:
        """Everything that `erase` would remove, as JSON-ready rows for `Memory.load`."""
        return Pages(self._life.services.transfer.export(self._scope))


class Records(Owner):
    remember = blocking(AsyncRecords.remember)
    recall = blocking(AsyncRecords.recall)
    memories = iterating(AsyncRecords.memories)
    list_memories = blocking(AsyncRecords.list_memories)
    get = blocking(AsyncRecords.get)
    update = blocking(AsyncRecords.update)
    forget = blocking(AsyncRecords.forget)
    erase = blocking(AsyncRecords.erase)
    export = iterating(AsyncRecords.export)
