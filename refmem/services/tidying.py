"""The "tidy" job: remove records that are past their retention or their bound (M1, L4)."""

from collections.abc import Iterable

from refmem.domain.jobs import Job
from refmem.domain.policy import Policy
from refmem.domain.records import StoredRecord
from refmem.domain.records.catalog import Catalog
from refmem.domain.records.removal import Edit, kept_until, over_bounds, surplus
from refmem.domain.scope import Scope
from refmem.services import shelves
from refmem.services.engine import Engine
from refmem.services.indexing import with_indexing


def tidy_jobs(
    engine: Engine, scope: Scope, catalog: Catalog, policy: Policy, new: Iterable[StoredRecord] = ()
) -> list[Job]:
    """A job for now if anything is due, and one for when the next record will be."""
    now = engine.runtime.now()
    records = (*catalog.records.values(), *new) if policy.retention else ()
    ends = [kept_until(record, policy) for record in records if record.type in policy.retention]
    jobs = _next(engine, scope, ends, now)
    if over_bounds(catalog, policy) or min(ends, default=float("inf")) <= now:
        jobs.append(engine.job("tidy", scope, id="tidy"))
    return jobs


async def tidy(engine: Engine, job: Job) -> None:
    scope, policy, now = job.scope, engine.policy(job.scope), engine.runtime.now()
    # An episode that arrives after this look is not in `seen`, and one before it has its job.
    shelf = await shelves.fetch(engine, scope)
    with shelf.mutex:
        seen = set(shelf.catalog.records)
    waiting = [each for each in await engine.store.jobs(scope) if each.kind == "extract"]
    unread = {id for each in waiting if not each.dead_letter for id in each.ids}

    def plan(shelf: shelves.Shelf) -> Edit:
        catalog = shelf.catalog
        drop = surplus(catalog, policy, now, unread | (catalog.records.keys() - seen))
        ends = (kept_until(record, policy) for record in catalog.records.values())
        return with_indexing(engine, scope, Edit(drop=drop, jobs=_next(engine, scope, ends, now)))

    await shelves.edit(engine, scope, plan, shelf.epoch)


def _next(engine: Engine, scope: Scope, ends: Iterable[float], now: float) -> list[Job]:
    due_at = min((end for end in ends if now < end < float("inf")), default=None)
    if due_at is None:
        return []
    return [engine.job("tidy", scope, id=f"tidy-{due_at * 1e6:.0f}", due_at=due_at)]
