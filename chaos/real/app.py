"""The application under test: how it opens its memory, and how an auditor reads that back."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from chaos.real.history import Mark, Owner, Place, marks_in
from chaos.real.servers import with_options
from fakes import FakeEmbedder
from refmem import FactPattern, Limits, Memory, Policy

# Each message of a user yields one fact, so that the audit covers the workers too.
REQUEST = "Please track parcel {}"
POLICY = Policy(fact_patterns=[FactPattern(r"track parcel (\w+)", "Awaits parcel {0}")])
EMBEDDER = FakeEmbedder(64)
# With the usual lease, a job whose worker is gone would hold a scenario up for a minute.
LIMITS = Limits(lease_seconds=3)


@dataclass(frozen=True)
class App:
    store: str
    policy: Policy = POLICY
    vectors: str | None = None
    background: bool = True
    limits: Limits = LIMITS

    @property
    def arguments(self) -> dict[str, Any]:
        return vars(self) | {"embedder": EMBEDDER if self.vectors else None}

    def observer(self) -> Memory:
        """A memory that has seen nothing yet, works only when told to, and is slow to give up."""
        patient = with_options(self.store, timeout=10)
        return Memory(**replace(self, store=patient, background=False).arguments)


def read_back(memory: Memory, places: Iterable[Place]) -> dict[Place, list[Mark]]:
    """These places, and all else that their owners have. A thread is log, then state and events."""
    threads: dict[Owner, set[str]] = {}
    for place in places:
        threads.setdefault(place.owner, set()).update([place.thread] if place.thread else [])
    found = {}
    for owner, ids in threads.items():
        user = memory.user(owner.user, tenant=owner.tenant)
        for thread in map(user.thread, ids.union(user.threads())):
            parts = thread.messages(), thread.state(), thread.events()
            found[Place(owner, "thread", thread.id)] = marks_in(parts)
        found[Place(owner, "episodes")] = marks_in([r.text for r in user.memories(type="episode")])
        found[Place(owner, "facts")] = marks_in([r.text for r in user.memories()])
    return found
