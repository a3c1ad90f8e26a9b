"""The two jobs that finish a deletion (E3, E4).

A *cascade* follows a `pop` or a `clear`, and removes the records that came from those messages. A
*purge* follows the removal of any record, and removes its other copies.
"""

from dataclasses import dataclass

from refmem.domain.errors import Unavailable
from refmem.domain.jobs import Job
from refmem.domain.records.query import Found, RecordQuery
from refmem.domain.records.removal import cascaded
from refmem.domain.store.commit import Edit
from refmem.ports import VectorIndex
from refmem.ports.answers import Answers
from refmem.ports.maintenance import Maintenance
from refmem.services.embedding import VECTORS
from refmem.services.jobs.scheduler import Scheduler
from refmem.services.store.planning import EditRecords
from refmem.services.store.session import Session


@dataclass(eq=False, repr=False)
class Cleanup:
    answers: Answers
    maintenance: Maintenance
    index: VectorIndex | None
    jobs: Scheduler

    async def cascade(self, job: Job, store: Session) -> list[Job]:
        """Returns the purge that it has queued, if it dropped any record."""

        def plan(found: Found) -> Edit:
            return self.jobs.with_purge(job.scope, cascaded(found.records, job))

        query = RecordQuery(thread=job.thread, same_key=True)
        edit = await store.write(EditRecords(job.scope, query, plan))
        if not edit.drop:
            await self.maintenance.scrub(thoroughly=False)
        return [each for each in edit.jobs if each.kind == "purge"]

    async def purge(self, job: Job, store: Session) -> None:
        """A purge without ids follows an erasure, and takes all that is older than its fence."""
        await self.answers.drop_answers(job.scope)
        await self.maintenance.scrub(thoroughly=not job.ids)
        if self.index is None:
            if await self.maintenance.setting(VECTORS) == "index":
                raise Unavailable(
                    "this store has a vector index, but this process was not given it"
                )
        elif job.ids:
            held = (await store.find(job.scope, RecordQuery(job.ids))).records.by_id
            if gone := [id for id in job.ids if id not in held]:
                await self.index.delete(job.scope, gone)
        else:
            await self.index.erase(job.scope, job.timestamp)
