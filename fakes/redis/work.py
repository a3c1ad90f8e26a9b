"""The `WorkQueue` port. A lease needs no state of its own: it only makes a job due later."""

from fakes.redis.keyspace import Keyspace
from fakes.redis.server import Server
from refmem.domain.jobs import Job
from refmem.domain.scope import Scope
from refmem.ports import StoreStatus


class WorkQueue(Server):
    async def enqueue(self, job: Job) -> None:
        with self._command() as data:
            data.user(job.scope).queue(job)

    async def claim(self, now: float, lease_seconds: float) -> Job | None:
        with self._command() as data:
            if not (due := _due(data, now)):
                return None
            job = due[0]._replace(attempts=due[0].attempts + 1)
            data.user(job.scope).jobs[job.id] = job._replace(due_at=now + lease_seconds)
            return job

    async def finish(self, job: Job, epoch: int | None = None) -> None:
        with self._command(epoch) as data:
            data.peek(job.scope).jobs.pop(job.id, None)

    async def fail(self, job: Job, error: str, retry_at: float | None) -> None:
        with self._command() as data:
            jobs = data.peek(job.scope).jobs
            if held := jobs.get(job.id):
                due_at = held.due_at if retry_at is None else retry_at
                jobs[job.id] = held._replace(
                    error=error, due_at=due_at, dead_letter=retry_at is None
                )

    async def jobs(self, scope: Scope) -> list[Job]:
        with self._command() as data:
            return list(data.peek(scope).jobs.values())

    async def dead_letters(self, limit: int) -> list[Job]:
        with self._command() as data:
            return [job for job in _all(data) if job.dead_letter][:limit]

    async def status(self, now: float) -> StoreStatus:
        with self._command() as data:
            jobs, due = _all(data), _due(data, now)
            dead_letter = sum(job.dead_letter for job in jobs)
            lag_seconds = now - due[0].due_at if due else 0.0
            return StoreStatus(len(jobs) - dead_letter, dead_letter, lag_seconds, data.dropped)


def _all(data: Keyspace) -> list[Job]:
    return [job for user in data.users.values() for job in user.jobs.values()]


def _due(data: Keyspace, now: float) -> list[Job]:
    """Oldest first."""
    due = (job for job in _all(data) if job.due_at <= now and not job.dead_letter)
    return sorted(due, key=lambda job: job.due_at)
