"""Exact vector search with numpy: what `domain.vectors.nearest` does, many times faster."""

from collections.abc import Sequence

import numpy as np


def nearest(query: bytes, vectors: Sequence[bytes], k: int) -> list[tuple[int, float]]:
    """The positions and cosines of the `k` closest vectors, closest first, then by position."""
    wanted = np.frombuffer(query, "<f4")
    matrix = np.frombuffer(b"".join(vectors), "<f4").reshape(len(vectors), len(wanted))
    # Not `@`: BLAS rounds a row by its place in the matrix, and equal vectors must tie (M5).
    cosines = np.einsum("ij,j->i", matrix, wanted)
    return [(int(at), float(cosines[at])) for at in np.argsort(-cosines, kind="stable")[:k]]
