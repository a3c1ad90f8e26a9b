"""Cached answers, and the bound on how many one bucket holds."""

from collections.abc import Mapping
from typing import NamedTuple


class CachedAnswer(NamedTuple):
    id: str  # a digest of the normalised question
    question: str
    answer: str
    expires_at: float
    vector: bytes | None = None


def overflow(expires_at: Mapping[str, float], max_answers: int) -> list[str]:
    """The ids that a full bucket lets go of: those that would expire first."""
    return sorted(expires_at, key=expires_at.__getitem__)[:-max_answers]
