"""Cutting one message down in any format, so that it stays valid and shows where it was cut."""

import sys
from itertools import chain, repeat
from typing import Any, NamedTuple

from refmem.domain.messages import formats
from refmem.domain.messages.costs import IMAGE_TOKENS
from refmem.domain.messages.formats import Message
from refmem.domain.messages.words import clipped
from refmem.domain.values import compact_json

ALL = sys.maxsize
STUB_CHARS = 80
MEDIA_CHARS = 4 * IMAGE_TOKENS  # the text that a picture or a file counts as
_NEVER_CUT_ALONE = (*formats.SIGNED_BLOCKS, *formats.SERVER_CALLS)


class Chars(NamedTuple):
    """How many characters are kept of each text, by its kind."""

    output: int
    arguments: int
    text: int


def cut_message(message: Message, keep: Chars, note: str) -> Message:
    """`note` goes before the output of its first result."""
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
        notes = chain([note], repeat(""))  # results come first in a message
        cut["content"] = [_cut_block(block, keep, next(notes), text_type) for block in blocks]
    return cut


def _less_own_tools(blocks: list[Message], chars: int) -> list[Message]:
    """What Anthropic's own tools return cannot be edited, so it goes whole, and its call too."""
    results = filter(formats.is_server_result, blocks)
    gone = [id for each in results if (id := each.get("tool_use_id")) and _chars(each) > chars]
    marker = {"type": "text", "text": "[... a tool's result truncated ...]"}
    kept = (each for each in blocks if each.get("id") not in gone)
    return [marker if each.get("tool_use_id") in gone else each for each in kept]


def _cut_block(block: Message, keep: Chars, note: str, text_type: str) -> Message:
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
    if len(written) <= chars + STUB_CHARS:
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
    return MEDIA_CHARS if is_image or is_file else len(compact_json(part))
