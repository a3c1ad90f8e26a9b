"""One application instance: its ports, and the little that it keeps in memory."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from refmem.domain import vectors
from refmem.domain.jobs import Job, Kind
from refmem.domain.messages.tokens import Tokenizer, estimate
from refmem.domain.policy import Limits, Policy
from refmem.domain.scope import Scope
from refmem.domain.threads.log import Expiry
from refmem.ports import Embedder, Llm, Runtime, Store, VectorIndex
from refmem.services.cache import Cache
from refmem.services.outbox import Outbox

Nearest = Callable[[bytes, Sequence[bytes], int], list[tuple[int, float]]]

_DEFAULT_POLICY = Policy()


def _ignore(*_: object) -> None:
    pass


@dataclass(eq=False)
class Engine:
    store: Store
    runtime: Runtime
    index: VectorIndex | None = None
    llm: Llm | None = None
    embedder: Embedder | None = None
    count: Tokenizer = estimate
    nearest: Nearest = vectors.nearest
    policy: Callable[[Scope], Policy] = lambda scope: _DEFAULT_POLICY
    named_llm: Callable[[Any], Llm | None] = lambda llm: llm  # for `Policy.extraction_llm`
    limits: Limits = field(default_factory=Limits)
    report: Callable[..., None] = _ignore  # an event's name and perhaps an amount; never any text
    wake: Callable[[], None] = _ignore  # there is new work for a worker

    def __post_init__(self) -> None:
        self.start_afresh()

    def start_afresh(self) -> None:
        """Take on the state of a new process. A forked child must not share its parent's."""
        self.mutex = self.runtime.mutex()
        self.cache = Cache(self.limits.cache_bytes, self.runtime.mutex())
        self.outbox = Outbox(self.limits, self.runtime.mutex())
        self.calls = 0  # by the application, roughly: enough to tell a pause
        self.jobs_running = 0
        self.jobs_ended = 0
        self.collected_at = float("-inf")
        self.dimension: int | None = None  # of the embedder, once the store has agreed to it
        self._timestamp = 0

    def timestamp(self, above: int = 0) -> int:
        """The time in microseconds, but higher than every timestamp given or seen so far."""
        with self.mutex:
            self._timestamp = max(self.runtime.micros(), self._timestamp + 1, above + 1)
            return self._timestamp

    def expiry(self, policy: Policy) -> Expiry:
        ttl = policy.ttl
        return Expiry(self.runtime.now(), self.store.default_ttl_seconds if ttl == "auto" else ttl)

    def glance(self) -> Expiry:
        """For reads that are not the user's own doing, and so must not keep a thread alive."""
        return Expiry(self.runtime.now(), renew=False)

    def job(self, kind: Kind, scope: Scope, **details: Any) -> Job:
        """A job that is due now, under a fresh id unless `details` give one."""
        details.setdefault("id", f"{kind}-{self.runtime.token()[:20]}")
        details.setdefault("due_at", self.runtime.now())
        return Job(kind=kind, scope=scope, timestamp=self.timestamp(), **details)
