"""Differences between a log and a history that are not edits.

An entry is *unmarked* if it has no id of the framework's. The application added it, or refmem 0.1
did, which stored no ids. The history need not have such an entry, so its absence there is no reason
to rewind. Likewise, a message that 0.1 logged and the log no longer has was deleted on purpose.
"""

from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from refmem.domain.threads.alignment import Said, has_exchange


class Compared(NamedTuple):
    """An entry of the log, or a line of the history."""

    at: int
    said: Said
    may_be_alone: bool  # an entry that is unmarked, or a line that is known to have been logged


def without_gaps(
    entries: Sequence[Compared], lines: Sequence[Compared]
) -> tuple[list[Compared], list[Compared]]:
    """Both sides, less the messages that only one side has and that may be alone.

    Nothing before the first match is left out, and no entry after the last, because the caller
    judges the two ends. Scattered single matches prove nothing, so one must be a whole exchange.
    """
    if not any(each.may_be_alone for each in entries):
        return list(entries), list(lines)
    # A new question may repeat an old one, so it must not count as a match.
    past = [n + 1 for n, line in enumerate(lines) if line.may_be_alone or line.said.role != "user"]
    ours, theirs = [e.said for e in entries], [e.said for e in lines[: max(past, default=0)]]
    runs = SequenceMatcher(None, ours, theirs, autojunk=False).get_matching_blocks()
    if not any(has_exchange(ours[run.a : run.a + run.size]) for run in runs):
        return list(entries), list(lines)
    pairs = {run.a + n: run.b + n for run in runs for n in range(run.size)}
    alone = {n for n in range(min(pairs), max(pairs)) if entries[n].may_be_alone} - pairs.keys()
    deleted = {n for n in range(runs[0].b, len(lines)) if lines[n].may_be_alone} - {*pairs.values()}
    if not all(each.may_be_alone for each in entries):
        deleted = set()  # The marked entries may be other versions of those lines.
    return (
        [each for n, each in enumerate(entries) if n not in alone],
        [each for n, each in enumerate(lines) if n not in deleted],
    )
