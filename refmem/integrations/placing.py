"""Where a framework's history stands in the log: what stays, what is rewound and what is new.

An integration logs each message with its id in the framework, and with the id of the message that
it followed. So the log is one path through the tree of edits and regenerations:

- An entry stays if the history has its message unchanged.
- An entry that followed a message of the history, and is not what the history has next, begins a
  discarded branch. The log is rewound to there.
- Any other entry was written by someone else, such as the application or a run that overlapped. It
  stays, and the model sees it.
- If the history has lost its start, that was trimmed. It stays, but the model does not see it.
- A message that was logged once and is gone was erased or has expired. It does not come back.

Where the ids tell nothing, as with a history of plain dicts, the rule of `sync` compares the words.
`gaps` says which differences between the words are then passed over.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from refmem import LogEntry
from refmem.domain.messages import formats
from refmem.domain.messages.formats import Message
from refmem.domain.threads.alignment import Said, align
from refmem.integrations.gaps import Compared, without_gaps
from refmem.integrations.history import Line, words_digest


class Earlier(NamedTuple):
    """What the framework's own state tells of earlier calls. The collections hold ids."""

    logged: Collection[str] = ()
    removed: Collection[str] = ()  # by the application, since they were logged
    refused: Collection[str] = ()  # by a guard, so they teach nothing
    is_fork: bool = False  # the run went back to an earlier point of the conversation
    had_memory: bool = False  # refmem changed the last request, which the new reply answers


@dataclass
class Placement:
    kept: int  # how many entries stay
    known: int = 0  # the lines before this one need no adding
    lines: dict[int, Line] = field(default_factory=dict)  # by the index of the entry
    hidden: set[int] = field(default_factory=set)  # entries that the history leaves out
    after: str = ""  # the id of the message that the history's first line follows


def metadata_of(line: Line, after: str, **flags: object) -> dict[str, Any]:
    marks = {"message_id": line.id, "after": after, "digest": line.digest, "words": line.words}
    return {**marks, **{name: True for name, is_set in flags.items() if is_set}}


def id_of(entry: LogEntry) -> str | None:
    return entry.metadata.get("message_id") if "words" in entry.metadata else None


def holds(entry: LogEntry, line: Line) -> bool:
    return entry.metadata.get("digest") == line.digest


def place(log: Sequence[LogEntry], lines: Sequence[Line], earlier: Earlier) -> Placement:
    """`lines` are those of the conversation, without any that only a request has."""
    entry_at = {id_of(entry): at for at, entry in enumerate(log)}
    first = next((n for n, line in enumerate(lines) if line.id in entry_at), None)
    if first is None:
        placed = _without_ids(log, lines, earlier)
    else:
        placed = _from_id(log, lines, entry_at[lines[first].id], first, earlier)

    removed = [at for at, entry in enumerate(log[: placed.kept]) if id_of(entry) in earlier.removed]
    if removed:
        later = [line for at, line in sorted(placed.lines.items()) if at > removed[0]]
        placed.kept, placed.known = removed[0], lines.index(later[0]) if later else placed.known
        if min(placed.lines, default=len(log)) > placed.kept:
            placed.after = _after(log[placed.kept]) or ""
    if placed.kept == len(log) or not placed.lines:
        # No other branch has taken the place of a missing message, so it was deleted on purpose.
        gone = [n + 1 for n, line in enumerate(lines) if line.id in earlier.logged]
        placed.known = max([placed.known, *gone])
    if placed.after:
        placed.hidden |= set(range(min([placed.kept, *placed.lines])))
    return placed


def _from_id(
    log: Sequence[LogEntry], lines: Sequence[Line], at: int, n: int, earlier: Earlier
) -> Placement:
    """Entry `at` has the id of line `n`, and no entry has the id of an earlier line."""
    placed = _by_words(log[:at], lines[:n], earlier._replace(is_fork=False))
    if placed.known and (placed.kept, placed.known) != (at, n):
        return placed
    if not placed.known and (after := _after(log[at])) != (lines[n - 1].id if n else ""):
        placed.after = after or ""
    elif n and not placed.known and log[0].seq == 1 and lines[0].id not in earlier.logged:
        return placed  # The history came during an outage, when only its last turn was logged.

    line_at = {line.id: index for index, line in enumerate(lines)}
    for entry in log[at:]:
        own, after = line_at.get(id_of(entry) or ""), _after(entry)
        if own is not None and own > n and after == lines[own - 1].id:
            n = own if all(line.id in earlier.logged for line in lines[n:own]) else n
        is_related = own is not None or after in line_at
        if is_related and not (own in (n, None) and lines[n:] and holds(entry, lines[n])):
            break
        if is_related:
            # A retry may give the same message a new id, and what followed it names the old one.
            line_at[id_of(entry) or ""] = n
            placed.lines[at], n = lines[n], n + 1
        at += 1
    placed.kept, placed.known = at, n
    return placed


def _without_ids(log: Sequence[LogEntry], lines: Sequence[Line], earlier: Earlier) -> Placement:
    # What follows the last question may be new and yet repeat an earlier reply word for word.
    asked = max((n + 1 for n, line in enumerate(lines) if line.role == "user"), default=0)
    placed = _by_words(log, lines[:asked], earlier)
    if asked and lines[asked - 1] in placed.lines.values():
        # The question is logged again under its new id, which the rest of the run will look for.
        placed.kept, placed.known = max(placed.lines), asked - 1
        return placed
    if placed.known:
        return placed

    ids = {line.id for line in lines}
    branches = [at for at, entry in enumerate(log) if _after(entry) in ids]
    starts = [at for at, entry in enumerate(log) if _after(entry) == ""]
    trimmed = [id for entry in log if (id := id_of(entry)) and id in earlier.logged]
    if branches:
        return Placement(branches[0])
    if trimmed:
        return Placement(len(log), after=trimmed[-1])
    if starts and (earlier.is_fork or _is_retry(log[starts[-1] :], lines[:asked])):
        return Placement(starts[-1])
    return placed


def _is_retry(run: Sequence[LogEntry], lines: Sequence[Line]) -> bool:
    """Whether the last run began with the same messages, and failed in its tool loop."""
    began = [entry.metadata.get("words") for entry in run[: len(lines)]]
    rest = run[len(lines) :]
    is_unfinished = all(id_of(e) and "ends_run" not in e.metadata for e in run)
    is_loop = all(_is_tool_step(entry.message) for entry in rest)
    return bool(lines) and began == [line.words for line in lines] and is_unfinished and is_loop


def _by_words(log: Sequence[LogEntry], lines: Sequence[Line], earlier: Earlier) -> Placement:
    entries, spoken = _compared(log, lines, earlier)
    ours, theirs = without_gaps(entries, spoken)
    kept, known, reaches_end = align([e.said for e in ours], [e.said for e in theirs])
    if not known:
        return Placement(len(log))
    pairs = zip(reversed(ours[:kept]), reversed(theirs[:known]), strict=False)
    matched = {entry.at: lines[line.at] for entry, line in pairs}
    end = len(log) if reaches_end else ours[kept - 1].at + 1
    # A new question after a reply is no sign that the unmarked entries after it were discarded.
    is_user = [line.said.role == "user" for line in theirs[known - 1 :]]
    if not (earlier.is_fork or is_user[0]) and all(is_user[1:]):
        end = next((at for at in range(end, len(log)) if id_of(log[at])), len(log))
    last_line = len(lines) if known == len(theirs) else theirs[known - 1].at + 1
    shown = matched.keys() | {entry.at for entry in entries if entry.may_be_alone}
    return Placement(end, last_line, matched, set(range(min(matched), end)) - shown)


def _compared(
    log: Sequence[LogEntry], lines: Sequence[Line], earlier: Earlier
) -> tuple[list[Compared], list[Compared]]:
    """Applications that resend a history often leave tools out. The log then keeps those steps."""
    has_tools = any(_is_tool_step(line.said or {}) for line in lines)
    # refmem 0.1 logged the text blocks of a reply as one text.
    as_blocks = {words_digest(joined): line.words for line in lines if (joined := _joined(line))}

    def counts(message: Message) -> bool:
        if formats.role_of(message) == "instruction":
            return False
        return has_tools or not _is_tool_step(message) or bool(formats.said_in(message))

    def said(message: Message, words: str | None) -> Said:
        if not has_tools and _is_tool_step(message):
            words = words_digest({"role": "assistant", "content": message.get("content")})
        words = words or as_blocks.get(plain := words_digest(message), plain)
        return Said(formats.role_of(message), words, (), (), ())

    theirs = [
        Compared(n, said(line.said or {}, line.words), line.id in earlier.logged)
        for n, line in enumerate(lines)
        if counts(line.said or {})
    ]
    ours = [
        Compared(at, said(entry.message, entry.metadata.get("words")), not id_of(entry))
        for at, entry in enumerate(log if theirs else ())
        if counts(entry.message)
    ]
    return ours, theirs


def _joined(line: Line) -> Message | None:
    """A reply that has several text blocks, with those as one text."""
    said = line.said or {}
    texts = [block["text"] for block in formats.blocks(said) if formats.is_text(block)]
    return {**said, "content": "".join(texts)} if line.role == "assistant" and texts[1:] else None


def _after(entry: LogEntry) -> str | None:
    return entry.metadata.get("after") if id_of(entry) else None


def _is_tool_step(message: Message) -> bool:
    return bool(formats.calls_in(message) or formats.results_in(message))
