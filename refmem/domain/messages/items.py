"""An item: one message of the log, decoded and counted once, in the form in which it is sent."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from refmem.domain.messages import formats
from refmem.domain.messages.costs import MESSAGE_TOKENS, message_cost
from refmem.domain.messages.formats import Message
from refmem.domain.messages.tokens import Tokenizer
from refmem.domain.threads.log import Entry

_decode = json.JSONDecoder().raw_decode


class Item(NamedTuple):
    """`message` is shared between contexts: copy it to hand it out."""

    entry: Entry
    seq: int  # 0 for a message that refmem has made up
    role: str
    message: Message
    tokens: int
    text: str
    simple: bool = False  # a role and some text
    calls: Sequence[tuple[str, Message]] = ()
    results: Sequence[tuple[str, Message]] = ()
    signed_tokens: int = 0  # what its signed reasoning adds
    merged: tuple[int, ...] = ()  # the seqs of further messages that it shows
    altered: str = ""  # why it says less than the log does, as an explanation puts it

    @property
    def seqs(self) -> tuple[int, ...]:
        """The messages of the log that it shows."""
        return (self.seq, *self.merged) if self.seq else ()


def read(entry: Entry, seq: int, count: Tokenizer) -> Item:
    message = _decode(entry.body)[0]
    if formats.is_simple(message) and (text := message["content"]).strip():
        role = formats.SIMPLE_ROLES[message["role"]]
        tokens = MESSAGE_TOKENS + count(text)
        return Item(entry, seq, role, message, tokens, formats.without_base64(text), True)
    item = Item(entry, seq, formats.role_of(message), message, 0, formats.said_in(message))
    return rewritten(item, formats.outgoing(message), count)


def rewritten(item: Item, message: Message, count: Tokenizer, why: str = "") -> Item:
    """`item` with another message to send."""
    signed = formats.blocks_of(message, *formats.SIGNED_BLOCKS)
    return item._replace(
        message=message,
        tokens=message_cost(message, count),
        simple=False,
        calls=formats.calls_in(message),
        results=formats.results_in(message),
        signed_tokens=message_cost({"content": signed}, count) - MESSAGE_TOKENS if signed else 0,
        altered=why or item.altered,
    )


def made_up(text: str, count: Tokenizer) -> Item:
    """A user message that is not in the log."""
    message = {"role": "user", "content": text}
    tokens = message_cost(message, count)
    return Item(Entry("", 0, 0.0, ""), 0, "user", message, tokens, "", altered="made up")
