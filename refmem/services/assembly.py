"""The one place where the services are joined to their ports and to each other."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

from refmem.domain import vectors
from refmem.domain.index import USUAL, Sizes
from refmem.domain.jobs import CASCADE, RETENTION, Kind
from refmem.domain.messages.tokens import Tokenizer, estimate
from refmem.domain.policy import Limits, Policy
from refmem.domain.scope import Scope
from refmem.ports import Embedder, Llm, Runtime, Store, VectorIndex
from refmem.services.adding import Adding
from refmem.services.clock import Clock
from refmem.services.contexts import Contexts
from refmem.services.deletion import Deletions
from refmem.services.embedding import Embeddings
from refmem.services.events import Report
from refmem.services.health import Health
from refmem.services.jobs.cleanup import Cleanup
from refmem.services.jobs.leases import Leases
from refmem.services.jobs.scheduler import Scheduler
from refmem.services.recall import Recall, Searcher
from refmem.services.records import Remembering
from refmem.services.store.cache import Cache
from refmem.services.store.cached import Cached
from refmem.services.store.last_context import LastContexts
from refmem.services.store.outage import Degrading
from refmem.services.store.outbox import Outbox
from refmem.services.store.planning import Planning
from refmem.services.store.record_cache import RecordCache
from refmem.services.store.replay import Replaying
from refmem.services.store.thread_cache import ThreadCache
from refmem.services.usage import Usage

if TYPE_CHECKING:
    from refmem.services.answers import AnswerCaching
    from refmem.services.importing import Importing
    from refmem.services.jobs.index import Index
    from refmem.services.jobs.worker import Handler, Worker
    from refmem.services.locks import Locking
    from refmem.services.rewriting import Rewriting
    from refmem.services.tenants import Tenants
    from refmem.services.threads import Threads
    from refmem.services.transfer import Transfer


@dataclass(eq=False, repr=False)
class Ports:
    """What an application has chosen."""

    store: Store
    runtime: Runtime
    policy: Callable[[Scope], Policy]
    limits: Limits
    report: Report
    index: VectorIndex | None = None
    llm: Llm | None = None
    named_llm: Callable[[Any], Llm | None] = lambda llm: llm  # for `Policy.extraction_llm`
    chat_models: object = None  # what `health()` shows of all of them together
    embedder: Embedder | None = None
    count: Tokenizer = estimate
    maths: vectors.Maths = vectors.PLAIN
    index_sizes: Sizes = USUAL
    around_job: "Callable[[Handler], Handler]" = lambda handler: handler  # for tracing


class Services:
    """One process's use cases. Each is given only what it needs, and none is given this object."""

    def __init__(self, ports: Ports) -> None:
        self.ports = ports
        server, runtime, policy, report = ports.store, ports.runtime, ports.policy, ports.report
        clock, limits = Clock(runtime, server.default_ttl_seconds), ports.limits
        has_embedder, has_index = ports.embedder is not None, ports.index is not None
        self.jobs = jobs = Scheduler(clock, runtime, has_embedder, has_index)

        self.cache = cache = Cache(limits.cache_bytes, runtime.mutex())
        last = LastContexts(cache)
        threads = ThreadCache(server, cache, last, ports.count, limits.stale_seconds)
        records = RecordCache(
            server, cache, last, runtime, ports.maths, ports.index_sizes, limits.stale_seconds
        )
        cached = Cached(server, cache, threads, records)
        planning = Planning(cached, last, jobs, runtime, report)
        outbox = Outbox(limits, runtime.mutex(), server.epoch)
        self.store = store = Replaying(planning, server, outbox, clock, runtime, report)
        degrading = Degrading(store, cached, outbox, report)

        self.leases = Leases(server, limits.lease_seconds, runtime)
        self.usage = usage = Usage(server, ports.count, runtime, report)
        self.embeddings = embeddings = Embeddings(ports.embedder, ports.index, server, cache, usage)
        self._searcher = searcher = Searcher(embeddings, runtime)
        self._cleanup = Cleanup(server, server, ports.index, jobs)

        self.adding = Adding(degrading, last, jobs, policy, clock, runtime)
        self.contexts = Contexts(
            degrading, last, searcher, jobs, ports.count, policy, clock, report
        )
        self.records = Remembering(store, policy, runtime)
        self.recall = Recall(store, searcher, policy, report)
        self.deletions = Deletions(store, self._cleanup, jobs, policy, clock, report)
        self.health = Health(
            server, store, cache, embeddings, ports.chat_models, usage, runtime, report
        )

    # Many processes never use what follows, so its code is loaded on first use.

    @cached_property
    def threads(self) -> "Threads":
        from refmem.services.threads import Threads

        return Threads(self.store, self.ports.policy, self.jobs.clock)

    @cached_property
    def answers(self) -> "AnswerCaching":
        from refmem.services.answers import AnswerCaching

        p = self.ports
        return AnswerCaching(
            self.store, p.store, self.embeddings, p.maths.nearest, self.jobs, p.report, p.policy
        )

    @cached_property
    def transfer(self) -> "Transfer":
        from refmem.services.transfer import Transfer

        p, clock = self.ports, self.jobs.clock
        return Transfer(self.store, self.jobs, p.policy, clock, self.tenants, p.report)

    def new_import(self) -> "Importing":
        from refmem.services.importing import Importing

        return Importing(self.store, self.jobs, self.ports.policy)

    @cached_property
    def rewriting(self) -> "Rewriting":
        from refmem.services.rewriting import Rewriting

        policy, clock = self.ports.policy, self.jobs.clock
        return Rewriting(self.store, self.adding, self.deletions, policy, clock)

    @cached_property
    def tenants(self) -> "Tenants":
        from refmem.services.tenants import Tenants

        p = self.ports
        return Tenants(
            p.store, self.store, self.deletions, self.jobs, self.leases, p.runtime, p.report
        )

    @cached_property
    def locks(self) -> "Locking":
        from refmem.services.locks import Locking

        return Locking(self.ports.store, self.ports.runtime)

    @cached_property
    def index_job(self) -> "Index":
        from refmem.services.jobs.index import Index

        p = self.ports
        return Index(self.embeddings, self.jobs, p.limits.lease_seconds, p.report, p.policy)

    @cached_property
    def worker(self) -> "Worker":
        from refmem.services.jobs.extract import Extract
        from refmem.services.jobs.retention import Retention
        from refmem.services.jobs.summarize import Summarize
        from refmem.services.jobs.worker import Worker

        p, jobs, clock = self.ports, self.jobs, self.jobs.clock
        leases, usage = self.leases, self.usage
        handlers: dict[Kind, Handler] = {
            "summarize": Summarize(p.llm, p.count, p.policy, clock, leases, usage, p.report).run,
            "extract": Extract(
                p.llm, p.named_llm, self._searcher, jobs, p.policy, clock, usage, p.report
            ).run,
            "index": self.index_job.run,
            CASCADE: self._cleanup.cascade,
            "purge": self._cleanup.purge,
            "erase": self.tenants.resume_erasure,
            RETENTION: Retention(jobs, p.policy).run,
        }
        handlers = {kind: p.around_job(handler) for kind, handler in handlers.items()}
        worker = Worker(handlers, p.store, self.store, jobs, leases, usage, p.report)
        return cast(Worker, vars(self).setdefault("worker", worker))  # Two threads may get here.
