"""What callers asked and were told, and what follows from that for each thing they said.

Everything said carries a word of its own, such as "m7". A read may race with writes, and a write
may end with its outcome unknown, so there are three cases: a word must be there, must be gone, or
may be either. The limits of refmem's promises are all here, as reasons for "either".
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from chaos.simulator.plan import Setup
from chaos.simulator.scheduler import MS
from refmem.domain.jobs import Job
from refmem.domain.scope import Scope, ThreadKey

NEVER = 1 << 62
CHORES = ("work", "flush", "flusher", "close", "retry_failed")  # on behalf of no one user

words_in = re.compile(r"\bm\d+\b").findall


class Holdings(NamedTuple):
    """Every copy that the servers hold for one user."""

    words: list[str]  # in logs, summaries, frames, state and cached answers
    records: list[str]  # their texts
    vectors: list[str]  # the texts of the records in the index


@dataclass(eq=False, slots=True)
class Op:
    """One call of refmem, or one stint of a worker."""

    kind: str
    process: str  # a restarted process has a new name
    key: ThreadKey
    start: int
    clock: float
    about: str = ""
    end: int = NEVER
    outcome: str = "unknown"  # or "ok", "pending" (buffered) or "refused" (surely not applied)
    result: Any = None
    error: BaseException | None = None
    stopped: int = NEVER  # when a worker was told to close
    last_landing: int = 0  # of its calls, which can be later than its end
    timeouts: int = 0  # calls that the store did not answer
    reported: list[str] = field(default_factory=list)
    stored: list[list[str]] = field(default_factory=list)  # what the store held at each read
    takes: frozenset[str] = frozenset()  # the words that a `pop`, `rewind` or `forget` removes
    seq: int = 0  # that a `rewind` was given
    found: list[str] = field(default_factory=list)  # the log, as its last `Rewind` landed
    # What each owner has just after a deletion that called itself complete.
    left: dict[Scope, Holdings] = field(default_factory=dict)
    # `World` explains these.
    lifetimes: dict[ThreadKey, tuple[float | None, float]] = field(default_factory=dict)

    @property
    def erases_tenant(self) -> bool:
        return not self.key.scope.user

    @property
    def settled(self) -> int:
        """When it can have no more effect. A buffered add counts from when it was accepted."""
        return max(self.end, self.last_landing) if self.outcome == "unknown" else self.end

    def overlaps(self, start: int, end: int) -> bool:
        return self.start < end and start < max(self.end, self.last_landing)


@dataclass(eq=False, slots=True)
class Statement:
    word: str
    key: ThreadKey
    form: str  # "user", "assistant", "tool", "state", "title", "remembered", "noted" or "answer"
    fact: tuple[str, str] | None = None
    batch: tuple[str, ...] = ()  # the words of its `add`
    id: int = 0  # of its `add`
    writes: list[Op] = field(default_factory=list)  # several, where the application retried
    lapsed: int = NEVER  # when its thread was first found expired, or was evicted
    evicted: int = NEVER
    corrects: "Statement | None" = None

    @property
    def stated(self) -> str:
        """The text of the fact that it should become."""
        return ": ".join(self.fact or ())

    def attempted(self, by: int) -> bool:
        return any(write.start < by and write.outcome != "refused" for write in self.writes)


@dataclass(slots=True)
class Claimed:
    """A claim that got a job, and the queue as that claim found it."""

    op: Op
    time: int
    job: Job
    is_for_anyone: bool
    busy: set[Scope]  # the users who had a job under lease
    waiting: set[str]  # the tenants that had a job to claim
    renewed_by: str = ""  # the process, if its worker renews leases while jobs run
    ended: int = NEVER  # when such a worker was done with the job
    told_to_wait_at: float | None = None  # by the model
    handed_back: tuple[float | None, int] | None = None  # when to retry, and with what count


class Failover(NamedTuple):
    lagging_from: int
    at: int


@dataclass(slots=True)
class Line:
    """One thing that happened, for the timeline and the digest."""

    time: int
    op: Op | None
    what: str
    detail: Any = None


@dataclass
class History:
    setup: Setup
    ops: list[Op] = field(default_factory=list)
    said: dict[str, Statement] = field(default_factory=dict)
    deletions: list[Op] = field(default_factory=list)
    failovers: list[Failover] = field(default_factory=list)
    claims: list[Claimed] = field(default_factory=list)
    deaths: int = 0  # of workers that ran the deadly job
    lines: list[Line] = field(default_factory=list)
    leaps: list[int] = field(default_factory=list)  # when the clock took much of a thread's life
    healed: int = NEVER  # when the last job had finished

    def of_user(self, scope: Scope) -> list[Statement]:
        return [said for said in self.said.values() if said.key.scope == scope]

    def of_thread(self, key: ThreadKey) -> list[Statement]:
        return [said for said in self.said.values() if said.key == key]

    def must_be_there(self, said: Statement, read: Op, as_record: bool = False) -> bool:
        if not as_record and said.lapsed < read.end:
            return False
        if not any(self._keeps(write, read) for write in said.writes):
            return False
        return not self.rivals(said) and not self.may_be_deleted(said, read, as_record)

    def may_be_deleted(self, said: Statement, read: Op, as_record: bool = False) -> bool:
        first = said.writes[0]
        return any(
            deletion.start < read.end
            and first.start < deletion.settled + self._doubt(said, deletion)
            and (deletion.kind in ("clear", "erase") or _may_take(deletion, said))
            for deletion in self._deletions_of(said, as_record)
        )

    def removal(self, said: Statement, read: Op, as_record: bool = False) -> Op | None:
        """The deletion because of which a word must be gone, if there is one."""
        for deletion in self._deletions_of(said, as_record):
            if deletion.kind in ("clear", "erase"):
                writes = (w for w in said.writes if w.start < read.end and w.outcome != "refused")
                last = max((write.settled for write in writes), default=0)
                covers = last + self._doubt(said, deletion) < deletion.start
            else:
                covers = said.word in deletion.takes and not self._freed(said, deletion)
            if covers and self.holds(deletion, read):
                swept_later = as_record and deletion.kind in ("pop", "rewind", "sync", "clear")
                swept_later |= deletion.erases_tenant  # A worker may have to finish or repeat it.
                if not swept_later or self.healed < read.start or self.finished(deletion, read):
                    return deletion
        return None

    def holds(self, write: Op, read: Op) -> bool:
        """Whether refmem has promised this reader that write.

        After a failover, only the process that made a write can restore it. Its own calls always
        see the write, and others' do once it has been in touch with the new primary.
        """
        if write.outcome not in ("ok", "pending") or write.end > read.start:
            return False
        if write.process == read.process or self.firm(write, read):
            return True
        return any(
            op.kind in ("flusher", "close")
            and op.process == write.process
            and write.end < op.start
            and self.firm(op, read)
            and op.end < read.start
            for op in self.ops
        )

    def firm(self, op: Op, read: Op) -> bool:
        """Acknowledged, and by a primary whose successors all had it."""
        return op.outcome == "ok" and not self.shaken(op, read.end)

    def finished(self, deletion: Op, read: Op) -> bool:
        """Whether a deletion left nothing for workers to do."""
        return self.firm(deletion, read) and "deletion_deferred" not in deletion.reported

    def shaken(self, op: Op, until: int = NEVER) -> bool:
        """Whether a failover may have undone it."""
        landed = NEVER if op.outcome == "pending" else op.settled
        return any(f.lagging_from < landed and op.start < f.at < until for f in self.failovers)

    def failed_over(self, since: int, until: int) -> bool:
        return any(since < failover.at < until for failover in self.failovers)

    def leapt(self, since: int, until: int) -> bool:
        return any(since < time < until for time in self.leaps)

    def rivals(self, said: Statement) -> list[Statement]:
        """Other content that was sent under the same id, of which only one can win."""
        if not said.id:
            return []
        return [s for s in self.said.values() if s.id == said.id and s.batch != said.batch]

    def _keeps(self, write: Op, read: Op) -> bool:
        if write.kind in ("update_state", "title", "cache_put"):  # These are not sent again.
            # An erasure that a worker resumes is a replay too, and spares only messages.
            resumed = any(
                each.erases_tenant
                and each.key.scope.covers(write.key.scope)
                and not self.finished(each, read)
                for each in self.deletions
            )
            return self.holds(write, read) and not (resumed or self.failed_over(0, read.end))
        too_old_to_replay = write.kind in ("add", "sync") and self.leapt(write.start, read.end)
        return self.holds(write, read) and not (too_old_to_replay and self.shaken(write, read.end))

    def _deletions_of(self, said: Statement, as_record: bool) -> Iterator[Op]:
        in_thread = said.form not in ("remembered", "noted", "answer")
        for deletion in self.deletions:
            if deletion.outcome == "refused" or not deletion.key.scope.covers(said.key.scope):
                continue
            if deletion.kind == "forget":
                reaches = as_record
            else:
                reaches = deletion.kind == "erase" or (in_thread and deletion.key == said.key)
            if reaches:
                yield deletion

    def _freed(self, said: Statement, deletion: Op) -> bool:
        """Whether a retry after this deletion may rightly have been taken for a new message.

        An erase frees an add's id (L2). So does a clear, and if its cascade comes just before a
        forget, the forgotten record no longer leads to that message.
        """

        def frees(other: Op, retry: Op) -> bool:
            if other.kind == "erase":
                return deletion.start < other.start < retry.end
            unfinished = deletion.start < other.end or not self.finished(other, deletion)
            raced = other.start < deletion.end and unfinished and deletion.start < retry.end
            return (other.kind, deletion.kind) == ("clear", "forget") and raced

        others = self._deletions_of(said, as_record=False)
        return any(frees(other, retry) for other in others for retry in said.writes[1:])

    def _doubt(self, said: Statement, deletion: Op) -> int:
        """Where the store did not see both in order, only the machines' clocks can order them."""
        if not (skew := self.setup.skew_ms * MS):
            return 0
        ops = (*said.writes, deletion)
        direct = all(op.outcome == "ok" and not self.shaken(op) for op in ops)
        replayed = self.failed_over(min(op.start for op in ops), NEVER)
        direct &= not deletion.erases_tenant  # Its fence is a time, for users who are not listed.
        return 0 if direct and not replayed and said.lapsed == NEVER else skew


def _may_take(deletion: Op, said: Statement) -> bool:
    if deletion.kind == "forget":  # replies go with the turns that stated a fact
        return said.form == "assistant" or deletion.about in (said.word, said.stated)
    return said.word in deletion.takes or (deletion.outcome == "unknown" and said.form != "state")
