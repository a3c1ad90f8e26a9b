"""What `pop` undoes (E4).

1. The message leaves the log.
2. If it was the newest instruction, the instruction before it applies again, even one that the
   log's bound has taken.
3. The summary goes if it covered the message. The next `add` or `context` asks for a new one.
4. The prompt prefix goes, so the next context is built afresh.
5. The thread gets a new incarnation, so every process discards its copy.
6. The message and its episode get tombstones, so that for a week no retried `add` brings them back.
7. A cascade job is queued in the same step. It drops the episode and each fact that only this
   message stated. Of the facts that are left under the same key, the one said last becomes active.
   If the job dropped any record, their vectors and the user's cached answers go too.

The thread's state and events stay, and the thread is renewed. A fact that was also stated elsewhere
stays. It keeps the importance, confidence, pin and `valid_until` that this message gave it, because
a record does not store which statement gave which. Facts that a popped reply reinforced stay so.

The command names the message that the caller saw last. If another has been added since, it does
nothing, and the public `pop` tries again with that one. A replay takes the message from wherever it
now stands, and later messages move up. A replay does steps 6 and 7 even if the message is missing,
because its `add` may be replayed afterwards.
"""

from collections.abc import Sequence
from typing import NamedTuple

from refmem.domain.jobs import Job
from refmem.domain.scope import Scope
from refmem.domain.store.expiry import Expiry, live_thread
from refmem.domain.store.fences import WriteToken, written
from refmem.domain.store.queue import enqueued
from refmem.domain.store.reading import id_at
from refmem.domain.store.rows import (
    NOTHING,
    TOMBSTONE_SECONDS,
    Decision,
    Effects,
    Lookups,
    MessageRow,
    ThreadRow,
)
from refmem.domain.threads.log import Head, add_of, episode_of


class Pop(NamedTuple):
    """Its result says whether the message was removed."""

    scope: Scope
    thread: str
    expiry: Expiry
    message_id: str
    cascade: Job

    def decide(self, found: Lookups, token: WriteToken) -> Decision[bool]:
        effects = undoing(found, [self.message_id], self.cascade, self.expiry.now)
        thread = live_thread(found, self.thread, self.expiry.now)
        of_add = found.messages_of_add(self.thread, add_of(self.message_id))
        seq = next((entry.seq for entry in of_add if entry.id == self.message_id), None)
        if not (thread and seq and (seq == thread.last_seq or token.replayed)):
            return False, effects if token.replayed else NOTHING
        thread = written(thread, self.expiry, token)
        return True, effects._replace(put_threads=[without(found, thread, seq, seq)])


def undoing(found: Lookups, message_ids: Sequence[str], cascade: Job, now: float) -> Effects:
    """Steps 6 and 7."""
    return Effects(
        put_tombstones=[(each, 0) for id in message_ids for each in (id, episode_of(id))],
        kept_until=now + TOMBSTONE_SECONDS,
        put_jobs=enqueued(found, [cascade]),
    )


def without(
    found: Lookups, thread: ThreadRow, first: int, last: int
) -> tuple[ThreadRow, list[MessageRow]]:
    """Steps 1 to 5, for the messages from seq `first` to seq `last`."""
    count, later = last - first + 1, found.messages(thread.name, last + 1, thread.last_seq)
    moved_up = [(entry._replace(seq=entry.seq - count), timestamp) for entry, timestamp in later]
    summary, instruction = thread.head.summary, thread.head.instruction
    if summary and summary.through_seq >= first:
        summary = None
    if instruction and instruction.seq > last:
        instruction = instruction._replace(seq=instruction.seq - count)
    elif instruction and instruction.seq >= first:
        instruction = found.instruction_before(thread.name, first) or thread.trimmed_instruction
    shorter = thread.with_head(Head(summary, instruction, prompt_prefix=""))._replace(
        incarnation=found.nonce,
        last_seq=thread.last_seq - count,
        last_id=thread.last_id if later else id_at(found, thread, first - 1),
    )
    return shorter, moved_up
