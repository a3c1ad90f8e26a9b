"""Each user's records in this process, kept current by the store's change feed.

The copy answers `find` for every store. Indexing and searching it can take a while, so both happen
in `Runtime.compute`, and an event loop never waits for the copy's mutex.
"""

from collections import deque
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from refmem.domain.records.catalog import Catalog
from refmem.domain.records.query import Found, RecordQuery
from refmem.domain.scope import Scope
from refmem.domain.store.changes import Changes, Position, ReadChanges
from refmem.domain.vectors import Nearest
from refmem.ports import Runtime
from refmem.ports.store import UserData
from refmem.services.store.cache import Cache, Slot
from refmem.services.store.last_context import LastContext, LastContexts

_COPY_BYTES = 3000


class RecordCopy:
    """The `Records` port. Pages wait in a queue, and `find` applies them before it answers."""

    def __init__(self, owner: "RecordCache", epoch: int, position: Position) -> None:
        self.epoch, self.position = epoch, position
        self.fence: int | None = None  # None until the first page
        self.seen_at = 0.0
        self.slot: Slot[RecordCopy] | None = None
        self._owner, self._catalog = owner, Catalog(owner.nearest)
        self._pages: deque[Changes] = deque()
        self._queueing, self._finding = owner.runtime.mutex(), owner.runtime.mutex()

    def receive(self, asked: Position, page: Changes) -> bool:
        """Take a page, unless an overlapping read has. Returns whether the copy is now current."""
        with self._queueing:
            if self.position == asked:
                self._pages.append(page)
                self.position, self.fence = page.position, page.fence
            return not page.more and self.position.seq >= page.position.seq

    async def find(self, query: RecordQuery) -> Found:
        return await self._owner.runtime.compute(lambda: self._find(query))

    def _find(self, query: RecordQuery) -> Found:
        catalog = self._catalog
        with self._finding:
            while self._pages:
                page = self._pages[0]
                catalog.update(page.put, page.dropped)
                catalog.version = None if page.more else page.version
                catalog.fence, catalog.position = page.fence, page.position
                self._pages.popleft()  # Only now, or an interrupt could lose the page.
            found = catalog.find(query)
            if self.slot:
                self._owner.cache.fill(self.slot, self, _COPY_BYTES + catalog.size_bytes)
            return found


class RecordRead(NamedTuple):
    """A read that has been begun: the query to send, and the copy that its position came from."""

    query: ReadChanges
    slot: Slot[RecordCopy]
    copy: RecordCopy


@dataclass(eq=False, repr=False)
class RecordCache:
    store: UserData
    cache: Cache
    last_contexts: LastContexts
    runtime: Runtime
    nearest: Nearest
    stale_seconds: float

    def last_seen(self, scope: Scope) -> RecordCopy | None:
        copy: RecordCopy | None = self.cache.get((scope, "records", ""))
        return copy if copy and self.runtime.now() - copy.seen_at < self.stale_seconds else None

    def begin(self, scope: Scope, epoch: int) -> RecordRead:
        slot = self.cache.slot((scope, "records", ""))
        copy = slot.value
        if (
            copy is None or copy.epoch != epoch
        ):  # After a failover, a position can mean another place.
            copy = RecordCopy(self, epoch, Position())
        return RecordRead(ReadChanges(scope, copy.position), slot, copy)

    async def finish(self, read: RecordRead, page: Changes) -> RecordCopy:
        """The copy after the store's reply, and after any further pages."""
        query, slot, copy = read
        while True:
            if page.fence > (copy.fence or 0):
                # This user has been erased, so hold nothing of theirs from before then (E3). If the
                # slot has been evicted, an overlapping call has seen to the other copies already.
                self.last_contexts.discard(query.scope, partial(_predates, page.fence))
                if copy.fence is not None and not slot.evicted:
                    slot = self.cache.replace(slot, with_user=True)
            if page.reset:  # Others may still be reading the old copy, so fill a new one.
                copy.slot, copy = None, RecordCopy(self, copy.epoch, query.after)
            if copy.receive(query.after, page):
                copy.slot, copy.seen_at = slot, self.runtime.now()
                return copy
            query = query._replace(after=copy.position)
            page = await self.store.read(query, copy.epoch)


def _predates(fence: int, last: LastContext) -> bool:
    return last.fence < fence
