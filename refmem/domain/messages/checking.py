"""Messages on their way in: checked before anything is written, and stored as they came (L3).

Only what would make a message unreadable is refused, such as a format that refmem does not
understand. An empty message, or a result whose call is missing, is a fact about the conversation:
the log keeps it and a context leaves it out.
"""

import json
from json.encoder import encode_basestring
from typing import Any, NamedTuple

from refmem.domain.errors import InvalidInput
from refmem.domain.messages import formats
from refmem.domain.messages.words import message_in_words
from refmem.domain.threads.log import Entry
from refmem.domain.values import encoded, plain, to_json, within

__all__ = ["Checked", "check_messages", "check_stored", "describe", "to_json"]

MAX_MESSAGE_BYTES = 16 * 1024 * 1024
MAX_MESSAGES = 10_000

_EXAMPLE = '{"role": "user", "content": "Hello"}'
_CONVERT = f"Convert it to OpenAI's or Anthropic's format, as in {_EXAMPLE}"


class Checked(NamedTuple):
    body: str  # JSON on one line
    role: str  # "user", "assistant", "instruction", "tool" or "other"
    text: str  # what was said: no media, tool output, tool arguments or reasoning
    speaker: str  # its `name`, or ""
    calls_tool: bool
    signed: bool  # holds signed reasoning


def check_messages(message_or_list: object) -> list[Checked]:
    if not isinstance(message_or_list, (list, tuple)):
        return [_check(message_or_list, "The message")]
    if not 0 < len(message_or_list) <= MAX_MESSAGES:
        raise InvalidInput(
            f"One add takes from 1 to {MAX_MESSAGES:,} messages, not {len(message_or_list):,}"
        )
    return [_check(each, f"Message {n}") for n, each in enumerate(message_or_list, 1)]


def check_stored(message: object) -> Checked:
    """A message of an export. Its store has accepted it, so its format is not held against it."""
    return _check(message, "The message", stored=True)


def _check(value: Any, what: str, stored: bool = False) -> Checked:
    if formats.is_simple(value) and len(text := value["content"]) <= MAX_MESSAGE_BYTES:
        role = formats.SIMPLE_ROLES[value["role"]]
        body = f'{{"role":"{value["role"]}","content":{encode_basestring(text)}}}'
        said = formats.without_base64(text) if text.strip() else ""
        return Checked(within(body, what, MAX_MESSAGE_BYTES), role, said, "", False, False)
    from refmem.domain.messages.foreign import foreign_format  # Plain text does not need it.

    message = plain(value, what, MAX_MESSAGE_BYTES)
    if not stored and isinstance(message, dict) and (format := foreign_format(message)):
        raise InvalidInput(f"{what} {format}, which refmem does not read. {_CONVERT}")
    if fault := _fault(message):
        raise InvalidInput(f"{what} {fault}")
    name = message.get("name") if "role" in message else None
    return Checked(
        body=encoded(message, what, MAX_MESSAGE_BYTES),
        role=formats.role_of(message),
        text=formats.said_in(message),
        speaker=name if isinstance(name, str) else "",
        calls_tool=bool(formats.calls_in(message)),
        signed=bool(formats.blocks_of(message, *formats.SIGNED_BLOCKS)),
    )


def _fault(message: Any) -> str:
    if not isinstance(message, dict):
        return f"must be a dict such as {_EXAMPLE}, not {type(message).__name__}"
    role, content, calls = message.get("role"), message.get("content"), message.get("tool_calls")
    if role is None and "model" in message and message.keys() & {"choices", "output"}:
        part = "choices[0].message" if "choices" in message else "output"
        return f"is a whole response. Add its {part}"
    if role is None and (message.get("type") == "message" or not _is_word(message.get("type"))):
        return f'needs a "role", as in {_EXAMPLE}, or the "type" of a Responses item'
    if role is not None and not (isinstance(role, str) and role in formats.ROLES):
        return f"has the role {role!r:.40}. Use one of: {', '.join(formats.ROLES)}"
    if not (content is None or isinstance(content, str) or _is_dicts(content)):
        return 'must have text, a list of blocks or None as its "content". Use json.dumps for data'
    if not (calls is None or _is_dicts(calls)):
        return 'must have a list of dicts as its "tool_calls"'
    return ""


def _is_word(value: object) -> bool:
    return isinstance(value, str) and value != ""


def _is_dicts(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(each, dict) for each in value)


def describe(entry: Entry) -> tuple[str, str]:
    """A message's role, and what it said and did as plain text, for a summariser."""
    message = json.loads(entry.body)
    return formats.role_of(message), message_in_words(message)
