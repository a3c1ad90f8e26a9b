"""Chat models and embedders."""

from collections.abc import Sequence
from typing import Any, Protocol


class Llm(Protocol):
    async def complete(
        self, messages: list[dict[str, Any]], schema: dict[str, Any] | None = None
    ) -> str:
        """The model's reply. `schema` is the JSON wanted, for servers that can enforce one."""


class Embedder(Protocol):
    name: str  # stored, so that vectors of two models never mix (M6)

    @property
    def threshold(self) -> float:
        """The cosine below which matches mean nothing. It may be measured at the first `embed`."""

    async def embed(self, texts: Sequence[str]) -> Sequence[Sequence[float]]:
        """One vector for each text. Texts are never empty; the adapter clips and batches them."""
