"""How age and importance bear on a score (M4).

Decay has a floor, because an old answer is still the answer: it orders records that are about
equally relevant, and never buries a relevant one. Age counts from the last time that a record was
stated, and a pinned record has none (M3).
"""

from refmem.domain.policy import DAY_SECONDS, Policy
from refmem.domain.records import StoredRecord


def retention(record: StoredRecord, now: float, policy: Policy) -> float:
    """The share of its relevance that a record keeps: from `policy.decay_floor` to 1."""
    age = now - record.said_at
    weight = record.importance
    if age > 0 and not record.pinned:
        weight /= 1 + age / policy.decay_scale.get(record.type, DAY_SECONDS)
    return policy.decay_floor + (1 - policy.decay_floor) * (weight if weight < 1 else 1.0)
