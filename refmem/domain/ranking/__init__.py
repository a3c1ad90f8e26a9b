"""Recall: which of a user's records answer a query, best first (M4, M5)."""

from refmem.domain.ranking.ranker import CANDIDATES, Ranker, clip_query, embedding_text

__all__ = ["CANDIDATES", "Ranker", "clip_query", "embedding_text"]
