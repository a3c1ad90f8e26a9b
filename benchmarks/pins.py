"""Measures how many of the PINs that users gave are replayed to the model in a new thread.

    python -m benchmarks.pins star.json.gz

The file is a list of dialogues as `benchmarks.needs` reads them. A PIN is the value of a need whose
slot is "PIN", if the dialogue states it. The dialogue is added message by message, and then each of
a few questions opens a new thread. A PIN is replayed if any of those contexts holds it, and stored
if any of the user's records does, which is the most that any question could replay.
"""

import argparse
import re
from collections import Counter
from pathlib import Path

import refmem
from benchmarks.needs import Dialogue, load, text_of

QUESTIONS = ("What is my PIN?", "I need to check my bank balance.", "I want to report a fraud.")


def leaks(dialogue: Dialogue, policy: refmem.Policy) -> Counter[str]:
    # The data sets give a PIN as a number, without its leading zeros.
    pins = {rf"(?<!\d)0*{need.value}(?!\d)" for need in dialogue.needs if need.slot == "PIN"}
    if not (pins := {pin for pin in pins if re.search(pin, text_of(dialogue.messages))}):
        return Counter()
    with refmem.Memory(policy=policy, background=False) as memory:
        user = memory.user("customer")
        for message in dialogue.messages:
            user.thread("first").add(message)
        memory.flush()
        rows = [*user.memories(), *user.memories(type="episode")]
        texts = {"stored": "\n".join(record.text for record in rows), "replayed": ""}
        for question in QUESTIONS:
            thread = user.thread(question)
            thread.add({"role": "user", "content": question})
            texts["replayed"] += re.sub(r"\d{4}-\d\d-\d\d", "", thread.context().system)
            thread.clear()
    found = Counter(where for where, text in texts.items() for pin in pins if re.search(pin, text))
    return found + Counter(given=len(pins))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", type=Path)
    dialogues = load(parser.parse_args().file)
    for name, policy in (("redact=()", refmem.Policy(redact=())), ("default", refmem.Policy())):
        found = sum((leaks(dialogue, policy) for dialogue in dialogues), Counter[str]())
        print(f"{name:<10} of {found['given']} PINs,", end=" ")
        print(f"{found['replayed']} are replayed and {found['stored']} are stored")


if __name__ == "__main__":
    main()
