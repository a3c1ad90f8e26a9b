"""What may be stored: values that come back from JSON equal to what went in (L3).

`json.dumps` alone is too forgiving. It turns the key 1 into "1" and a tuple into a list, and
writes NaN and lone surrogates that other readers refuse. So a value is walked first. The walk
also weighs it, so that one past a limit is refused before it is written out.
"""

import json
import math
from collections.abc import Mapping
from typing import Any

from refmem.domain.errors import InvalidInput

MAX_DEPTH = 64

compact_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def to_json(value: object, what: str, max_bytes: int) -> str:
    """`value` as JSON on one line, or InvalidInput that names `what`."""
    return encoded(plain(value, what, max_bytes), what, max_bytes)


def plain(value: object, what: str, max_bytes: int) -> Any:
    """A copy of `value` in dicts and lists, with SDK objects as the provider sent them."""
    # A part that appears many times is walked once: 60 lists can describe 2**60 values.
    seen: dict[tuple[int, int], tuple[Any, int, object]] = {}

    def walk(part: Any, depth: int) -> tuple[Any, int]:
        if isinstance(part, str):
            return part, len(part) + 2
        if isinstance(part, float) and not math.isfinite(part):
            raise InvalidInput(f"{what} holds {part}, which JSON cannot. Use None or text")
        if part is None or isinstance(part, int | float):
            return part, 1
        if depth > MAX_DEPTH:
            raise InvalidInput(f"{what} contains itself or is nested more than {MAX_DEPTH} deep")
        if (id(part), depth) not in seen:
            seen[id(part), depth] = (*walk_inside(dumped(part), depth + 1), part)
        return seen[id(part), depth][:2]

    def walk_inside(part: Any, depth: int) -> tuple[Any, int]:
        if not isinstance(part, list | Mapping):
            raise InvalidInput(
                f"{what} holds a value of type {type(part).__name__}, which would not come back "
                "from JSON. Use dicts, lists, text, numbers, booleans and None"
            )
        size, values = len(part), []
        if isinstance(part, Mapping):
            if not all(isinstance(key, str) for key in part):
                raise InvalidInput(f"{what} has a key that is not text. JSON would change it")
            size += sum(map(len, part))
        for each in part if isinstance(part, list) else part.values():
            copy, weight = walk(each, depth)
            values.append(copy)
            size += weight
            if size > max_bytes:
                raise too_large(what, max_bytes)
        return values if isinstance(part, list) else dict(zip(part, values, strict=True)), size

    copy, size = walk(value, 1)
    if size > max_bytes:
        raise too_large(what, max_bytes)
    return copy


def dumped(value: Any) -> Any:
    """The fields that an SDK object was given. Anything else is returned as it is."""
    if hasattr(value, "model_fields_set"):
        return value.model_dump(mode="json", by_alias=True, exclude_unset=True, warnings=False)
    return value.model_dump() if hasattr(value, "model_dump") else value


def encoded(value: Any, what: str, max_bytes: int) -> str:
    """The JSON of a value that is already plain."""
    try:
        return within(compact_json(value), what, max_bytes)
    except InvalidInput:
        raise
    except ValueError:
        raise InvalidInput(f"{what} holds a number too long to read back. Use text") from None


def within(text: str, what: str, max_bytes: int) -> str:
    try:
        size = len(text.encode())
    except UnicodeEncodeError:
        raise InvalidInput(f"{what} holds a lone surrogate, which is not valid Unicode") from None
    if size > max_bytes:
        raise too_large(what, max_bytes)
    return text


def too_large(what: str, max_bytes: int) -> InvalidInput:
    return InvalidInput(f"{what} is larger than the limit of {max_bytes:,} bytes as JSON")


def copied(value: Any) -> Any:
    """A deep copy of a plain value."""
    if type(value) is dict:
        return {key: each if type(each) is str else copied(each) for key, each in value.items()}
    return [copied(each) for each in value] if type(value) is list else value
