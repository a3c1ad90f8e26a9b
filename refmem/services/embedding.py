"""Turning text into vectors, and making sure that those of two models never meet (M6)."""

import math
from collections.abc import Sequence

from refmem.domain import vectors
from refmem.domain.errors import ConfigError, Unavailable
from refmem.services.engine import Engine

# Store-wide settings.
EMBEDDER = "embedder"
DIMENSION = "dimension"
VECTORS = "vectors"  # where they live: "store" or "index"


def home_of_vectors(engine: Engine) -> str:
    return "store" if engine.index is None else "index"


async def check_embedder(engine: Engine) -> None:
    """Record this embedder and the home of its vectors, or refuse them if the store has others."""
    if engine.embedder:
        await _agree(engine, EMBEDDER, engine.embedder.name)
        await _agree(engine, VECTORS, home_of_vectors(engine))


async def embed(engine: Engine, texts: Sequence[str], store_is_down: bool = False) -> list[bytes]:
    if engine.embedder is None:
        raise ConfigError("this store holds vectors, so its workers need the same embedder")
    found = await engine.embedder.embed(texts)
    dimensions = {len(vector) for vector in found}
    finite = all(math.isfinite(math.hypot(*vector)) for vector in found)
    if len(found) != len(texts) or len(dimensions) != 1 or 0 in dimensions or not finite:
        raise Unavailable("the embedder did not return one finite vector of one size for each text")
    (dimension,) = dimensions
    if dimension != engine.dimension and not store_is_down:
        await check_embedder(engine)
        await _agree(engine, DIMENSION, str(dimension))
        engine.dimension = dimension
    return [vectors.pack(vector) for vector in found]


async def _agree(engine: Engine, name: str, ours: str) -> None:
    stored = await engine.store.setting(name, ours)
    if stored != ours:
        raise ConfigError(
            f"this store's vectors were made with {name} = {stored!r}, not {ours!r}. "
            "Go back to that, or run `refmem reindex` with the new settings."
        )
