"""`context`: gather the thread and the memories, and let the domain build from them."""

from collections.abc import Callable, Sequence

from refmem.domain.arguments import checked_count, checked_query
from refmem.domain.context.builder import Context, Memories, Request, build_context
from refmem.domain.errors import Unavailable
from refmem.domain.records import Filter, Hit, StoredRecord
from refmem.domain.records.removal import retained
from refmem.domain.scope import ThreadKey
from refmem.domain.threads.log import Head
from refmem.domain.threads.transcript import Transcript
from refmem.services import delivery, recall, shelves, views
from refmem.services.adding import summary_job
from refmem.services.engine import Engine


async def context(
    engine: Engine,
    key: ThreadKey,
    query: str | None = None,
    system: str | None = None,
    tools: object = None,
    max_tokens: int | None = None,
) -> Context:
    scope, policy = key.scope, engine.policy(key.scope)
    expiry = engine.expiry(policy)
    request = Request(
        scope,
        expiry.now,
        policy,
        policy.max_tokens if max_tokens is None else checked_count(max_tokens, "max_tokens"),
        None if system is None else checked_query(system, "system"),
        tools,
        None if query is None else checked_query(query),
    )
    if not (max_tokens is None and tools is None and system is None):
        # A call that must fail does so before it renews anything (E1).
        meter = (engine.cache.get(key) or views.blank(engine)).transcript.meter
        build_context(Transcript(meter), Head(), request, None)

    deletions = 0

    async def fetch() -> tuple[views.View, shelves.Shelf | None]:
        nonlocal deletions
        view, deletions = await views.fetch(engine, key, expiry, request.max_tokens)
        shelf = await shelves.fetch(engine, scope) if policy.long_term else None
        if shelf and engine.cache.deleted_since(key, deletions):
            # A view from before a deletion is not kept, and this context's prompt prefix would go
            # with it.
            view, deletions = await views.fetch(engine, key, expiry, request.max_tokens)
        return view, shelf

    degraded = []
    degrade = policy.on_outage == "degrade"
    try:
        patience = delivery.PATIENCE_SECONDS if degrade else None
        view, shelf = await delivery.read(engine, scope, fetch, patience)
    except Unavailable:
        if not degrade:
            raise
        degraded.append("store")
        view, shelf = views.last_seen(engine, key, expiry.now), shelves.last_seen(engine, scope)
    if view.summary_work in ("failing", "set_aside"):
        degraded.append("summary")

    first_query = engine.dimension is None  # which also asks the store, and may fail for that
    if policy.long_term:
        text = view.transcript.live_text if query is None else query
        search = await recall.prepare(
            engine,
            scope,
            shelf,
            text,
            Filter(expiry.now),
            policy,
            store_is_down="store" in degraded,
        )
        request = request._replace(degraded=(*degraded, *search.degraded))
        with search.shelf.mutex:
            built = build_context(view.transcript, view.head, request, _memories(search, request))
    else:
        request = request._replace(degraded=tuple(degraded)) if degraded else request
        built = build_context(view.transcript, view.head, request, None)
    if built.context.degraded:
        engine.report("context_degraded")
    if "store" in degraded or view.cursor is None:
        return built.context

    work = view.summary_work
    store_in_doubt = first_query and "embedder" in request.degraded
    if (
        policy.summarize_at is not None
        and work == "none"
        and not store_in_doubt
        and view.transcript.wants_summary(view.summarised_seq, built.room, policy)
    ):
        try:
            await engine.store.enqueue(summary_job(engine, key, request.max_tokens, built.room))
        except Unavailable:
            engine.report("summary_not_queued")  # this context is whole, and the next asks again
        else:
            work = "queued"
            engine.wake()
    view = view._replace(summary_work=work, built=built, budget=request.max_tokens, room=built.room)
    views.remember(engine, key, view, deletions)
    return built.context


def _memories(search: recall.Search, request: Request) -> Memories:
    catalog = search.shelf.catalog
    current = retained(Filter(request.now).accepts, request.policy, request.now)
    pinned = sorted(
        filter(current, catalog.pinned.values()),
        key=lambda record: (-record.importance, -record.said_at, record.text),
    )

    def recalled(admits: Callable[[StoredRecord], bool]) -> Sequence[Hit]:
        outdated = catalog.turns_behind(catalog.superseded.values())
        return search.rank(
            request.policy.top_k,
            lambda record: not record.pinned and record.id not in outdated and admits(record),
        )

    return Memories(pinned, recalled, catalog.records.get)
