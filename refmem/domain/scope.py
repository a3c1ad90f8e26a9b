"""Who owns what (I1).

Ids are opaque text, compared exactly. They are never joined with a separator, because
("a:b", "c") and ("a", "b:c") would meet. Where one name is needed, `digest` makes it.
"""

import hashlib
import json
from typing import NamedTuple

from refmem.domain.errors import InvalidInput

MAX_ID_BYTES = 512


class Scope(NamedTuple):
    tenant: str
    user: str


class ThreadKey(NamedTuple):
    scope: Scope
    thread: str


def checked_text(value: object, what: str, max_bytes: int = MAX_ID_BYTES) -> str:
    """`value` if it is non-empty text of at most `max_bytes` in UTF-8."""
    if not isinstance(value, str):
        raise InvalidInput(f"{what} must be text, not {type(value).__name__}")
    if not value:
        raise InvalidInput(f"{what} must not be empty")
    try:
        too_long = len(value) > max_bytes or len(value.encode()) > max_bytes
    except UnicodeEncodeError:
        raise InvalidInput(f"{what} holds a lone surrogate, which is not valid Unicode") from None
    if too_long:
        raise InvalidInput(f"{what} is longer than the limit of {max_bytes:,} bytes")
    return value


def digest(*parts: str) -> str:
    """32 hex digits that name this sequence of texts and no other."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]
