"""Signed reasoning goes back untouched or not at all (C6).

Anthropic signs a thinking block together with all that came before it, and refuses the block once
any of that has changed. So each context has a prefix hash, a digest of what it sends, and the reply
to it is stored with that prefix hash. A block is kept while what precedes it still has that digest.
A reply with no prefix hash was not asked for through a context, and is taken to have followed the
plain log.

OpenAI's reasoning items and Gemini's thought signatures do not depend on what precedes them, and
their providers refuse a call without them. They go only when their whole step is restated as text.
"""

import hashlib
import json
from collections.abc import Iterable, Iterator

from refmem.domain.messages import formats
from refmem.domain.messages.formats import Message
from refmem.domain.messages.items import Item
from refmem.domain.threads.log import add_of

STALE = "its signed reasoning is left out, because what precedes it has changed"


def prefix_hash_of(tools: str, messages: Iterable[Message], prefix_hash: str = "") -> str:
    """The hash of a request. Given the `prefix_hash` of its start, only `messages` are added."""
    prefix_hash = prefix_hash or _digest(tools)
    for message in messages:
        prefix_hash = _digest(prefix_hash + json.dumps(message, sort_keys=True))
    return prefix_hash


def still_valid(items: Iterable[Item], prefix_hash: str, plain_after: int | None) -> Iterator[Item]:
    """`items`, less the reasoning that was signed after anything but what now precedes it.

    `prefix_hash` is of all that goes before the items. If that and the items are just the log from
    its start, `plain_after` is the seq of its instruction, or 0.
    """
    before_add: dict[str, str] = {}  # the messages of one add share the prefix hash of one context
    for item in items:
        expected = before_add.setdefault(add_of(item.entry.id), prefix_hash)
        if item.signed_tokens:
            plain = plain_after is not None and item.seq > plain_after
            if not (item.entry.prefix_hash == expected if item.entry.prefix_hash else plain):
                item = unsigned(item, STALE)
        if item.altered:
            before_add, plain_after = dict.fromkeys(before_add, ""), None
        elif plain_after is not None:
            plain_after = max(plain_after, item.seq)  # a late result changes what follows it
        prefix_hash = prefix_hash_of("", [item.message], prefix_hash)
        yield item


def unsigned(item: Item, why: str) -> Item:
    if not item.signed_tokens:
        return item
    signed = {id(block) for block in formats.blocks_of(item.message, *formats.SIGNED_BLOCKS)}
    return item._replace(
        message=formats.without(item.message, signed),
        tokens=item.tokens - item.signed_tokens,
        signed_tokens=0,
        altered=item.altered or why,
    )


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "replace")).hexdigest()[:24]
