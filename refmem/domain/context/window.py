"""The window: which turns a context shows.

- It ends with the live turn, whatever that costs in messages (C4).
- Before it come the newest whole turns that fit, in tokens and in messages. The first turn that
  does not fit ends the window, so a conversation never has a hole in it.
- It opens on a user message, because every turn does (C2).

A message window and a token window are this one rule with different limits.
"""

import sys
from collections.abc import Sequence

from refmem.domain.messages.formats import Message
from refmem.domain.messages.turns import Turn
from refmem.domain.values import copied


def window_of(turns: Sequence[Turn], room: int, max_messages: int | None) -> Sequence[Turn]:
    """The end of `turns` that fits. The last of them is the live turn."""
    if not turns:
        return turns
    room -= turns[-1].tokens + turns[-1].signed_tokens
    places = (max_messages or sys.maxsize) - len(turns[-1].shown)
    first = len(turns) - 1
    for turn in turns[-2::-1]:
        room -= turn.tokens
        places -= len(turn.shown)
        if room < 0 or places < 0 or not turn.shown:
            break
        first -= 1
    return turns[first:]


def messages_of(window: Sequence[Turn]) -> list[Message]:
    """Copies, so that a caller who edits them changes no later context."""
    return [
        message.copy() if turn.simple else copied(message)
        for turn in window
        for message in turn.messages
    ]
