"""What the fake server holds: plain data, so that a replica is just a copy of it."""

from dataclasses import dataclass, field

from refmem.domain.jobs import Job
from refmem.domain.records import StoredRecord
from refmem.domain.scope import Scope
from refmem.domain.threads.log import Entry, Expiry, Head
from refmem.ports import CachedAnswer


@dataclass
class Thread:
    """Everything that expires together (E2)."""

    incarnation: str
    expires_at: float | None
    first_seq: int = 1
    log: list[Entry] = field(default_factory=list)
    timestamps: dict[str, int] = field(default_factory=dict)  # of the messages in `log`, by id
    timestamp: int = 0  # the highest of any write
    head: Head = field(default_factory=Head)
    revision: int = 0
    trimmed_instruction: Entry | None = None  # the newest that the bound has taken
    state: dict[str, str] = field(default_factory=dict)
    events: list[str] = field(default_factory=list)

    @property
    def last_seq(self) -> int:
        return self.first_seq + len(self.log) - 1

    def id_at(self, seq: int) -> str:
        return self.log[seq - self.first_seq].id if self.first_seq <= seq <= self.last_seq else ""

    def alive(self, now: float) -> bool:
        return self.expires_at is None or now < self.expires_at

    def renew(self, expiry: Expiry) -> None:
        if expiry.renew:
            self.expires_at = expires_at(expiry)

    def set_head(self, head: Head) -> None:
        if head != self.head:
            self.head = head
            self.revision += 1

    def set_log(self, entries: list[Entry]) -> None:
        """Replace the log, closing any gaps, and find its newest instruction again."""
        self.log = [entry._replace(seq=seq) for seq, entry in enumerate(entries, self.first_seq)]
        self.timestamps = {entry.id: self.timestamps[entry.id] for entry in entries}
        instructions = (entry for entry in reversed(self.log) if entry.instruction)
        self.set_head(self.head._replace(instruction=next(instructions, self.trimmed_instruction)))


def expires_at(expiry: Expiry) -> float | None:
    return None if expiry.ttl_seconds is None else expiry.now + expiry.ttl_seconds


@dataclass
class User:
    threads: dict[str, Thread] = field(default_factory=dict)
    records: dict[str, StoredRecord] = field(default_factory=dict)
    # The change sequence: each id at its latest change, oldest first. Dropped ids stay in it.
    changed: dict[str, int] = field(default_factory=dict)
    seq: int = 0
    incarnation: str = ""
    version: str = ""
    jobs: dict[str, Job] = field(default_factory=dict)  # a leased job is due when its lease ends
    fence: int = 0
    thread_fences: dict[str, int] = field(default_factory=dict)
    tombstones: dict[str, float] = field(default_factory=dict)  # until when each is kept
    locks: dict[str, tuple[str, float]] = field(default_factory=dict)  # the holder, and until when
    answers: dict[str, dict[str, CachedAnswer]] = field(default_factory=dict)

    def thread(self, name: str, now: float) -> Thread | None:
        thread = self.threads.get(name)
        return thread if thread and thread.alive(now) else None

    def note_change(self, record_id: str) -> None:
        self.seq += 1
        self.changed.pop(record_id, None)
        self.changed[record_id] = self.seq

    def queue(self, job: Job) -> None:
        queued = self.jobs.setdefault(job.id, job)
        if queued.dead_letter:
            self.jobs[job.id] = queued._replace(dead_letter=False, due_at=job.due_at)


@dataclass
class Keyspace:
    users: dict[Scope, User] = field(default_factory=dict)
    settings: dict[str, str] = field(default_factory=dict)
    dropped: int = 0

    def peek(self, scope: Scope) -> User:
        """For calls that must create nothing: an unknown user is an empty one that is not kept."""
        return self.users.get(scope) or User()

    def user(self, scope: Scope) -> User:
        self.users[scope] = user = self.peek(scope)
        return user
