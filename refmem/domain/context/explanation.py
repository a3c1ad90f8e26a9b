"""What became of each message and record in a context, and why.

It is read off the layout that the context itself was made from, and a message that was changed
carries the reason that was given where it was changed. So the two cannot disagree.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby, pairwise
from typing import Literal

from refmem.domain.context.layout import Budget, Layout, Memories, absent_from, opening_of
from refmem.domain.context.shortening import CUT
from refmem.domain.messages import formats
from refmem.domain.messages.instructions import distinct
from refmem.domain.messages.items import Item
from refmem.domain.messages.turns import Turn
from refmem.domain.messages.words import message_in_words
from refmem.domain.records import Hit, Record, StoredRecord, public
from refmem.domain.scope import Scope
from refmem.domain.threads.transcript import Transcript

Outcome = Literal["whole", "shortened", "summarised", "replaced", "left out"]
_NO_ROOM = "there is no room for it"


@dataclass(frozen=True)
class MessageFate:
    seq: int
    outcome: Outcome
    reason: str
    position: int | None = None  # of the message that carries it, in `context.messages`
    text: str | None = None  # what was sent, if it was shortened


@dataclass(frozen=True)
class RecordFate:
    record: Record
    outcome: Outcome
    reason: str
    text: str | None = None  # what was sent, if it was shortened


@dataclass(frozen=True)
class Explanation:
    # The log in order, with neighbours that share a fate together: the first, and how many.
    runs: tuple[tuple[MessageFate, int], ...]
    records: tuple[RecordFate, ...]  # those that were sent, and then the other candidates
    tokens: dict[str, int]  # of the instructions and tools, the summary, the memories, the window

    @cached_property
    def messages(self) -> tuple[MessageFate, ...]:
        """One for each message of the log, oldest first."""
        return tuple(
            replace(fate, seq=fate.seq + n) for fate, length in self.runs for n in range(length)
        )


def message_runs(
    transcript: Transcript,
    instructions: Sequence[Item],
    overruled: bool,
    budget: Budget,
    layout: Layout,
    through_seq: int,
) -> tuple[tuple[MessageFate, int], ...]:
    """`overruled` is whether `system=` was given, and `through_seq` ends the summary sent."""
    fates = {fate.seq: fate for fate in _instruction_fates(transcript, instructions, overruled)}
    fates |= {fate.seq: fate for fate in _unsent_fates(transcript, layout)}
    fates |= {fate.seq: fate for fate in _sent_fates(layout)}
    window_seq = layout.window[0].seq if layout.window else transcript.last_seq + 1
    why_not = _why_the_window_ends(transcript, budget, layout)

    def before_window(seq: int) -> MessageFate:
        if seq <= through_seq:
            return MessageFate(seq, "summarised", "the summary stands for it")
        if seq > window_seq:
            return MessageFate(seq, "left out", "it answers a call from before the window")
        return MessageFate(seq, "left out", why_not)

    first, end = (
        max(1, transcript.last_seq - budget.policy.max_log_messages + 1),
        transcript.last_seq + 1,
    )
    starts = {first, through_seq + 1, *(seq + 1 for seq in fates if seq >= first)}
    edges = sorted({*fates, *(seq for seq in starts if first <= seq < end), end})
    pieces = [
        (fates.get(seq) or before_window(seq), after - seq if seq >= first else 1)
        for seq, after in pairwise(edges)
    ]
    return tuple(_joined(pieces))


def record_fates(
    budget: Budget,
    layout: Layout,
    memories: Memories | None,
    steady: bool,
    scope: Scope,
    now: float,
) -> Iterator[RecordFate]:
    """`steady` is whether the context continues a tool loop, whose records do not change."""
    opening = layout.opening
    kept = "kept since this tool loop began" if steady else "relevant to the query"
    for notes, reason in ((opening.pinned, "pinned"), (opening.recalled, kept)):
        for note in notes:
            record = public(note.record, scope, now, note.hit)
            if (text := note.text(budget.labels)) == record.text:
                yield RecordFate(record, "whole", reason)
            else:
                yield RecordFate(record, "shortened", f"{reason}, and too long for the room", text)
    if not memories:
        return
    sent = [note.record for note in (*opening.pinned, *opening.recalled)]
    absent, not_in_window = (
        absent_from(layout.window, opening.pinned),
        absent_from(layout.window, ()),
    )
    candidates: list[tuple[StoredRecord, Hit | None]] = [(each, None) for each in memories.pinned]
    for admits in (absent, lambda _: True) if budget.policy.top_k else ():
        candidates += [(hit.record, hit) for hit in memories.recall(admits)]
    seen, texts = {each.id for each in sent}, {each.text for each in sent}
    for stored, hit in candidates:
        if stored.id in seen:
            continue
        seen.add(stored.id)
        if hit and not not_in_window(stored):
            reason = "the window already says it"
        elif stored.text in texts:
            reason = "another record says the same"
        else:
            reason = "a tool loop keeps the records that it began with" if steady else _NO_ROOM
        yield RecordFate(public(stored, scope, now, hit), "left out", reason)


def token_split(budget: Budget, layout: Layout, tokens: int) -> dict[str, int]:
    bare, opening = opening_of(budget).tokens, layout.opening
    summarised = opening_of(budget, opening.summary).tokens
    return {
        "instructions": bare,
        "summary": summarised - bare,
        "memories": opening.tokens - summarised,
        "window": tokens - opening.tokens,
    }


def _instruction_fates(
    transcript: Transcript, instructions: Sequence[Item], overruled: bool
) -> Iterator[MessageFate]:
    for seq in transcript.instruction_seqs:
        yield MessageFate(seq, "replaced", "a newer instruction replaces it")
    sent = {item.seq for item in distinct(instructions)}
    for item in instructions:
        if overruled:
            yield MessageFate(item.seq, "replaced", "the `system` argument replaces it")
        elif item.seq in sent:
            yield MessageFate(item.seq, "whole", "the newest instructions are always sent", 0)
        elif formats.is_empty(item.message):
            yield MessageFate(item.seq, "left out", "it is empty")
        else:
            yield MessageFate(item.seq, "replaced", "a newer instruction repeats it")


def _sent_fates(layout: Layout) -> Iterator[MessageFate]:
    opening, window = layout.opening, layout.window
    position = int(bool(opening.first))
    for turn in window:
        position += turn is window[-1] and bool(opening.beside_turn)
        reason = "it is in the live turn" if turn is window[-1] else "its turn fits the window"
        if not turn.shown[0].seq:
            reason += f", after the made-up user message {turn.messages[0]['content']}"
        for item in turn.shown:
            text = message_in_words(item.message) if item.altered else None
            for seq in item.seqs:
                outcome: Outcome = "shortened" if item.altered else "whole"
                yield MessageFate(seq, outcome, item.altered or reason, position, text)
            position += 1


def _unsent_fates(transcript: Transcript, layout: Layout) -> Iterator[MessageFate]:
    """For every message of the window's turns, why it would be missing from them."""
    turns: Sequence[Turn] = (
        transcript.turns_after(layout.window[0].seq - 1) if layout.window else ()
    )
    for turn in turns:
        no_room = CUT if turn is turns[-1] else _NO_ROOM
        sendable = {seq for item in turn.shown for seq in item.seqs}
        for item in turn.items:
            yield MessageFate(
                item.seq, "left out", no_room if item.seq in sendable else _defect(item)
            )


def _defect(item: Item) -> str:
    if formats.is_reasoning_item(item.message):
        return "reasoning is sent only with the item that it led to"
    if item.results:
        return "it answers no call"
    return "it is empty" if formats.is_empty(item.message) else "its call was never answered"


def _why_the_window_ends(transcript: Transcript, budget: Budget, layout: Layout) -> str:
    if not layout.window:
        return "there is no user message for it to follow"
    before = [turn for turn in transcript.turns if turn.seq < layout.window[0].seq][-1:]
    if before and not before[0].shown:
        return "the window cannot open on its turn, which lacks a user message"
    messages = sum(len(turn.shown) for turn in (*before, *layout.window))
    limit = budget.policy.max_messages
    return (
        f"the window has reached {'max_messages' if limit and messages > limit else 'the budget'}"
    )


def _joined(pieces: Sequence[tuple[MessageFate, int]]) -> Iterator[tuple[MessageFate, int]]:
    def shared(piece: tuple[MessageFate, int]) -> object:
        fate = piece[0]
        alone = fate.position is not None or fate.outcome == "replaced"
        return fate.seq if alone else (fate.outcome, fate.reason)

    for _, group in groupby(pieces, shared):
        fates, lengths = zip(*group, strict=True)
        yield fates[0], sum(lengths)
