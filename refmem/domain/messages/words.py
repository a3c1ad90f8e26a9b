"""Messages as plain text, for a reader that takes no provider's format, and clipping such text."""

from collections.abc import Callable
from typing import Any

from refmem.domain.messages import formats
from refmem.domain.messages.formats import Message
from refmem.domain.messages.labels import ENGLISH
from refmem.domain.values import compact_json

_ARGUMENTS = ("arguments", "input", "action", "actions", "operation")


def message_in_words(message: Message) -> str:
    """What a message said and did: its results, its text and its calls, without reasoning."""
    results = [result for _, result in formats.results_in(message)]
    lines = list(map(result_in_words, results))
    if not any(result is message for result in results):
        lines.append(speech_in_words(message))
    lines += ["[called {}({})]".format(*call_in_words(c)) for _, c in formats.calls_in(message)]
    return formats.without_base64("\n".join(filter(None, lines)))


def author_of(message: Message) -> str:
    """Who wrote a message, for a person to read: its role, or the type of an item that has none."""
    role = formats.role_of(message)
    if role in ("user", "assistant", "tool"):
        return role
    return str(message.get("role") or message["type"])


def speech_in_words(message: Message) -> str:
    return _in_words(message.get("content") or message.get("refusal")) if "role" in message else ""


def call_in_words(call: Message) -> tuple[str, str]:
    """The name of the tool, and the arguments."""
    holder, _ = formats.arguments_at(call)
    arguments = next((holder[key] for key in _ARGUMENTS if key in holder), "")
    written = arguments if isinstance(arguments, str) else compact_json(arguments)
    return str(holder.get("name") or call.get("type")), written


def result_in_words(result: Message) -> str:
    words = _in_words(result.get(formats.output_key(result)))
    return f"[error] {words}" if result.get("is_error") else words


def clipped(text: str, chars: int, marker: str = ENGLISH.cut) -> str:
    """The start and the end of `text`, `chars` in all, around a marker; or all, if that is less."""
    if len(text) <= chars or len(text) <= chars + len(marker := marker.format(len(text) - chars)):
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


def _in_words(content: Any) -> str:
    if not isinstance(content, list | dict):
        return "" if content is None else str(content)
    parts = content if isinstance(content, list) else [content]
    return "\n".join(filter(None, map(_block_in_words, parts)))


def _block_in_words(block: Any) -> str:
    if isinstance(block, dict) and formats.is_text(block):
        return str(block["text"])
    if not isinstance(block, dict) or "type" not in block:
        return compact_json(block)
    told_elsewhere = block["type"] in ("tool_use", "tool_result", *formats.SIGNED_BLOCKS)
    return "" if told_elsewhere else f"[{block['type']}]"
