"""A step: one reply of the model and the results of its calls, as providers accept them (C2).

A log holds whatever happened: a call whose tool crashed, a result that came late or twice, an
empty reply. A provider refuses the whole request for any of these. So:

- A result answers the nearest call before it that has its id, once. Real logs reuse ids.
- Results directly follow their calls. Anthropic's share one message and come first in it.
- Unanswered calls, orphan results and empty messages are left out.
- A Responses reasoning item is shown exactly when the item that it led to is.

OpenAI, Gemini and DeepSeek refuse a call that comes back without its reasoning or its signature.
A step that has lost those is restated as text, which every provider accepts (C4). The text is a
user message, because a request may not end on the assistant's, and because a model that reads
calls in its own words starts to write them as words.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from refmem.domain.messages import formats
from refmem.domain.messages.costs import reasoning_cost
from refmem.domain.messages.formats import Message
from refmem.domain.messages.items import Item, rewritten
from refmem.domain.messages.labels import Labels
from refmem.domain.messages.tokens import Tokenizer
from refmem.domain.messages.words import call_in_words, result_in_words, speech_in_words

RESTATED_TAG = "<tool_calls>"
UNANSWERED = "a call that was never answered, or a result without a call, is left out"
_LOST_REASONING = "restated as text, because its reasoning belongs to a call that has no result"


class Form(NamedTuple):
    """A step as a shortened turn shows it."""

    items: tuple[Item, ...]
    tokens: int


@dataclass(slots=True)
class Step:
    """The user's message that opens a turn is a step too."""

    items: tuple[Item, ...]  # a stretch of the log, from the reply up to the next reply
    paired: tuple[Item, ...]  # the reply and its results, in the provider's format
    shown: tuple[Item, ...]  # `paired`, or its restatement
    results: int
    reasoning_tokens: int
    brief: Form | None = None  # `shortening` keeps its shortest form here


class _Answer(NamedTuple):
    item: Item
    result: Message  # the item's message, or one block of it


def steps_of(items: Sequence[Item], count: Tokenizer, labels: Labels) -> list[Step]:
    answers = _paired(items)
    answer_seqs = {answer.item.seq for answer in answers.values()}
    return [_step(each, answers, answer_seqs, count, labels) for each in _stretches(items)]


def stands_alone(items: Sequence[Item]) -> bool:
    """Whether every result among `items` answers a call among them."""
    return len(_paired(items)) == sum(len(item.results) for item in items)


def restated(
    paired: Sequence[Item],
    count: Tokenizer,
    labels: Labels,
    why: str,
    clip: Callable[[str, str], str] = lambda text, kind: text,
    note: str = "",
) -> tuple[Item, ...]:
    """A step as one message of text. `clip` may shorten "text", "arguments" and "output"."""
    told = [item for item in paired if not formats.is_reasoning_item(item.message)]
    answers, lines = _paired(told), []
    for item in told:
        speaker = labels.speakers.get(item.message.get("role", ""))
        if speaker and (words := clip(speech_in_words(item.message), "text")):
            lines.append(speaker + labels.said + words if answers else words)
        for call in (call for _, call in item.calls if id(call) in answers):
            name, arguments = call_in_words(call)
            output = clip(result_in_words(answers[id(call)].result), "output")
            lines.append(labels.returned.format(f"{name}({clip(arguments, 'arguments')})", output))
    if not (text := "\n".join(lines)):
        return ()
    if answers:
        text = formats.escaped(text)
        text = f"{RESTATED_TAG}\n{labels.calls_preface}\n{note}{text}\n</tool_calls>"
    message = {"role": "user" if answers else "assistant", "content": text}
    merged = tuple(seq for item in told for seq in item.seqs)[1:]
    return (rewritten(told[0]._replace(merged=merged), message, count, why),)


def _stretches(items: Sequence[Item]) -> Iterator[tuple[Item, ...]]:
    start = 0
    for at in range(1, len(items)):
        if _from_model(items[at]) and not _same_reply(items[start], items[at - 1], items[at]):
            yield tuple(items[start:at])
            start = at
    yield tuple(items[start:])


def _from_model(item: Item) -> bool:
    return item.role in ("assistant", "other")


def _same_reply(first: Item, previous: Item, item: Item) -> bool:
    """One Responses reply is several items: reasoning, at most one message, and calls."""
    if previous.calls or not _from_model(previous):
        return formats.is_call_item(previous.message) and formats.is_call_item(item.message)
    if formats.is_reasoning_item(previous.message):
        return True
    if formats.is_reasoning_item(item.message) or not formats.is_reasoning_item(first.message):
        return False
    return "role" not in previous.message or "role" not in item.message


def _step(
    items: tuple[Item, ...],
    answers: dict[int, _Answer],
    answer_seqs: set[int],
    count: Tokenizer,
    labels: Labels,
) -> Step:
    reasoning = [item for item in items if formats.is_reasoning_item(item.message)]
    rest = [item for item in items[len(reasoning) :] if item.seq not in answer_seqs]
    left = [(item, _less_unpaired(item, answers, count)) for item in rest]
    reply = [kept for item, kept in left if kept and item.role != "tool"]
    strays = [kept for item, kept in left if kept and item.role == "tool"]
    calls = [call for item in rest for _, call in item.calls]
    due = [answers[id(call)] for call in calls if id(call) in answers]
    leads_on = bool(reply) and reply[0].seq == items[len(reasoning)].seq
    paired = (*(reasoning if leads_on else ()), *reply, *_results(due, count), *strays)

    unanswered = (call for call in calls if id(call) not in answers)
    lost = (reasoning and not leads_on) or any(map(formats.has_thought_signature, unanswered))
    shown = restated(paired, count, labels, _LOST_REASONING) if lost and due else paired
    reasoning_tokens = sum(reasoning_cost(item.message, count) for item in shown)
    return Step(items, paired, shown, len(due), reasoning_tokens)


def _paired(items: Sequence[Item]) -> dict[int, _Answer]:
    """The answer to each call that has one, by the `id()` of the call."""
    answers = {}
    waiting: dict[str, list[Message]] = {}
    for item in items:
        for call_id, result in item.results:
            if waiting.get(call_id):
                answers[id(waiting[call_id].pop())] = _Answer(item, result)
        waiting.update((call_id, []) for call_id, _ in item.calls)
        for call_id, call in reversed(item.calls):
            waiting[call_id].append(call)
    return answers


def _less_unpaired(item: Item, answers: dict[int, _Answer], count: Tokenizer) -> Item | None:
    """What is left to show of a message that answers no call."""
    unpaired = {id(part) for _, part in (*item.calls, *item.results) if id(part) not in answers}
    if id(item.message) in unpaired:
        return None
    if unpaired:
        item = rewritten(item, formats.without(item.message, unpaired), count, UNANSWERED)
    return None if formats.is_empty(item.message) else item


def _results(due: list[_Answer], count: Tokenizer) -> Iterator[Item]:
    """The messages that answer one group of calls, in the order in which they came."""
    due = sorted(due, key=lambda answer: answer.item.seq)
    yield from (answer.item for answer in due if answer.result is answer.item.message)
    in_blocks = [answer for answer in due if answer.result is not answer.item.message]
    if not in_blocks:
        return
    wanted = {id(answer.result) for answer in in_blocks}
    first, *others = {answer.item.seq: answer.item for answer in in_blocks}.values()
    blocks = [block for item in (first, *others) for block in formats.blocks(item.message)]
    content = [block for block in blocks if id(block) in wanted]
    content += [block for block in blocks if block.get("type") != "tool_result"]
    if content == first.message["content"]:
        yield first
    else:
        why = UNANSWERED if len(content) < len(blocks) else ""
        merged = rewritten(first, {**first.message, "content": content}, count, why)
        yield merged._replace(merged=tuple(item.seq for item in others))
