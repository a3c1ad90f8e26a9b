"""Instructions that stand together in the log count as one, and the newest of those is sent (C3).

An application often gives its rules in a system message and today's date in a developer message.
The second must not replace the first. Any other message between two instructions parts them.
"""

from collections.abc import Sequence

from refmem.domain.messages import formats
from refmem.domain.messages.formats import Message
from refmem.domain.messages.items import Item

MAX_TOGETHER = 64  # so that one read of the store finds them all


def with_next(together: Sequence[Item], item: Item) -> tuple[Item, ...]:
    """The instructions that count once `item` has been logged."""
    if together and together[-1].seq == item.seq - 1:
        return (*together[1 - MAX_TOGETHER :], item)
    return (item,)


def distinct(together: Sequence[Item]) -> list[Item]:
    """Less those that are empty, or that a later one repeats."""
    contents = [item.message.get("content") for item in together]
    return [
        item
        for at, item in enumerate(together)
        if not formats.is_empty(item.message) and contents[at] not in contents[at + 1 :]
    ]


def as_one(together: Sequence[Item]) -> Message | None:
    """One message, since most providers take no more. It has the role of the first."""
    if len(together) == 1 and together[0].simple:
        return together[0].message
    messages = [item.message for item in distinct(together)]
    if len(messages) < 2:
        return messages[0] if messages else None
    if not (in_blocks := next(filter(formats.blocks, messages), None)):
        texts = (formats.text_of(each.get("content")) for each in messages)
        return {**messages[0], "content": "\n\n".join(texts)}
    text_type = formats.text_type(in_blocks)
    blocks = (
        formats.blocks(each) or [{"type": text_type, "text": each.get("content")}]
        for each in messages
    )
    return {**messages[0], "content": [block for each in blocks for block in each]}
