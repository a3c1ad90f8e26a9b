"""Printing. What a user once typed must not drive the terminal of the operator who reads it.

Control characters, and those that reverse the direction of text, are shown as escapes. JSON
escapes the same characters in its own way, so it reads back unchanged.
"""

import json
import re
import sys
from datetime import datetime

_UNSAFE = r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]"
_PASSWORD = r"(://[^:/@\s]{0,256}:)\S{0,1024}(?=@)|((?:password|token)=)[^&\s'\"]+"


def printable(text: str) -> str:
    """`text` on one line, so that it cannot pass for a line of ours either."""
    return re.sub(_UNSAFE, lambda found: found[0].encode("unicode_escape").decode(), text)


def paragraphs(text: str, indent: str) -> str:
    """`text` with its line breaks, every line after the first one indented."""
    lines = text.replace("\r\n", "\n").expandtabs(4).split("\n")
    return f"\n{indent}".join(map(printable, lines))


def without_passwords(text: str) -> str:
    return re.sub(_PASSWORD, lambda found: f"{found[1] or found[2]}***", text)


def json_line(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False, default=datetime.isoformat)
    return re.sub(_UNSAFE, lambda found: f"\\u{ord(found[0]):04x}", text)


def print_json(value: object) -> None:
    print(json_line(value))


def warn(message: str) -> None:
    print(f"refmem: {printable(without_passwords(message))}", file=sys.stderr)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
