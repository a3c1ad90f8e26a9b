"""What the clients did and what they were told, for the audit to hold the store to.

Every text that a client stores carries a *mark*: one word that is never used twice, and that names
its owner, its writer and its turn. So a text in the wrong place or order gives itself away.
"""

import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

_MARK = re.compile(r"u([0-9a-f]{12})w(\d+)n(\d+)x")


class Owner(NamedTuple):
    tenant: str
    user: str

    @property
    def tag(self) -> str:
        return hashlib.sha256(repr(tuple(self)).encode()).hexdigest()[:12]


class Mark(NamedTuple):
    tag: str
    writer: int
    number: int

    def __str__(self) -> str:
        return f"u{self.tag}w{self.writer}n{self.number}x"


def marks_in(anything: object) -> list[Mark]:
    return [Mark(tag, int(writer), int(n)) for tag, writer, n in _MARK.findall(str(anything))]


class Place(NamedTuple):
    owner: Owner
    kind: Literal["thread", "episodes", "facts"]
    thread: str = ""

    def __str__(self) -> str:
        what = f"thread {self.thread!r}" if self.kind == "thread" else f"the {self.kind}"
        return f"{what} of {self.owner.user!r} in {self.owner.tenant!r}"


Contents = Mapping[Place, Sequence[Mark]]

# "buffered" is acknowledged too: the receipt said `pending`, and the writer lived on.
# "unknown" and "refused" are `Unavailable`, with and without `maybe_applied`.
Outcome = Literal["stored", "buffered", "unknown", "refused"]


class Change(NamedTuple):
    """One write or one deletion, and the marks that it puts in or takes out."""

    contents: Contents
    outcome: Outcome = "stored"
    seq: int | None = None  # from the receipt of an `add`

    @property
    def acknowledged(self) -> bool:
        return self.outcome in ("stored", "buffered")


class Call(NamedTuple):
    name: str
    started: float  # in `time.monotonic`, which all processes of a machine share
    seconds: float
    queued_seconds: float  # the part of `seconds` that is put down to waiting for a CPU
    trouble: str  # "" unless it raised `Unavailable`, was buffered or was degraded
    breaker_open: bool

    @property
    def ended(self) -> float:
        return self.started + self.seconds


@dataclass
class History:
    writes: list[Change] = field(default_factory=list)
    deletions: list[Change] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    leaks: list[str] = field(default_factory=list)  # seen in answers while the load ran
    complaints: list[str] = field(default_factory=list)  # any other broken rule

    def extend(self, other: "History") -> None:
        for name, entries in vars(other).items():
            getattr(self, name).extend(entries)

    @property
    def places(self) -> set[Place]:
        return {place for write in self.writes for place in write.contents}
