"""The fact rules on public conversations: how often a pinned fact is right, and names captured.

    python -m benchmarks.facts_public longmemeval longmemeval.json.gz
    python -m benchmarks.facts_public star star.json.gz

LongMemEval's sessions fall into two halves by their ids. Tune the rules with `--half tuning` only,
so that the held-out half stays a fair test.

facts_labels.json says whether a fact pinned from a LongMemEval turn is right: true of the speaker,
and lasting. The labels are a model's. They are filed under a hash, so the file holds none of the
data. A fact with no label is printed with its hash and its turn, for you to label.
"""

import argparse
import gzip
import hashlib
import json
import zlib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from refmem.domain.extraction.rules import facts_by_rule
from refmem.domain.extraction.said import Said
from refmem.domain.records import Fact

LABELS = Path(__file__).with_name("facts_labels.json")
HALVES = ("tuning", "held-out")
NAME_SLOTS = ("CustomerName", "FullName", "PatientName", "RenterName", "UserName")

Messages = list[dict[str, Any]]


def facts_in(messages: Messages) -> Iterator[tuple[str, Fact]]:
    """Each fact with its turn, which is read with the assistant's message before it."""
    asked = ""
    for message in messages:
        text = message["content"]
        if message["role"] == "user":
            yield from ((text, fact) for fact in facts_by_rule(Said(text, 0, asked=asked)))
        asked = text if message["role"] == "assistant" else ""


def pinned_facts(questions: list[dict[str, Any]], half: str) -> str:
    labels = json.loads(LABELS.read_text(encoding="utf-8"))
    sessions = {
        id: session
        for question in questions
        for id, session in zip(
            question["haystack_session_ids"], question["haystack_sessions"], strict=True
        )
        if HALVES[zlib.crc32(id.encode()) % 2] == half
    }
    verdicts: Counter[bool | None] = Counter()
    for session in sessions.values():
        for turn, fact in facts_in(session):
            if fact.pinned:
                name = hashlib.sha256(json.dumps([turn, fact.text]).encode()).hexdigest()[:12]
                verdicts[labels.get(name)] += 1
                if name not in labels:
                    print(f"{name} {fact.text}: {turn[:600]!r}")
    turns = sum(message["role"] == "user" for session in sessions.values() for message in session)
    return (
        f"{turns} user turns; pinned facts: {verdicts[True]} right, {verdicts[False]} wrong, "
        f"{verdicts[None]} unlabelled"
    )


def names_captured(dialogues: list[dict[str, Any]]) -> str:
    """A name counts if the user typed it and the agent then put it in a query.

    That includes names that are not the user's, such as a child's, which the rules rightly skip.
    """
    captured = []
    for dialogue in dialogues:
        messages = dialogue["messages"]
        typed = " ".join(each["content"] for each in messages if each["role"] == "user").lower()
        pinned = " ".join(f.text for _, f in facts_in(messages) if f.key == "name" and f.pinned)
        needed = {v.lower().strip(". ") for _, slot, v in dialogue["needs"] if slot in NAME_SLOTS}
        captured += [name in pinned.lower() for name in needed if name in typed]
    return f"{sum(captured)} of {len(captured)} names captured, {sum(captured) / len(captured):.1%}"


def main() -> None:
    parser = argparse.ArgumentParser(description="Score the fact rules on public conversations.")
    parser.add_argument("data", choices=("longmemeval", "star"))
    parser.add_argument("file", type=Path, help="gzipped JSON")
    parser.add_argument("--half", choices=HALVES)
    arguments = parser.parse_args()
    data = json.loads(gzip.decompress(arguments.file.read_bytes()))
    if arguments.data == "star":
        print(names_captured(data))
        return
    for half in [arguments.half] if arguments.half else HALVES:
        print(f"{half}: {pinned_facts(data, half)}")


if __name__ == "__main__":
    main()
