"""How providers write messages (C2).

                  a call                         its result
OpenAI chat       an entry of `tool_calls`       a message with the role "tool"
OpenAI Responses  an item of type `*_call`       an item of type `*_call_output`
Anthropic         a `tool_use` block             a `tool_result` block in a user message

Each message is read on its own, so a thread needs no setting for its format. Unknown fields and
blocks are passed on untouched. No function here changes its argument.
"""

import re
from collections.abc import Container
from typing import Any

Message = dict[str, Any]

SIMPLE_ROLES = {
    "system": "instruction",
    "developer": "instruction",
    "user": "user",
    "assistant": "assistant",
}
ROLES = {**SIMPLE_ROLES, "tool": "tool", "function": "tool"}
TEXT_BLOCKS = ("text", "input_text", "output_text")
SIGNED_BLOCKS = ("thinking", "redacted_thinking")
IMAGE_BLOCKS = ("image", "image_url", "input_image", "computer_screenshot", "image_generation_call")
_SOUND_AND_FILM = ("input_audio", "audio", "video", "video_url", "media")
FILE_BLOCKS = ("file", "input_file", "document", *_SOUND_AND_FILM)
CACHE_MARK = "cache_control"
SERVER_CALLS = ("server_tool_use", "mcp_tool_use")  # Anthropic runs these tools itself
# Where DeepSeek, Qwen, OpenRouter, LiteLLM, Gemini and the Agents SDK put reasoning or a signature.
REASONING_FIELDS = ("reasoning_content", "reasoning", "reasoning_details", "thinking_blocks")
SIGNATURE_FIELDS = ("extra_content", "provider_specific_fields", "provider_data")

_PARSED = ("parsed", "parsed_arguments", "parsed_output", "created_by")  # added by SDKs
_RESPONSE_ONLY = (*_PARSED, "annotations")


def is_simple(value: Any) -> bool:
    """Whether it is a role and text and no more. Most messages are, and they take short cuts."""
    return (
        type(value) is dict
        and len(value) == 2
        and type(value.get("content")) is str
        and type(value.get("role")) is str
        and value["role"] in SIMPLE_ROLES
    )


def blocks(message: Message) -> list[Message]:
    content = message.get("content")
    return content if isinstance(content, list) else []


def blocks_of(message: Message, *types: str) -> list[Message]:
    return [block for block in blocks(message) if block.get("type") in types]


def is_text(block: Message) -> bool:
    """A block may leave out its type if it has nothing but text, as Bedrock's do."""
    is_plain = block.get("type") in TEXT_BLOCKS or len(block) == 1
    return is_plain and isinstance(block.get("text"), str)


def text_type(message: Message) -> str:
    """The type that a block of text must have in this message."""
    types = [str(block.get("type")) for block in blocks(message)]
    if "output_text" in types:
        return "output_text"
    return "input_text" if {"input_text", "input_image", "input_file"} & set(types) else "text"


def is_call_item(message: Message) -> bool:
    """Calls that the provider runs itself, such as a web search, have no `call_id`."""
    return bool(message.get("call_id")) and str(message.get("type")).endswith("_call")


def is_result_item(message: Message) -> bool:
    if message.get("type") == "tool_search_output":
        return bool(message.get("call_id"))
    return str(message.get("type")).endswith("_call_output")


def is_reasoning_item(message: Message) -> bool:
    return message.get("type") == "reasoning" and "role" not in message


def is_server_result(block: Message) -> bool:
    return str(block.get("type")).endswith("_tool_result") and "tool_use_id" in block


def has_thought_signature(call: Message) -> bool:
    """Gemini signs only the first of several parallel calls, and wants that one back."""
    return any("thought_signature" in str(call[key]) for key in SIGNATURE_FIELDS if key in call)


def role_of(message: Message) -> str:
    """One of user, assistant, instruction, tool and other. Results are "tool" in any format."""
    if is_result_item(message) or blocks_of(message, "tool_result"):
        return "tool"
    return "assistant" if is_call_item(message) else ROLES.get(message.get("role") or "", "other")


def calls_in(message: Message) -> list[tuple[str, Message]]:
    """Each tool call with its id. A call in the old `function_call` field goes by its name."""
    if is_call_item(message):
        return [(str(message["call_id"]), message)]
    if message.get("role") != "assistant":
        return []
    calls = [*(message.get("tool_calls") or ()), *blocks_of(message, "tool_use")]
    found = [(str(call.get("id")), call) for call in calls]
    if isinstance(old := message.get("function_call"), dict):
        found.append((str(old.get("name")), old))
    return found


def results_in(message: Message) -> list[tuple[str, Message]]:
    """Each tool result with the id of its call: the message itself, or blocks of it."""
    if is_result_item(message):
        return [(str(message.get("call_id", message.get("id"))), message)]
    if message.get("role") == "function":
        return [(str(message.get("name")), message)]
    if message.get("role") == "tool":  # Ollama's calls and results have no ids, and pair in order
        return [(str(message.get("tool_call_id")), message)]
    return [(str(block.get("tool_use_id")), block) for block in blocks_of(message, "tool_result")]


def arguments_at(call: Message) -> tuple[Message, str]:
    """The part of a call that holds its name and arguments, and the key of the arguments."""
    inner = call.get("function") or call.get("custom")
    holder = inner if isinstance(inner, dict) else call
    return holder, "arguments" if "arguments" in holder else "input"


def output_key(result: Message) -> str:
    return "output" if is_result_item(result) else "content"


def text_of(content: object) -> str:
    if isinstance(content, list):
        return "\n".join(each["text"] for each in content if type(each) is dict and is_text(each))
    return content if isinstance(content, str) else ""


def said_in(message: Message) -> str:
    """The words of a speaker: no media, tool output, tool arguments or reasoning."""
    text = text_of(message.get("content")) if role_of(message) in SIMPLE_ROLES.values() else ""
    return without_base64(text) if text.strip() else ""


def without_base64(text: str) -> str:
    """Less data URLs, and runs of base64 that are too long to be a key or an id."""
    if ";base64," in text:
        text = re.sub(r"data:[\w/+.;=-]{0,100};base64,[A-Za-z0-9+/=_-]*", "[media]", text)
    if len(text) < 512 or all(" " in text[at : at + 256] for at in range(0, len(text) - 255, 256)):
        return text  # prose, at a fraction of the cost of the search
    return re.sub(r"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{512,}=*", _unless_plain, text)


def _unless_plain(run: re.Match[str]) -> str:
    return run[0] if run[0].islower() or run[0].isupper() or run[0].isdigit() else "[media]"


def escaped(text: str) -> str:
    """Text that can neither close the marked block in which it stands nor open another."""
    return text.replace("<", "&lt;")


def is_empty(message: Message) -> bool:
    """Whether a provider would refuse it for saying nothing. A tool may answer with nothing."""
    if message.get("role") in (None, "tool", "function"):
        return False
    content = message.get("content")
    if isinstance(content, list):
        content = any(block.get("type") not in SIGNED_BLOCKS for block in content)
    elif isinstance(content, str):
        content = content.strip()
    return not (content or message.get("audio") or calls_in(message))


def without(message: Message, parts: Container[int]) -> Message:
    """`message` less the calls and blocks whose `id()` is among `parts`."""
    kept = {key: value for key, value in message.items() if id(value) not in parts}
    for key in ("content", "tool_calls"):
        if isinstance(kept.get(key), list):
            kept[key] = [part for part in kept[key] if id(part) not in parts]
    if kept.get("tool_calls") == []:
        del kept["tool_calls"]
    return kept


def outgoing(message: Message) -> Message:
    """`message` as a request may carry it: no response's fields, null fields or empty text."""
    if "stop_reason" in message or (message.get("type") == "message" and "usage" in message):
        message = {"role": message.get("role"), "content": message.get("content")}
    sent = _less(message, _RESPONSE_ONLY)
    if "role" in sent and "content" in message:
        sent = {key: message[key] for key in message if key in sent or key == "content"}
    if blocks(sent):
        said = (each for each in blocks(sent) if not is_text(each) or each["text"].strip())
        sent["content"] = [_less(block, _PARSED) for block in said]
    if sent.get("tool_calls"):
        sent["tool_calls"] = [_outgoing_call(call) for call in sent["tool_calls"]]
    else:
        sent.pop("tool_calls", None)
    if isinstance(sent.get("audio"), dict):
        sent["audio"] = {"id": sent["audio"].get("id")}
    if not sent.get("content"):
        if sent.get("role") == "tool":
            sent["content"] = ""
        elif isinstance(sent.get("refusal"), str):
            sent["content"] = sent.pop("refusal")
        elif sent.get("content") == [] and "tool_calls" in sent:
            sent["content"] = None
    return sent


def _outgoing_call(call: Message) -> Message:
    sent = _less(call, _PARSED)
    if isinstance(sent.get("function"), dict):
        sent["function"] = _less(sent["function"], _PARSED)
    return sent


def _less(part: Message, keys: tuple[str, ...]) -> Message:
    return {key: value for key, value in part.items() if value is not None and key not in keys}
