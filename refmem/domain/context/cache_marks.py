"""Keeping Anthropic's `cache_control` marks within its rules (C2).

An application marks the newest message at each turn, so the marks pile up in the log. Anthropic
refuses a request with more than four, counting those of the tools and the instructions, and one in
which a mark of five minutes precedes a mark of an hour. The last marks stay, since each caches all
that precedes it. Signed reasoning does not depend on marks, so they can be taken off at the end.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from refmem.domain.messages.costs import message_cost
from refmem.domain.messages.formats import CACHE_MARK, Message
from refmem.domain.messages.tokens import Tokenizer

MAX_MARKS = 4


def unmark(first: Sequence[Message], turns: Sequence[Message], tools: str, count: Tokenizer) -> int:
    """Take the surplus marks off these copies of messages, in place. Returns the tokens saved."""
    places = MAX_MARKS - tools.count(f'"{CACHE_MARK}": {{')
    fixed, moving = _marks(first), _marks(turns)
    kept = _last(fixed, places)
    kept += _last(moving, places - len(kept))
    hours = [at for at, (_, part) in enumerate(kept) if _lasts_an_hour(part)]
    too_short = [part for _, part in kept[: max(hours, default=0)] if not _lasts_an_hour(part)]
    staying = {id(part) for _, part in kept} - set(map(id, too_short))
    saved = 0
    for message, part in fixed + moving:
        if id(part) not in staying:
            saved += message_cost(message, count)
            del part[CACHE_MARK]
            saved -= message_cost(message, count)
    return saved


def _marks(messages: Sequence[Message]) -> list[tuple[Message, Message]]:
    return [(message, part) for message in messages for part in _marked(message)]


def _marked(part: Any) -> Iterator[Message]:
    if isinstance(part, dict):
        for key in ("content", "tool_calls"):
            for inner in part[key] if isinstance(part.get(key), list) else ():
                yield from _marked(inner)
        if part.get(CACHE_MARK):
            yield part


def _last(marks: list[tuple[Message, Message]], number: int) -> list[tuple[Message, Message]]:
    return marks[-number:] if number > 0 else []


def _lasts_an_hour(part: Message) -> bool:
    return isinstance(mark := part[CACHE_MARK], dict) and mark.get("ttl") == "1h"
