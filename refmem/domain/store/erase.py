"""Erasing a user (E3).

The user's threads, records and jobs go in one step, and leave a fence. A purge job, queued in the
same step, removes the copies elsewhere: vectors, cached answers, and old pages of the store's file.
The records get a new version and a new incarnation, so no plan or copy from before is accepted.

Tombstones and locks stay, since they hold no text. A replay spares whatever is newer than its
fence. A record that it spares may have statements from before the erasure, and the purge takes
those out.
"""

from typing import NamedTuple

from refmem.domain.jobs import Job
from refmem.domain.scope import Scope
from refmem.domain.store.clear import Cleared, spared
from refmem.domain.store.expiry import is_live
from refmem.domain.store.fences import WriteToken, next_fence
from refmem.domain.store.queue import enqueued
from refmem.domain.store.rows import NOTHING, Decision, Effects, Lookups


class Erase(NamedTuple):
    scope: Scope
    now: float
    purge: Job  # it is stored with the fence as its timestamp

    def decide(self, found: Lookups, token: WriteToken) -> Decision[Cleared]:
        user, threads, records = found.user(), found.threads(), found.record_timestamps()
        jobs = [job for job in found.jobs() if not _outlives_erasure(job)]
        timestamps = [*records, *(t.timestamp for t in threads), *(job.timestamp for job in jobs)]
        fence = next_fence(user.fence, token, timestamps)
        if fence is None:
            return Cleared(user.fence), NOTHING

        kept_threads = [new for old in threads for new in spared(found, old, fence, self.now)]
        kept_records = sum(timestamp > fence for timestamp in records)
        held = len(records) + sum(is_live(thread, self.now) for thread in threads)
        return Cleared(fence, held - kept_records - len(kept_threads)), Effects(
            drop_threads=[thread.name for thread in threads],
            put_threads=kept_threads,
            erase_records_through=fence,
            drop_index=True,  # A worker indexes again whatever a replay has spared.
            put_user=user._replace(incarnation=found.nonce, version=found.nonce, fence=fence),
            # A `cache.put` in flight takes its answer back only if it sees the fence rise.
            answers_until=0.0 if fence > user.fence else None,
            record_name=True,  # The directory has the user until every copy has gone.
            drop_jobs=[job.id for job in jobs if job.timestamp <= fence],
            put_jobs=enqueued(found, [self.purge._replace(timestamp=fence)]),
        )


def _outlives_erasure(job: Job) -> bool:
    """Keep a job if nothing else would remove some copy outside the store.

    An index job that has started may yet write a vector, and its next run takes that vector out.
    """
    return job.kind == "purge" or (job.kind == "index" and job.attempts > 0)
