"""Making a live turn fit when it is larger than the budget (C4).

A model that does not see its latest calls and their results makes those calls again, and a refund
is paid twice. So they are never left out. Only the view is shortened, never the log, and every cut
leaves a marker. What matters least goes first, and only as far as it must:

1. Reasoning beyond half of the room, the oldest first. Its step is restated as text.
2. Tool output, the longest first, down to a quarter of the room each.
3. The reasoning and then the output of earlier steps, which the model has already acted on.
4. Long arguments, and what was said in earlier steps.
5. Earlier steps altogether, the oldest first.
6. The latest output, down to a sixteenth of the room.

If that is not enough, the same is tried with the latest step restated as text. Only if that fails
too does the caller let text and media be cut: first down to half of the room, and last to a stub.

A loop may have thousands of steps. Each keeps its shortest form, and only the newest that fit are
looked at, so the work depends on the budget and not on the length of the loop.
"""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, takewhile
from typing import NamedTuple

from refmem.domain.context.cutting import ALL, MEDIA_CHARS, STUB_CHARS, Chars, cut_message
from refmem.domain.context.signatures import unsigned
from refmem.domain.messages import server_tools
from refmem.domain.messages.items import Item, rewritten
from refmem.domain.messages.labels import labels_for
from refmem.domain.messages.steps import Form, Step, restated, steps_of
from refmem.domain.messages.tokens import Tokenizer
from refmem.domain.messages.turns import Turn, showing
from refmem.domain.messages.words import clipped, largest

CUT = "the live turn is larger than the budget"
_RESTATED = f"restated as text, because {CUT}"
_UNSIGNED = f"its signed reasoning is left out, because {CUT}"
_TOO_LONG = "restated as text, because its reasoning does not fit"
_LEAST_OUTPUT_CHARS = 24


class _Keep(NamedTuple):
    """How much of a turn is kept: characters of each kind of text, and numbers of steps."""

    output: int = ALL
    earlier_output: int = ALL
    arguments: int = ALL
    text: int = ALL
    reasoning: int = ALL  # the newest steps that keep theirs
    earlier: int = ALL  # the newest steps before the latest calls
    native: int = 1  # 0 to restate the latest calls as text


_BRIEF = Chars(output=0, arguments=STUB_CHARS, text=STUB_CHARS)


def shortened(turn: Turn, room: int, count: Tokenizer, *, text_too: bool = True) -> Turn | None:
    """As much of `turn` as fits in `room`, or None if not even its least does."""
    loop = _Loop(turn, room, count)
    stages = list(loop.stages(text_too))
    for native in (1, 0):
        keep = _Keep(earlier=len(loop.earlier), native=native)
        for field, least in stages:
            if least < getattr(keep, field):
                if view := loop.fitted(keep, field, least):
                    return view
                keep = keep._replace(**{field: least})
    awaits_answer = loop.latest and loop.latest[-1].results
    return _stub(turn, room, count) if text_too and not awaits_answer else None


def less_reasoning(turn: Turn, room: int, count: Tokenizer) -> Turn | None:
    """An earlier turn with its reasoning left out and nothing else, if it then fits in `room`."""
    labels = labels_for(turn.items[0].text)
    shown: list[Item] = []
    for step in turn.steps:
        items = (
            restated(step.paired, count, labels, _TOO_LONG) if step.reasoning_tokens else step.shown
        )
        shown += items
        if (room := room - sum(item.tokens for item in items)) < 0:
            return None
    if turn.server_tools:
        return showing(turn.items, server_tools.less_unpaired(shown, turn.items, False, count))
    return showing(turn.items, tuple(shown))


class _Loop:
    """A live turn in three parts: the user's message, earlier steps, and the latest calls on."""

    def __init__(self, turn: Turn, room: int, count: Tokenizer) -> None:
        self.turn, self.room, self.count = turn, room, count
        self.labels = labels_for(turn.items[0].text)
        steps = turn.steps or steps_of(turn.items, count, self.labels)
        at = next((at for at in range(len(steps) - 1, 0, -1) if steps[at].results), 1)
        self.question, self.earlier = steps[0], steps[1:at]
        self.latest = [step for step in steps[at:] if step.shown]
        self.earlier_results = sum([step.results for step in self.earlier])
        # What the newest one, two, three … earlier steps cost at the least, as far as they fit.
        self.least_costs = _totals((self._brief(s).tokens for s in reversed(self.earlier)), room)
        self.candidates = [*self._newest(len(self.least_costs)), *self.latest]

    def stages(self, text_too: bool) -> Iterator[tuple[str, int]]:
        """Each field of `_Keep` with the least that it comes down to, in the order of the cuts."""
        room, text = self.room, self.turn.shown[0].text  # `room` characters are a quarter of it
        if text_too:
            half = largest(lambda n: self.count(text[:n]) <= room // 2, STUB_CHARS, len(text))
            yield "text", half if half < len(text) else max(half, room)
        reasoning = (step.reasoning_tokens for step in reversed(self.candidates))
        yield "reasoning", len(_totals(reasoning, room // 2))
        yield "output", room
        yield "reasoning", len(self.latest)
        yield "earlier_output", _BRIEF.output
        yield "arguments", _BRIEF.arguments
        yield "earlier", 0
        results = sum(step.results for step in self.latest) or 1
        yield "output", max(_LEAST_OUTPUT_CHARS, room // 4 // results)
        if text_too:
            yield "output", _LEAST_OUTPUT_CHARS
            yield "text", STUB_CHARS

    def fitted(self, keep: _Keep, field: str, least: int) -> Turn | None:
        """The turn with as much of `field` as fits, or None if `least` does not."""

        def view(amount: int) -> Turn | None:
            return self._within_room(keep._replace(**{field: amount}))

        if not (shortest := view(least)):
            return None
        if field == "earlier":  # their costs are known, which spares the search
            spare = self.room - shortest.tokens - shortest.signed_tokens
            amounts = range(bisect_right(self.least_costs, spare), 0, -1)
            return next(filter(None, map(view, amounts)), shortest)
        bodies = (len(item.entry.body) for item in shortest.items)
        most = len(self.candidates) if field == "reasoning" else max(MEDIA_CHARS, *bodies)
        return view(largest(lambda n: bool(view(n)), least, min(most, getattr(keep, field))))

    def _within_room(self, keep: _Keep) -> Turn | None:
        if keep.earlier > len(self.least_costs):
            return None
        earlier = self._newest(keep.earlier)
        steps = [self.question, *earlier, *self.latest]
        # The first result that is shown tells of the steps that are not.
        noted = next((step for step in steps if step.results), None)
        chars = Chars(keep.output, keep.arguments, keep.text)
        earlier_chars = Chars(min(keep.output, keep.earlier_output), keep.arguments, keep.arguments)
        parts, room = [], self.room
        for age, step in enumerate(reversed(steps)):
            note = self._note(earlier) if step is noted else ""
            if step is self.question:
                part = self._cut(step, chars)
            elif age < len(self.latest):
                part = self._latest(step, chars, note, age < keep.reasoning, bool(keep.native))
            elif note or earlier_chars != _BRIEF:
                part = self._earlier(step, earlier_chars, note, age < keep.reasoning)
            else:
                part = self._brief(step)
            if (room := room - part.tokens) < 0:
                return None
            parts.append(part.items)
        shown = tuple([item for part in reversed(parts) for item in part])
        if self.turn.server_tools:
            shown = server_tools.less_unpaired(shown, self.turn.items, True, self.count)
        first = self.turn.items[0]
        return showing((first, *[i for s in steps for i in s.items if i.seq > first.seq]), shown)

    def _newest(self, number: int) -> Sequence[Step]:
        return self.earlier[len(self.earlier) - number :]

    def _note(self, earlier: Sequence[Step]) -> str:
        if len(earlier) == len(self.earlier):
            return ""
        gone = self.earlier_results - sum([step.results for step in earlier])
        return f"[... {f'{gone} earlier tool results' if gone else 'messages'} truncated ...]\n"

    def _latest(self, step: Step, chars: Chars, note: str, reasoning: bool, native: bool) -> Form:
        if not step.results:
            return self._earlier(step, chars, note, reasoning)
        if native and (reasoning or not step.reasoning_tokens):
            return self._cut(step, chars, note)
        return self._restated(step, chars, note)

    def _earlier(self, step: Step, chars: Chars, note: str, reasoning: bool) -> Form:
        cut = self._cut(step, chars, note)
        if reasoning or not step.reasoning_tokens:
            return cut
        if any(item.signed_tokens for item in cut.items):  # Anthropic's can go on its own
            return _form(unsigned(item, _UNSIGNED) for item in cut.items)
        return min(cut, self._restated(step, chars, note), key=lambda form: form.tokens)

    def _brief(self, step: Step) -> Form:
        step.brief = step.brief or self._earlier(step, _BRIEF, "", reasoning=False)
        return step.brief

    def _cut(self, step: Step, chars: Chars, note: str = "") -> Form:
        if step.shown is not step.paired:
            return self._restated(step, chars, note, step.shown[0].altered)
        items = []
        for item in step.shown:
            message = cut_message(item.message, chars, note)
            note = "" if item.results else note
            same = message == item.message
            items.append(item if same else rewritten(item, message, self.count, CUT))
        return _form(items)

    def _restated(self, step: Step, chars: Chars, note: str, why: str = _RESTATED) -> Form:
        def clip(text: str, kind: str) -> str:
            return clipped(text, getattr(chars, kind))

        return _form(restated(step.paired, self.count, self.labels, why, clip, note))


def _form(items: Iterable[Item]) -> Form:
    items = tuple(items)
    return Form(items, sum([item.tokens for item in items]))


def _totals(costs: Iterable[int], room: int) -> list[int]:
    """The running totals of `costs`, as far as they stay within `room`."""
    return list(takewhile(lambda total: total <= room, accumulate(costs)))


def _stub(turn: Turn, room: int, count: Tokenizer) -> Turn | None:
    """The user's message alone. The model has answered after any call that this leaves out."""
    question = turn.shown[0]

    def stub(chars: int) -> Item:
        message = {"role": "user", "content": question.text[:chars] + "[... truncated]"}
        return rewritten(question, message, count, CUT)

    if stub(0).tokens > room:
        return None
    chars = largest(lambda chars: stub(chars).tokens <= room, 0, len(question.text))
    return showing(turn.items[:1], (stub(chars),))
