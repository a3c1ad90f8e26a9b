"""The answer cache. An answer may quote anything about its user, so deletions reach it (E3).

A deletion empties the cache in a job that follows it. So nothing is served while such a job is
waiting, and a `put` that a deletion has overtaken takes itself back. If an outage or a failover
gets in the way of that, the `put` leaves a job that does it.
"""

from collections.abc import Callable
from dataclasses import dataclass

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
from refmem.domain.jobs import Job
from refmem.domain.policy import Policy
from refmem.domain.records.query import RecordQuery
from refmem.domain.scope import Scope, checked_text, digest
from refmem.domain.secrets import masked
from refmem.domain.store.answers import CachedAnswer
from refmem.domain.store.changes import ReadChanges
from refmem.domain.store.owners import NoteAnswer
from refmem.domain.store.queue import ListJobs
from refmem.domain.vectors import Nearest
from refmem.ports.answers import Answers
from refmem.services.embedding import Embeddings
from refmem.services.events import Report
from refmem.services.jobs.scheduler import Scheduler
from refmem.services.store.replay import Replaying

_NO_RECORD = "answer"


@dataclass(eq=False, repr=False)
class AnswerCaching:
    store: Replaying
    answers: Answers
    embeddings: Embeddings
    nearest: Nearest
    jobs: Scheduler
    report: Report
    policy: Callable[[Scope], Policy]

    async def get(self, scope: Scope, bucket: str, question: str) -> str | None:
        id, bucket = id_of(question), self._for_embedder(bucket)
        deleting = any(job.is_deletion for job in await self.store.read(ListJobs(scope)))
        held = [] if deleting else await self.answers.answers(scope, bucket, self.jobs.clock.now())
        found = next((each for each in held if each.id == id), None)
        found = found or await self._alike(scope, question, held)
        self.report("answer_hit" if found else "answer_miss")
        return found.answer if found else None

    async def put(self, scope: Scope, bucket: str, question: str, answer: str, ttl: float) -> None:
        id, answer = id_of(question), checked_text(answer, "answer", MAX_ANSWER_BYTES)
        ttl, bucket = checked_seconds(ttl, "ttl"), self._for_embedder(bucket)
        now = self.jobs.clock.now()
        fence = await self.store.write(NoteAnswer(scope, now + ttl))
        before = await self.store.find(scope, RecordQuery())

        vector = await self._vector(scope, question)
        cached = CachedAnswer(id, tidied(question), answer, now + ttl, vector)

        primary, stored = self.store.pinned(), False
        try:
            await self.answers.put_answer(scope, bucket, cached, MAX_ANSWERS, now)
            stored = True
            since = await self.store.read(ReadChanges(scope, before.position))
            if since.fence != fence or since.dropped or since.more:
                await self.answers.drop_answers(scope)
                primary.enqueue_after_failover(self._purge(scope))
        except Unavailable as outage:
            if not (stored or outage.maybe_applied):
                raise
            primary.enqueue_later(self._purge(scope))
            raise Unavailable(str(outage), maybe_applied=True) from None

    def _purge(self, scope: Scope) -> Job:
        """Make a job that empties the answer cache.

        The job must name a record id, because a purge without ids is treated as an erasure.
        """
        return self.jobs.new("purge", scope, ids=(_NO_RECORD,))

    async def _alike(
        self, scope: Scope, question: str, held: list[CachedAnswer]
    ) -> CachedAnswer | None:
        embedder, comparable = self.embeddings.embedder, [each for each in held if each.vector]
        if not (embedder and comparable and (vector := await self._vector(scope, question))):
            return None
        comparable = [each for each in comparable if len(each.vector or b"") == len(vector)]
        asked, vectors = tidied(question), [each.vector or b"" for each in comparable]
        for at, cosine in self.nearest(vector, vectors, len(vectors)) if vectors else ():
            if means_the_same(asked, comparable[at].question, cosine, embedder.threshold):
                return comparable[at]
        return None

    async def _vector(self, scope: Scope, question: str) -> bytes | None:
        """None where only the exact question can match, as when the embedder is down."""
        if not (self.embeddings.embedder and is_short(question)):
            return None
        if masked(question, self.policy(scope).redact) != question:
            return None  # An embedder must see no secret (M7).
        try:
            return (await self.embeddings.embed([tidied(question)], False, scope.tenant))[0]
        except Unavailable:
            self.report("answer_not_embedded")
            return None

    def _for_embedder(self, bucket: str) -> str:
        """Each embedder has buckets of its own, so the vectors of two never meet (M6)."""
        return digest(bucket, self.embeddings.embedder.name if self.embeddings.embedder else "")
