"""The "index" job: make the vectors of some records match the store, which is the authority."""

from collections.abc import Sequence

from refmem.domain.jobs import Job
from refmem.domain.recall import embedding_text
from refmem.domain.records import StoredRecord
from refmem.domain.records.removal import Edit
from refmem.domain.scope import Scope
from refmem.domain.threads.log import WriteToken
from refmem.ports import VectorIndex
from refmem.services import delivery, shelves
from refmem.services.embedding import check_embedder, embed
from refmem.services.engine import Engine
from refmem.services.outbox import Write


def with_indexing(engine: Engine, scope: Scope, edit: Edit) -> Edit:
    """An edit, together with the job that brings the vectors in line with it."""
    if engine.index:
        ids = (*(record.id for record in edit.put), *edit.drop)
    else:
        ids = tuple(record.id for record in edit.put if engine.embedder and not record.vector)
    return edit._replace(jobs=[*edit.jobs, engine.job("index", scope, ids=ids)]) if ids else edit


async def index(engine: Engine, job: Job) -> None:
    await check_embedder(engine)  # a reindex may have changed it since this process started
    if engine.index is None:
        await _keep_in_store(engine, job.scope, job.ids)
        return
    epoch = engine.store.epoch
    try:
        await _copy_to_index(engine, engine.index, job.scope, job.ids)
    finally:
        # A failover can take back both the records and this job, but not what the index was told.
        delivery.keep(engine, second_look(engine, job), epoch)


def second_look(engine: Engine, job: Job) -> Write:
    """A write that queues an index job anew. It counts as started, so that an erasure spares it."""
    scope, ids = job.scope, job.ids

    async def send(token: WriteToken) -> None:
        await engine.store.enqueue(engine.job("index", scope, ids=ids, attempts=1))

    return Write(scope, engine.timestamp(), send, 512 + 100 * len(ids))


async def _keep_in_store(engine: Engine, scope: Scope, ids: Sequence[str]) -> None:
    bare = [record for record in (await _active(engine, scope, ids)).values() if not record.vector]
    vectors = {record.id: record.vector for record in await _embedded(engine, bare)}

    def attach(shelf: shelves.Shelf) -> Edit:
        held = shelf.catalog.records
        return Edit([held[id]._replace(vector=v) for id, v in vectors.items() if id in held])

    if vectors:
        await shelves.edit(engine, scope, attach)


async def _copy_to_index(
    engine: Engine, index: VectorIndex, scope: Scope, ids: Sequence[str]
) -> None:
    records = await _active(engine, scope, ids)
    while ids:
        if gone := [id for id in ids if id not in records]:
            await index.delete(scope, gone)
        if present := [records[id] for id in ids if id in records]:
            await index.upsert(scope, await _embedded(engine, present))
        # A record may have been erased while its vector was on the way, so look again (E3).
        written, records = records, await _active(engine, scope, ids)
        ids = [id for id in ids if records.get(id) != written.get(id)]
        if ids:
            engine.report("index_corrected")


async def _active(engine: Engine, scope: Scope, ids: Sequence[str]) -> dict[str, StoredRecord]:
    shelf = await shelves.fetch(engine, scope)
    with shelf.mutex:
        found = [shelf.catalog.records.get(id) for id in ids]
    return {record.id: record for record in found if record and record.status == "active"}


async def _embedded(engine: Engine, records: Sequence[StoredRecord]) -> list[StoredRecord]:
    vectors = await embed(engine, list(map(embedding_text, records))) if records else []
    return [record._replace(vector=v) for record, v in zip(records, vectors, strict=True)]
