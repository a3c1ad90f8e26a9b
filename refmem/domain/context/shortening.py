"""Making a live turn fit when it is larger than the budget (C4).

Only the view is shortened, never the log, and every cut leaves a marker. What matters least goes
first, and only as far as it must:

1. Tool output, the longest first, down to a quarter of the room each.
2. The output of all but the latest calls, which the model has already acted on.
3. Long arguments.
4. Earlier calls altogether, the oldest first.
5. The latest output.
6. Signed reasoning.
7. The latest calls, if there are many, down to one.
8. Text and media.
9. All but the user's message.
"""

import sys
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from refmem.domain.context.signatures import unsigned
from refmem.domain.messages import formats
from refmem.domain.messages.costs import IMAGE_TOKENS
from refmem.domain.messages.formats import Message
from refmem.domain.messages.tokens import Tokenizer
from refmem.domain.messages.turns import Item, Turn, answering, rewritten, showing, turn_of
from refmem.domain.values import compact_json

_ALL = sys.maxsize
_STUB_CHARS = 80
_LEAST_CALL_TOKENS = 8
_MEDIA_CHARS = 4 * IMAGE_TOKENS
_NEVER_CUT_ALONE = (*formats.SIGNED_BLOCKS, "server_tool_use", "mcp_tool_use")


class _Keep(NamedTuple):
    """How much is kept: characters of each kind of text, and numbers of results."""

    output: int = _ALL
    earlier_output: int = _ALL
    arguments: int = _ALL
    earlier_results: int = _ALL
    reasoning: int = _ALL  # all or nothing
    results: int = _ALL
    text: int = _ALL


def clipped(text: str, chars: int) -> str:
    """The start and the end of `text`, `chars` in all, around a marker; or all, if that is less."""
    marker = f"[... {len(text) - chars} characters truncated ...]"
    if len(text) <= chars + len(marker):
        return text
    return text[: chars - chars // 3] + marker + text[len(text) - chars // 3 :]


def largest(fits: Callable[[int], bool], low: int, high: int) -> int:
    """A number from `low`, which fits, to `high`, that fits where the next does not.

    It is sought from below, so the work depends on the budget and not on the size of the text.
    """
    step = 64
    while low < high:
        probe = min(low + step, (low + high + 1) // 2)
        if fits(probe):
            low, step = probe, step * 4
        else:
            high = probe - 1
    return low


def shortened(turn: Turn, room: int, count: Tokenizer, *, text_too: bool = True) -> Turn | None:
    """As much of `turn` as fits in `room`, or None if not even a stub does."""
    stages = [
        ("output", room),  # in characters, which is about a quarter of it
        ("earlier_output", 0),
        ("arguments", _STUB_CHARS),
        ("earlier_results", 0),
        ("output", 0),
        ("reasoning", 0),
        ("results", 1),
        ("text", _STUB_CHARS),
    ]
    longest = max(_MEDIA_CHARS, sum(len(item.entry.body) for item in turn.items))
    keep = _Keep(earlier_results=max(0, room) // _LEAST_CALL_TOKENS)
    for field, least in stages if text_too else stages[:-1]:

        def cut(amount: int, keep: _Keep = keep, field: str = field) -> Turn:
            return _cut(turn, keep._replace(**{field: amount}), count)

        def fits(amount: int, cut: Callable[[int], Turn] = cut) -> bool:
            view = cut(amount)
            return view.tokens + view.signed_tokens <= room

        if fits(least):
            return cut(largest(fits, least, min(longest, getattr(keep, field))))
        keep = keep._replace(**{field: least})
    return _stub(turn, room, count) if text_too else None


def _cut(turn: Turn, keep: _Keep, count: Tokenizer) -> Turn:
    calls = [item.seq for item in turn.shown if item.calls]
    answers = list(answering(turn.items))
    earlier = sum(seq < calls[-1] for seq in answers) if calls else 0
    gone = set(answers[: max(0, earlier - keep.earlier_results, len(answers) - keep.results)])
    if gone:  # without their results, the calls are left out like any that was never answered
        turn = turn_of(tuple(item for item in turn.items if item.seq not in gone), count)
    return showing(turn.items, tuple(_cut_items(turn, keep, len(gone), count)))


def _cut_items(turn: Turn, keep: _Keep, gone: int, count: Tokenizer) -> Iterator[Item]:
    last_call = max((at for at, item in enumerate(turn.shown) if item.calls), default=0)
    note = f"[... {gone} earlier tool results truncated ...]\n" if gone else ""
    for at, item in enumerate(turn.shown):
        if item.signed_tokens and not keep.reasoning:
            item = unsigned(item)
        output = keep.output if at > last_call else min(keep.output, keep.earlier_output)
        message = _cut_message(item.message, keep._replace(output=output), note)
        note = "" if item.results else note
        same = message == item.message
        yield item if same else rewritten(item, message, count)._replace(altered=True)


def _cut_message(message: Message, keep: _Keep, note: str) -> Message:
    if formats.is_result_item(message) or message.get("role") in ("tool", "function"):
        return _cut_result(message, keep.output, note)
    if formats.is_call_item(message):
        return _cut_call(message, keep.arguments)
    if "role" not in message:
        return message
    cut = dict(message)
    if message.get("tool_calls"):
        cut["tool_calls"] = [_cut_call(call, keep.arguments) for call in message["tool_calls"]]
    if isinstance(message.get("content"), str):
        cut["content"] = clipped(message["content"], keep.text)
    elif blocks := formats.blocks(message):
        text_type = formats.text_type(message)
        blocks = _less_own_tools(blocks, min(keep.output, keep.text))
        cut["content"] = [_cut_block(block, keep, note, text_type) for block in blocks]
    return cut


def _less_own_tools(blocks: list[Message], chars: int) -> list[Message]:
    """What Anthropic's own tools return cannot be edited, so it goes whole, and its call too."""
    results = (each for each in blocks if str(each.get("type")).endswith("_tool_result"))
    gone = [id for each in results if (id := each.get("tool_use_id")) and _chars(each) > chars]
    marker = {"type": "text", "text": "[... a tool's result truncated ...]"}
    kept = (each for each in blocks if each.get("id") not in gone)
    return [marker if each.get("tool_use_id") in gone else each for each in kept]


def _cut_block(block: Message, keep: _Keep, note: str, text_type: str) -> Message:
    if block.get("type") == "tool_result":
        return _cut_result(block, keep.output, note)
    if block.get("type") == "tool_use":
        return _cut_call(block, keep.arguments)
    if formats.is_text(block):
        return {**block, "text": clipped(block["text"], keep.text)}
    if block.get("type") in _NEVER_CUT_ALONE or _chars(block) <= keep.text:
        return block
    return {"type": text_type, "text": f"[... {block.get('type')} truncated ...]"}


def _cut_result(result: Message, chars: int, note: str) -> Message:
    key = formats.output_key(result)
    output = result.get(key) or ""
    takes_text = result.get("type") in ("function_call_output", "custom_tool_call_output")
    if key == "output" and not (takes_text or isinstance(result.get(key), str)):
        return result  # a screenshot, say, which can only go with its call
    if isinstance(output, str):
        return {**result, key: note + clipped(output, chars)} if note or output else result
    parts = output if isinstance(output, list) else [output]
    if not note and sum(map(_chars, parts)) <= chars:
        return result
    lost = "" if all(map(_is_text, parts)) else "[... media truncated ...]"
    return {**result, key: note + clipped(formats.text_of(parts), chars) + lost}


def _cut_call(call: Message, chars: int) -> Message:
    """Arguments must stay a JSON object, so what is left of them becomes one of its values."""
    holder, key = formats.arguments_at(call)
    arguments = holder.get(key)
    written = arguments if isinstance(arguments, str) else compact_json(arguments)
    if len(written) <= chars + _STUB_CHARS:
        return call
    stub = {"truncated": clipped(written, chars)}
    cut = {**holder, key: compact_json(stub) if isinstance(arguments, str) else stub}
    return cut if holder is call else {k: cut if v is holder else v for k, v in call.items()}


def _is_text(part: Any) -> bool:
    return isinstance(part, dict) and formats.is_text(part)


def _chars(part: Any) -> int:
    if _is_text(part):
        return len(part["text"])
    is_image = isinstance(part, dict) and part.get("type") in formats.IMAGE_BLOCKS
    is_file = isinstance(part, dict) and part.get("type") in formats.FILE_BLOCKS
    return _MEDIA_CHARS if is_image or is_file else len(compact_json(part))


def _stub(turn: Turn, room: int, count: Tokenizer) -> Turn | None:
    question = turn.items[0]

    def stub(chars: int) -> Item:
        whole = chars == len(question.text) and any(item.results for item in turn.items)
        marker = "\n[... tool results truncated ...]" if whole else "[... truncated]"
        message = {"role": "user", "content": question.text[:chars] + marker}
        return rewritten(question, message, count)._replace(altered=True)

    if stub(0).tokens > room:
        return None
    chars = largest(lambda chars: stub(chars).tokens <= room, 0, len(question.text))
    return showing(turn.items, (stub(chars),))
