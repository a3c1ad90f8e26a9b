"""Work that waits for a worker. A job holds ids and a budget, never text.

Every job may run twice, so each is written to change nothing the second time.
"""

from typing import Literal, NamedTuple

from refmem.domain.scope import Scope, digest

Kind = Literal[
    "summarize",  # fold the oldest turns of `thread` into its summary
    "extract",  # draw facts from the episodes `ids`, and reinforce the records `used`
    "index",  # make the vectors of the records `ids` match the store
    "sweep",  # drop what came only from the episodes `ids`, or from `thread` up to `timestamp`
    "purge",  # remove other copies of the records `ids`, or without ids, of all up to `timestamp`
    "tidy",  # drop records that are past their retention
]

MAX_ATTEMPTS = 10
MAX_BACKOFF_SECONDS = 300.0


class Job(NamedTuple):
    id: str  # unique within its scope; made of letters, digits and "-"
    kind: Kind
    scope: Scope
    timestamp: int
    due_at: float
    thread: str = ""
    ids: tuple[str, ...] = ()
    used: tuple[str, ...] = ()
    budget: int = 0  # the context's max_tokens
    room: int = 0  # the part of the budget that was left for the window
    attempts: int = 0  # how often it has been claimed
    error: str = ""  # the class of its last failure, never the message, which might quote a user
    dead_letter: bool = False


def summary_job_id(thread: str) -> str:
    """One id per thread, so that asking twice queues one summary."""
    return "summarize-" + digest(thread)


def retry_at(job: Job, now: float) -> float | None:
    """When to try a failed job again, or None to set it aside. A deletion is never given up."""
    if job.attempts >= MAX_ATTEMPTS and job.kind not in ("sweep", "purge"):
        return None
    return now + min(2.0 ** min(job.attempts - 1, MAX_ATTEMPTS), MAX_BACKOFF_SECONDS)


def outlives_erasure(job: Job) -> bool:
    """Whether `erase` must leave a job queued, because only it can remove a copy elsewhere.

    An index job that has started may yet write a vector. Its next run takes that vector out.
    """
    return job.kind == "purge" or (job.kind == "index" and job.attempts > 0)
