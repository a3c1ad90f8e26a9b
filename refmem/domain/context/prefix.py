"""A prompt prefix holds a tool loop's contexts steady (C6).

Between two calls of a loop a worker may finish a summary or learn a fact. If the next context
showed it, the provider's prompt cache would go cold and signed reasoning would be lost. So what
the loop's first context chose is stored with the tool call, and whichever process builds the next
context makes the same choice. A prompt prefix names records and does not hold their text, so a
record that is forgotten is gone from it too.
"""

import json
from collections.abc import Sequence
from typing import NamedTuple

from refmem.domain.messages.turns import Turn
from refmem.domain.values import compact_json

Shown = tuple[str, str, int]  # a record's id, its date as shown, and how many characters of it


class PromptPrefix(NamedTuple):
    live_id: str  # of the user message whose loop this is
    arguments: str  # a digest of all that the caller chose
    first_seq: int  # of the window
    summary: str  # as shown
    through_seq: int  # what the summary stands for; 0 without one
    skipped: int
    pinned: Sequence[Shown]
    recalled: Sequence[Shown]
    pinned_left_out: int = 0


def encode_prefix(prefix: PromptPrefix) -> str:
    """The stored form: a JSON array that stores and exports treat as opaque text.

    Every release reads eight elements, so the count of pinned records that were left out follows
    the digest. A release that does not know it sees other arguments, and builds the context anew.
    """
    left_out = f"+{prefix.pinned_left_out}" if prefix.pinned_left_out else ""
    loop = prefix.live_id, prefix.arguments + left_out, prefix.first_seq
    summary = prefix.summary, prefix.through_seq, prefix.skipped
    return compact_json([*loop, *summary, prefix.pinned, prefix.recalled])


def decode_prefix(raw: str) -> PromptPrefix:
    live_id, arguments, first_seq, summary, through_seq, skipped, pinned, recalled = json.loads(raw)
    arguments, _, left_out = arguments.partition("+")
    loop = live_id, arguments, first_seq
    return PromptPrefix(*loop, summary, through_seq, skipped, pinned, recalled, int(left_out or 0))


def in_tool_loop(live: Turn) -> bool:
    """Whether the model has called a tool and has not given its answer yet."""
    for item in reversed(live.items):
        if item.role != "other":
            return item.role == "tool" or bool(item.calls)
    return False
