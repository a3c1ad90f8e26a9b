"""Who has data in a store."""

from typing import Protocol

from refmem.domain.scope import Scope


class Directory(Protocol):
    async def scopes(self, after: str, limit: int) -> tuple[list[Scope], str]:
        """A page of the users who have records, and where the next starts. "" is either end."""
