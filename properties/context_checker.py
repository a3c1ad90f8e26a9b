"""Judges a context against the log that it was built from: within budget, valid and full.

It imports nothing from refmem, so a mistake in the builder cannot hide in shared code. It is
written from the providers' rules and the price list in docs/context.md, as plainly as possible and
with no thought for speed. `faults` returns what is wrong, in words, and [] for a good context.

The providers' rules come from their documentation, and none was run against a provider:

- Gemini, "Thought signatures": the first call of each step in the current turn has its signature.
- DeepSeek, "Thinking Mode": a message with calls comes back with its `reasoning_content`.
- Anthropic, "Server tools": a server tool's call has its result, unless it has yet to run.

These are known from the errors that users have reported, and from clients that enforce them:

- OpenAI Responses: a reasoning item and the item that followed it come back together.
- Anthropic: at most four `cache_control` marks, those of an hour before those of five minutes.
"""

import json
from collections.abc import Callable, Iterator
from itertools import groupby, takewhile
from typing import Any

Message = dict[str, Any]
Log = list[Message]
Count = Callable[[str], int]
Place = tuple[int, str]  # where in the log a call or a result is, and its id
Pairs = dict[Place, Place]
Sent = list[tuple[Message, int]]  # each with how many of the log's messages it stands for

THINKING = ("thinking", "redacted_thinking")
MARKER = "truncated"
OPENER = {"role": "user", "content": "any short text in brackets"}
RESTATED = {"role": "user", "content": "any block of <tool_calls>"}


def faults(
    context: Any,
    log: Log,
    max_tokens: int,
    count: Count,
    *,
    system: str | None = None,
    tools: object = None,
    max_messages: int | None = None,
) -> list[str]:
    """`log` is every message that was added, and `count` is the tokenizer in use."""
    return [
        *budget_faults(context, max_tokens, count, tools),
        *validity_faults(context.messages),
        *reasoning_faults(context.messages, log),
        *server_tool_faults(context.messages),
        *cache_faults(context.messages, tools),
        *latest_call_faults(context.messages, log),
        *instruction_faults(context, log, system),
        *window_faults(context, log, max_tokens, count, max_messages),
    ]


# What a message is


def blocks(message: Message, *types: str) -> list[Message]:
    content = message.get("content")
    found = content if isinstance(content, list) else []
    return [block for block in found if not types or block["type"] in types]


def text(message: Message) -> str:
    content = message.get("content")
    return (
        content if isinstance(content, str) else "\n".join(b.get("text", "") for b in content or [])
    )


def call_ids(message: Message) -> list[str]:
    if message.get("type") == "function_call":
        return [message["call_id"]]
    return [call["id"] for call in (message.get("tool_calls") or []) + blocks(message, "tool_use")]


def result_ids(message: Message) -> list[str]:
    if message.get("type") == "function_call_output":
        return [message["call_id"]]
    if message.get("role") == "tool":
        return [message["tool_call_id"]]
    return [block["tool_use_id"] for block in blocks(message, "tool_result")]


def is_instruction(message: Message) -> bool:
    return message.get("role") in ("system", "developer")


def is_empty(message: Message) -> bool:
    others = [block for block in blocks(message) if block["type"] not in THINKING]
    media = [block for block in others if "text" not in block]
    said = text(message).strip() or media or call_ids(message) or result_ids(message)
    return "role" in message and not said


def is_restated(message: Message) -> bool:
    return message.get("role") == "user" and text(message).startswith("<tool_calls>\n")


def is_question(message: Message) -> bool:
    return message.get("role") == "user" and not result_ids(message) and not is_empty(message)


# Within budget


def price(message: Message, count: Count) -> int:
    return 4 + _fields_price(message, count)


def _fields_price(fields: Message, count: Count) -> int:
    total = 0
    for name, value in fields.items():
        if name in ("signature", "thought_signature", "encrypted_content"):
            total += 1 + len(value) // 4
        elif name == "input":
            total += count(json.dumps(value, ensure_ascii=False))
        elif name not in ("role", "type"):
            total += (name not in ("content", "output")) + _value_price(value, count)
    return total


def _value_price(value: Any, count: Count) -> int:
    if isinstance(value, list):
        return sum(1 + _value_price(each, count) for each in value)
    if not isinstance(value, dict):
        return count(value or "")
    if "image" in value.get("type", ""):
        return 1400
    plain_text = value.keys() == {"type", "text"}
    return count(value["text"]) if plain_text else 4 + _fields_price(value, count)


def budget_faults(context: Any, max_tokens: int, count: Count, tools: object) -> Iterator[str]:
    cost = 3 + sum(price(message, count) for message in context.messages)
    cost += 4 + count(json.dumps(tools, ensure_ascii=False)) if tools else 0
    if cost != context.tokens:
        yield f"it costs {cost} tokens and says {context.tokens}"
    if cost > max_tokens:
        yield f"it costs {cost} tokens, over the budget of {max_tokens}"


# Valid


def validity_faults(messages: Log) -> Iterator[str]:
    turns = messages[1:] if messages and is_instruction(messages[0]) else messages
    if any(map(is_instruction, turns)):
        yield "an instruction is not first"
    if turns and not is_question(turns[0]):
        yield "it does not open on a user message"
    owed: list[str] = []
    previous: Message = {}
    for at, message in enumerate(turns):
        if is_empty(message) or any(not b["text"].strip() for b in blocks(message, "text")):
            yield f"message {at} is empty"
        parallel = previous.get("type") == message.get("type") == "function_call"
        if owed and not result_ids(message) and not parallel:
            yield f"the calls {owed} are not directly followed by their results"
            owed = []
        for call in result_ids(message):
            if call in owed:
                owed.remove(call)
            else:
                yield f"the result {call} has no call"
        answers = blocks(message, "tool_result")
        if answers and (owed or blocks(message)[: len(answers)] != answers):
            yield f"message {at} does not start with all the results"
        if previous.get("type") == "reasoning" and not _from_model(message):
            yield f"the reasoning before message {at} leads to nothing"
        owed, previous = owed + call_ids(message), message
    if owed or previous.get("type") == "reasoning":
        yield "it ends on an unanswered call or on reasoning"


def _from_model(message: Message) -> bool:
    is_item = message.get("type") in ("reasoning", "function_call")
    return is_item or message.get("role") == "assistant"


def reasoning_faults(messages: Log, log: Log) -> Iterator[str]:
    """A reply that is sent with calls must be some reply of the log, with all of its reasoning."""
    logged = list(_replies(log))
    for reasoning, calls in _replies(messages):
        if not any(
            reasoning == had and set(calls) <= set(made) and (not had[1] or calls[0] == made[0])
            for had, made in logged
        ):
            yield f"the calls {calls} lack their reasoning, or the call that it belongs to"


def _replies(messages: Log) -> Iterator[tuple[tuple[object, object], list[str]]]:
    """Each reply's call ids, with its reasoning: that of the whole, and that of its first call."""
    said = [message for message in messages if not is_instruction(message)]
    for at, message in enumerate(said):
        before = said[at - 1] if at else {}
        if message.get("tool_calls"):
            signature = message["tool_calls"][0].get("extra_content")
            yield (message.get("reasoning_content"), signature), call_ids(message)
        elif message.get("type") == "function_call":
            together = takewhile(lambda each: each.get("type") == "function_call", said[at:])
            if before.get("type") != "function_call":
                reasoning = before if before.get("type") == "reasoning" else None
                yield (None, reasoning), [each["call_id"] for each in together]


def server_tool_faults(messages: Log) -> Iterator[str]:
    if _less_unfinished(messages, live=True) != messages:
        yield "a server tool's call has no result, and it is too late for it to run"
    calls = {block["id"] for each in messages for block in blocks(each, "server_tool_use")}
    if not _server_results(messages) <= calls:
        yield "a server tool's result has no call"


def _server_results(messages: Log) -> set[str]:
    return {b["tool_use_id"] for each in messages for b in blocks(each, "web_search_tool_result")}


def _less_unfinished(messages: Log, live: bool) -> Log:
    """Each message less the server calls that have no result and cannot get one."""
    finished, kept = _server_results(messages), []
    for at, message in enumerate(messages):
        in_loop = all(call_ids(later) or result_ids(later) for later in messages[at + 1 :])
        gone = [b for b in blocks(message, "server_tool_use") if b["id"] not in finished]
        if gone and not (live and in_loop):
            message = {**message, "content": [b for b in blocks(message) if b not in gone]}
        kept.append(message)
    return kept


def cache_faults(messages: Log, tools: Any) -> Iterator[str]:
    parts = [*(tools or ()), *(block for message in messages for block in blocks(message))]
    lives = [part["cache_control"].get("ttl", "5m") for part in parts if "cache_control" in part]
    if len(lives) > 4:
        yield f"it has {len(lives)} cache marks"
    if lives != sorted(lives):
        yield "a cache mark of five minutes precedes one of an hour"


def latest_call_faults(messages: Log, log: Log) -> Iterator[str]:
    """If the log ends on results, the context ends on them too, or on their restatement."""
    turns = expected_turns(log)
    live = [message for message, _ in turns[-1][1]] if turns else []
    results = list(takewhile(result_ids, reversed(live)))
    if not results:
        return
    ids = [call for message in results for call in result_ids(message)]
    sent = list(takewhile(result_ids, reversed(messages)))
    if is_restated(messages[-1]):
        told = text(messages[-1])
        known = told.count(") returned: ") + told.count(") 返回：") >= len(ids)
    else:
        known = ids == [call for message in sent for call in result_ids(message)]
    ending = json.dumps(sent or messages[-1], ensure_ascii=False)
    outputs = [output for message in results for output in _outputs(message)]
    starts = (json.dumps(output[:12], ensure_ascii=False)[1:-1] for output in outputs)
    if not known or not all(start in ending.replace("&lt;", "<") for start in starts):
        yield f"the model does not learn what the latest calls {ids} returned"


def _outputs(message: Message) -> list[str]:
    holders = blocks(message, "tool_result") or [message]
    return [each.get("output") or text(each) for each in holders]


def instruction_faults(context: Any, log: Log, system: str | None) -> Iterator[str]:
    runs = [list(map(text, run)) for told, run in groupby(log, is_instruction) if told]
    given = (
        [each for at, each in enumerate(runs[-1]) if each not in runs[-1][at + 1 :]] if runs else []
    )
    wanted = system if system is not None else "\n\n".join(filter(str.strip, given))
    first = context.messages[: len(context.messages) - len(context.turns)]
    if first + context.turns != context.messages or context.system != "".join(map(text, first)):
        yield "`system` and `turns` are not the two parts of `messages`"
    if not context.system.startswith(wanted if wanted.strip() else ""):
        yield "the newest instructions are not there"
    data = context.system[len(wanted) :].strip() if wanted.strip() else context.system
    if data and not (data.startswith("<memory>") and data.index("</memory>") == len(data) - 9):
        yield "what follows the instruction is not one closed block"


# Full


def expected_turns(log: Log) -> list[tuple[int, Sent]]:
    """For each turn: its place in the log, and the messages that may be sent for it."""
    answer = pairs(log)
    answering = {at for at, _ in answer.values()}
    late = {at for at in answering if _turn(log, at) != _home(log, answer, at)}
    replies: list[list[int]] = []  # the items of one Responses reply together, all else alone
    for at, message in enumerate(log):
        if not is_instruction(message) and at not in late:
            before = log[replies[-1][-1]].get("type") if replies else None
            if message.get("type") == "function_call" and before in ("reasoning", "function_call"):
                replies[-1].append(at)
            else:
                replies.append([at])
    turns: list[tuple[int, Sent]] = []
    for reply in replies:
        if is_question(log[reply[0]]) or not turns:
            turns.append((reply[0], [] if is_question(log[reply[0]]) else [(OPENER, 0)]))
        if reply[0] not in answering:
            turns[-1][1].extend(_step(log, reply, answer))
    for number, (_, sent) in enumerate(turns, 1):
        mended = _less_unfinished([message for message, _ in sent], live=number == len(turns))
        sent[:] = [(m, n) for m, (_, n) in zip(mended, sent, strict=True) if not is_empty(m)]
    return [(at, sent) for at, sent in turns if sent != [(OPENER, 0)]]


def _step(log: Log, reply: list[int], answer: Pairs) -> Sent:
    sendable = {at: message for at in reply if (message := _sendable(log, at, answer))}
    due = [answer[at, call] for at, message in sendable.items() for call in call_ids(message)]
    sent = [(message, 1) for message in sendable.values()] + (_answers(log, due) if due else [])
    first = log[reply[0]]
    signed = [call["id"] for call in first.get("tool_calls") or [] if "extra_content" in call]
    lost = first.get("type") == "reasoning" and reply[0] not in sendable
    if due and (lost or any((reply[0], call) not in answer for call in signed)):
        return [(RESTATED, sum(covers for _, covers in sent))]
    return sent


def pairs(log: Log) -> Pairs:
    """The result of each call that has one."""
    answer: Pairs = {}
    for at, message in enumerate(log):
        for call in result_ids(message):
            callers = [before for before in range(at) if call in call_ids(log[before])]
            if callers:
                answer.setdefault((callers[-1], call), (at, call))
    return answer


def _turn(log: Log, at: int) -> int:
    return sum(map(is_question, log[: at + 1]))


def _home(log: Log, answer: Pairs, at: int) -> int:
    return max(_turn(log, call) for (call, _), (result, _) in answer.items() if result == at)


def _sendable(log: Log, at: int, answer: Pairs) -> Message | None:
    message = dict(log[at])
    if message.get("type") == "reasoning":
        later = [n for n in range(at + 1, len(log)) if not is_instruction(log[n])]
        led_on = later and _from_model(log[later[0]]) and _sendable(log, later[0], answer)
        return message if led_on else None
    if message.get("type") == "function_call":
        return message if (at, message["call_id"]) in answer else None
    if message.get("type") == "function_call_output" or message.get("role") == "tool":
        return None
    if calls := [call for call in message.pop("tool_calls", []) if (at, call["id"]) in answer]:
        message["tool_calls"] = calls
    if blocks(message):
        message["content"] = [
            block
            for block in blocks(message)
            if block["type"] != "tool_result"
            and (block["type"] != "tool_use" or (at, block["id"]) in answer)
            and block.get("text", "x").strip()
        ]
    return None if is_empty(message) else message


def _answers(log: Log, due: list[Place]) -> Sent:
    """The messages that hold these results."""
    places = sorted({at for at, _ in due})
    if not blocks(log[places[0]], "tool_result"):
        return [(log[at], 1) for at in places]
    parts = [(at, block) for at in places for block in blocks(log[at])]
    results = [block for at, block in parts if (at, block.get("tool_use_id")) in due]
    rest = [block for _, block in parts if block["type"] != "tool_result"]
    return [({"role": "user", "content": results + rest}, len(places))]


def unthinking(message: Message) -> Message:
    if not blocks(message):
        return message
    return {**message, "content": [b for b in blocks(message) if b["type"] not in THINKING]}


def _comparable(message: Message) -> Message:
    """Less what a context may drop, and with any wording of refmem's own as the same."""
    if is_restated(message):
        return RESTATED
    if text(message) in ("[The conversation so far:]", "[以下是此前的对话]"):
        return OPENER
    unmarked = [{k: v for k, v in b.items() if k != "cache_control"} for b in blocks(message)]
    return unthinking({**message, "content": unmarked}) if unmarked else message


def window_faults(
    context: Any, log: Log, max_tokens: int, count: Count, max_messages: int | None
) -> Iterator[str]:
    turns = expected_turns(log)
    said = [at for at, message in enumerate(log) if not is_instruction(message)]
    window = [m for m in context.turns if not text(m).startswith("<memory>")]
    if not turns:
        if window or context.omitted != len(said):
            yield "with nothing to send, all should be omitted"
        return
    live = [message for message, _ in turns[-1][1]]
    if context.truncated:
        yield from _truncation_faults(context, window, live, max_tokens, count)
        return

    first = len(turns)
    expected: Sent = []
    while first and len(expected) < len(window):
        first -= 1
        expected = turns[first][1] + expected
    if not window or [_comparable(m) for m, _ in expected] != list(map(_comparable, window)):
        if not (
            window and _opens_less_reasoning(window, expected, turns[first][1], max_tokens, count)
        ):
            yield "the window is not the newest whole turns of the log"
        return
    if max_messages and len(window) > max(max_messages, len(live)):
        yield f"the window has {len(window)} messages, over the limit of {max_messages}"

    # Whatever is neither shown nor omitted is the start of the log, which the summary stands for.
    summarised = len(said) - sum(covers for _, covers in expected) - context.omitted
    after = said[summarised] if 0 <= summarised < len(said) else None
    if after is None or after > turns[first][0] or bool(summarised) != bool(context.summary):
        yield f"`omitted` is {context.omitted}, which leaves {summarised} messages to the summary"
    elif summarised and not is_question(log[after]):
        yield "the summary ends within a turn"
    elif first and turns[first - 1][0] >= after:
        earlier = [message for message, _ in turns[first - 1][1]]
        # One more turn can make the reasoning after it valid again, so that is priced in as well.
        whole = [
            sent if m in (OPENER, RESTATED) else m
            for (m, _), sent in zip(expected, window, strict=True)
        ]
        more = sum(price(m, count) for m in earlier + whole)
        more -= sum(price(m, count) for m in window)
        places = max_messages or len(log)
        priced = OPENER not in earlier and RESTATED not in earlier  # their wording is refmem's
        if priced and context.tokens + more <= max_tokens and len(window) + len(earlier) <= places:
            yield f"a further turn of {more} tokens would fit"


def _opens_less_reasoning(
    window: Log, expected: Sent, oldest: Sent, max_tokens: int, count: Count
) -> bool:
    """The oldest turn may come restated, if its reasoning takes over half of the budget."""
    rest = [_comparable(message) for message, _ in expected[len(oldest) :]]
    sent = list(map(_comparable, window))
    fields = ("encrypted_content", "reasoning_content", "thought_signature")
    reasoned = [m for m, _ in oldest if any(field in json.dumps(m) for field in fields)]
    heavy = sum(price(message, count) for message in reasoned) > max_tokens // 2
    return heavy and sent[0] == _comparable(oldest[0][0]) and sent[-len(rest) :] == rest


def _truncation_faults(
    context: Any, window: Log, live: Log, max_tokens: int, count: Count
) -> Iterator[str]:
    questions = [
        at for at, message in enumerate(window) if is_question(message) and not is_restated(message)
    ]
    if not questions:
        yield "the live turn was dropped"
        return
    thought_less = any(blocks(message, *THINKING) for message in live) or any(
        map(is_restated, window)
    )
    if MARKER not in json.dumps(window[questions[0] :]) and not thought_less:
        yield "the live turn was shortened without a marker"
    data_at = context.system.find("<memory>")
    fixed = context.tokens - sum(price(message, count) for message in context.turns)
    if (
        data_at < 0
        and OPENER not in live
        and RESTATED not in live
        and fixed + sum(price(message, count) for message in live) <= max_tokens
    ):
        yield "the live turn was shortened although it fits"
