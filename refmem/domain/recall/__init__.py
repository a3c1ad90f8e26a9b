"""Recall: which of a user's records answer a query, best first (M4, M5).

`signals` holds the formula, and `ranking` chooses the records that it is applied to.
"""

from refmem.domain.recall.query import clip_query
from refmem.domain.recall.ranker import Ranker
from refmem.domain.recall.ranking import CANDIDATES, Ranking
from refmem.domain.records import StoredRecord

__all__ = ["CANDIDATES", "Ranker", "Ranking", "clip_query", "embedding_text"]


def embedding_text(record: StoredRecord) -> str:
    """Without the speaker, whose name would make all of their turns alike."""
    return record.text
