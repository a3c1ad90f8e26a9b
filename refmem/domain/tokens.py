"""Counting tokens without a tokenizer."""

from collections.abc import Callable

Tokenizer = Callable[[str], int]


def estimate(text: str) -> int:
    size = len(text.encode("utf-8", "replace"))
    return (size + 2) // 3 + (size - len(text)) // 3
