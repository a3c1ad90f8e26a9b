"""Running jobs. Any number of workers, in any number of processes, may share one store."""

from collections.abc import Awaitable, Callable
from typing import Any

from refmem.domain.jobs import Job, Kind, retry_at
from refmem.ports import FailedOver
from refmem.services import delivery
from refmem.services.deletion import purge, sweep
from refmem.services.engine import Engine
from refmem.services.extraction import extract
from refmem.services.indexing import index, second_look
from refmem.services.summaries import summarize
from refmem.services.tidying import tidy

_HANDLERS: dict[Kind, Callable[[Engine, Job], Awaitable[object]]] = {
    "summarize": summarize,
    "extract": extract,
    "index": index,
    "sweep": sweep,
    "purge": purge,
    "tidy": tidy,
}
_COLLECT_EVERY_SECONDS = 60.0
_POLL_SECONDS = 0.002
_MAX_LISTED = 1000


async def run_one(engine: Engine) -> Job | None:
    """Run one job that is due, and return it. None if there was none."""
    with engine.mutex:
        engine.jobs_running += 1
    job, epoch = None, engine.store.epoch
    now, lease_seconds = engine.runtime.now(), engine.limits.lease_seconds
    try:
        job = await engine.store.claim(now, lease_seconds)
        if job:
            await _run(engine, job, epoch, now + lease_seconds)
        return job
    finally:
        with engine.mutex:
            engine.jobs_running -= 1
            engine.jobs_ended += job is not None


async def step(engine: Engine) -> Job | None:
    """One round of a worker's loop. None if it may rest."""
    if abs(engine.runtime.now() - engine.collected_at) >= _COLLECT_EVERY_SECONDS:
        await _collect(engine)
    return await run_one(engine)


async def flush(engine: Engine) -> None:
    """Send what is owed, then work until no job is due and none is running in this process."""
    await delivery.reconcile(engine)
    while True:
        ended = engine.jobs_ended
        if await run_one(engine):
            continue
        while engine.jobs_running and engine.jobs_ended == ended:
            await engine.runtime.sleep(_POLL_SECONDS)
        if engine.jobs_ended == ended:  # or else another worker's job may have queued more
            break
    await _collect(engine)


async def failed_jobs(engine: Engine) -> list[dict[str, Any]]:
    shown = ("id", "kind", "thread", "attempts", "error")
    return [
        job.scope._asdict() | {name: getattr(job, name) for name in shown}
        for job in await engine.store.dead_letters(_MAX_LISTED)
    ]


async def retry_failed(engine: Engine) -> int:
    jobs = await engine.store.dead_letters(_MAX_LISTED)
    for job in jobs:
        await engine.store.enqueue(job._replace(due_at=engine.runtime.now()))
    engine.wake()
    return len(jobs)


async def _run(engine: Engine, job: Job, epoch: int, lease_ends: float) -> None:
    engine.report("queue_lag_seconds", max(engine.runtime.now() - job.due_at, 0.0))
    if job.attempts > 1:
        engine.report("job_retried")
    try:
        await _HANDLERS[job.kind](engine, job)
    except Exception as error:  # noqa: BLE001 - one bad job must not stop the others
        if job.kind == "index" and engine.index and engine.runtime.now() >= lease_ends:
            # Another worker may have finished the job, and then none would check what we wrote.
            engine.outbox.buffer(second_look(engine, job))
        await _failed(engine, job, error)
        return
    try:
        await engine.store.finish(job, epoch)
    except FailedOver as error:  # the job's effects may be among what the failover lost
        await _failed(engine, job, error)


async def _failed(engine: Engine, job: Job, error: Exception) -> None:
    now = engine.runtime.now()
    if isinstance(error, FailedOver):  # no fault of the job's, so it need not wait
        engine.report("job_interrupted")
        await engine.store.fail(job, "", now)
        return
    again_at = retry_at(job, now)
    engine.report("job_failed" if again_at is not None else "job_set_aside", 1, job, error)
    if again_at is None and job.kind == "index" and engine.index:
        # It may have written a vector for a record that has gone, and will not look again.
        await engine.store.enqueue(engine.job("purge", job.scope, ids=job.ids))
    await engine.store.fail(job, type(error).__name__, again_at)


async def _collect(engine: Engine) -> None:
    engine.collected_at = engine.runtime.now()
    await engine.store.collect(engine.collected_at)
