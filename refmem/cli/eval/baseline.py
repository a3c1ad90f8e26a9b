"""Plain BM25, which `refmem eval` shows beside recall.

It has the ranker's stems and stop words, so that the difference is the ranking's alone.
"""

import math
from collections import Counter
from collections.abc import Sequence

from refmem.domain.recall.terms import terms

K1 = 1.2
B = 0.75


class Bm25:
    def __init__(self, texts: Sequence[str]) -> None:
        self._counts = [Counter(terms(text)) for text in texts]
        self._lengths = [counts.total() for counts in self._counts]
        self._mean_length = sum(self._lengths) / len(texts) or 1

    def best(self, query: str, k: int) -> list[int]:
        """The positions of the `k` best texts."""
        scores: dict[int, float] = {}
        for word in dict.fromkeys(terms(query)):
            holders = {at: each[word] for at, each in enumerate(self._counts) if word in each}
            idf = math.log(1 + (len(self._counts) - len(holders) + 0.5) / (len(holders) + 0.5))
            for at, count in holders.items():
                damping = K1 * (1 - B + B * self._lengths[at] / self._mean_length)
                scores[at] = scores.get(at, 0.0) + idf * count / (count + damping)
        return sorted(scores, key=lambda at: (-scores[at], at))[:k]
