"""What a message costs (C1).

Everything that is sent is counted: text, names, ids, arguments, and fields and blocks that refmem
does not know. Providers do not publish how they lay out tool calls, so the allowances err high.
Pictures have one price, because the size of a file says nothing of what a model charges for it.
"""

import json
from typing import Any

from refmem.domain.errors import InvalidInput
from refmem.domain.messages import formats
from refmem.domain.messages.formats import FILE_BLOCKS, IMAGE_BLOCKS, Message, is_simple, is_text
from refmem.domain.messages.tokens import Tokenizer
from refmem.domain.values import compact_json, dumped

REQUEST_TOKENS = 3  # the start of the reply
MESSAGE_TOKENS = 4  # the role, and the marks around a message
PART_TOKENS = 4  # the marks around a call, a result or a block that is not text
IMAGE_TOKENS = 1400  # 1024 x 1024 at the dearer of OpenAI and Anthropic
SMALL_IMAGE_TOKENS = 85  # with "detail": "low"
FILE_CHARS_PER_TOKEN = 200  # of base64 audio or PDF, which never costs less than a picture
CIPHER_CHARS_PER_TOKEN = 4  # of encrypted reasoning, which is charged as the text it hides

_CIPHERS = ("signature", "thought_signature", "encrypted_content")
_REASONING = (*formats.REASONING_FIELDS, *formats.SIGNATURE_FIELDS)


def message_cost(message: Message, count: Tokenizer) -> int:
    if is_simple(message):
        return MESSAGE_TOKENS + count(message["content"])
    if message.get("type") in IMAGE_BLOCKS:
        return MESSAGE_TOKENS + IMAGE_TOKENS
    return MESSAGE_TOKENS + _fields_cost(message, count)


def reasoning_cost(message: Message, count: Tokenizer) -> int:
    """The part of a message's cost that is the model's reasoning, in the open or encrypted."""
    if formats.is_reasoning_item(message):
        return message_cost(message, count)
    holders = [message, *(message.get("tool_calls") or ())]
    fields = [{key: each[key]} for each in holders for key in _REASONING if key in each]
    signed = formats.blocks_of(message, *formats.SIGNED_BLOCKS)
    return sum(_fields_cost(field, count) for field in fields) + _value_cost(signed, count)


def _fields_cost(part: Message, count: Tokenizer) -> int:
    total = 0
    for key, value in part.items():
        if key in ("role", "type") and isinstance(value, str):
            continue
        if key in _CIPHERS and isinstance(value, str):
            total += 1 + len(value) // CIPHER_CHARS_PER_TOKEN
        elif key in ("input", "arguments") and not isinstance(value, str):
            total += count(json.dumps(value, ensure_ascii=False))
        elif key in ("content", "output"):
            total += _value_cost(value, count)
        else:
            total += 1 + _value_cost(value, count)
    return total


def _value_cost(value: Any, count: Tokenizer) -> int:
    if isinstance(value, str):
        return count(value)
    if isinstance(value, list):
        return sum(1 + _value_cost(each, count) for each in value)
    if isinstance(value, dict):
        return _part_cost(value, count)
    return 0 if value is None else count(str(value))


def _part_cost(part: Message, count: Tokenizer) -> int:
    kind = part.get("type")
    if is_text(part) and len(part) == 2:
        return count(part["text"])
    if kind in IMAGE_BLOCKS:
        image = part["image_url"] if isinstance(part.get("image_url"), dict) else part
        return SMALL_IMAGE_TOKENS if image.get("detail") == "low" else IMAGE_TOKENS
    if kind in FILE_BLOCKS and not _holds_text(part):
        return max(IMAGE_TOKENS, len(compact_json(part)) // FILE_CHARS_PER_TOKEN)
    if kind == "redacted_thinking":
        return PART_TOKENS + len(str(part.get("data"))) // CIPHER_CHARS_PER_TOKEN
    if kind is None and not part.keys() & {"arguments", "google", *_CIPHERS}:
        return count(json.dumps(part, ensure_ascii=False))  # free-form data: its keys are sent too
    return PART_TOKENS + _fields_cost(part, count)


def _holds_text(document: Message) -> bool:
    source = document.get("source")
    return isinstance(source, dict) and source.get("type") in ("text", "content")


def tools_text(tools: object) -> str:
    """Tool schemas as they are counted and compared."""
    if not tools:
        return ""
    try:
        return json.dumps(tools, ensure_ascii=False, default=dumped)
    except (TypeError, ValueError, RecursionError):
        raise InvalidInput("tools must be the JSON schemas that you send to the model") from None


class Meter:
    """A tokenizer that remembers what it said of texts that come back on every turn.

    It keeps their hashes and not the texts, so it holds nothing that would have to be erased.
    """

    __slots__ = ("_known", "count")

    def __init__(self, count: Tokenizer) -> None:
        self.count = count
        self._known: dict[int, int] = {}

    def recurring(self, text: str) -> int:
        tokens = self._known.get(hash(text))
        if tokens is None:
            if len(self._known) >= 256:
                self._known.clear()
            tokens = self._known[hash(text)] = self.count(text)
        return tokens
