"""Storing a summary, by compare-and-set (S3).

A worker holds no lock while a model writes the summary, so the thread may have changed meanwhile.
The summary is stored only if it still describes this log: the incarnation is the same, the summary
that it extends is still the stored one, and its last message is still in its place.
"""

from typing import NamedTuple

from refmem.domain.scope import Scope
from refmem.domain.store.expiry import live_thread
from refmem.domain.store.fences import WriteToken
from refmem.domain.store.reading import id_at
from refmem.domain.store.rows import NOTHING, Decision, Effects, Lookups
from refmem.domain.threads.log import Summary


class CommitSummary(NamedTuple):
    """Its result says whether the summary was stored. It never renews the thread."""

    scope: Scope
    thread: str
    now: float
    incarnation: str
    previous_id: str  # where the summary that this one extends ends, or "" for none
    summary: Summary

    def decide(self, found: Lookups, token: WriteToken) -> Decision[bool]:
        thread = live_thread(found, self.thread, self.now)
        if not thread or thread.incarnation != self.incarnation:
            return False, NOTHING
        if self.previous_id != (thread.head.summary.through_id if thread.head.summary else ""):
            return False, NOTHING
        seq = self.summary.through_seq
        trimmed = seq < thread.first_seq  # the log's bound has taken it, so nothing can replace it
        if not trimmed and id_at(found, thread, seq) != self.summary.through_id:
            return False, NOTHING
        summarised = thread.with_head(thread.head._replace(summary=self.summary))
        return True, Effects(put_threads=[(summarised, ())])
