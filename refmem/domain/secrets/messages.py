"""Masking whole messages, for a log that must hold no secrets (`Policy.redact_log`).

Only what was said, passed to a tool or returned by one is masked. Ids and media stay as they are,
and so does reasoning, whose signature a provider would no longer accept.
"""

import json
from typing import Any

from refmem.domain.secrets.masker import Masker

_SAID = ("content", "text", "refusal", "output")
_ARGUMENTS = ("arguments", "input")
_HOLDERS = ("tool_calls", "function", "function_call", "custom")


def masked_message(part: Any, role: str, masker: Masker) -> Any:
    """A copy of a message, or of any part of one, with the same shape."""
    if isinstance(part, str):
        return masker.mask(role, part)
    if isinstance(part, list):
        return [masked_message(each, role, masker) for each in part]
    if not isinstance(part, dict) or part.get("type") == "reasoning":
        return part
    copy = dict(part)
    for key, value in part.items():
        if key in _ARGUMENTS:
            copy[key] = _masked_arguments(value, masker)
        elif key in _SAID and isinstance(value, dict):
            copy[key] = _masked_data(value, "", masker)
        elif key in _SAID or key in _HOLDERS:
            copy[key] = masked_message(value, role, masker)
    return copy


def _masked_arguments(arguments: Any, masker: Masker) -> Any:
    """Arguments that were JSON must still be, so their values are masked one by one."""
    try:
        data = json.loads(arguments)
        masked = _masked_data(data, "", masker)
    except (TypeError, ValueError, RecursionError):
        return _masked_data(arguments, "", masker)
    return arguments if masked == data else json.dumps(masked, ensure_ascii=False)


def _masked_data(value: Any, key: str, masker: Masker) -> Any:
    if isinstance(value, dict):
        return {name: _masked_data(each, name, masker) for name, each in value.items()}
    if isinstance(value, list):
        return [_masked_data(each, key, masker) for each in value]
    if type(value) not in (str, int):
        return value
    masked = masker.mask_field(key, str(value))
    return value if masked == str(value) else masked
