"""The answer cache. It may lose anything at any time, and may live on another server."""

from typing import Protocol

from refmem.domain.scope import Scope
from refmem.domain.store.answers import CachedAnswer


class Answers(Protocol):
    async def answers(self, scope: Scope, bucket: str, now: float) -> list[CachedAnswer]:
        """The unexpired answers in one bucket, whose name is a digest."""

    async def put_answer(
        self, scope: Scope, bucket: str, answer: CachedAnswer, max_answers: int, now: float
    ) -> None:
        """Store or replace an answer. Past the bucket's bound, those that expire first go."""

    async def drop_answers(self, scope: Scope) -> None:
        """Empty all of a user's buckets."""
