"""LangChain's messages as a log holds them: in OpenAI's chat format, which suits any model."""

import json
from collections.abc import Sequence
from typing import Any

from langchain_core.messages import (
    AIMessage,
    AnyMessage,
    BaseMessage,
    convert_to_messages,
    convert_to_openai_messages,
)

from refmem.domain.messages import formats
from refmem.domain.messages.formats import Message


def stored(message: BaseMessage) -> list[Message]:
    """Mostly one message, but a user's message with tool results in it becomes several."""
    if isinstance(message, AIMessage):
        # Its other blocks repeat `tool_calls`, or are valid only with ids that would be lost.
        signed = formats.blocks_of({"content": _blocks(message)}, *formats.SIGNED_BLOCKS)
        text = str(message.text)
        content: Any = [*signed, {"type": "text", "text": text}] if signed else text
        message = AIMessage(content, name=message.name, tool_calls=message.tool_calls)
    return convert_to_openai_messages([message])


def restored(turns: Sequence[Message], recent: Sequence[BaseMessage]) -> list[AnyMessage]:
    """A turn that is one of the `recent` messages unchanged is that very message.

    So a tool loop keeps what providers want back and the log's format has no place for.
    """
    originals: dict[str, Any] = {
        _key(formats.outgoing(each[0])): message
        for message in recent
        if message.type in ("ai", "tool") and len(each := stored(message)) == 1
    }
    messages: list[Any] = [
        originals.get(_key(turn) if _in_tool_loop(turn) else "") or convert_to_messages([turn])[0]
        for turn in turns
    ]
    return messages


def not_yet_logged(
    messages: Sequence[BaseMessage], log: Sequence[Message]
) -> Sequence[BaseMessage]:
    """What follows the longest start of `messages` that the log ends with.

    Only words are compared, because applications that resend a history often leave tools out.
    """
    held = [words for words in map(_words, log) if words]
    said = [(n, words) for n, m in enumerate(messages) if (words := _words(stored(m)[-1]))]
    for count in range(len(said), 0, -1) if held else ():
        if all(said[count - n][1] == held[-n] for n in range(1, min(count, len(held)) + 1)):
            return messages[said[count - 1][0] + 1 :]
    return messages


def _words(message: Message) -> tuple[str, str] | None:
    role, text = formats.role_of(message), formats.said_in(message)
    return (role, text) if text and role in ("user", "assistant") else None


def _blocks(message: BaseMessage) -> list[Message]:
    return [block for block in message.content if isinstance(block, dict)]


def _in_tool_loop(turn: Message) -> bool:
    """Only these have ids that make them unique; two plain messages may be alike."""
    return bool(formats.calls_in(turn) or formats.results_in(turn))


def _key(message: Message) -> str:
    return json.dumps(message, sort_keys=True)
