"""The end of each thread as this process last saw it, so that a turn fetches only what is new.

A copy is never trusted as it is: each read sends the copy's cursor, and the store says what has
changed. Only an outage serves a copy unchecked.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from refmem.domain.context.builder import first_needed
from refmem.domain.messages.instructions import MAX_TOGETHER
from refmem.domain.messages.tokens import Tokenizer
from refmem.domain.scope import Scope
from refmem.domain.store.append import Append, Appended
from refmem.domain.store.expiry import Expiry
from refmem.domain.store.fences import WriteToken
from refmem.domain.store.reading import ReadLog
from refmem.domain.store.rewind import Rewind
from refmem.domain.threads.log import Cursor, Entry, Head, Summary, SummaryWork, Tail
from refmem.domain.threads.transcript import Transcript
from refmem.ports.store import UserData
from refmem.services.store.cache import Cache, Slot
from refmem.services.store.last_context import LastContexts
from refmem.services.store.paging import PAGE, PAGE_BYTES, older_messages

_MAX_UNREAD = 256


class ThreadCopy(NamedTuple):
    transcript: Transcript
    seen: Expiry  # of the call that last showed this copy to be current
    epoch: int = 0
    incarnation: str = ""  # "" for a thread that the store does not have
    cursor: Cursor | None = None  # None until the copy is known to reach the end of the log
    head: Head = Head()
    summary_work: SummaryWork = "none"
    # These are messages that this process added but cannot join to the copy, because it has not
    # read the messages before them.
    unread: tuple[Entry, ...] = ()

    @property
    def last_seq(self) -> int:
        return self.cursor.seq if self.cursor else 0

    def followed_by(self, entries: Sequence[Entry]) -> Transcript:
        placed = [entry.at_seq(seq) for seq, entry in enumerate(entries, self.last_seq + 1)]
        return self.transcript.extended(placed)


class ThreadRead(NamedTuple):
    """A read that has been begun: the query to send, and the copy that its cursor came from."""

    query: ReadLog
    epoch: int
    slot: Slot[ThreadCopy]
    held: ThreadCopy | None


@dataclass(eq=False, repr=False)
class ThreadCache:
    """Keeps a copy of each thread's end, which reads and this process's adds extend."""

    store: UserData
    cache: Cache
    last_contexts: LastContexts
    count: Tokenizer
    stale_seconds: float

    def last_seen(self, scope: Scope, thread: str, expiry: Expiry) -> ThreadCopy:
        """The copy, or an empty one if the copy is stale or its thread may have expired."""
        held: ThreadCopy | None = self.cache.get((scope, "thread", thread))
        if held and expiry.now - held.seen.now < self.stale_seconds and not _outlived(held, expiry):
            return held
        return ThreadCopy(Transcript.of((), self.count), expiry)

    # Reading

    def begin(self, scope: Scope, thread: str, expiry: Expiry, epoch: int) -> ThreadRead:
        slot = self.cache.slot((scope, "thread", thread))
        held = slot.value
        after = held.cursor if held and held.epoch == epoch else None
        return ThreadRead(
            ReadLog(scope, thread, expiry, PAGE, after, None, PAGE_BYTES), epoch, slot, held
        )

    async def finish(self, read: ThreadRead, tail: Tail | None, budget: int | None) -> ThreadCopy:
        """The copy after the store's reply, reaching as far back as a context of `budget` can."""
        query, epoch, slot, held = read
        incarnation = tail.cursor.incarnation if tail else ""
        slot = self._confirm(slot, incarnation, query.expiry, epoch)
        if tail is None:
            return ThreadCopy(Transcript.of((), self.count), query.expiry)
        if held and tail.continues:
            head, transcript = tail.head or held.head, held.transcript.extended(tail.entries)
        elif held and query.after == tail.cursor:  # The whole log was read, and holds nothing new.
            head, transcript = held.head, held.transcript
        else:
            head, transcript = tail.head or Head(), Transcript.of(tail.entries[-PAGE:], self.count)
        reaching = await self._reach_back(read, tail, head, transcript, budget)
        if reaching is None:  # Something was deleted while we paged through the log.
            again = self.begin(*query[:3], epoch)
            return await self.finish(again, await self.store.read(again.query, epoch), budget)

        copy = ThreadCopy(
            reaching, query.expiry, epoch, incarnation, tail.cursor, head, tail.summary_work
        )
        if not query.expiry.renew:  # A preview does not learn when the thread will expire.
            return copy
        other = slot.value  # A call that overlapped this one may have seen more.
        if not other or other is held or (other.epoch, other.last_seq) <= (epoch, copy.last_seq):
            self._keep(slot, copy)
        return copy

    async def _reach_back(
        self, read: ThreadRead, tail: Tail, head: Head, transcript: Transcript, budget: int | None
    ) -> Transcript | None:
        entries = transcript.entries
        if budget is None:  # No context is waiting, and the next one will reach back for itself.
            return transcript
        if entries and entries[0].seq < tail.first_seq:  # The log's bound has taken some of these.
            return Transcript.of([e for e in entries if e.seq >= tail.first_seq], self.count)
        while entries and entries[0].seq > tail.first_seq and not transcript.fills(budget):
            # A context needs the live turn even if a pop has left it inside the summary.
            if entries[0].seq <= first_needed(head) and transcript.live:
                break
            limit = max(PAGE, len(entries))
            max_bytes = max(PAGE_BYTES, sum(len(entry.body) for entry in entries) // 2)
            page = await older_messages(
                self.store, read.query, read.epoch, tail, entries[0].seq, limit, max_bytes
            )
            if page is None:
                return None
            if not page:
                break
            transcript = Transcript.of([*page, *entries], self.count)
            entries = transcript.entries
        if head.instruction and transcript.lacks_instructions(head, tail.first_seq):
            page = await older_messages(
                self.store, read.query, read.epoch, tail, head.instruction.seq + 1, MAX_TOGETHER
            )
            return None if page is None else transcript.instructed(page).trimmed(budget)
        return transcript.trimmed(budget)

    # Writing

    async def append(
        self,
        command: Append,
        token: WriteToken,
        before: ThreadCopy,
        expected: Transcript,
        rewind: Rewind | None = None,
    ) -> Appended:
        """Append, and add the messages to the copy. A `rewind` that removes nothing guards it.

        The caller has worked out `expected`, the transcript of the copy `before` with the new
        messages at its end. Counting their tokens again would be slow, so it is used if it can be.
        """
        slot = self.cache.slot((command.scope, "thread", command.thread))
        placed = await self.store.write(rewind._replace(then=command) if rewind else command, token)
        # A buffered write is a duplicate if it had landed after all, and only its reply was lost.
        landed = placed.outcome == "stored" or (placed.outcome == "duplicate" and token.buffered)
        if placed.outcome == "partial":  # Some were popped before, and only a read can tell which.
            self.cache.evict(slot.key)
        elif landed and not token.replayed:
            slot = self._confirm(slot, placed.incarnation, command.expiry, token.epoch)
            held = self.last_seen(*command[:3])
            if not held.incarnation:
                held = held._replace(incarnation=placed.incarnation, epoch=token.epoch)
            if held.transcript is not before.transcript and (held.cursor or before.cursor):
                expected = held.followed_by(command.entries).trimmed(command.policy.max_tokens)
            self._keep(slot, _grown(held, command, placed, expected))
        return placed

    def summarised(
        self, scope: Scope, thread: str, incarnation: str, summary: Summary | None
    ) -> None:
        """A process that only adds learns here that it may ask for the next summary."""
        slot = self.cache.slot((scope, "thread", thread))
        if (held := slot.value) and held.cursor and held.incarnation == incarnation:
            head, cursor = held.head._replace(summary=summary), held.cursor._replace(revision=-1)
            self._keep(slot, held._replace(head=head, cursor=cursor, summary_work="none"))

    # Keeping

    def _confirm(
        self, slot: Slot[ThreadCopy], incarnation: str, expiry: Expiry, epoch: int
    ) -> Slot[ThreadCopy]:
        """Evict a copy of any incarnation but the store's, and return the slot to fill."""
        current = self.cache.slot(slot.key) if slot.evicted else slot
        if (copy := current.value) and copy.incarnation == incarnation:
            return current
        # If neither a failover nor expiry explains the change, the cached thread was deleted.
        # Another process may have erased its user, so evict all of that user's copies.
        held = slot.value
        deleted = bool(held and held.epoch == epoch and not _outlived(held, expiry))
        if held and deleted:
            self.last_contexts.discard(slot.key[0], lambda c: c.incarnation == held.incarnation)
        return self.cache.replace(slot, with_user=deleted)

    def _keep(self, slot: Slot[ThreadCopy], copy: ThreadCopy) -> None:
        summary, instruction, prompt_prefix = copy.head
        chars = len(prompt_prefix) + (len(summary.text) if summary else 0)
        chars += len(instruction.body) if instruction else 0
        for entry in copy.unread:
            chars += len(entry.body)
        self.cache.fill(slot, copy, copy.transcript.size_bytes + 4 * chars)


def _grown(held: ThreadCopy, command: Append, placed: Appended, expected: Transcript) -> ThreadCopy:
    """The copy after this process's own add."""
    asked = command.jobs and any(job.kind == "summarize" for job in command.jobs)
    work = "queued" if asked else held.summary_work
    # Part of a duplicate may have been popped, so its seq does not show where its messages stand.
    follows = placed.outcome == "stored" and placed.seq == held.last_seq + len(command.entries)
    if held.unread or not follows:
        unread = (*held.unread, *command.entries)[-_MAX_UNREAD:]
        # This add does not show that the older messages are current, so the copy keeps its age.
        seen = held.seen if held.cursor else command.expiry
        return held._replace(unread=unread, seen=seen, summary_work=work)
    revision = held.cursor.revision if held.cursor else -1
    cursor = Cursor(held.incarnation, revision, placed.seq, command.entries[-1].id)
    return ThreadCopy(
        expected, command.expiry, held.epoch, held.incarnation, cursor, held.head, work
    )


def _outlived(copy: ThreadCopy, expiry: Expiry) -> bool:
    """Whether a thread's whole life has passed since this copy of it was current."""
    return copy.seen.expires_at is not None and expiry.now >= copy.seen.expires_at
