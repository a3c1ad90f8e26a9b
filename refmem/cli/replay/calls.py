"""Taking a context apart: which messages it holds, what each part costs, and why it recalled."""

from dataclasses import dataclass
from typing import Any

from refmem import Context, Record
from refmem.domain.context.data_block import data_block
from refmem.domain.messages import formats
from refmem.domain.messages.costs import REQUEST_TOKENS, message_cost
from refmem.domain.messages.formats import Message
from refmem.domain.messages.labels import ENGLISH
from refmem.domain.messages.tokens import Tokenizer
from refmem.domain.recall.terms import fold, is_unspaced, terms, terms_of

_MAX_SHARED_WORDS = 6


@dataclass(frozen=True)
class Call:
    """One call of the model. Messages are numbered from 1, as they stand in the conversation."""

    after_message: int
    tokens: int
    split: dict[str, int]  # of `tokens`: instructions, summary, memories and window
    history_tokens: int  # what it would cost to send every message instead
    window_from: int
    summary_through: int  # 0 without a summary; what lies between the two is left out
    summaries_made: int  # since the call before
    omitted: int
    truncated: bool
    degraded: tuple[str, ...]
    summary: str | None
    memories: list[dict[str, Any]]


class Ledger:
    """What a context must be held against: the messages of its conversation so far."""

    def __init__(self, count: Tokenizer, system: str | None, recalled_apart: bool) -> None:
        self.length = 0
        self._recalled_apart = recalled_apart  # in a user message just before the live turn
        self._count = count
        self._fixed = system is not None
        self._instruction_tokens = self._cost({"role": "system", "content": system})
        self._said_tokens = 0
        self._questions: list[int] = []
        self._question = ""  # the last
        self._summaries_seen = 0

    def add(self, message: Message) -> None:
        self.length += 1
        if formats.role_of(message) != "instruction":
            self._said_tokens += self._cost(message)
        elif not self._fixed:
            self._instruction_tokens = self._cost(message)
        if _is_question(message):
            self._questions.append(self.length)
            self._question = formats.said_in(message)

    def call(self, context: Context, summary_ends: list[int]) -> Call:
        window = context.turns
        questions = [at for at, message in enumerate(window) if _is_question(message)]
        if self._recalled_apart and not all(record.pinned for record in context.memories):
            apart = questions.pop(-2)
            window = window[:apart] + window[apart + 1 :]
        first = self._questions[-len(questions) :][0] if questions else self.length + 1
        # Within a tool loop, a context keeps the summary that it began with.
        shown_ends = [end for end in summary_ends if end < first and context.summary]
        made, self._summaries_seen = len(summary_ends) - self._summaries_seen, len(summary_ends)
        return Call(
            after_message=self.length,
            tokens=context.tokens,
            split=self._split(context, window),
            history_tokens=REQUEST_TOKENS + self._instruction_tokens + self._said_tokens,
            window_from=first,
            summary_through=max(shown_ends, default=0),
            summaries_made=made,
            omitted=context.omitted,
            truncated=context.truncated,
            degraded=context.degraded,
            summary=context.summary,
            memories=[_shown(record, self._question) for record in context.memories],
        )

    def _split(self, context: Context, window: list[Message]) -> dict[str, int]:
        instructions = REQUEST_TOKENS + self._instruction_tokens
        said = sum(message_cost(message, self._count) for message in window)
        data = context.tokens - instructions - said
        summary = self._count(data_block(ENGLISH, context.summary, ())) if context.summary else 0
        summary = min(data, summary) if context.memories else data
        return {
            "instructions": instructions,
            "summary": summary,
            "memories": data - summary,
            "window": said,
        }

    def _cost(self, message: Message) -> int:
        sent = formats.outgoing(message)
        return 0 if formats.is_empty(sent) else message_cost(sent, self._count)


def _is_question(message: Message) -> bool:
    return formats.role_of(message) == "user" and not formats.is_empty(formats.outgoing(message))


def _shown(record: Record, question: str) -> dict[str, Any]:
    """A record, less the ids that mean nothing outside this run."""
    return {
        "text": record.text,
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
