"""Listing tenants and their users, and erasing a tenant (T1, T2).

`domain/store/owners.py` says why erasing each owner in turn leaves nothing behind. The caller does
that itself. If it dies or the store fails, the job that was queued with the tenant's fence is taken
up by a worker, which erases only what was written up to the fence.
"""

from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from refmem.domain.arguments import checked_page
from refmem.domain.errors import Unavailable
from refmem.domain.jobs import AFTER_REPLAY, Job
from refmem.domain.pages import Page, checked_digest
from refmem.domain.scope import Scope, tenant_scope
from refmem.domain.store.erase import Erase
from refmem.domain.store.owners import EraseTenant
from refmem.ports import Runtime, Store
from refmem.ports.keys import KEY_CACHE_SECONDS
from refmem.services.deletion import Deletion, Deletions
from refmem.services.events import Report
from refmem.services.jobs.leases import Leases
from refmem.services.jobs.scheduler import Scheduler
from refmem.services.store.outbox import Write
from refmem.services.store.replay import Pinned, Replaying

T = TypeVar("T")

_PAGE = 100
# The HTTP service gets this long to finish a request whose API key it has just accepted.
_REQUEST_SECONDS = 1.0
_SURVEYED = "surveyed"  # a setting


@dataclass(eq=False, repr=False)
class Tenants:
    server: Store
    store: Replaying
    deletions: Deletions
    jobs: Scheduler
    leases: Leases
    runtime: Runtime
    report: Report
    _is_marked: bool = False  # whether the store is known to have the setting of a survey

    async def tenants(self) -> AsyncIterator[str]:
        await self._survey_once()
        async for tenant in _paged(self.server.tenants):
            yield tenant

    async def users(self, tenant: str) -> AsyncIterator[str]:
        await self._survey_once()
        async for scope in self.owners(tenant):
            if scope.shared is None:
                yield scope.user

    async def page_of_users(self, tenant: str, limit: int, after: str | None) -> Page[str, str]:
        limit, cursor = checked_page(limit), "" if after is None else checked_digest(after)
        await self._survey_once()
        users: list[str] = []
        while True:  # Shared stores are listed among the users, and must not shorten the page.
            owners, cursor = await self.server.owners(tenant, cursor, limit - len(users))
            users += (scope.user for scope in owners if scope.shared is None)
            if not cursor or len(users) == limit:
                return Page(users, cursor or None)

    def owners(self, tenant: str) -> AsyncIterator[Scope]:
        """A tenant's users and shared stores."""
        return _paged(partial(self.server.owners, tenant))

    async def unnamed(self) -> int:
        """How many users refmem 0.1 stored without a name. Any of them may be of any tenant."""
        count = await self.server.survey()
        if not self._is_marked:
            self._is_marked = bool(await self.server.setting(_SURVEYED, "yes"))
        if count:
            self.report("unnamed_users", count)
        return count

    async def erase(self, tenant: str) -> Deletion:
        if await self._revoke_keys(tenant, made_by=float("inf")):
            # A write that the service accepted after the erasure would bring the tenant back.
            await self.runtime.sleep(KEY_CACHE_SECONDS + _REQUEST_SECONDS)
        scope, now = tenant_scope(tenant), self.jobs.clock.now()
        job = self.jobs.new("erase", scope, due_at=now + self.leases.seconds)
        write = self.store.accept(EraseTenant(scope, now, job))
        await self.store.send(write)
        count, unnamed, complete, purging = 0, 0, True, True
        self.leases.hold(job, now)  # No worker takes the job up while this call is getting on.
        try:
            store = await self.store.pinned_after_writes(scope)
            unnamed = await self.unnamed()
            async for owner in self.owners(tenant):
                purge = self.jobs.new("purge", owner)
                erased = await store.write(Erase(owner, self.jobs.clock.now(), purge))
                count += erased.removed
                # After a purge has failed the others are left to workers, so that an index that is
                # down costs one timeout (O1).
                purge = purge._replace(timestamp=erased.fence, scrubs=False)
                purging = purging and await self.deletions.run_now(purge)
                complete = complete and purging and await self.deletions.is_complete(owner)
                await self.leases.keep(job)
            await self.server.scrub(thoroughly=True)
            # A long erasure outlasts the time for which its first write is retained for replay.
            self.store.retain(Write(write.command, write.timestamp, write.size_bytes), store.epoch)
            await store.finish(job)
        except Unavailable as outage:
            self.report("deletion_deferred")
            if outage.maybe_applied:  # An owner's erasure may yet land, and take newer writes too.
                raise
            complete = False
        finally:
            self.leases.release(job)
        return Deletion(count, complete and not unnamed, unnamed)

    async def resume_erasure(self, job: Job, store: Pinned) -> None:
        """The job. Each owner's erasure is a replay, so it spares what is newer than the fence."""
        await self._revoke_keys(job.scope.tenant, job.timestamp)  # A failover can bring keys back.
        await self.unnamed()
        async for owner in self.owners(job.scope.tenant):
            purge = self.jobs.new("purge", owner, f"purge-{job.timestamp}{AFTER_REPLAY}")
            await store.resume_erasure(purge._replace(timestamp=job.timestamp))
            await self.leases.keep(job)
        await self.server.scrub(thoroughly=True)  # for the owners that the caller had erased
        store.enqueue_after_failover(job._replace(attempts=0, error=""))

    async def _revoke_keys(self, tenant: str, made_by: float) -> bool:
        """Remove the tenant's API keys up to that timestamp, and say whether there were any."""
        keys = [key for key in await self.server.keys(tenant) if key.timestamp <= made_by]
        for key in keys:
            await self.server.drop_key(key.id)
        return bool(keys)

    async def _survey_once(self) -> None:
        self._is_marked = bool(await self.server.setting(_SURVEYED))
        if not self._is_marked:
            await self.unnamed()


async def _paged(fetch: Callable[[str, int], Awaitable[tuple[list[T], str]]]) -> AsyncIterator[T]:
    """The items of one of the directory's lists. The cursor is "" at its start and at its end."""
    after = None
    while after != "":
        page, after = await fetch(after or "", _PAGE)
        for item in page:
            yield item
