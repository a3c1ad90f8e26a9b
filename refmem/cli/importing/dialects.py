"""One message from a file, as a message that a provider accepts.

OpenAI's and Anthropic's messages pass as they are. ShareGPT's and LangChain's become OpenAI chat
messages. A file's own bookkeeping (ids and times) is taken off, because a provider would refuse it.
An unknown speaker is an error: taken for the user, their words would become facts about the user.
"""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from refmem.domain.errors import InvalidInput

Message = dict[str, Any]

ROLES = {
    **dict.fromkeys(("user", "human", "customer", "prompter"), "user"),
    **dict.fromkeys(("assistant", "ai", "gpt", "chatgpt", "bot", "agent"), "assistant"),
    **dict.fromkeys(("model", "bing", "bard", "claude"), "assistant"),
    **dict.fromkeys(("tool", "observation"), "tool"),
    **{role: role for role in ("system", "developer", "function", "function_call")},
}
ROLE_FIELDS = ("role", "from", "sender", "speaker", "author")
TEXT_FIELDS = ("content", "value", "text", "message")
ID_FIELDS = ("id", "messageid", "uuid")
TIME_FIELDS = (
    *("timestamp", "createdat", "createtime", "created", "sentat"),
    *("datetime", "date", "time", "ts", "at"),
)
THREAD_FIELDS = ("threadid", "conversationid", "sessionid", "chatid", "thread")
USER_FIELDS = ("userid",)

_BOOKKEEPING = {*ID_FIELDS, *TIME_FIELDS, *THREAD_FIELDS, *USER_FIELDS}
_LANGCHAIN_TYPES = ("human", "ai", "system", "tool", "function", "chat")
_RESPONSES_ITEMS = ("reasoning", "item_reference", "compaction")


def fields_of(value: Mapping[str, Any]) -> dict[str, Any]:
    """The same fields, named so that `createdAt`, `created_at` and `Created At` are one."""
    return {_plain(name): field for name, field in value.items()}


def first_of(fields: Mapping[str, Any], names: Iterable[str]) -> Any:
    return next((fields[name] for name in names if fields.get(name) not in (None, "")), None)


def is_message(value: object) -> bool:
    if not isinstance(value, dict):
        return False
    fields = fields_of(unwrapped(value))
    return any(name in fields for name in ROLE_FIELDS) or _is_responses_item(fields)


def unwrapped(raw: Message) -> Message:
    """A LangChain message, in any of its three serialisations, with a role. Others as they are."""
    fields = fields_of(raw)
    kind, inner = fields.get("type"), fields.get("data")
    if kind == "constructor" and isinstance(fields.get("id"), list) and fields["id"]:
        kind, inner, fields = fields["id"][-1], fields.get("kwargs"), {}
    kind = str(kind).strip().lower().removesuffix("chunk").removesuffix("message")
    if kind not in _LANGCHAIN_TYPES or ("role" in fields and kind != "chat"):
        return raw
    data = {**fields, **fields_of(inner)} if isinstance(inner, dict) else fields
    extra = data.get("additionalkwargs")
    extra = fields_of(extra) if isinstance(extra, dict) else {}
    calls = data.get("toolcalls")
    optional = {
        "name": data.get("name"),
        "tool_call_id": data.get("toolcallid"),
        "tool_calls": [_call(c) for c in calls] if isinstance(calls, list) and calls else None,
        **{name: data.get(name) for name in _BOOKKEEPING},
    }
    return {
        **{name: extra[name] for name in TIME_FIELDS if name in extra},
        "role": data.get("role") if kind == "chat" else kind,
        **({"content": data["content"]} if "content" in data else {}),
        **({"tool_calls": extra["toolcalls"]} if extra.get("toolcalls") else {}),
        **{name: value for name, value in optional.items() if value is not None},
    }


def to_message(raw: Message, position: int, unanswered: list[str]) -> Message:
    """`raw` is `unwrapped`. ShareGPT's calls have no ids: `unanswered` holds those given here."""
    fields = fields_of(raw)
    if _is_responses_item(fields):
        return _without(raw, _BOOKKEEPING - {"id"})
    role_field = next(name for name in ROLE_FIELDS if name in fields)
    role = ROLES.get(str(fields[role_field]).strip().lower())
    if role is None:
        raise InvalidInput(
            f"the role {str(fields[role_field])[:40]!r} is unknown. "
            "Use user, assistant, system or tool."
        )
    text_field = next((name for name in TEXT_FIELDS if name in fields), None)
    if text_field is None and not first_of(fields, ("toolcalls", "functioncall", "refusal")):
        raise InvalidInput('the message has no "content"')
    message: Message = {"role": role}
    if text_field:
        content = fields[text_field]
        # An answer such as 42 often loses its quotes on the way through a spreadsheet.
        message["content"] = json.dumps(content) if isinstance(content, int | float) else content
    if role_field == "role":
        own_id = {"id"} if "type" in fields else set()  # a Responses item is sent with its id
        message |= _without(raw, (_BOOKKEEPING - own_id) | {"role", text_field or ""})
    if role == "function_call":
        return _sharegpt_call(message.get("content"), f"call_{position}", unanswered)
    if role == "tool" and "tool_call_id" not in message and unanswered:
        message["tool_call_id"] = unanswered.pop()
    return message


def _sharegpt_call(content: Any, id: str, unanswered: list[str]) -> Message:
    try:
        call = json.loads(content) if isinstance(content, str) else content
    except (ValueError, RecursionError):
        call = None
    if not isinstance(call, dict) or "name" not in call:
        return {"role": "assistant", "content": content}
    unanswered.append(id)
    return {"role": "assistant", "content": None, "tool_calls": [_call({**call, "id": id})]}


def _call(call: Any) -> Any:
    if not isinstance(call, dict) or "function" in call:
        return call
    arguments = call.get("args", call.get("arguments", {}))
    if not isinstance(arguments, str):
        arguments = json.dumps(arguments, ensure_ascii=False)
    function = {"name": call.get("name"), "arguments": arguments}
    return {"id": call.get("id"), "type": "function", "function": function}


def _is_responses_item(fields: Mapping[str, Any]) -> bool:
    kind = str(fields.get("type"))
    return kind in _RESPONSES_ITEMS or kind.endswith(("_call", "_output")) or kind[:4] == "mcp_"


def _without(raw: Message, names: set[str]) -> Message:
    return {name: value for name, value in raw.items() if _plain(name) not in names}


def _plain(name: str) -> str:
    return name.lower().replace("_", "").replace("-", "").replace(" ", "")
