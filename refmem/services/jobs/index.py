"""The "index" job: make the vectors of some records match the store, which is the authority."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from refmem.domain.jobs import Job
from refmem.domain.policy import Policy
from refmem.domain.records import StoredRecord
from refmem.domain.records.query import Found, RecordQuery
from refmem.domain.scope import Scope
from refmem.domain.store.commit import Edit
from refmem.ports import VectorIndex
from refmem.services.embedding import Embeddings
from refmem.services.events import Report
from refmem.services.jobs.scheduler import Scheduler
from refmem.services.store.planning import EditRecords
from refmem.services.store.replay import Pinned


@dataclass(eq=False, repr=False)
class Index:
    embeddings: Embeddings
    jobs: Scheduler
    lease_seconds: float
    report: Report
    policy: Callable[[Scope], Policy]

    async def run(self, job: Job, store: Pinned) -> None:
        await self.embeddings.check()  # A reindex may have changed the embedder since we started.
        if self.embeddings.index is None:
            await self._keep_in_store(job, store)
            return
        # The store cannot take back what the index has been told, so in two cases the records need
        # a second look. That job counts as started, so that an erasure spares it.
        again = self.jobs.new("index", job.scope, ids=job.ids, attempts=1)
        try:
            await self._copy_to_index(job, store, self.embeddings.index)
        except Exception:
            # If the lease has run out, another worker may have finished this job already.
            if self.jobs.clock.now() >= store.opened_at + self.lease_seconds:
                store.enqueue_later(again)
            raise
        finally:
            # A failover can lose both the records and this job.
            store.enqueue_after_failover(again)

    async def _keep_in_store(self, job: Job, store: Pinned) -> None:
        bare = [record for record in (await self._active(job, store)).values() if not record.vector]
        vectors = {record.id: record.vector for record in await self._embedded(job, bare)}

        def attach(found: Found) -> Edit:
            return Edit([r._replace(vector=vectors[id]) for id, r in found.records.by_id.items()])

        if vectors:
            await store.write(EditRecords(job.scope, RecordQuery(list(vectors)), attach))

    async def _copy_to_index(self, job: Job, store: Pinned, index: VectorIndex) -> None:
        ids: Sequence[str] = job.ids
        records = await self._active(job, store)
        while ids:
            embedded = await self._embedded(job, [records[id] for id in ids if id in records])
            if embedded:  # An embedder can take any time, and a purge waits only a minute.
                held = await self._active(job, store)
                records = {id: record for id, record in records.items() if id in held}
            if gone := [id for id in ids if id not in records]:
                await index.delete(job.scope, gone)
            if present := [record for record in embedded if record.id in records]:
                await index.upsert(job.scope, present)
            # A record may have been erased while its vector was on the way, so look again (E3).
            written, records = records, await self._active(job, store)
            if ids := [id for id in ids if records.get(id) != written.get(id)]:
                self.report("index_corrected")

    async def _embedded(self, job: Job, records: Sequence[StoredRecord]) -> list[StoredRecord]:
        # The speaker's name is left out, because it would make all of that person's turns alike.
        texts, payer = [each.text for each in records], (job.scope.tenant, job.timestamp)
        vectors = await self.embeddings.embed(texts, True, *payer) if records else []
        return [record._replace(vector=v) for record, v in zip(records, vectors, strict=True)]

    async def _active(self, job: Job, store: Pinned) -> dict[str, StoredRecord]:
        """The job's records, masked, since neither an embedder nor an index may see a secret."""
        found, policy = await store.find(job.scope, RecordQuery(job.ids)), self.policy(job.scope)
        active = (record for record in found.records.by_id.values() if record.status == "active")
        return {record.id: found.masker.masked(record, policy.redact) for record in active}
