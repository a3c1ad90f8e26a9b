"""Compare what the clients were told with what the store holds. It does no I/O.

lost     an acknowledged write is missing, or an acknowledged deletion has been undone
doubled  something is there twice, or is there although its writer was told that it is not
leaked   something was seen in a place to which nobody wrote it
torn     a thread holds part of an add, or holds it out of order
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from chaos.real.history import Change, Contents, History, Mark, Place

_Spot = tuple[Place, Mark]


class Findings(NamedTuple):
    """One line for each breach."""

    lost: list[str]
    doubled: list[str]
    leaked: list[str]
    torn: list[str]


def audit(
    history: History, found: Contents, *, threads_may_go: bool = False, seq_may_change: bool = False
) -> Findings:
    """Expiry and eviction may take threads, but only whole. A failover may renumber messages."""
    copies = Counter((place, mark) for place, marks in found.items() for mark in marks)
    written = {spot for write in history.writes for spot in _spots(write)}
    doomed = {s for each in history.deletions if each.outcome != "refused" for s in _spots(each)}
    findings = Findings([], [], [*history.leaks], [])

    for write in history.writes:
        due = [spot for spot in _spots(write) if spot not in doomed]
        missing = [s for s in due if not (copies[s] or (threads_may_go and s[0].kind == "thread"))]
        if write.acknowledged and missing:
            findings.lost.append(_line(missing[0], "was acknowledged, and is missing from"))
        if write.outcome == "refused" and (there := [spot for spot in due if copies[spot]]):
            findings.doubled.append(_line(there[0], "was refused, and yet is in"))
        for place, marks in write.contents.items():
            if place.kind == "thread":
                kept = [
                    mark for mark in marks if (place, mark) not in doomed or copies[place, mark]
                ]
                seq = None if seq_may_change or len(kept) < len(marks) else write.seq
                findings.torn.extend(_tears(place, kept, seq, found.get(place, ())))

    for deletion in history.deletions:
        if deletion.acknowledged and (back := [s for s in _spots(deletion) if copies[s]]):
            findings.lost.append(_line(back[0], "was deleted, and is back in"))

    for spot, count in copies.items():
        if spot not in written:
            findings.leaked.append(_line(spot, "was never written to"))
        elif count > 1:
            findings.doubled.append(_line(spot, f"is {count} times in"))

    for place, marks in found.items():
        if place.kind == "thread":
            findings.torn.extend(_overtakings(place, marks))
    return findings


def _tears(
    place: Place, marks: list[Mark], seq: int | None, thread: Sequence[Mark]
) -> Iterator[str]:
    """An add is whole or absent, its messages are adjacent, and they stand where its seq says."""
    if there := [mark for mark in marks if mark in thread]:
        start = thread.index(there[0])
        if list(thread[start : start + len(marks)]) != marks:
            yield _line((place, there[0]), "is parted from the rest of its write in")
        elif seq not in (None, start + len(marks)):
            yield _line((place, marks[-1]), f"was given seq {seq}, and is {start + len(marks)} in")


def _overtakings(place: Place, thread: Sequence[Mark]) -> Iterator[str]:
    latest: dict[int, int] = {}
    for mark in dict.fromkeys(thread):
        if mark.number < latest.get(mark.writer, 0):
            yield _line((place, mark), "follows a later message of its writer in")
        latest[mark.writer] = mark.number


def _spots(change: Change) -> list[_Spot]:
    return [(place, mark) for place, marks in change.contents.items() for mark in marks]


def _line(spot: _Spot, what: str) -> str:
    return f"{spot[1]} {what} {spot[0]}"
