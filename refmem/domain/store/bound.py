"""The bound on a log's length (L4).

The oldest messages go first. The newest instruction among them is kept beside the log, because it
applies again if every later instruction is popped.
"""

from refmem.domain.store.rows import Lookups, ThreadRow
from refmem.domain.threads.log import Entry


def bounded(
    found: Lookups, thread: ThreadRow, added: list[Entry], max_messages: int, is_new: bool
) -> ThreadRow:
    """`thread` within its bound. The store does not hold the `added` messages yet."""
    first_seq = thread.last_seq - max_messages + 1
    if first_seq <= thread.first_seq:
        return thread
    trimmed = (
        next((each for each in added[::-1] if each.instruction and each.seq < first_seq), None)
        or (None if is_new else found.instruction_before(thread.name, first_seq))
        or thread.trimmed_instruction
    )
    return thread._replace(first_seq=first_seq, trimmed_instruction=trimmed)


def lost_unsummarised(before: ThreadRow, after: ThreadRow) -> int:
    """How many of the messages that the bound took are not covered by the summary."""
    return max(0, after.first_seq - max(before.first_seq, before.head.summarised_seq + 1))
