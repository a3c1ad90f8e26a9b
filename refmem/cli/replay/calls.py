"""One call of the model, as a replay reports it: from the explanation of its context alone."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from refmem import Context
from refmem.domain.context.explanation import Explanation, MessageFate, RecordFate
from refmem.domain.recall.terms import fold, is_unspaced, terms, terms_of

_MAX_SHARED_WORDS = 6


@dataclass(frozen=True)
class Call:
    """Messages are numbered from 1, as they stand in the conversation."""

    after_message: int
    tokens: int
    split: dict[str, int]  # of `tokens`: instructions, summary, memories and window
    history_tokens: int  # what it would cost to send every message instead
    window_from: int
    summary_through: int  # 0 without a summary
    summaries_made: int  # 1 if this is the first call that is sent its summary
    omitted: int
    truncated: bool
    degraded: tuple[str, ...]
    summary: str | None
    messages: list[dict[str, Any]]  # stretches of the conversation, each with its fate
    memories: list[dict[str, Any]]
    memories_left_out: list[dict[str, Any]]


def call_of(context: Context, said_tokens: int, question: str, summarised: int) -> Call:
    """`said_tokens` is what all messages so far cost, and `summarised` ends the last summary."""
    explanation = context.explanation
    assert explanation is not None
    stretches = list(_stretches(explanation))
    after = stretches[-1]["last"]
    turns_at = len(context.messages) - len(context.turns)
    in_window = (f.seq for f, _ in explanation.runs if f.position not in (None, turns_at - 1))
    through = max((s["last"] for s in stretches if s["outcome"] == "summarised"), default=0)
    records = [_record(fate, question) for fate in explanation.records]
    return Call(
        after_message=after,
        tokens=context.tokens,
        split=explanation.tokens,
        history_tokens=explanation.tokens["instructions"] + said_tokens,
        window_from=min(in_window, default=after + 1),
        summary_through=through,
        summaries_made=int(through > summarised),
        omitted=context.omitted,
        truncated=context.truncated,
        degraded=context.degraded,
        summary=context.summary,
        messages=stretches,
        memories=[record for record in records if record["outcome"] != "left out"],
        memories_left_out=[record for record in records if record["outcome"] == "left out"],
    )


def _stretches(explanation: Explanation) -> Iterator[dict[str, Any]]:
    def fate_of(run: tuple[MessageFate, int]) -> tuple[str, str, str | None, int | None]:
        fate = run[0]
        return fate.outcome, fate.reason, fate.text, None if fate.text is None else fate.position

    for (outcome, reason, text, _), group in groupby(explanation.runs, fate_of):
        runs = list(group)
        first, last = runs[0][0].seq, runs[-1][0].seq + runs[-1][1] - 1
        yield {"first": first, "last": last, "outcome": outcome, "reason": reason, "sent": text}


def _record(fate: RecordFate, question: str) -> dict[str, Any]:
    """A record, less the ids that mean nothing outside this run."""
    record = fate.record
    return {
        "text": record.text,
        "outcome": fate.outcome,
        "reason": fate.reason,
        "sent": fate.text,
        "type": record.type,
        "pinned": record.pinned,
        "conversation": int(record.source_thread or 0),
        "message": record.source_seq,
        "score": None if record.score is None else round(record.score, 3),
        "why": {name: round(part, 3) for name, part in record.why.items() if round(part, 3)},
        "shared_words": _shared(record.text, question)[:_MAX_SHARED_WORDS] if record.why else [],
    }


def _shared(text: str, question: str) -> list[str]:
    """The words of `text` that keyword search finds in the question, longest first."""
    asked = set(terms(question))
    words = {
        term: term if is_unspaced(word) else word  # a stem would not read well
        for word in fold(text).split()
        for term in terms_of(word)
        if term in asked
    }
    return sorted(words.values(), key=len, reverse=True)
