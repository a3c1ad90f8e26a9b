"""Calls of the tools that Anthropic runs itself, such as its web search (C2).

Both the call and its result are blocks of the assistant's messages, and Anthropic refuses either
one without the other. The exception is a call that is still to run. A reply ends with one when
Anthropic pauses a long turn, or when the reply also calls one of the application's tools. The next
request must then hold the call, followed by nothing but calls and results.
"""

from collections.abc import Iterable, Iterator, Sequence

from refmem.domain.messages import formats
from refmem.domain.messages.items import Item, rewritten
from refmem.domain.messages.steps import UNANSWERED
from refmem.domain.messages.tokens import Tokenizer


def uses_server_tools(item: Item) -> bool:
    blocks = formats.blocks(item.message)
    return any(b.get("type") in formats.SERVER_CALLS or formats.is_server_result(b) for b in blocks)


def less_unpaired(
    shown: Sequence[Item], logged: Sequence[Item], live: bool, count: Tokenizer
) -> tuple[Item, ...]:
    """`shown`, less the blocks that lack their partner. `logged` is the same turn in the log."""
    calls, results = _ids(shown)
    waiting = _ids(_open_end(shown))[0] - _ids(logged)[1] if live else set()
    unpaired = (calls ^ results) - waiting
    kept = []
    for item in shown:
        if gone := {id(block) for id_, block in _blocks(item) if id_ in unpaired}:
            item = rewritten(item, formats.without(item.message, gone), count, UNANSWERED)
        if not formats.is_empty(item.message):
            kept.append(item)
    return tuple(kept)


def _open_end(shown: Sequence[Item]) -> Iterator[Item]:
    """The messages at the end of a turn that are followed by nothing but calls and results."""
    for item in reversed(shown):
        yield item
        only_results = item.results and len(item.results) == len(formats.blocks(item.message))
        if not (item.calls or only_results):
            return


def _blocks(item: Item) -> Iterator[tuple[str, formats.Message]]:
    for block in formats.blocks(item.message):
        if formats.is_server_result(block):
            yield str(block["tool_use_id"]), block
        elif block.get("type") in formats.SERVER_CALLS:
            yield str(block.get("id")), block


def _ids(items: Iterable[Item]) -> tuple[set[str], set[str]]:
    """Of the calls, and of the results."""
    found = [(id_, formats.is_server_result(b)) for item in items for id_, b in _blocks(item)]
    return {id_ for id_, result in found if not result}, {id_ for id_, result in found if result}
