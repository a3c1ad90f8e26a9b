"""Playing a conversation into a memory, and noting what the model would be sent at each call.

The memory is new and lives in the process, so a replay never touches an application's store.
Queued work is done after every message, as by a worker that always keeps up.
"""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from refmem import Context, Memory, Policy, Record
from refmem.api.wiring import _tokenizer, open_store
from refmem.cli.conversations import Conversation, naming
from refmem.domain import formats
from refmem.domain.costs import REQUEST_TOKENS, message_cost
from refmem.domain.data_block import data_block
from refmem.domain.errors import BudgetTooSmall
from refmem.domain.formats import Message
from refmem.domain.log import Summary
from refmem.domain.scope import ThreadKey
from refmem.domain.tokens import Tokenizer

_MODEL = ("assistant", "other")  # the roles of what a model writes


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


@dataclass(frozen=True)
class Replayed:
    conversation: Conversation
    calls: list[Call]
    summaries_made: int  # with any that came after the last call


class _WatchedStore:
    """A store that notes where each summary ends, which a context does not say."""

    def __init__(self) -> None:
        self._store = open_store(None)
        self.summary_ends: list[int] = []

    async def commit_summary(
        self, key: ThreadKey, incarnation: str, previous_id: str, summary: Summary, now: float
    ) -> bool:
        if won := await self._store.commit_summary(key, incarnation, previous_id, summary, now):
            self.summary_ends.append(summary.through_seq)
        return bool(won)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._store, name)


class Player:
    """Conversations of one user share long-term memory. One that names no user stands alone."""

    def __init__(self, policy: Policy, system: str | None, settings: dict[str, Any]) -> None:
        self._system = system
        self._recalled_apart = policy.memories_at == "turn"
        self._count = _tokenizer(settings.get("tokenizer"))
        self._store = _WatchedStore()
        self._now = time.time()
        self._users: dict[str | int, str] = {}
        self._played = 0
        self._memory = Memory(
            self._store,
            llm=settings.get("llm"),
            embedder=settings.get("embedder"),
            tokenizer=self._count,
            clock=lambda: self._now,
            policy=replace(policy, ttl=None),  # a pause in a conversation must not end it
            background=False,
        )

    def close(self) -> None:
        self._memory.close()

    def play(self, conversation: Conversation, advance: Callable[[], None]) -> Replayed:
        self._played += 1
        self._store.summary_ends.clear()
        user = self._users.setdefault(conversation.user or self._played, str(self._played))
        thread = self._memory.user(user).thread(str(self._played))
        log = _Log(self._count, self._system, self._recalled_apart)
        calls: list[Call] = []
        due = set(_calls_after(conversation.messages))
        steps = zip(conversation.messages, conversation.times, conversation.places, strict=True)
        for message, at, place in steps:
            self._now = at.timestamp() if at else self._now
            with naming(place):
                thread.add(message, at=at)
            log.add(message)
            self._memory.flush()
            if log.length in due:
                try:
                    context = thread.context(system=self._system)
                except BudgetTooSmall as error:
                    raise BudgetTooSmall(f"{place}: {error}") from None
                calls.append(log.call(context, self._store.summary_ends))
            advance()
        return Replayed(conversation, calls, len(self._store.summary_ends))


def _calls_after(messages: list[Message]) -> Iterator[int]:
    """How many messages precede each call: before each reply, and at the end if one is owed."""
    roles = [formats.role_of(message) for message in messages]
    for at in range(roles.index("user") + 1 if "user" in roles else len(roles), len(roles)):
        # One Responses reply is several items, and at most one of them has a role.
        is_item = "role" not in messages[at] or "role" not in messages[at - 1]
        if roles[at] in _MODEL and not (is_item and roles[at - 1] in _MODEL):
            yield at
    if "user" in roles and roles[-1] in ("user", "tool"):
        yield len(roles)


class _Log:
    """The messages so far, to tell which of them a context holds and what its parts cost."""

    def __init__(self, count: Tokenizer, system: str | None, recalled_apart: bool) -> None:
        self.length = 0
        self._recalled_apart = recalled_apart  # in a user message just before the live turn
        self._count = count
        self._fixed = system is not None
        self._instruction_tokens = self._cost({"role": "system", "content": system})
        self._said_tokens = 0
        self._questions: list[int] = []
        self._summaries_seen = 0

    def add(self, message: Message) -> None:
        self.length += 1
        if formats.role_of(message) != "instruction":
            self._said_tokens += self._cost(message)
        elif not self._fixed:
            self._instruction_tokens = self._cost(message)
        if _is_question(message):
            self._questions.append(self.length)

    def call(self, context: Context, summary_ends: list[int]) -> Call:
        window = context.turns
        questions = [at for at, message in enumerate(window) if _is_question(message)]
        if self._recalled_apart and not all(record.pinned for record in context.memories):
            apart = questions.pop(-2)
            window = window[:apart] + window[apart + 1 :]
        first = self._questions[-len(questions)] if questions else self.length + 1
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
            memories=[_shown(record) for record in context.memories],
        )

    def _split(self, context: Context, window: list[Message]) -> dict[str, int]:
        instructions = REQUEST_TOKENS + self._instruction_tokens
        said = sum(message_cost(message, self._count) for message in window)
        data = context.tokens - instructions - said
        summary = self._count(data_block(context.summary, ())) if context.summary else 0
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


def _shown(record: Record) -> dict[str, Any]:
    """A record, less the ids that mean nothing outside this run."""
    return {
        "text": record.text,
        "type": record.type,
        "pinned": record.pinned,
        "conversation": int(record.source_thread or 0),
        "message": record.source_seq,
        "score": None if record.score is None else round(record.score, 3),
        "why": {signal: round(value, 3) for signal, value in record.why.items()},
    }
