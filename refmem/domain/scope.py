"""Who owns what (I1).

Ids are opaque text, compared exactly. They are never joined with a separator, because
("a:b", "c") and ("a", "b:c") would meet. Where one name is needed, `digest` makes it.
"""

import hashlib
import json
from functools import lru_cache
from typing import NamedTuple

from refmem.domain.errors import InvalidInput

MAX_ID_BYTES = 512
# Shared records are kept as a user's are. Their owner's id starts with this, which is longer than
# any user's id can be, so no user can name it.
_SHARED = "shared".ljust(MAX_ID_BYTES + 1, "/")


class Scope(NamedTuple):
    tenant: str
    user: str

    @property
    def shared(self) -> str | None:
        """The name of the shared store, if this is the scope of one."""
        return self.user[len(_SHARED) :] if self.user.startswith(_SHARED) else None

    def covers(self, other: "Scope") -> bool:
        """Whether the other is this scope, or an owner in the tenant whose own scope this is."""
        return self.tenant == other.tenant and self.user in ("", other.user)

    @property
    def shown(self) -> "Scope":
        """The scope as applications see it: a shared store has no user."""
        return self if self.shared is None else Scope(self.tenant, "")


def shared_scope(tenant: str, name: object) -> Scope:
    return Scope(tenant, _SHARED + checked_text(name, "the name of a shared store"))


def tenant_scope(tenant: str) -> Scope:
    """Where a tenant's own rows are kept, such as its fence. No user has the empty id."""
    return Scope(tenant, "")


@lru_cache(4096)
def tenant_digest(tenant: str) -> str:
    """The name under which every store files what belongs to a tenant."""
    return digest(*tenant_scope(tenant))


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
