"""A turn: a user's message and all that follows it, put in an order that providers accept (C2).

A log holds whatever happened: a call whose tool crashed, a result that came late or twice, an
empty reply. A provider refuses the whole request for any of these. So within a turn:

- A result answers the nearest call before it that has its id, once. Real logs reuse ids.
- Results directly follow their calls. Anthropic's share one message and come first in it.
- Unanswered calls, orphan results and empty messages are left out.
- A Responses reasoning item is shown exactly when the item that it led to is.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from refmem.domain.messages import formats
from refmem.domain.messages.costs import MESSAGE_TOKENS, message_cost
from refmem.domain.messages.formats import Message
from refmem.domain.messages.tokens import Tokenizer
from refmem.domain.threads.log import Entry

_decode = json.JSONDecoder().raw_decode


class Item(NamedTuple):
    """A message of the log, read and counted once. `message` is shared: copy it to hand it out."""

    entry: Entry
    seq: int
    role: str
    message: Message  # as it is sent
    tokens: int
    text: str
    simple: bool = False  # a role and some text
    calls: Sequence[tuple[str, Message]] = ()
    results: Sequence[tuple[str, Message]] = ()
    signed_tokens: int = 0  # what its signed reasoning adds
    covers: int = 1  # how many messages of the log it shows
    altered: bool = False  # a view has shortened it, or made it up


@dataclass(slots=True)
class Turn:
    """Never changed once made. It has slots because every context reads every turn's fields."""

    seq: int  # of its first message
    items: tuple[Item, ...]  # as they were logged, with results that came in later turns
    shown: tuple[Item, ...]  # as they are sent; none unless the turn opens on a user message
    messages: list[Message]  # of `shown`
    tokens: int  # without signed reasoning, which a context may have to drop
    signed_tokens: int
    covers: int
    simple: bool


def read(entry: Entry, seq: int, count: Tokenizer) -> Item:
    message = _decode(entry.body)[0]
    if formats.is_simple(message) and (text := message["content"]).strip():
        role = formats.SIMPLE_ROLES[message["role"]]
        tokens = MESSAGE_TOKENS + count(text)
        return Item(entry, seq, role, message, tokens, formats.without_base64(text), True)
    item = Item(entry, seq, formats.role_of(message), message, 0, formats.said_in(message))
    return rewritten(item, formats.outgoing(message), count)


def rewritten(item: Item, message: Message, count: Tokenizer) -> Item:
    """`item` with another message to send."""
    signed = formats.blocks_of(message, *formats.SIGNED_BLOCKS)
    return item._replace(
        message=message,
        tokens=message_cost(message, count),
        simple=False,
        calls=formats.calls_in(message),
        results=formats.results_in(message),
        signed_tokens=message_cost({"content": signed}, count) - MESSAGE_TOKENS if signed else 0,
    )


def opens_turn(item: Item) -> bool:
    return item.role == "user" and (item.simple or not formats.is_empty(item.message))


def turn_of(items: tuple[Item, ...], count: Tokenizer) -> Turn:
    messages, tokens = [], 0
    for item in items:
        if not item.simple:
            break
        messages.append(item.message)
        tokens += item.tokens
    if not opens_turn(items[0]):
        return showing(items, ())
    if len(messages) == len(items):
        return Turn(items[0].seq, items, items, messages, tokens, 0, len(items), True)
    return showing(items, tuple(_arranged(items, count)))


def showing(items: tuple[Item, ...], shown: tuple[Item, ...]) -> Turn:
    signed_tokens = sum(item.signed_tokens for item in shown)
    tokens = sum(item.tokens for item in shown) - signed_tokens
    covers = sum(item.covers for item in shown)
    messages = [item.message for item in shown]
    return Turn(items[0].seq, items, shown, messages, tokens, signed_tokens, covers, False)


class _Answer(NamedTuple):
    item: Item
    result: Message  # the item's message, or one block of it


def answering(items: Sequence[Item]) -> list[int]:
    """The seqs of the messages that answer a call among `items`, in order."""
    return sorted({answer.item.seq for answer in _paired(items).values()})


def _arranged(items: Sequence[Item], count: Tokenizer) -> Iterator[Item]:
    answers = _paired(items)
    answer_seqs = {answer.item.seq for answer in answers.values()}
    reasoning: list[Item] = []  # waiting to see whether what it led to is shown
    due: list[_Answer] = []
    for item in items:
        if due and not formats.is_call_item(item.message):  # parallel Responses calls stay together
            yield from _results(due, count)
            due = []
        if item.message.get("type") == "reasoning":
            reasoning.append(item)
            continue
        shown = None if item.seq in answer_seqs else _less_unpaired(item, answers, count)
        if shown:
            yield from reasoning if item.role != "tool" else ()
            yield shown
            due += [answers[id(call)] for _, call in item.calls if id(call) in answers]
        reasoning = []
    yield from _results(due, count)


def _paired(items: Sequence[Item]) -> dict[int, _Answer]:
    """The answer to each call that has one, by the `id()` of the call."""
    answers = {}
    waiting: dict[str, list[Message]] = {}
    for item in items:
        for call_id, result in item.results:
            if waiting.get(call_id):
                answers[id(waiting[call_id].pop())] = _Answer(item, result)
        waiting.update((call_id, []) for call_id, _ in item.calls)
        for call_id, call in reversed(item.calls):
            waiting[call_id].append(call)
    return answers


def _less_unpaired(item: Item, answers: dict[int, _Answer], count: Tokenizer) -> Item | None:
    """What is left to show of a message that answers no call."""
    unpaired = {id(part) for _, part in (*item.calls, *item.results) if id(part) not in answers}
    if id(item.message) in unpaired or item.message.get("role") == "tool":
        return None
    if unpaired:
        item = rewritten(item, formats.without(item.message, unpaired), count)
    return None if formats.is_empty(item.message) else item


def _results(due: list[_Answer], count: Tokenizer) -> Iterator[Item]:
    """The messages that answer one group of calls, in the order in which they came."""
    due = sorted(due, key=lambda answer: answer.item.seq)
    yield from (answer.item for answer in due if answer.result is answer.item.message)
    in_blocks = [answer for answer in due if answer.result is not answer.item.message]
    if not in_blocks:
        return
    wanted = {id(answer.result) for answer in in_blocks}
    holders = list({answer.item.seq: answer.item for answer in in_blocks}.values())
    blocks = [block for item in holders for block in formats.blocks(item.message)]
    content = [block for block in blocks if id(block) in wanted]
    content += [block for block in blocks if block.get("type") != "tool_result"]
    if content == holders[0].message["content"]:
        yield holders[0]
    else:
        merged = rewritten(holders[0], {**holders[0].message, "content": content}, count)
        yield merged._replace(covers=len(holders))
