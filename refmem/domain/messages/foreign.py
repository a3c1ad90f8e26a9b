"""Telling the message formats that refmem does not read, so that `add` can refuse them by name.

Many have a `role` like OpenAI's, and keep their words or their tool calls somewhere else. If one
were accepted, a context would find it empty and leave it out, or part a call from its result.
"""

from typing import Any

from refmem.domain.messages import formats
from refmem.domain.messages.formats import Message

_BY_FIELD = {
    "parts": "the format of Gemini, Pydantic AI or the Vercel AI SDK",
    "blocks": "LlamaIndex's format",
    "items": "Semantic Kernel's format",
    "contents": "the format of LangChain4j or Microsoft's Agent Framework",
    "_content": "Haystack's format",
}
_BY_BLOCK_TYPE = {
    **dict.fromkeys(("tool-call", "tool-result"), "the Vercel AI SDK's format"),
    "tool_call": "LangChain's format",
}
_UNTYPED_BLOCKS = {"text", "image", "document", "toolUse", "toolResult", "tool_call"}
_CAMEL_CASE = ("toolCalls", "toolCallId", "toolInvocations", "functionCall")
_LANGCHAIN_TYPES = ("human", "ai", "system", "tool", "function", "chat", "constructor")
_BLOCK_TYPES = (*formats.TEXT_BLOCKS, *formats.SIGNED_BLOCKS, "tool_use", "tool_result")
_TEXT_FIELDS = ("text", "message", "value", "body")
# A message may have these and no content, and be no more than empty.
_WITHOUT_CONTENT = {
    *("role", "type", "id", "name", "status", "refusal", "audio", "tool_calls", "function_call"),
    *("tool_call_id", *formats.REASONING_FIELDS, *formats.SIGNATURE_FIELDS),
}


def foreign_format(message: Message) -> str:
    """What gives `message` away, as in "is in LlamaIndex's format"; or "" if refmem can read it."""
    content = message.get("content")
    if message.get("role") is None and isinstance(message.get("type"), str):
        return _foreign_item(message)
    if camel_case := next((field for field in _CAMEL_CASE if message.get(field)), None):
        return f'is in a JavaScript library\'s format (it has "{camel_case}")'
    if content:
        role = message.get("role")
        found = (_foreign_block(each, role) for each in formats.blocks(message))
        return next(filter(None, found), "")
    filled = [field for field, value in message.items() if value]
    if field := next((field for field in filled if field in _BY_FIELD), None):
        return f'is in {_BY_FIELD[field]} (it has "{field}")'
    has_calls = message.get("tool_calls") or message.get("function_call")
    for field in filled if "role" in message and not has_calls else ():
        if field in _TEXT_FIELDS or not ("content" in message or field in _WITHOUT_CONTENT):
            return f'is in a format with "{field:.40}" in place of "content"'
    return ""


def _foreign_block(block: Any, role: object) -> str:
    if not isinstance(block, dict) or formats.is_text(block):
        return ""
    if "type" not in block and block.keys() & _UNTYPED_BLOCKS:
        return 'is in the format of Bedrock Converse or Haystack (a block has no "type")'
    if block.get("type") == "tool_result" and role != "user":
        return 'is in a format with "tool_result" blocks outside the user\'s messages'
    format = _BY_BLOCK_TYPE.get(str(block.get("type")))
    return f'is in {format} (it has a "{block["type"]}" block)' if format else ""


def _foreign_item(item: Message) -> str:
    """OpenAI adds types of Responses items often, so only what cannot be one is refused."""
    kind = item["type"]
    if kind in _LANGCHAIN_TYPES:
        return f'is in LangChain\'s format (its type is "{kind}")'
    if kind in _BLOCK_TYPES:
        return f'is a "{kind}" block outside a message'
    if kind != kind.lower() or kind in formats.ROLES:
        return f"is in a format such as AutoGen's or LangChain4j's (its type is \"{kind:.40}\")"
    return ""
