"""The "summarize" job: take a snapshot, call the model, commit by compare-and-set (S3).

No lock is held meanwhile. The log is only ever appended to, so messages that arrive during the
call are simply later than what the summary covers.
"""

from refmem.domain.jobs import Job
from refmem.domain.messages.checking import describe
from refmem.domain.policy import Policy
from refmem.domain.scope import ThreadKey
from refmem.domain.summary.folding import (
    SUMMARY_SCHEMA,
    parse_summary,
    summarize_by_rule,
    summary_request,
)
from refmem.domain.threads.log import Summary
from refmem.domain.threads.transcript import Transcript
from refmem.services import views
from refmem.services.engine import Engine

# How much one call reads. A retry reads half as much, in case the model's context was the trouble.
_FOLD_TOKENS = 16_000
_LEAST_FOLD_TOKENS = 1000


async def summarize(engine: Engine, job: Job) -> None:
    key, policy = ThreadKey(job.scope, job.thread), engine.policy(job.scope)
    deletions, epoch = engine.cache.deletions, engine.store.epoch
    tail = await views.whole(engine, key, engine.glance(), unsummarised=True)
    if tail is None or tail.head is None or policy.summarize_at is None:
        return
    transcript = Transcript.of(tail.entries, engine.count)
    summary = tail.head.summary or Summary("", 0, "")
    fold_tokens = max(_FOLD_TOKENS >> max(job.attempts - 1, 0), _LEAST_FOLD_TOKENS)
    wanted = transcript.wants_summary(summary.through_seq, job.room, policy)

    while wanted and (
        folded := transcript.fold(summary.through_seq, job.room, policy, fold_tokens)
    ):
        lines = [describe(entry) for entry in folded if not entry.instruction]
        text = await _fold(engine, summary.text, lines, job.budget // 4, policy)
        lost = max(tail.first_seq - summary.through_seq - 1, 0)
        newer = Summary(text, folded[-1].seq, folded[-1].id, summary.skipped + lost)
        if not await engine.store.commit_summary(
            key,
            tail.cursor.incarnation,
            summary.through_id,
            newer,
            engine.runtime.now(),
            epoch,
        ):
            engine.report("summary_stale")
            return
        engine.report("summary_made")
        summary = newer

    # A process that only adds never reads the thread, and must learn here that it may ask again.
    view: views.View | None = engine.cache.get(key)
    if view and view.cursor and view.cursor.incarnation == tail.cursor.incarnation:
        head = view.head._replace(summary=summary if summary.through_seq else None)
        cursor = view.cursor._replace(revision=-1)
        view = view._replace(cursor=cursor, head=head, summary_work="none")
        views.remember(engine, key, view, deletions)


async def _fold(
    engine: Engine, previous: str, lines: list[tuple[str, str]], cap_tokens: int, policy: Policy
) -> str:
    if engine.llm is None:
        return summarize_by_rule(previous, lines, cap_tokens, engine.count, policy.fact_patterns)
    request = summary_request(previous, lines, cap_tokens, policy.summary_prompt)
    reply = await engine.llm.complete(request, SUMMARY_SCHEMA)
    return parse_summary(reply, previous, lines, cap_tokens, engine.count, policy.fact_patterns)
