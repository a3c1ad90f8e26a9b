"""Sharing out the budget (C1).

Room goes first to the instructions and tool schemas, then to the live turn, pinned records, the
summary, recalled records, and as many earlier turns as fit. Pinned records and the summary may
each take a quarter of the budget, and one recalled record a twelfth.

A live turn that must be cut in any case leaves up to half of its room to the pinned records and
the summary: a little more of a long paste is worth less than knowing who is asking.

Parts are chosen by their own cost, but a text can cost more than its parts. So what is finally
held against the budget is always the count of the messages as they are sent.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from refmem.domain.context.data_block import Note, clipped_note, data_block, first_message, note_of
from refmem.domain.context.shortening import clipped, largest, shortened
from refmem.domain.context.window import window_of
from refmem.domain.errors import BudgetTooSmall
from refmem.domain.messages.costs import MESSAGE_TOKENS, REQUEST_TOKENS, Meter, message_cost
from refmem.domain.messages.formats import Message
from refmem.domain.messages.turns import Turn
from refmem.domain.policy import Policy
from refmem.domain.records import Hit, StoredRecord
from refmem.domain.threads.log import episode_of

LEAST_RECORD_TOKENS = 60  # below this, clipping would leave a record without its meaning
LEAST_SUMMARY_CHARS = 40
RECALL_ROUNDS = 3


class Memories(NamedTuple):
    """A user's records, as a context needs them."""

    pinned: Sequence[StoredRecord]  # active; most deserving first
    recall: Callable[[Callable[[StoredRecord], bool]], Sequence[Hit]]  # the best that it admits
    get: Callable[[str], StoredRecord | None]  # by id, of any status; None once deleted


class Budget(NamedTuple):
    """What is fixed before anything is chosen."""

    max_tokens: int
    instruction: Message | None
    tools: str
    policy: Policy
    meter: Meter


class Opening(NamedTuple):
    """All of a context but its window."""

    summary: str
    pinned: Sequence[Note]
    recalled: Sequence[Note]
    first: Message | None
    beside_turn: Message | None  # recalled records, where the policy puts them by the live turn
    tokens: int


class Layout(NamedTuple):
    opening: Opening
    window: Sequence[Turn]
    truncated: bool = False


def opening_of(
    budget: Budget, summary: str = "", pinned: Sequence[Note] = (), recalled: Sequence[Note] = ()
) -> Opening:
    count = budget.meter.recurring
    apart = bool(recalled) and budget.policy.memories_at == "turn"
    block = data_block(summary, pinned if apart else (*pinned, *recalled))
    first = first_message(budget.instruction, block)
    beside_turn = {"role": "user", "content": data_block("", recalled)} if apart else None
    tokens = REQUEST_TOKENS + (MESSAGE_TOKENS + count(budget.tools) if budget.tools else 0)
    tokens += message_cost(first, count) if first else 0
    tokens += message_cost(beside_turn, count) if beside_turn else 0
    return Opening(summary, pinned, recalled, first, beside_turn, tokens)


def lay_out(
    budget: Budget, turns: Sequence[Turn], summary: str, memories: Memories | None
) -> Layout:
    """`turns` are those that the window may show, ending with the live one."""
    pinned = _pinned(budget, memories.pinned) if memories else ()
    opening = opening_of(budget, _capped(budget, summary), pinned)
    truncated = False
    if opening.tokens + _live_cost(turns) > budget.max_tokens:
        bare = opening_of(budget)
        if truncated := bare.tokens + _live_cost(turns) > budget.max_tokens:
            turns = (*turns[:-1], _cut_live(budget, turns, bare.tokens, opening.tokens))
        opening = _squeezed(budget, opening, budget.max_tokens - _live_cost(turns))
    if memories and budget.policy.top_k:
        opening = _with_recalled(budget, opening, turns, memories)
    return Layout(opening, _window(budget, opening, turns), truncated)


def _live_cost(turns: Sequence[Turn]) -> int:
    return turns[-1].tokens + turns[-1].signed_tokens if turns else 0


def _window(budget: Budget, opening: Opening, turns: Sequence[Turn]) -> Sequence[Turn]:
    return window_of(turns, budget.max_tokens - opening.tokens, budget.policy.max_messages)


def _cut_live(budget: Budget, turns: Sequence[Turn], bare: int, wanted: int) -> Turn:
    room = budget.max_tokens - bare
    shared = room - min(wanted - bare, room // 2)
    # The user's words are cut only if giving the turn all the room would not save them.
    attempts = [(shared, False), (room, False), (shared, True), (room, True)]
    for tokens, text_too in dict.fromkeys(attempts) if turns and room > 0 else ():
        if live := shortened(turns[-1], tokens, budget.meter.count, text_too=text_too):
            return live
    raise BudgetTooSmall(
        f"The instructions and tools take {bare:,} tokens, which leaves no room for a message in "
        f"a budget of {budget.max_tokens:,}. Raise max_tokens, or shorten them"
    )


def _capped(budget: Budget, summary: str) -> str:
    """The summary may have been written for a larger budget than this call's."""
    cap = budget.max_tokens // 4
    if not summary or budget.meter.recurring(summary) <= cap:
        return summary
    return _summary_that(summary, lambda text: budget.meter.count(text) <= cap)


def _summary_that(summary: str, fits: Callable[[str], bool]) -> str:
    if not fits(clipped(summary, LEAST_SUMMARY_CHARS)):
        return ""
    chars = largest(lambda n: fits(clipped(summary, n)), LEAST_SUMMARY_CHARS, len(summary))
    return clipped(summary, chars)


def _pinned(budget: Budget, records: Sequence[StoredRecord]) -> Sequence[Note]:
    share = budget.max_tokens // 4
    notes = [note_of(record) for record in records[: share // 4]]
    chosen = _within(budget, notes, share)
    if len(chosen) < len(notes):  # one long record must not crowd out the rest
        chosen = _within(budget, (_clipped(budget, note) for note in notes), share)
    return chosen


def _clipped(budget: Budget, note: Note) -> Note:
    tokens = max(LEAST_RECORD_TOKENS, budget.max_tokens // 12)
    return clipped_note(note, tokens, budget.meter.count)


def _within(budget: Budget, notes: Iterable[Note], room: int) -> list[Note]:
    chosen = []
    for note in notes:
        if (tokens := budget.meter.recurring(note.line)) <= room:
            chosen.append(note)
            room -= tokens
    return chosen


def _squeezed(budget: Budget, opening: Opening, room: int) -> Opening:
    """`opening` within `room`, at the cost of its summary first and then of pinned records."""
    pinned = opening.pinned

    def fits(summary: str, records: int = len(pinned)) -> bool:
        return opening_of(budget, summary, pinned[:records]).tokens <= room

    if not fits(""):
        return opening_of(budget, "", pinned[: largest(lambda n: fits("", n), 0, len(pinned))])
    summary = opening.summary if fits(opening.summary) else _summary_that(opening.summary, fits)
    return opening_of(budget, summary, pinned)


def _with_recalled(
    budget: Budget, opening: Opening, turns: Sequence[Turn], memories: Memories
) -> Opening:
    """Add what is relevant and not in the window already (C5).

    Recalled records push turns out of the window, and those turns may be the relevant ones. So
    while the window shrinks, recall is asked again.
    """
    room = budget.max_tokens - _live_cost(turns)
    window, fuller = _window(budget, opening, turns), opening
    hits: Sequence[Hit] = []
    for _ in range(RECALL_ROUNDS):
        earlier, hits = hits, memories.recall(absent_from(window, opening.pinned))
        if hits == earlier:
            return fuller
        fuller = _adding(budget, opening, hits, room)
        before, window = window, _window(budget, fuller, turns)
        if len(window) >= len(before):
            break
    while len(window) > len(before):  # it grew back, perhaps over something that was recalled
        absent = absent_from(window, opening.pinned)
        hits = [note.hit for note in fuller.recalled if note.hit and absent(note.record)]
        fuller = _adding(budget, opening, hits, room)
        before, window = window, _window(budget, fuller, turns)
    return fuller


def _adding(budget: Budget, opening: Opening, hits: Sequence[Hit], room: int) -> Opening:
    best = {hit.record.text: hit for hit in reversed(hits)}
    distinct = (hit for hit in hits if best[hit.record.text] is hit)
    notes = [_clipped(budget, note_of(hit.record, hit)) for hit in distinct]
    whole = opening_of(budget, opening.summary, opening.pinned, notes) if notes else opening
    if whole.tokens <= room:  # as it mostly is, which spares counting each line
        return whole
    recalled = _within(budget, notes, room - opening.tokens)
    while recalled:
        fuller = opening_of(budget, opening.summary, opening.pinned, recalled)
        if fuller.tokens <= room:
            return fuller
        recalled = recalled[:-1]
    return opening


def absent_from(window: Sequence[Turn], pinned: Sequence[Note]) -> Callable[[StoredRecord], bool]:
    items = [item for turn in window for item in turn.items]
    ids = {episode_of(item.entry.id) for item in items}
    texts = {item.text for item in items} | {note.record.text for note in pinned}

    def absent(record: StoredRecord) -> bool:
        if record.id in ids or record.text in texts:
            return False
        return not record.sources or record.sources[-1].id not in ids

    return absent
