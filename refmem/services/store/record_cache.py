"""Answering `find` from a user's stored index, and keeping what was fetched for the next call.

A copy starts with the index's head and the few changes after it. A query then fetches the blocks
and records that it lacks. Every fetch also brings the changes since the copy's position, so all
that an answer is made of is from one moment.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from operator import methodcaller
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from refmem.domain.errors import Unavailable
from refmem.domain.index import VERSION, Need, Sizes, Steps, version_of
from refmem.domain.index.words import Words
from refmem.domain.records.query import Found, RecordQuery
from refmem.domain.scope import Scope
from refmem.domain.store.blocks import CommitIndex, Fetch
from refmem.domain.store.changes import HEAD, Changes, Position, ReadChanges
from refmem.domain.store.fences import WriteToken
from refmem.domain.vectors import Maths
from refmem.ports import Runtime
from refmem.ports.store import UserData
from refmem.services.store.cache import Cache, Slot
from refmem.services.store.last_context import LastContext, LastContexts
from refmem.services.store.record_copy import RecordCopy, Task

if TYPE_CHECKING:
    from refmem.domain.index.catalog import Catalog

T = TypeVar("T")

_PAGE = 500
_ATTEMPTS = 50
_MAX_STARTS = 1000
_BUSY = "this user's records are changing too fast to read or index; try again"


class Reading(NamedTuple):
    """One call's hold on a copy: the changes to ask for next, and the copy's cache slot."""

    query: ReadChanges
    slot: Slot[RecordCopy]
    copy: RecordCopy


class StoredRecords(NamedTuple):
    """The `Records` port."""

    owner: "RecordCache"
    reading: Reading

    async def find(self, query: RecordQuery) -> Found:
        return (await self.owner.run(self.reading, lambda catalog: catalog.find(query)))[0]


class HeldRecords(NamedTuple):
    """The `Records` port in an outage."""

    copy: RecordCopy
    runtime: Runtime

    async def find(self, query: RecordQuery) -> Found:
        at_hand = partial(self.copy.use, lambda catalog: catalog.find_at_hand(query))
        return await self.runtime.compute(at_hand)


@dataclass(eq=False, repr=False)
class RecordCache:
    """Keeps a copy of part of each user's records, and runs queries and folds on that copy."""

    store: UserData
    cache: Cache
    last_contexts: LastContexts
    runtime: Runtime
    maths: Maths
    sizes: Sizes
    stale_seconds: float
    words: Words = field(default_factory=Words)

    def last_seen(self, scope: Scope) -> HeldRecords | None:
        copy: RecordCopy | None = self.cache.get((scope, "records", ""))
        is_fresh = copy and self.runtime.now() - copy.seen_at < self.stale_seconds
        return HeldRecords(copy, self.runtime) if copy and is_fresh else None

    # Following the change feed

    def begin(self, scope: Scope, epoch: int) -> Reading:
        slot = self.cache.slot((scope, "records", ""))
        copy = slot.value
        # After a failover, a position can mean another place.
        if copy is None or copy.epoch != epoch:
            copy = self._new_copy(b"", epoch, Position())
        return Reading(ReadChanges(scope, copy.position, _PAGE, copy.trusts_index), slot, copy)

    async def finish(self, reading: Reading, page: Changes) -> StoredRecords:
        return StoredRecords(self, await self._followed(reading, page))

    async def open(self, scope: Scope, epoch: int) -> StoredRecords:
        reading = self.begin(scope, epoch)
        return await self.finish(reading, await self.store.read(reading.query, epoch))

    async def _followed(self, reading: Reading, page: Changes) -> Reading:
        """The reading after the store's reply to its query, and after any further pages."""
        while True:
            reading, is_current = self._with_page(self._after_erasure(reading, page.fence), page)
            if is_current:
                reading.copy.slot, reading.copy.seen_at = reading.slot, self.runtime.now()
                return reading
            page = await self.store.read(reading.query, reading.copy.epoch)

    def _after_erasure(self, reading: Reading, fence: int) -> Reading:
        """If this user has been erased, hold nothing of theirs from before then (E3)."""
        query, slot, copy = reading
        if fence <= (copy.fence or 0):
            return reading
        self.last_contexts.discard(query.scope, partial(_predates, fence))
        # If the slot has been evicted, an overlapping call has seen to the other copies already.
        if copy.fence is None or slot.evicted:
            return reading
        self.words.clear()
        return reading._replace(slot=self.cache.replace(slot, with_user=True))

    def _with_page(self, reading: Reading, page: Changes) -> tuple[Reading, bool]:
        query, slot, older = reading
        if page.head and version_of(page.head) != VERSION:
            from_nothing = query._replace(after=Position(), from_index=False)
            return reading._replace(query=from_nothing), False
        copy = older
        if page.reset:  # Others may still be reading the older copy, so fill a new one.
            older.slot, copy = None, self._new_copy(page.head, older.epoch, query.after)
            if page.head and older.fence is not None:
                copy.news.append(lambda new: older.use(lambda old: new.inherit(old, page.position)))
        copy.trusts_index = query.from_index
        is_current = copy.receive(query.after, page)
        return Reading(query._replace(after=copy.position), slot, copy), is_current

    async def _reopened(self, reading: Reading, from_index: bool) -> Reading:
        """A new copy, which starts from the stored head as it is now, or from nothing."""
        query = reading.query._replace(after=Position(), from_index=from_index)
        page = await self.store.read(query, reading.copy.epoch)
        return await self._followed(reading._replace(query=query), page._replace(reset=True))

    def _new_copy(self, head: bytes, epoch: int, position: Position) -> RecordCopy:
        from refmem.domain.index.catalog import Catalog  # Only long-term memory needs the index.

        catalog = Catalog(
            head, self.maths, self.sizes, lambda: self.runtime.token()[:16], self.words
        )
        return RecordCopy(catalog, epoch, position, self.runtime)

    # Fetching

    async def run(
        self, reading: Reading, start: Callable[["Catalog"], Steps[T]]
    ) -> tuple[T, Reading]:
        """Take some steps on the catalog, and fetch what each of them needs."""
        for _ in range(_ATTEMPTS):
            copy, task = reading.copy, Task(start)
            try:
                while reading.copy is copy:
                    need, size_bytes = await self.runtime.compute(partial(copy.advance, task))
                    if copy.slot:
                        self.cache.fill(copy.slot, copy, size_bytes)
                    if need is None:
                        return task.result, reading
                    if task.starts > _MAX_STARTS:
                        raise Unavailable(_BUSY)
                    reading = await self._supplied(reading, need)
            finally:
                copy.tasks.discard(task)
        raise Unavailable(_BUSY)

    async def _supplied(self, reading: Reading, need: Need) -> Reading:
        """The reading once its copy has what was needed, or a reading of a new copy."""
        copy, query = reading.copy, reading.query._replace(after=reading.copy.position)
        changes, blocks, records = await self.store.read(
            Fetch(query.scope, query, *need), copy.epoch
        )
        reading = await self._followed(reading._replace(query=query), changes)
        if reading.copy is not copy:
            return reading
        copy.news.append(lambda catalog: catalog.view.receive(need, blocks, records))
        if not (missing := set(need.blocks) - blocks.keys()):
            return reading
        reading = await self._reopened(reading, from_index=True)  # A worker has replaced a segment.
        is_damaged = not missing.isdisjoint(reading.copy.stored_blocks)
        return await self._reopened(reading, from_index=False) if is_damaged else reading

    # Storing the index

    async def fold(self, scope: Scope, thorough: bool, epoch: int) -> None:
        """Bring the stored index up to date, if that is due. `domain/index/folding.py` says how.

        Only a thorough fold insists. Any other that loses a race leaves the work to the next job.
        """
        reading = self.begin(scope, epoch)
        for _ in range(_ATTEMPTS if thorough else 1):
            reading, stored = await self._at_stored_head(reading)
            if stored and version_of(stored) > VERSION and not thorough:
                return  # A newer release is at work on this store.
            if reading.copy.head not in (stored, b""):
                continue  # Another worker has moved the head on again.
            (command, is_sure), reading = await self.run(
                reading, partial(_folding, scope, stored, thorough)
            )
            if not is_sure:
                continue
            if command is None:
                return
            if await self.store.write(command, WriteToken(0, epoch)):
                reading.copy.trusts_index = True
                reading.copy.news.append(methodcaller("committed", command.head))
                await self.runtime.compute(partial(reading.copy.use, bool))
                return
        if thorough:
            raise Unavailable(_BUSY)

    async def _at_stored_head(self, reading: Reading) -> tuple[Reading, bytes]:
        """The stored head, and a reading that starts from it if it can be used."""
        fetch = Fetch(reading.query.scope, reading.query, [HEAD])
        changes, blocks, _ = await self.store.read(fetch, reading.copy.epoch)
        reading, stored = await self._followed(reading, changes), blocks.get(HEAD, b"")
        if reading.query.from_index and reading.copy.head != stored:
            reading = await self._reopened(reading, from_index=True)
        return reading, stored


def _folding(
    scope: Scope, stored: bytes, thorough: bool, catalog: "Catalog"
) -> Steps[tuple[CommitIndex | None, bool]]:
    """Return the fold's command, and whether it can be trusted.

    It cannot be trusted while another call is still loading newer changes into the catalog.
    """
    command = yield from catalog.folded(scope, stored, thorough)
    return command, catalog.version is not None


def _predates(fence: int, last: LastContext) -> bool:
    return last.fence < fence
