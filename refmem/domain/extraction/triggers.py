"""The cheap first look at a message. Most hold no fact, and should cost no pattern at all.

A message is reduced to a set of triggers: its words, its Chinese characters, and two signs. A kind
of fact is looked for only if its own triggers are in that set.
"""

import re

from refmem.domain.extraction.grammar import folded
from refmem.domain.identifiers import CODE_SIGN, normalized

CODE = "<code>"  # a digit, or a row of capitals
PROPER_NOUN = "<capital>"

_LETTERS_ONLY = bytes(code if chr(code).isalpha() and code < 128 else 32 for code in range(256))
_CAPITAL = re.compile(r"[A-ZÀ-ÞĀ-ɏ](?<=[^.!?]\s.)(?<!\bI(?![^\W\d]))")  # that opens no sentence


def triggers(text: str) -> set[str]:
    text = normalized(text)
    found = set(text.encode(errors="replace").lower().translate(_LETTERS_ONLY).decode().split())
    if not text.isascii():
        found.update(re.findall("[一-鿿]", folded(text)))
    if CODE_SIGN.search(text):
        found.add(CODE)
    if _CAPITAL.search(text):
        found.add(PROPER_NOUN)
    return found


def any_of(*lists: str) -> frozenset[str]:
    """Words with spaces or bars between them, and Chinese characters one by one."""
    return frozenset(re.findall(r"<\w+>|[a-z]+|[一-鿿]", " ".join(lists)))
