"""BM25: how well a record's words match a query's.

A record scores for each term that it shares with the query. A term counts for more the fewer
records hold it (its rarity), and for more the oftener it occurs in a short text (its strength).

`plain_scores` is the whole formula, and reads every record. `scores` computes the same numbers from
an index, and is tested against this function.
"""

import math
from collections import Counter
from collections.abc import Mapping, Sequence

K1 = 0.7  # how soon repeating a term stops helping
B = 0.5  # how much a long text is marked down
# A fixed length in place of BM25's average, so that a new record changes no other's strength.
TYPICAL_BYTES = 200
TYPICAL_STRENGTH = 1 / (1 + K1)  # of a term that stands once in such a text
RARITY_POWER = 1.4  # one rare word says more than two common ones


def rarity(holders: int, records: int) -> float:
    return math.pow(math.log((records + 1) / (holders + 0.5)), RARITY_POWER)


def strength(count: int, text_bytes: int) -> float:
    """From 0 to 1."""
    return count / (count + K1 * (1 - B + B * text_bytes / TYPICAL_BYTES))


def plain_scores(
    query: Mapping[str, float], records: Sequence[tuple[Counter[str], int]]
) -> list[float]:
    """The query is a weight for each term. A record is its terms' counts and its size in bytes."""
    holders = Counter(term for counts, _ in records for term in counts)
    weights = {term: query[term] * rarity(holders[term], len(records)) for term in query}
    return [
        sum(weight * strength(counts[term], text_bytes) for term, weight in weights.items())
        for counts, text_bytes in records
    ]
