"""`remember` and `forget` as commands, so that a replay can plan them again on the new primary."""

from collections.abc import Sequence
from typing import NamedTuple

from refmem.domain.jobs import Job
from refmem.domain.policy import Policy
from refmem.domain.records import Fact, Source, StoredRecord
from refmem.domain.records.consolidation import merge, related_to
from refmem.domain.records.query import Found, RecordQuery
from refmem.domain.records.removal import forgotten, forgotten_again
from refmem.domain.scope import Scope
from refmem.domain.store.commit import Edit
from refmem.domain.store.fences import WriteToken, check_fence
from refmem.services.jobs.scheduler import Scheduler


class Remember(NamedTuple):
    """Its result is the record that holds the fact."""

    scope: Scope
    fact: Fact
    call_id: str
    said_at: float
    utc_offset: int
    policy: Policy
    now: float
    # A replay keeps the record's id, so that its tombstone holds if it has been forgotten since.
    record_id: str | None = None

    @property
    def query(self) -> RecordQuery:
        return related_to(self.fact)._replace(lapsing=(self.policy, self.now))

    def plan(self, found: Found, token: WriteToken, jobs: Scheduler) -> tuple[StoredRecord, Edit]:
        check_fence(found.fence, token)
        source = Source(self.call_id, self.said_at, token.timestamp)
        record, changed = merge(found.records, self.fact, source, self.utc_offset, self.record_id)
        retention = jobs.retention(self.scope, found.records, self.policy, changed)
        edit = Edit(changed, jobs=retention)
        if self.record_id and changed and record.id != self.record_id:
            # The replay joins the record of a later statement, which has no tombstone of its own.
            edit = edit._replace(unless_tombstoned=self.record_id)
        return record, jobs.with_indexing(self.scope, edit)


class Forgotten(NamedTuple):
    record: StoredRecord
    ids: Sequence[str]  # of the record and its episodes
    removed: int  # how many of those the store held
    purge: Job


class Forget(NamedTuple):
    """Its result is None if the user has no such record."""

    scope: Scope
    id: str
    restated: Sequence[Source] = ()  # where messages that await extraction state the fact again
    first: Forgotten | None = None  # for a replay: what the first attempt did

    @property
    def query(self) -> RecordQuery:
        if self.first:
            return RecordQuery(texts=[self.first.record.text])
        ids = [self.id, *(source.id for source in self.restated)]
        return RecordQuery(ids, turns=True, replies=True, repeats_of=self.id)

    def plan(
        self, found: Found, token: WriteToken, jobs: Scheduler
    ) -> tuple[Forgotten | None, Edit]:
        if self.first:
            edit = forgotten_again(
                found.records, self.first.record, self.first.ids, token.timestamp
            )
            return self.first, jobs.with_purge(self.scope, edit)
        held = found.records.by_id
        if not (record := held.get(self.id)) or record.status == "pending":
            return None, Edit()
        record = record._replace(sources=(*record.sources, *self.restated))
        ids = forgotten(found.records, record)
        # Missing episodes get tombstones too, because a retried add can bring one back meanwhile.
        edit = jobs.with_purge(self.scope, Edit(drop=ids, tombstones=ids))
        return Forgotten(record, ids, sum(id in held for id in ids), edit.jobs[-1]), edit
