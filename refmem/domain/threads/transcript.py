"""The end of a log, read into turns, and the rule for when its oldest turns are summarised (S1).

A transcript never changes, so threads can share one. `extended` makes the next from it and reads
only what is new, which keeps the cost of a turn the same however long the log has grown.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

from refmem.domain.messages.costs import Meter
from refmem.domain.messages.formats import CACHE_MARK
from refmem.domain.messages.instructions import with_next
from refmem.domain.messages.items import Item, read
from refmem.domain.messages.tokens import Tokenizer
from refmem.domain.messages.turns import Turn, closed, continued, opens_turn, turn_of
from refmem.domain.policy import Policy
from refmem.domain.threads.log import Entry, Head

ITEM_BYTES = 1000  # the objects around one message, beside its text
MAX_INSTRUCTIONS = 10_000
KEPT_SHARE = 0.4  # of what sets off a summary, so that the next is many turns away

_SEQ = attrgetter("seq")


class Transcript(NamedTuple):
    meter: Meter
    entries: tuple[Entry, ...] = ()
    turns: tuple[Turn, ...] = ()  # only the first can lack its user message
    instructions: tuple[Item, ...] = ()  # the newest, with those that stand together with it
    instruction_seqs: tuple[int, ...] = ()  # of all that were read, trimmed since or not
    unanswered: Mapping[str, int] = {}  # by the id of a call, the seq of its turn
    last_seq: int = 0
    tokens: int = 0  # of all turns
    size_bytes: int = 0
    instructions_whole: bool = False  # whether it is known that no more stand before them
    cache_marks: bool = False  # whether any message that was read has one

    @classmethod
    def of(cls, entries: Sequence[Entry], count: Tokenizer) -> Transcript:
        return cls(Meter(count)).extended(entries)

    def extended(self, entries: Sequence[Entry]) -> Transcript:
        """With `entries` at its end. One that no store has placed yet takes the next seq."""
        if not entries:
            return self
        meter, _, old_turns, instructions, instruction_seqs, waiting, seq, tokens, size = self[:9]
        whole, marks = self.instructions_whole, self.cache_marks
        turns, unanswered = list(old_turns), dict(waiting)
        live_seq = turns[-1].seq if turns else 0
        additions: dict[int, list[Item]] = {}  # by the seq of their turn
        for entry in entries:
            previous_seq, seq = seq, entry.seq or seq + 1
            size += _size(entry)
            item = read(entry, seq, meter.count)
            marks = marks or (not item.simple and CACHE_MARK in entry.body)
            if item.role == "instruction":
                instructions = with_next(instructions, item)
                instruction_seqs = (*instruction_seqs[-MAX_INSTRUCTIONS:], seq)
                whole = whole if len(instructions) > 1 else previous_seq == seq - 1
                continue
            if not live_seq or opens_turn(item):
                live_seq = seq
            home = live_seq if item.simple else _home(item, live_seq, unanswered)
            additions.setdefault(home, []).append(item)
        for home, items in additions.items():
            first = bisect_right(instruction_seqs, home) == home - 1
            tokens += _place(turns, home, items, meter.count, first)
        return Transcript(
            meter,
            self.entries + tuple(entries),
            tuple(turns),
            instructions,
            instruction_seqs,
            unanswered,
            seq,
            tokens,
            size,
            whole,
            marks,
        )

    def newest_instructions(self, head: Head) -> Sequence[Item]:
        """Those that a context sends (C3). In an outage the transcript is ahead of the head."""
        held, stored = self.instructions, head.instruction
        if stored is None or (held and held[-1].seq >= stored.seq):
            return held
        return (read(stored, stored.seq, self.meter.recurring),)

    def lacks_instructions(self, head: Head, first_seq: int) -> bool:
        """Whether the log, which starts at `first_seq`, may hold more that count than were read.

        A head keeps only the newest instruction. Those that stand together with it are read once,
        as the `MAX_TOGETHER` entries that end with the newest, and given to `instructed`.
        """
        newest = head.instruction
        return newest is not None and newest.seq > first_seq and not self.instructions_whole

    def instructed(self, entries: Sequence[Entry]) -> Transcript:
        """With the instructions that `entries`, an earlier part of the log, ends with."""
        found = self.of([entry for entry in entries if entry.instruction], self.meter.count)
        return self._replace(
            instructions=found.instructions,
            instruction_seqs=tuple(sorted({*found.instruction_seqs, *self.instruction_seqs})),
            size_bytes=self.size_bytes + found.size_bytes,
            instructions_whole=True,
        )

    @property
    def live(self) -> Turn | None:
        """The turn of the last user message, if there is one."""
        return self.turns[-1] if self.turns and self.turns[-1].shown else None

    @property
    def live_text(self) -> str:
        return live.shown[0].text if (live := self.live) else ""

    def turns_after(self, seq: int) -> tuple[Turn, ...]:
        return self.turns[_after(self.turns, seq) :]

    def fills(self, max_tokens: int) -> bool:
        """Whether no older message could enter a context of this budget.

        The live turn is not counted: shortened, it can take much less than it holds.
        """
        return bool(self.turns) and self.tokens - self.turns[-1].tokens > max_tokens

    def trimmed(self, max_tokens: int) -> Transcript:
        """Less the turns that it does not need to fill the budget, once they are worth the copy."""
        if not self.fills(max_tokens + max_tokens // 2):
            return self
        first, tokens = 0, self.tokens
        while tokens - self.turns[first].tokens - self.turns[-1].tokens > max_tokens:
            tokens -= self.turns[first].tokens
            first += 1
        if not first:
            return self
        start = self.turns[first].seq
        entries = self._between(start, self.last_seq + 1)
        return self._replace(
            entries=entries,
            turns=self.turns[first:],
            unanswered={call: seq for call, seq in self.unanswered.items() if seq >= start},
            tokens=tokens,
            size_bytes=sum(map(_size, entries)),
        )

    def wants_summary(self, after_seq: int, room: int, policy: Policy) -> bool:
        """Whether the messages after `after_seq` crowd the window, and some could be folded."""
        if policy.summarize_at is None:
            return False
        turns = self.turns_after(after_seq)
        crowded = sum([turn.tokens for turn in turns]) >= policy.summarize_at * room
        if policy.max_messages and not crowded:
            crowded = sum([len(turn.shown) for turn in turns]) > policy.max_messages
        return crowded and bool(self.fold(after_seq, room, policy, 0))

    def fold(self, after_seq: int, room: int, policy: Policy, max_tokens: int) -> Sequence[Entry]:
        """The oldest whole turns after `after_seq`, to about `max_tokens`, less recent ones."""
        turns = self.turns[max(0, _after(self.turns, after_seq) - 1) :]
        old = len(turns) - _recent(turns, room, policy)
        end = reach = tokens = 0
        for turn, following in pairwise(turns[: old + 1]):
            tokens += sum(item.tokens for item in turn.items if item.seq > after_seq)
            if end and tokens > max_tokens:
                break
            reach = max(reach, turn.items[-1].seq)
            if tokens and reach < following.seq:  # or a late result would be parted from its call
                end = following.seq
        return self._between(after_seq + 1, end) if end else ()

    def _between(self, start: int, end: int) -> tuple[Entry, ...]:
        first_seq = self.last_seq - len(self.entries) + 1
        return self.entries[max(0, start - first_seq) : end - first_seq]


def _place(turns: list[Turn], home: int, items: list[Item], count: Tokenizer, first: bool) -> int:
    """Put `items` into the turn that starts at the seq `home`. Returns the tokens that it adds."""
    if turns and home <= turns[-1].seq:
        at, added = (len(turns) if home == turns[-1].seq else _after(turns, home)) - 1, 0
        before, turn = turns[at], continued(turns[at], items, count, first)
    else:
        turns.append(turn_of(tuple(items), count, first))
        at, added = len(turns) - 2, turns[-1].tokens
        if at < 0:
            return added
        before = turn = turns[at]
    turns[at] = closed(turn, count) if turn.server_tools and at < len(turns) - 1 else turn
    return added + turns[at].tokens - before.tokens


def _home(item: Item, live_seq: int, unanswered: dict[str, int]) -> int:
    """The turn that a call or a result belongs to. A late result goes back to its call."""
    homes = [unanswered.pop(call) for call, _ in item.results if call in unanswered]
    unanswered.update((call, live_seq) for call, _ in item.calls)
    return max(homes, default=live_seq)


def _recent(turns: Sequence[Turn], room: int, policy: Policy) -> int:
    """How many turns a summary leaves as they are: the live one at least."""
    tokens = KEPT_SHARE * (policy.summarize_at or 1) * room
    messages = policy.max_messages / 2 if policy.max_messages else float("inf")
    for kept, turn in enumerate(reversed(turns)):
        tokens -= turn.tokens
        messages -= len(turn.shown)
        if kept and (tokens < 0 or messages < 0):
            return kept
    return len(turns)


def _after(turns: Sequence[Turn], seq: int) -> int:
    """The index of the first turn that starts after `seq`."""
    return bisect_right(turns, seq, key=_SEQ)


def _size(entry: Entry) -> int:
    return ITEM_BYTES + 2 * entry.body.__sizeof__()
