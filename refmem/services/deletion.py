"""`pop`, `clear`, `forget` and `erase` (E3, E4).

Each is one atomic write, which also queues a job for the rest: other records, vectors and cached
answers. The caller then runs that job at once. If the caller cannot, or dies, a worker does.

`domain/store` has a file for each of `pop`, `clear` and `erase` that says exactly what goes.
"""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from refmem.domain.errors import Unavailable
from refmem.domain.jobs import CASCADE, Job
from refmem.domain.policy import Policy
from refmem.domain.records.query import RecordQuery
from refmem.domain.scope import Scope, checked_text
from refmem.domain.store.clear import Clear
from refmem.domain.store.erase import Erase
from refmem.domain.store.expiry import Expiry
from refmem.domain.store.pop import Pop
from refmem.domain.store.queue import ListJobs
from refmem.domain.store.reading import ReadLog
from refmem.domain.threads.log import episode_of
from refmem.services.clock import Clock
from refmem.services.events import Report
from refmem.services.jobs.cleanup import Cleanup
from refmem.services.jobs.scheduler import Scheduler
from refmem.services.store.cached import ReadSnapshot
from refmem.services.store.edits import Forget
from refmem.services.store.replay import Replaying


@dataclass(frozen=True, slots=True)
class Deletion:
    """What became of a `forget` or an `erase`."""

    count: int  # records removed; for `erase`, threads as well
    # Whether the store and the index hold no copy of what was removed. If not, workers keep trying.
    complete: bool
    unnamed: int = 0  # for a tenant: users of refmem 0.1 without a name, who may be its own


@dataclass(eq=False, repr=False)
class Deletions:
    """The use cases that delete messages, records and users."""

    store: Replaying
    cleanup: Cleanup
    jobs: Scheduler
    policy: Callable[[Scope], Policy]
    clock: Clock
    report: Report

    async def pop(self, scope: Scope, thread: str) -> dict[str, Any] | None:
        policy = self.policy(scope)
        await self.store.flush(scope)
        while True:  # If another writer comes between, there is a new last message to pop.
            expiry = self.clock.expiry(policy)
            tail = await self.store.read(ReadLog(scope, thread, expiry, limit=1))
            if tail is None or not tail.entries:
                return None
            last = tail.entries[-1]
            cascade = self.jobs.new(CASCADE, scope, thread=thread, ids=(episode_of(last.id),))
            if await self.store.write(Pop(scope, thread, expiry, last.id, cascade)):
                break
        await self.after_pop(cascade, expiry)
        message: dict[str, Any] = json.loads(last.body)
        return message

    async def after_pop(self, cascade: Job, expiry: Expiry) -> None:
        if await self.run_now(cascade):
            budget = self.policy(cascade.scope).max_tokens
            with suppress(Unavailable):  # Read the rest of the thread, for an outage to serve.
                await self.store.read(ReadSnapshot(cascade.scope, cascade.thread, expiry, budget))

    async def clear(self, scope: Scope, thread: str) -> None:
        cascade = self.jobs.new(CASCADE, scope, thread=thread)
        cleared = await self.store.write(Clear(scope, thread, self.clock.now(), cascade))
        await self.run_now(cascade._replace(timestamp=cleared.fence))

    async def erase(self, scope: Scope) -> Deletion:
        purge = self.jobs.new("purge", scope)
        erased = await self.store.write(Erase(scope, self.clock.now(), purge))
        return Deletion(
            erased.removed, await self._purge_now(purge._replace(timestamp=erased.fence))
        )

    async def forget(self, scope: Scope, id: str) -> Deletion:
        from refmem.services.jobs.extract import restatements  # The rules take a while to load.

        # An episode that repeats the fact must go too, or its extraction would bring the fact back.
        restated = await restatements(self.store, scope, checked_text(id, "id"), self.policy(scope))
        forgotten = await self.store.write(Forget(scope, id, restated))
        if forgotten is None:
            return Deletion(0, await self.is_complete(scope))
        return Deletion(forgotten.removed, await self._purge_now(forgotten.purge))

    async def _purge_now(self, purge: Job) -> bool:
        """Whether this leaves the user with no deletion on its way."""
        return await self.run_now(purge) and await self.is_complete(purge.scope)

    async def pending(self, scope: Scope) -> int:
        jobs = await self.store.read(ListJobs(scope))
        pending = sum(job.is_deletion for job in jobs)
        # An index job that has started may still write the vector of a record that has gone.
        started = [
            job for job in jobs if job.kind == "index" and job.attempts and not job.dead_letter
        ]
        if started and self.jobs.has_index:
            query = RecordQuery([id for job in started for id in job.ids])
            held = (await self.store.find(scope, query)).records.by_id
            pending += sum(any(id not in held for id in job.ids) for job in started)
        return pending

    async def run_now(self, job: Job) -> bool:
        """False if the job is left to a worker. It stops at the first failure (O1)."""
        try:
            store = await self.store.pinned_after_writes(job.scope)
            for purge in await self.cleanup.cascade(job, store) if job.kind == CASCADE else [job]:
                await self.cleanup.purge(purge, store)
                await store.finish(purge)
            if job.kind == CASCADE:
                await store.finish(job)
        except Unavailable:
            self.report("deletion_deferred")
            self.jobs.wake()
            return False
        return True

    async def is_complete(self, scope: Scope) -> bool:
        try:
            return not await self.pending(scope)
        except Unavailable:
            return False
