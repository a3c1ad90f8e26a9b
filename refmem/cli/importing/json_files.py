"""The values in a JSON or JSON Lines file, each with the line on which it starts.

The content decides which of the two a file is, because extensions are often wrong. JSON Lines are
read a line at a time, so their size has no limit. A JSON document is read whole.
"""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from refmem.domain.errors import InvalidInput

_DECODER = json.JSONDecoder()
_SPACE = re.compile(r"\s*")


def read_values(path: str | os.PathLike[str], name: str) -> Iterator[tuple[int, Any]]:
    """`name` is what errors call the file."""
    with open(path, encoding="utf-8-sig") as file:
        try:
            first = True
            for number, line in enumerate(file, 1):
                if line.isspace():
                    continue
                if first and _opens_document(line, Path(name).suffix.lower()):
                    line += file.read()
                first = False
                yield from _values(line.rstrip(), number, name)
        except UnicodeDecodeError:
            raise InvalidInput(f"{name} is not UTF-8 text. Save it as UTF-8 and retry.") from None


def _opens_document(line: str, suffix: str) -> bool:
    if suffix in (".jsonl", ".ndjson"):  # here an unfinished first line is most likely broken
        return line.strip() in ("[", "{", "[{")
    try:
        json.loads(line)
    except (ValueError, RecursionError):
        return True
    return False


def _values(text: str, line: int, name: str) -> Iterator[tuple[int, Any]]:
    first_line, counted_to, position = line, 0, 0
    while (position := _SPACE.match(text, position).end()) < len(text):  # type: ignore[union-attr]
        line += text.count("\n", counted_to, position)
        counted_to = position
        try:
            value, position = _DECODER.raw_decode(text, position)
        except json.JSONDecodeError as error:
            raise InvalidInput(
                f"{name}, line {first_line + error.lineno - 1}: not valid JSON at column "
                f"{error.colno} ({error.msg.removesuffix(' at').removesuffix(' starting')})"
            ) from None
        except (ValueError, RecursionError):
            raise InvalidInput(
                f"{name}, line {line}: the JSON is nested too deeply, or a number is too long"
            ) from None
        yield line, value
