"""What the services need from the outside world. The store ports are provisional.

Three rules hold for every port:

- Each call is atomic: one transaction, one script. The simulator relies on it.
- A call that cannot be answered raises `Unavailable`. No driver's exception gets out, and an
  outage never looks like an empty result.
- A store holds only the guards that must be atomic: duplicate id, expiry, version, tombstone.
  Every other rule lives in the domain.

An adapter whose coroutines block instead of suspending sets `blocking = True`. `Memory` can drive
only such adapters, and `AsyncMemory` runs them in a thread.

`properties/contracts` holds the tests that every implementation must pass.
"""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, Protocol

from refmem.domain.errors import RefmemError, Unavailable
from refmem.domain.jobs import Job
from refmem.domain.records import Filter, StoredRecord
from refmem.domain.scope import Scope, ThreadKey
from refmem.domain.threads.log import Appended, Batch, Cursor, Expiry, Summary, Tail, WriteToken

# Fences and tombstones are kept at least this long, which bounds how late a write can be refused.
TOMBSTONE_SECONDS = 7 * 86_400


class Fenced(RefmemError):
    """A write is no newer than the fence that a `clear` or an `erase` left. Nothing changed."""

    def __init__(self, timestamp: int) -> None:
        super().__init__("the write is older than a deletion")
        self.timestamp = timestamp


class FailedOver(Unavailable):
    """The caller's epoch is not the store's. Nothing changed: replay first, then try again.

    Every call that takes a write token or a `epoch` raises it, so that work which was planned on
    one primary is never completed on another.
    """

    def __init__(self) -> None:
        super().__init__("the store has failed over")


class Threads(Protocol):
    """Logs, and what lives and dies with them. An expired thread is as one that never was.

    `append`, `update_state` and `log_event` create the thread if need be, and raise `Fenced`
    when the write token's timestamp is at or below the thread's fence or the user's.
    """

    async def append(
        self, key: ThreadKey, batch: Batch, token: WriteToken, expiry: Expiry
    ) -> Appended:
        """Store one `add`, with its episodes, jobs and prompt prefix.

        If the log holds a message of the same add, this is a "duplicate", which only renews the
        thread, or with other content a "conflict", which does nothing. Entries and episodes whose
        id has a tombstone are skipped. Then the add is "partial", or with none left a "duplicate".
        A prompt prefix that was made for another incarnation is ignored.
        An episode that already exists is left as it is; a new one takes the write token's
        timestamp. The oldest messages past `batch.max_messages` go; if `batch.summarised`, those
        that the summary did not cover count towards `StoreStatus.dropped`.
        """

    async def read(
        self,
        key: ThreadKey,
        expiry: Expiry,
        limit: int,
        after: Cursor | None = None,
        before_seq: int | None = None,
    ) -> Tail | None:
        """The newest `limit` messages (below `before_seq`, if given), or None for no thread.

        Where `after` names this incarnation and the message at its seq, and at most `limit`
        messages follow, only those are returned and the tail `continues`.
        """

    async def remove(
        self, key: ThreadKey, message_id: str, sweep: Job, token: WriteToken, expiry: Expiry
    ) -> bool:
        """Take out the last message if it has this id; when replayed, wherever it stands.

        The thread gets a new incarnation and loses its prompt prefix, and its summary if that
        covered the message. Later messages move up, and the instruction before a removed one is the
        newest again. The id and its episode's id get tombstones and `sweep` is queued. A replay
        does these last two even if it finds no such message; any other miss changes nothing.
        """

    async def clear(self, key: ThreadKey, sweep: Job, token: WriteToken, now: float) -> int:
        """Drop the thread and its summary job, queue `sweep`, and return the fence.

        The fence is the highest of the write token's timestamp, any earlier fence, and the
        timestamps of all writes to this thread; `sweep` is stored with it as its timestamp. A
        replay's fence is the write token's timestamp. A replay does nothing where the fence is
        already that high; otherwise the messages with higher timestamps stay, as a new thread that
        holds nothing else.
        """

    async def commit_summary(
        self,
        key: ThreadKey,
        incarnation: str,
        previous_id: str,
        summary: Summary,
        now: float,
        epoch: int | None = None,
    ) -> bool:
        """Compare and set, renewing nothing.

        It needs the same incarnation, a stored summary that ends at `previous_id` ("" for none),
        and `summary.through_id` at `summary.through_seq`, unless the bound has taken that seq.
        """

    async def state(self, key: ThreadKey, expiry: Expiry) -> dict[str, str]:
        """The working state, as JSON text by name."""

    async def update_state(
        self, key: ThreadKey, changes: Mapping[str, str | None], token: WriteToken, expiry: Expiry
    ) -> None:
        """Set some names and remove those that map to None."""

    async def events(self, key: ThreadKey, limit: int, expiry: Expiry) -> list[str]:
        """The newest `limit` events as JSON text, oldest first."""

    async def log_event(
        self, key: ThreadKey, event: str, max_events: int, token: WriteToken, expiry: Expiry
    ) -> None:
        """Append an event, and keep exactly the newest `max_events`."""

    async def threads(self, scope: Scope, now: float) -> list[str]:
        """The ids of the user's live threads, in any order. It renews nothing."""


class Position(NamedTuple):
    """How much of a user's change sequence a reader holds."""

    incarnation: str = ""
    seq: int = 0


class Changes(NamedTuple):
    """One page of a user's change sequence, in which each record stands at its latest change."""

    position: Position
    reset: bool  # the reader must drop what it holds: this page starts from nothing
    put: list[StoredRecord]
    dropped: list[str]
    more: bool
    version: str  # changed by `commit` and `erase`, not by `append`; "" at first
    fence: int  # of the last `erase`, or 0


class Change(NamedTuple):
    """An edit to one user's records, planned from the state that `expected` names."""

    expected: str
    version: str  # random, so that no version is ever seen twice
    put: Sequence[StoredRecord] = ()
    drop: Sequence[str] = ()
    tombstones: Sequence[str] = ()
    jobs: Sequence[Job] = ()
    unless_tombstoned: str = ""  # an id whose tombstone stops every put, as a put's own stops it


class Erased(NamedTuple):
    fence: int
    removed: int  # live threads plus records


class Records(Protocol):
    """The authority on long-term records."""

    async def changes(self, scope: Scope, after: Position, limit: int) -> Changes:
        """Up to `limit` changes after a position. Reading an unknown user creates nothing.

        It resets when the position is from before an `erase`, is past the end, or is so old that
        the store may have forgotten a drop since.
        """

    async def commit(
        self, scope: Scope, change: Change, now: float, epoch: int | None = None
    ) -> bool:
        """Apply all of `change` if the version is as expected, less puts that have a tombstone."""

    async def erase(self, scope: Scope, purge: Job, token: WriteToken, now: float) -> Erased:
        """Drop the user's threads, records and jobs, and queue `purge` at the fence.

        Jobs for which `outlives_erasure` holds stay, and so do tombstones and locks. The version
        and the change sequence's incarnation become ones never seen before. The fence is the
        highest of the write token's timestamp, any earlier fence, and the timestamps of all that it
        drops. A replay is as in `Threads.clear`, and spares records and jobs with higher timestamps
        too.
        """

    async def scopes(self, after: str, limit: int) -> tuple[list[Scope], str]:
        """A page of the users who have records, and where the next starts. "" is either end."""


class WorkQueue(Protocol):
    """Jobs, delivered at least once."""

    async def enqueue(self, job: Job) -> None:
        """Queue a job. If its id is there, only make that job due if it had been set aside.

        Every other call that queues a job does it in the same way.
        """

    async def claim(self, now: float, lease_seconds: float) -> Job | None:
        """Lease a job that is due or whose lease has run out, and count the attempt."""

    async def finish(self, job: Job, epoch: int | None = None) -> None:
        """Remove the job with this scope and id, whether or not it was claimed."""

    async def fail(self, job: Job, error: str, retry_at: float | None) -> None:
        """End the lease and note the error. None sets the job aside. A finished job stays gone."""

    async def jobs(self, scope: Scope) -> list[Job]:
        """All of a user's unfinished jobs."""

    async def dead_letters(self, limit: int) -> list[Job]:
        """Jobs that were given up on, of any user."""


class Guards(Protocol):
    """Short locks and idempotency keys. Names are digests."""

    async def acquire(
        self, scope: Scope, name: str, token: str, now: float, ttl_seconds: float
    ) -> bool:
        """Hold `name` until `now + ttl_seconds`, unless another token holds it."""

    async def release(self, scope: Scope, name: str, token: str) -> None:
        """Let go of `name`, if this token holds it."""


class CachedAnswer(NamedTuple):
    id: str  # a digest of the normalised question
    question: str
    answer: str
    expires_at: float
    vector: bytes | None = None


class Answers(Protocol):
    """The answer cache. It may lose anything at any time, and may live on another server."""

    async def answers(self, scope: Scope, bucket: str, now: float) -> list[CachedAnswer]:
        """The unexpired answers in one bucket, whose name is a digest."""

    async def put_answer(
        self, scope: Scope, bucket: str, answer: CachedAnswer, max_answers: int, now: float
    ) -> None:
        """Store or replace an answer. Past the bucket's bound, those that expire first go."""

    async def drop_answers(self, scope: Scope) -> None:
        """Empty all of a user's buckets."""


class StoreStatus(NamedTuple):
    queued: int  # unfinished jobs that are not set aside
    dead_letter: int
    lag_seconds: float  # how long the oldest due job has been due
    dropped: int  # messages that a bound took before they were summarised
    warnings: tuple[str, ...] = ()


class Store(Threads, Records, WorkQueue, Guards, Answers, Protocol):
    """All of the above in one place, because a message and its work must commit together."""

    default_ttl_seconds: float | None  # what `ttl="auto"` means here
    may_fail_over: bool  # whether an acknowledged write can be lost, and so must be kept a while

    @property
    def epoch(self) -> int:
        """Rises, before any call reaches it, when the server may lack acknowledged writes."""

    @property
    def breaker(self) -> str:
        """Either "closed", or "open" while calls are refused without being tried."""

    async def ping(self) -> None:
        """Reach the current primary, so that `epoch` is up to date."""

    async def status(self, now: float) -> StoreStatus: ...

    async def collect(self, now: float) -> None:
        """Physically remove expired threads, answers, locks and tombstones."""

    async def scrub(self, thoroughly: bool) -> None:
        """Overwrite what deleted rows left in the store's files, where it has any."""

    async def setting(self, name: str, value: str | None = None, replace: bool = False) -> str:
        """A store-wide setting, or "". `value` is stored first if there is none, or to replace."""

    async def close(self) -> None: ...


class Match(NamedTuple):
    id: str
    similarity: float  # the cosine, from -1 to 1
    copy: StoredRecord | None  # of a fact, for when the store is down (O4); episodes have none


class VectorIndex(Protocol):
    """A copy of the records' vectors that can be rebuilt from the store."""

    async def upsert(self, scope: Scope, records: Sequence[StoredRecord]) -> None:
        """Add or replace records, each with its vector. The first sets the dimension."""

    async def search(self, scope: Scope, vector: bytes, k: int, only: Filter) -> list[Match]:
        """The `k` closest of this user's records that `only` accepts, closest first."""

    async def delete(self, scope: Scope, ids: Sequence[str]) -> None: ...

    async def erase(self, scope: Scope, timestamp: int) -> None:
        """Delete the user's records whose timestamp is at most this one."""

    async def reset(self) -> None:
        """Drop everything, the dimension too. It works on a corrupt index."""

    async def ping(self) -> None: ...

    async def close(self) -> None: ...


class Llm(Protocol):
    async def complete(
        self, messages: list[dict[str, Any]], schema: dict[str, Any] | None = None
    ) -> str:
        """The model's reply. `schema` is the JSON wanted, for servers that can enforce one."""


class Embedder(Protocol):
    name: str  # stored, so that vectors of two models never mix (M6)

    @property
    def threshold(self) -> float:
        """The cosine below which matches mean nothing. It may be measured at the first `embed`."""

    async def embed(self, texts: Sequence[str]) -> Sequence[Sequence[float]]:
        """One vector for each text. Texts are never empty; the adapter clips and batches them."""


class Runtime(Protocol):
    """Time, sleep, randomness and locks: all that would make a service unrepeatable."""

    def now(self) -> float:
        """Epoch seconds. It governs expiry, decay and back-off, and may jump."""

    def micros(self) -> int:
        """The machine's own epoch microseconds, which order writes against deletions."""

    def elapsed(self) -> float:
        """Seconds that only ever rise, for deadlines."""

    def token(self) -> str:
        """32 random hex digits."""

    def mutex(self) -> AbstractContextManager[Any]:
        """A new lock for state that threads share. It is never held across an `await`."""

    async def sleep(self, seconds: float) -> None: ...
