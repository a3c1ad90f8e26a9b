"""Where a cosine starts to mean something.

Unrelated sentences score about 0.05 with one embedder and 0.75 with another, so no constant suits
them all. An adapter embeds a few sentences that have nothing in common, and measures.
"""

from collections.abc import Sequence
from itertools import combinations

from refmem.domain.vectors import nearest, pack

MATCH_SHARE = 0.25  # a match lies this far along the way from unrelated to identical

UNRELATED = (
    "The invoice is due at the end of the month.",
    "My sister adopted a grey kitten.",
    "How do I reset the router?",
    "We hiked up to the glacier before dawn.",
    "Add two eggs and whisk until smooth.",
    "Who won the chess tournament?",
    "I have had a sore knee since the weekend.",
    "The violin concerto was far too long.",
)


def threshold_of(unrelated: Sequence[Sequence[float]]) -> float:
    """The threshold of the embedder that made these vectors of `UNRELATED`."""
    pairs = combinations(map(pack, unrelated), 2)
    cosines = [nearest(one, [other], 1)[0][1] for one, other in pairs]
    mean = sum(cosines) / len(cosines)
    return round(mean + MATCH_SHARE * (1 - mean), 2)
