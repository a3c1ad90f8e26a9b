"""Removing the end of a log, and appending in its place, in one step (L6).

The caller has read the log and decided what must go. If the log no longer ends as the caller saw
it, nothing changes, and the caller reads again. Each message goes as `pop` describes.

After a failover this command is not sent again. A `Pop` for each message and then the `Append` are.
"""

from typing import Any, NamedTuple, cast

from refmem.domain.jobs import Job
from refmem.domain.scope import Scope
from refmem.domain.store.append import Append, Appended
from refmem.domain.store.expiry import Expiry, live_thread
from refmem.domain.store.fences import WriteToken, written
from refmem.domain.store.pop import undoing, without
from refmem.domain.store.rows import NOTHING, Decision, Lookups, ThreadRow
from refmem.domain.threads.log import Entry

MOVED = Appended("moved", 0, "")


class Rewind(NamedTuple):
    scope: Scope
    thread: str
    expiry: Expiry
    last_id: str  # of the message that the caller saw last, or "" for none
    removed: tuple[str, ...]  # the ids of the log's last messages, oldest first
    cascade: Job  # for those, if there are any
    then: Append | None = None  # of new messages, under a new id
    # This is the incarnation that the caller saw, or "" to accept any. `last_id` is not enough,
    # because after a deletion the same id can appear in a new log.
    incarnation: str = ""

    def decide(self, found: Lookups, token: WriteToken) -> Decision[Appended]:
        thread = live_thread(found, self.thread, self.expiry.now)
        if not self._is_as_seen(found, thread):
            return MOVED, NOTHING
        if not (thread and self.removed):
            return self.then.decide(found, token) if self.then else (MOVED, NOTHING)

        first = thread.last_seq - len(self.removed) + 1
        shorter, _ = without(found, written(thread, self.expiry, token), first, thread.last_seq)
        undone = undoing(found, self.removed, self.cascade, self.expiry.now)
        if not self.then:
            placed = Appended("stored", shorter.last_seq, shorter.incarnation)
            return placed, undone._replace(put_threads=[(shorter, ())])
        placed, added = self.then.decide(cast(Lookups, _Rewound(found, shorter)), token)
        return placed, added._replace(
            put_tombstones=undone.put_tombstones,
            kept_until=undone.kept_until,
            put_jobs=[*undone.put_jobs, *added.put_jobs],
        )

    def _is_as_seen(self, found: Lookups, thread: ThreadRow | None) -> bool:
        if not thread or thread.last_seq < thread.first_seq:
            return not self.last_id
        if self.incarnation not in ("", thread.incarnation):
            return False
        end = found.messages(self.thread, thread.last_seq - len(self.removed) + 1, thread.last_seq)
        return thread.last_id == self.last_id and tuple(e.id for e, _ in end) == self.removed


class _Rewound:
    """The user's rows as they will be once the messages have gone, for the append to look at."""

    def __init__(self, found: Lookups, thread: ThreadRow) -> None:
        self._found, self._thread = found, thread

    def __getattr__(self, name: str) -> Any:
        return getattr(self._found, name)

    def thread(self, name: str) -> ThreadRow:
        return self._thread

    def instruction_before(self, thread: str, seq: int) -> Entry | None:
        return self._found.instruction_before(thread, min(seq, self._thread.last_seq + 1))
