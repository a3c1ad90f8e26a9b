"""An embedder that needs no model: texts that share words, or parts of words, come out close.

Each word and each run of three letters is hashed to one coordinate, so "ship" is near "shipping"
but not near "delivery". The hash is CRC-32, because `hash()` differs from one process to the next.
"""

import re
import zlib
from collections.abc import Iterator, Sequence

from refmem.domain.errors import Unavailable


class FakeEmbedder:
    blocking = True
    threshold = 0.2

    def __init__(self, dimension: int = 512) -> None:
        self.name = f"fake:{dimension}"
        self.dimension = dimension
        self.down = False

    def cut(self) -> None:
        """Start an outage: every call raises `Unavailable` until `restore`."""
        self.down = True

    def restore(self) -> None:
        self.down = False

    async def embed(self, texts: Sequence[str]) -> list[list[float]]:
        if self.down:
            raise Unavailable("the fake embedder is cut off; call restore()")
        return [self._vector(text) for text in texts]

    def _vector(self, text: str) -> list[float]:
        vector = [0.0] * self.dimension
        vector[0] = 0.5  # no whole number cancels this, so no vector is zero
        for feature in _features(text):
            hashed = zlib.crc32(feature.encode())
            # With random signs, features that collide cancel out on average.
            vector[hashed % self.dimension] += 1.0 if hashed >> 31 else -1.0
        return vector


def _features(text: str) -> Iterator[str]:
    # Chinese has no spaces, so each of its characters is a word.
    for word in re.findall(r"[\u4e00-\u9fff]|[^\W\u4e00-\u9fff]+", text.casefold()):
        yield word
        marked = f"<{word}>"
        yield from (marked[start : start + 3] for start in range(len(word)))
