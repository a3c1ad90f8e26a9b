"""A user's records in this process: kept current by the change sequence, edited by compare-and-set.

Every edit is planned in the domain from a whole, current copy and committed only if nobody has
edited since. So two workers that learn the same fact at once still make one record (M2).
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any

from refmem.domain.errors import Unavailable
from refmem.domain.records.catalog import Catalog
from refmem.domain.records.removal import Edit
from refmem.domain.scope import Scope
from refmem.ports import Change, Changes, FailedOver, Position
from refmem.services.engine import Engine

PAGE = 1000
_ATTEMPTS = 100
_SHELF_BYTES = 3000


@dataclass(eq=False)
class Shelf:
    mutex: AbstractContextManager[Any]  # held for any use of the catalog
    epoch: int = 0
    catalog: Catalog = field(default_factory=Catalog)
    position: Position = field(default_factory=Position)
    version: str | None = None  # None while pages are still to come
    fence: int = 0
    seen_at: float = 0.0
    last_query: tuple[str, bytes] = ("", b"")  # a tool loop asks the same thing again and again

    @property
    def size_bytes(self) -> int:
        query, vector = self.last_query
        return _SHELF_BYTES + self.catalog.size_bytes + 4 * len(query) + len(vector)

    def apply(self, page: Changes) -> None:
        for id in page.dropped:
            self.catalog.drop(id)
        for record in page.put:
            self.catalog.put(record)
        self.position, self.fence = page.position, page.fence
        self.version = None if page.more else page.version


async def fetch(engine: Engine, scope: Scope) -> Shelf:
    """The user's records as the store has them now."""
    deletions, now = engine.cache.deletions, engine.runtime.now()
    shelf: Shelf | None = engine.cache.get((scope, None))
    while True:
        epoch = engine.store.epoch
        if shelf is None or shelf.epoch != epoch:  # a failover can reuse positions
            shelf = Shelf(engine.runtime.mutex(), epoch)
        asked = shelf.position
        page = await engine.store.changes(scope, asked, PAGE)
        if engine.store.epoch != epoch:
            continue
        if page.fence > shelf.fence and shelf.version is not None:
            deletions = _erased(engine, scope, page, deletions)
        if page.reset:  # others may be reading the old shelf, so fill a new one
            shelf = Shelf(engine.runtime.mutex(), epoch, position=asked)
        with shelf.mutex:
            if shelf.position == asked:
                shelf.apply(page)
            if not page.more and shelf.position.seq >= page.position.seq:
                shelf.seen_at = now
                break
    engine.cache.put((scope, None), shelf, shelf.size_bytes, deletions)
    return shelf


def _erased(engine: Engine, scope: Scope, page: Changes, deletions: int) -> int:
    """Another process has erased this user, so hold nothing of theirs (E3).

    If an overlapping call learnt it first, what we hold is newer, and may be in mid-turn (C6).
    Returns `deletions` brought past this one, so that a shelf filled anew can be kept.
    """
    held: Shelf | None = engine.cache.get((scope, None))
    if held and held.epoch == engine.store.epoch and held.fence >= page.fence:
        return deletions
    past = engine.cache.supersede((scope, None), deletions, whole_user=True)
    return past if page.reset else deletions


def charge(engine: Engine, scope: Scope, shelf: Shelf) -> None:
    """Tell the cache what a shelf has grown to since it was fetched."""
    deletions = engine.cache.deletions
    if engine.cache.get((scope, None)) is shelf:
        engine.cache.put((scope, None), shelf, shelf.size_bytes, deletions)


def last_seen(engine: Engine, scope: Scope) -> Shelf | None:
    shelf: Shelf | None = engine.cache.get((scope, None))
    if shelf and engine.runtime.now() - shelf.seen_at < engine.limits.stale_seconds:
        return shelf
    return None


async def edit(
    engine: Engine, scope: Scope, plan: Callable[[Shelf], Edit], epoch: int | None = None
) -> Edit:
    """Commit what `plan` makes of the current records, planning again whenever they have moved.

    A plan that rests on earlier calls names their `epoch`, since a failover may undo them.
    """
    for attempt in range(_ATTEMPTS):
        shelf = await fetch(engine, scope)
        if epoch not in (None, shelf.epoch):
            raise FailedOver
        with shelf.mutex:
            if (expected := shelf.version) is None:
                continue
            planned = plan(shelf)
        if not any(planned):
            return planned
        token = engine.runtime.token()
        change, now = Change(expected, token, *planned), engine.runtime.now()
        try:
            committed = await engine.store.commit(scope, change, now, shelf.epoch)
        except FailedOver:  # it may lack episodes that the plan rests on, at the same version
            continue
        if committed:
            if planned.jobs:
                engine.wake()
            return planned
        engine.report("edit_retried")
        await engine.runtime.sleep(int(token[:2], 16) / 256 * min(attempt, 20) / 1000)
    raise Unavailable("this user's records are changing too fast to edit; try again")
