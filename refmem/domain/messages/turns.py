"""A turn: a user's message and all that follows it, in a form that providers accept (C2).

Some providers refuse a request that does not open on a user message. So where the assistant spoke
first, a short user message is made up to stand before it. `steps` mends the rest of a turn.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from refmem.domain.messages import formats, server_tools
from refmem.domain.messages.formats import Message
from refmem.domain.messages.items import Item, made_up
from refmem.domain.messages.labels import labels_for
from refmem.domain.messages.steps import Step, stands_alone, steps_of
from refmem.domain.messages.tokens import Tokenizer

_LEAST_STEP_TOKENS = 16


@dataclass(slots=True)
class Turn:
    """Never changed once made. It has slots because every context reads every turn's fields."""

    seq: int  # of its first message
    items: tuple[Item, ...]  # as they were logged, with results that came in later turns
    shown: tuple[Item, ...]  # as they are sent; none while it lacks a user message to open on
    messages: list[Message]  # of `shown`
    tokens: int  # without signed reasoning, which a context may have to drop
    signed_tokens: int
    covers: int  # how many messages of the log it shows
    simple: bool  # every message is a role and some text
    steps: Sequence[Step] = ()  # none for a simple turn, or for a shortened one
    server_tools: bool = False

    def crowds_out_all(self, max_tokens: int) -> bool:
        """Whether it has so many steps that it takes all the room, however they are shortened."""
        return len(self.steps) * _LEAST_STEP_TOKENS > max_tokens


def opens_turn(item: Item) -> bool:
    return item.role == "user" and (item.simple or not formats.is_empty(item.message))


def turn_of(items: tuple[Item, ...], count: Tokenizer, first: bool = False) -> Turn:
    """`first` is whether nothing was said before it, so that it may lack a user message."""
    messages, tokens = [], 0
    for item in items:
        if not item.simple:
            break
        messages.append(item.message)
        tokens += item.tokens
    if not opens_turn(items[0]):
        return opened(items, count) if first else showing(items, ())
    if len(messages) == len(items):
        return Turn(items[0].seq, items, items, messages, tokens, 0, len(items), True)
    return _of_steps(items, steps_of(items, count, labels_for(items[0].text)), count, items)


def opened(items: tuple[Item, ...], count: Tokenizer) -> Turn:
    """A turn that has no user message, behind one that is made up."""
    labels = labels_for(items[0].text)
    steps = steps_of((made_up(labels.opener, count), *items), count, labels)
    return _of_steps(items, steps, count, items)


def continued(turn: Turn, new: Sequence[Item], count: Tokenizer, first: bool) -> Turn:
    """`turn` with more messages. In a tool loop, only its last step is mended again."""
    items = (*turn.items, *new)
    if not (turn.steps and stands_alone(end := (*turn.steps[-1].items, *new))):
        return turn_of(items, count, first)
    steps = [*turn.steps[:-1], *steps_of(end, count, labels_for(items[0].text))]
    return _of_steps(items, steps, count, items if turn.server_tools else new)


def closed(turn: Turn, count: Tokenizer) -> Turn:
    """`turn` once the user has spoken again, when a call that has not run never will."""
    shown = server_tools.less_unpaired(turn.shown, turn.items, False, count)
    return _whole(turn.items, shown, turn.steps, True)


def showing(items: tuple[Item, ...], shown: tuple[Item, ...]) -> Turn:
    tokens = signed = covers = 0
    for item in shown:
        tokens += item.tokens
        signed += item.signed_tokens
        covers += 1 + len(item.merged) if item.seq else 0
    messages = [item.message for item in shown]
    return Turn(items[0].seq, items, shown, messages, tokens - signed, signed, covers, False)


def _of_steps(
    items: tuple[Item, ...], steps: Sequence[Step], count: Tokenizer, unchecked: Sequence[Item]
) -> Turn:
    shown = tuple([item for step in steps for item in step.shown])
    if served := any(map(server_tools.uses_server_tools, unchecked)):
        shown = server_tools.less_unpaired(shown, items, True, count)
    return _whole(items, shown, steps, served)


def _whole(
    items: tuple[Item, ...], shown: tuple[Item, ...], steps: Sequence[Step], served: bool
) -> Turn:
    """A made-up user message is not shown on its own."""
    turn = showing(items, shown if any(item.seq for item in shown) else ())
    turn.steps, turn.server_tools = steps, served
    return turn
