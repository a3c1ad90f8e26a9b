"""The answer cache. An answer may quote anything about its user, so deletions reach it (E3).

A deletion empties the cache in a job that follows it. So nothing is served while such a job is
waiting, and a `put` that a deletion overtook takes itself back.
"""

from refmem.domain.answers.matching import (
    MAX_ANSWER_BYTES,
    MAX_ANSWERS,
    id_of,
    is_short,
    means_the_same,
    tidied,
)
from refmem.domain.arguments import checked_seconds
from refmem.domain.errors import Unavailable
from refmem.domain.scope import Scope, checked_text, digest
from refmem.ports import CachedAnswer
from refmem.services import delivery, shelves
from refmem.services.embedding import embed
from refmem.services.engine import Engine


async def get(engine: Engine, scope: Scope, bucket: str, question: str) -> str | None:
    id, bucket = id_of(question), _for_embedder(engine, bucket)
    deleting = await delivery.read(engine, scope, lambda: _is_deleting(engine, scope))
    held = [] if deleting else await engine.store.answers(scope, bucket, engine.runtime.now())
    found = next((each for each in held if each.id == id), None)
    found = found or await _nearest(engine, question, held)
    engine.report("answer_hit" if found else "answer_miss")
    return found.answer if found else None


async def put(
    engine: Engine, scope: Scope, bucket: str, question: str, answer: str, ttl: float
) -> None:
    id, answer = id_of(question), checked_text(answer, "answer", MAX_ANSWER_BYTES)
    ttl, bucket = checked_seconds(ttl, "ttl"), _for_embedder(engine, bucket)
    shelf = await delivery.read(engine, scope, lambda: shelves.fetch(engine, scope))
    position, fence = shelf.position, shelf.fence

    vector, now = await _vector(engine, question), engine.runtime.now()
    cached = CachedAnswer(id, tidied(question), answer, now + ttl, vector)
    await engine.store.put_answer(scope, bucket, cached, MAX_ANSWERS, now)

    try:
        since = await engine.store.changes(scope, position, shelves.PAGE)
        if since.fence != fence or since.dropped or since.more:
            await engine.store.drop_answers(scope)
    except Unavailable as outage:
        raise Unavailable(str(outage), maybe_applied=True) from None


async def _is_deleting(engine: Engine, scope: Scope) -> bool:
    return any(job.kind in ("sweep", "purge") for job in await engine.store.jobs(scope))


async def _nearest(engine: Engine, question: str, held: list[CachedAnswer]) -> CachedAnswer | None:
    comparable = [each for each in held if each.vector]
    if not (engine.embedder and comparable and (vector := await _vector(engine, question))):
        return None
    comparable = [each for each in comparable if len(each.vector or b"") == len(vector)]
    asked, vectors = tidied(question), [each.vector or b"" for each in comparable]
    for at, cosine in engine.nearest(vector, vectors, len(vectors)) if vectors else ():
        if means_the_same(asked, comparable[at].question, cosine, engine.embedder.threshold):
            return comparable[at]
    return None


async def _vector(engine: Engine, question: str) -> bytes | None:
    """None where only the exact question can match, as when the embedder is down."""
    if not (engine.embedder and is_short(question)):
        return None
    try:
        return (await embed(engine, [tidied(question)], store_is_down=True))[0]
    except Unavailable:
        engine.report("answer_not_embedded")
        return None


def _for_embedder(engine: Engine, bucket: str) -> str:
    """Each embedder has buckets of its own, so the vectors of two never meet (M6)."""
    return digest(bucket, engine.embedder.name if engine.embedder else "")
