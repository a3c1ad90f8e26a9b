"""Edits of records as commands, so that a replay can plan them again on the new primary."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from refmem.domain.errors import Conflict, InvalidInput
from refmem.domain.jobs import Job
from refmem.domain.policy import Policy
from refmem.domain.records import EPISODE, Fact, Source, StoredRecord
from refmem.domain.records.consolidation import correction, correction_id, merge, related_to
from refmem.domain.records.query import Found, RecordQuery
from refmem.domain.records.removal import (
    forgetting,
    forgotten,
    forgotten_again,
    successor_of,
    without_erased_sources,
)
from refmem.domain.records.retention import kept_until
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
    joined_id: str | None = None  # see `replays`
    speaker: str = ""  # of the record that it corrects

    def replays(self, record_id: str, joined: bool) -> list["Remember"]:
        """Return the commands that replay this call, which created or `joined` that record.

        A call that joined a record needs two commands. The record may have been forgotten earlier
        and then brought back by a failover. In that case the replayed `forget` blocks the first
        command, and the second stores the statement in a new record. Otherwise the second command
        changes nothing.
        """
        second = self._replace(record_id=successor_of(record_id), joined_id=record_id)
        return [self._replace(record_id=record_id), *([second] if joined else [])]

    @property
    def query(self) -> RecordQuery:
        return related_to(self.fact, self.speaker)._replace(lapsing=(self.policy, self.now))

    def plan(self, found: Found, token: WriteToken, jobs: Scheduler) -> tuple[StoredRecord, Edit]:
        check_fence(found.fence, token)
        source = Source(self.call_id, self.said_at, token.timestamp)
        record, changed = merge(
            found.records, self.fact, source, self.utc_offset, self.record_id, self.speaker
        )
        retention = jobs.retention(self.scope, found.records, self.policy, changed)
        edit = Edit(sorted(changed, key=lambda each: each.id != record.id), jobs=retention)
        if first_id := self.joined_id or self.record_id:
            # Each replay may put the statement in a different record. Do not store it if the
            # original record has been forgotten, or if any other record that held it has been.
            edit = edit._replace(unless_tombstoned=(first_id, self.call_id))
        return record, jobs.with_indexing(self.scope, edit)


class Updated(NamedTuple):
    shown: StoredRecord  # as it now stands, with its secrets masked
    replays: Sequence["Remember | Update"]


class Update(NamedTuple):
    """Its result is None if there is no such record. New text is a `Remember` that supersedes."""

    scope: Scope
    id: str
    changes: Mapping[str, Any]  # by the name of a record's field
    nonce: str
    policy: Policy
    now: float
    # For a replay: the values that the first attempt found. A later update may have changed them.
    only_if: Mapping[str, Any] | None = None

    @property
    def query(self) -> RecordQuery:
        texts = [self.changes["text"]] if "text" in self.changes else []
        lapsing = self.policy, self.now
        return RecordQuery(
            [self.id], texts, [self.id], same_key=True, turns=bool(texts), lapsing=lapsing
        )

    def plan(self, found: Found, token: WriteToken, jobs: Scheduler) -> tuple[Updated | None, Edit]:
        check_fence(found.fence, token)
        old = found.records.by_id.get(self.id)
        if not old or old.status == "pending" or kept_until(old, self.policy) <= self.now:
            return None, Edit()
        if old.type == EPISODE:
            raise InvalidInput("an episode is what was said, and cannot be changed. Forget it")
        changes = dict(self.changes)
        # A form sends back the text that it was shown, in which secrets are masked.
        text, shown = changes.pop("text", old.text), found.masker.shown(old, self.policy.redact)
        before, new = {name: getattr(old, name) for name in changes}, old._replace(**changes)
        if text not in (old.text, shown.text):
            if old.status == "superseded":
                raise Conflict("a newer record has superseded this one; correct that one instead")
            return self._corrected(found, correction(found.records, new, text), token, jobs)
        if new == old or self.only_if not in (None, before):
            return Updated(shown, ()), Edit()
        edit = Edit([new], jobs=jobs.retention(self.scope, found.records, self.policy, [new]))
        replay = self._replace(changes=changes, only_if=before)
        return Updated(new._replace(text=shown.text), [replay]), jobs.with_indexing(
            self.scope, edit
        )

    def _corrected(
        self, found: Found, fact: Fact, token: WriteToken, jobs: Scheduler
    ) -> tuple[Updated, Edit]:
        old = found.records.by_id[self.id]
        # It must count as said last, even after a record that was dated in the future.
        rivals = (old, *found.records.keyed(old.namespace, fact.key))
        said_at = max(self.now, *(each.said_at for each in rivals))
        command = Remember(
            self.scope,
            fact,
            correction_id(old, self.nonce),
            said_at,
            old.utc_offset,
            self.policy,
            self.now,
            speaker=old.speaker,
        )
        record, edit = command.plan(found, token, jobs)
        replays = command.replays(record.id, joined=len(record.sources) > 1)
        return Updated(found.masker.shown(record, self.policy.redact), replays), edit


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
        edit = jobs.with_purge(self.scope, forgetting(record, ids, token.timestamp))
        return Forgotten(record, ids, sum(id in held for id in ids), edit.jobs[-1]), edit


class DropErasedSources(NamedTuple):
    """Remove erased statements from the records that a replayed erasure has spared.

    It reads all of the user's records, but few are left at this point.
    """

    scope: Scope
    fence: int

    @property
    def query(self) -> RecordQuery:
        return RecordQuery(everything=True)

    def plan(self, found: Found, token: WriteToken, jobs: Scheduler) -> tuple[None, Edit]:
        return None, jobs.with_purge(self.scope, without_erased_sources(found.records, self.fence))
