"""Short locks and idempotency keys."""

from typing import Protocol

from refmem.domain.scope import Scope


class Locks(Protocol):
    async def acquire(
        self, scope: Scope, name: str, token: str, now: float, ttl_seconds: float
    ) -> bool:
        """Hold `name`, a digest, until `now + ttl_seconds`, unless another token holds it."""

    async def release(self, scope: Scope, name: str, token: str) -> None:
        """Let go of `name`, if this token holds it."""
