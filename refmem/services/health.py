"""The state of each part, and shutting down without losing anything silently (O3)."""

from typing import Any

from refmem.domain.errors import RefmemError, Unavailable
from refmem.services import delivery
from refmem.services.engine import Engine
from refmem.services.reindex import REINDEX

_RETRY_SECONDS = 0.1


async def health(engine: Engine) -> dict[str, Any]:
    """A JSON-ready report that holds no user's text. It never raises for an outage."""
    outbox = engine.outbox
    warnings: list[str] = []
    report: dict[str, Any] = {"ok": True, "store": {"reachable": True}}
    report |= {"queue": None, "dropped_messages": None}
    try:
        status = await engine.store.status(engine.runtime.now())
        reindexing = engine.embedder and await engine.store.setting(REINDEX)
    except Unavailable as outage:
        report["store"] = {"reachable": False, "error": str(outage)}
    else:
        report["queue"] = {
            "waiting": status.queued,
            "set_aside": status.dead_letter,
            "lag_seconds": status.lag_seconds,
        }
        report["dropped_messages"] = status.dropped
        warnings += status.warnings
        if reindexing:
            warnings.append("a reindex is unfinished, so recall misses records: run it again")
        if status.dead_letter:
            warnings.append(f"{status.dead_letter} jobs kept failing and were set aside")
        if status.dropped:
            warnings.append(f"the log's bound took {status.dropped} messages before any summary")
    report["store"]["breaker"] = engine.store.breaker

    report["vectors"] = {"reachable": True} if engine.index else None
    try:
        if engine.index:
            await engine.index.ping()
    except RefmemError as outage:
        report["vectors"] = {"reachable": False, "error": str(outage)}

    for name, model in (("llm", engine.llm), ("embedder", engine.embedder)):
        usage, error = dict(getattr(model, "usage", {})), getattr(model, "error", None)
        report[name] = {"usage": usage, "error": error} if model else None
        if error:
            warnings.append(f"the last call to the {name} failed: {error}")
    if outbox.refused:
        warnings.append(f"{outbox.refused} buffered adds reused an id and were refused")
    if outbox.unprotected:
        warnings.append(f"{outbox.unprotected} writes outgrew Limits.replay_bytes")
    reachable = all(part["reachable"] for part in (report["store"], report["vectors"]) if part)
    return report | {
        "ok": reachable and not outbox.owed,
        "buffered_writes": outbox.owed,
        "cache_bytes": engine.cache.size_bytes,
        "warnings": warnings,
    }


async def close(engine: Engine, deadline: float) -> None:
    """Deliver what is owed by `deadline`, in `Runtime.elapsed` seconds, or raise and stay open."""
    while True:
        left = deadline - engine.runtime.elapsed()
        try:
            await delivery.reconcile(engine, max(left, _RETRY_SECONDS))
            break
        except Unavailable as outage:
            if left > 0:
                await engine.runtime.sleep(min(left, _RETRY_SECONDS))
            elif owed := engine.outbox.owed:
                raise Unavailable(
                    f"{owed} writes have not reached the store ({outage}). "
                    "They are still held: call close() again when it is back."
                ) from None
            else:
                engine.report("closed_unconfirmed")
                break
    await engine.store.close()
    if engine.index:
        await engine.index.close()
