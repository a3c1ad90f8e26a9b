"""A thread is an append-only log. These are the values that travel between it and the services.

A message's identity is its id. Its `seq` is only its position, which a failover can change.
An id has three parts, `<add: 20 hex><content: 12 hex>.<index>`, so the id alone tells a store
whether an `add` is a retry (same add, same content) or a mistake (same add, other content).

Values that are made for every message are named tuples, which cost a third of a frozen dataclass.
"""

from typing import Literal, NamedTuple

from refmem.domain.jobs import Job
from refmem.domain.records import StoredRecord

ADD_DIGITS = 20
CONTENT_DIGITS = 12


def add_of(message_id: str) -> str:
    """The part of a message id that all messages of one `add` share."""
    return message_id[:ADD_DIGITS]


def content_of(message_id: str) -> str:
    """The part of a message id that digests the whole content of its `add`."""
    return message_id[ADD_DIGITS : ADD_DIGITS + CONTENT_DIGITS]


def episode_of(message_id: str) -> str:
    """The id of the record that a message becomes."""
    return "e" + message_id


class Entry(NamedTuple):
    """One message in a log."""

    id: str
    seq: int  # from 1; 0 until a store has placed it
    at: float  # when it was said, in epoch seconds
    body: str  # the message, as JSON on one line
    instruction: bool = False  # a system or developer message
    # Hex digest of the context that led to it, where it holds signed reasoning.
    prefix_hash: str = ""


class Summary(NamedTuple):
    """What stands in for the log up to and including one message."""

    text: str
    through_seq: int
    through_id: str
    skipped: int = 0  # messages before `through_seq` that the log's bound took unsummarised


class Head(NamedTuple):
    """What a thread keeps beside its log. It changes rarely, so a reader may cache it."""

    summary: Summary | None = None
    instruction: Entry | None = None  # the newest, even once the log's bound has taken it
    # What the current tool loop's contexts open with (C6); opaque to stores.
    prompt_prefix: str = ""


class Cursor(NamedTuple):
    """How much of a thread a reader already holds."""

    incarnation: str
    revision: int  # of the head
    seq: int
    id: str  # of the message at `seq`; "" when the log is empty


SummaryWork = Literal["none", "queued", "failing", "set_aside"]


class Tail(NamedTuple):
    """A store's answer to a read."""

    cursor: Cursor  # the end of the whole log, whichever entries were asked for
    first_seq: int  # the oldest message still kept; `cursor.seq + 1` when there is none
    entries: list[Entry]  # oldest first
    continues: bool  # `entries` are exactly the messages after the reader's cursor
    head: Head | None  # None only when `continues` and the reader's revision is current
    summary_work: SummaryWork = "none"


class Batch(NamedTuple):
    """One `add`: everything that must be stored together or not at all."""

    entries: tuple[Entry, ...]
    max_messages: int  # the bound on the log (L4)
    episodes: tuple[StoredRecord, ...] = ()  # each has the id `episode_of(entry.id)`
    jobs: tuple[Job, ...] = ()
    prompt_prefix: str | None = None  # None keeps the stored prompt prefix
    summarised: bool = False  # whether a message that the bound takes unsummarised is a loss
    first_seq: int = 1  # where a new thread's log starts; only a restored thread sets it
    # If set, `prompt_prefix` is stored only in the thread of this incarnation. It quotes that
    # thread's summary, which must not outlive a deletion.
    prefix_incarnation: str = ""


class Appended(NamedTuple):
    outcome: Literal["stored", "partial", "duplicate", "conflict"]
    seq: int  # of the add's last message in the log; the log's last seq if it has none there
    incarnation: str


class Expiry(NamedTuple):
    """The caller's clock, and what this call does to the thread's life (E1).

    A thread has expired when `now >= expires_at`. A call that renews it sets `expires_at` to
    `now + ttl_seconds`, or to never. A thread that the call creates gets that in any case.
    """

    now: float
    ttl_seconds: float | None = None
    renew: bool = True


class WriteToken(NamedTuple):
    """When a write was accepted, so that a store can order it against deletions.

    Timestamps are epoch microseconds that rise within a process. A deletion leaves a fence, and a
    write whose timestamp is at or below a fence is refused however late it arrives.
    """

    timestamp: int
    epoch: int = 0  # the store's epoch as the writer knows it
    replayed: bool = False  # sent again after a failover, when newer writes may have landed
