"""An agent has instructions of its own, and `system=` would replace those of its history."""

from collections.abc import Iterable
from itertools import groupby

from refmem.domain.messages import formats
from refmem.domain.messages.formats import Message


def newest_instructions(messages: Iterable[Message]) -> list[str]:
    """The texts of the last instructions that stand together (C3), to follow the agent's own."""
    texts: list[str] = []
    for role, together in groupby(messages, formats.role_of):
        if role == "instruction":
            texts = list(dict.fromkeys(map(formats.said_in, together)))
    return texts
