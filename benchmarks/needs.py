"""Measures whether a context still holds the values that an agent goes on to use.

    python -m benchmarks.needs taubench.jsonl --budgets 1000 2000
    python -m benchmarks.needs star.json.gz --budgets 400

Each dialogue is played message by message, less its system prompt, and waiting work is done after
each user message. A need is a value that the agent uses next, and that was stated earlier, word for
word or as a date in words. It is met if it is anywhere in the context. Identifiers and other values
are counted apart, and PINs not at all. The plain window has no summary and no long-term memory.

A JSON Lines file has one {"messages": [...]} a line, and its needs are the arguments of tool calls.
A JSON file is a list of dialogues, each with "needs" of the form [messages so far, slot, value].
"""

import argparse
import gzip
import json
import re
from collections import Counter
from collections.abc import Iterator
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple

import refmem

Message = dict[str, Any]

SETTINGS: dict[str, dict[str, Any]] = {
    "plain window": {"summarize_at": None, "long_term": False},
    "summary only": {"long_term": False},
    "default": {},
}


class Need(NamedTuple):
    position: int  # the number of messages before it
    slot: str
    value: str


class Dialogue(NamedTuple):
    messages: list[Message]
    needs: list[Need]


def load(path: Path) -> list[Dialogue]:
    data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    if ".jsonl" not in path.suffixes:
        return [
            Dialogue(row["messages"], [Need(at, slot, str(v)) for at, slot, v in row["needs"]])
            for row in json.loads(data)
        ]
    logs = (json.loads(line)["messages"] for line in data.splitlines())
    spoken = ([message for message in log if message["role"] != "system"] for log in logs)
    return [Dialogue(messages, list(arguments(messages))) for messages in spoken]


def arguments(messages: list[Message]) -> Iterator[Need]:
    for position, message in enumerate(messages):
        for call in message.get("tool_calls") or ():
            for slot, value in dict.fromkeys(leaves(json.loads(call["function"]["arguments"]))):
                yield Need(position, slot, value)


def leaves(value: object, slot: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for name, each in value.items():
            yield from leaves(each, name)
    elif isinstance(value, list):
        for each in value:
            yield from leaves(each, slot)
    else:
        yield slot, str(value)


def text_of(messages: list[Message]) -> str:
    calls = [call for message in messages for call in message.get("tool_calls") or ()]
    contents = [message.get("content") or "" for message in messages]
    return "\n".join(contents + [call["function"]["arguments"] for call in calls])


def is_stated(value: str, text: str) -> bool:
    forms = [re.escape(value)]
    if re.fullmatch(r"\d{4}-\d\d-\d\d", value):
        day = date.fromisoformat(value)
        month, number = rf"{day:%b}[a-z]*\.?", f"0?{day.day}(?:st|nd|rd|th)?"
        forms += [f"{month} {number}", f"{number} (?:of )?{month}"]
    return bool(value and re.search(rf"(?i)(?<![a-z\d])(?:{'|'.join(forms)})(?![a-z\d])", text))


def is_identifier(value: str) -> bool:
    """One word of five or more characters that has a digit and is no date, or a booking code."""
    return bool(re.fullmatch(r"(?![\d/-]+[/-]\d+$)(?=.*\d)[\w@.-]{5,}|[A-Z]{6}", value))


def play(
    dialogue: Dialogue, thread: refmem.Thread, memory: refmem.Memory
) -> Iterator[tuple[Need, bool]]:
    """Each need that counts, and whether it was met."""
    for position, message in enumerate(dialogue.messages):
        needs = [n for n in dialogue.needs if n.position == position and n.slot != "PIN"]
        if needs:
            said, sent = text_of(dialogue.messages[:position]), text_of(thread.context().messages)
            yield from ((n, is_stated(n.value, sent)) for n in needs if is_stated(n.value, said))
        thread.add(message)
        if message["role"] == "user":
            memory.flush()


def measure(dialogues: list[Dialogue], policy: refmem.Policy) -> Counter[tuple[bool, bool]]:
    """The number of needs, by whether each is an identifier and whether it was met."""
    with refmem.Memory(policy=policy, background=False) as memory:
        return Counter(
            (is_identifier(need.value), met)
            for number, dialogue in enumerate(dialogues)
            for need, met in play(dialogue, memory.user(str(number)).thread("chat"), memory)
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", type=Path)
    parser.add_argument("--budgets", type=int, nargs="+", default=[1000, 2000], metavar="TOKENS")
    args = parser.parse_args()
    dialogues = load(args.file)
    print(f"{'budget':>6}  {'':<12}  {'identifiers':>16}  {'other values':>16}")
    for budget in args.budgets:
        for name, settings in SETTINGS.items():
            found = measure(dialogues, refmem.Policy(max_tokens=budget, **settings))
            totals = {kind: found[kind, True] + found[kind, False] for kind in (True, False)}
            shares = (f"{found[k, True] / (n or 1):.1%} of {n}" for k, n in totals.items())
            print(f"{budget:>6}  {name:<12}", *(f"{share:>17}" for share in shares))


if __name__ == "__main__":
    main()
