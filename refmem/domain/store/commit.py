"""Editing a user's records, by compare-and-set (M2, E4).

An edit is planned from one version of the records, and is applied only if that is still their
version. So two workers that learn the same fact at once still make one record. An append does not
change the version, or a busy conversation would starve its own extraction.

A record whose id has a tombstone is left out, so that a job which runs again cannot restore a
forgotten fact.
"""

from collections.abc import Sequence
from typing import NamedTuple

from refmem.domain.jobs import Job
from refmem.domain.records import StoredRecord
from refmem.domain.scope import Scope
from refmem.domain.store.changes import noted
from refmem.domain.store.fences import WriteToken, check_fence, inherited_fence, is_stopped
from refmem.domain.store.queue import enqueued
from refmem.domain.store.rows import NOTHING, TOMBSTONE_SECONDS, Decision, Lookups


class Edit(NamedTuple):
    put: Sequence[StoredRecord] = ()
    drop: Sequence[str] = ()
    tombstones: Sequence[str] = ()
    jobs: Sequence[Job] = ()
    # If any of these ids was deleted after this write's timestamp, the first put is left out. That
    # keeps a replayed `remember` from restoring a forgotten fact under another id.
    unless_tombstoned: Sequence[str] = ()
    deleted_at: int = 0  # the timestamp of these tombstones


class CommitRecords(NamedTuple):
    """Its result says whether the edit was applied."""

    scope: Scope
    now: float
    expected: str  # the version that the edit was planned from
    version: str  # random, so that no version is ever seen twice
    edit: Edit

    def decide(self, found: Lookups, token: WriteToken) -> Decision[bool]:
        user, edit = found.user(), self.edit
        if user.version != self.expected:
            return False, NOTHING
        if edit.put:
            check_fence(inherited_fence(found), token)

        def deleted(id: str) -> bool:
            return id in edit.tombstones or found.tombstone(id) is not None

        overtaken = any(is_stopped(found, id, token) for id in edit.unless_tombstoned)
        offered = edit.put[1:] if overtaken else edit.put
        put = [record for record in offered if not deleted(record.id)]
        effects = noted(found, put, list(filter(found.has_record, edit.drop)))
        return True, effects._replace(
            put_user=(effects.put_user or user)._replace(version=self.version),
            put_tombstones=[
                (id, max(edit.deleted_at, found.tombstone(id) or 0)) for id in edit.tombstones
            ],
            kept_until=self.now + TOMBSTONE_SECONDS,
            put_jobs=enqueued(found, edit.jobs),
        )
