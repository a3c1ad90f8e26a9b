"""Checks every context of real dialogues, and measures the token estimate against tiktoken.

    python -m benchmarks.contexts taubench.jsonl crosswoz.jsonl

Each file holds one {"messages": [...]} a line. A context is built before each of the assistant's
messages, through the public interface, and judged by properties/context_checker.py, which shares
no code with the builder. It exits with 1 if any is at fault or the estimate misses its bounds.

Providers do not say what a tool call costs, so each bound is held against the reading that is
hardest to meet: "never below" against all that is sent, and the median against the words alone.
"""

import argparse
import functools
import itertools
import json
import statistics
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import tiktoken

import refmem
from properties import context_checker as checker
from properties.context_checker import Count, Log
from refmem.domain.messages.tokens import estimate

BUDGETS = (2000, 3000, 8000)
MOST_OVER_CL100K = 1.5
COLUMNS = ("contexts", "faulty", "truncated", "omitting", "summarised", "recalling")


def exact(encoding: str) -> Count:
    encode = tiktoken.get_encoding(encoding).encode_ordinary
    return functools.cache(lambda text: len(encode(text)))


def all_that_is_sent(messages: Log, count: Count) -> int:
    """OpenAI's published formula, over every field, with tool calls as their JSON."""
    values = (value for message in messages for value in message.values() if value)
    texts = (value if isinstance(value, str) else json.dumps(value) for value in values)
    return 3 + sum(3 + ("name" in message) for message in messages) + sum(map(count, texts))


def words_alone(messages: Log, count: Count) -> int:
    """That formula over no more than the text, and the names and arguments of calls."""
    calls = [call["function"] for message in messages for call in message.get("tool_calls") or []]
    texts = [*map(checker.text, messages), *(c[k] for c in calls for k in ("name", "arguments"))]
    return 3 + 3 * len(messages) + sum(map(count, texts))


def model_calls(
    dialogues: list[Log], budget: int, layers: bool, tokenizer: str | None
) -> Iterator[tuple[refmem.Context, Log]]:
    """Each context with the log so far. `layers` switches summaries and long-term memory on."""
    policy = refmem.Policy(budget, summarize_at=0.8 if layers else None, long_term=layers)
    with refmem.Memory(policy=policy, tokenizer=tokenizer, background=False) as memory:
        for number, messages in enumerate(dialogues):
            # Users come back, so that there are earlier conversations to recall.
            thread = memory.user(f"user {number // 4}").thread(f"chat {number}")
            for at, message in enumerate(messages):
                if message["role"] == "assistant":
                    yield thread.context(), messages[:at]
                thread.add(message)
                memory.flush()


def check(path: Path) -> bool:
    """Prints the figures of one file, and returns whether all is well."""
    dialogues = [json.loads(line)["messages"] for line in path.read_bytes().splitlines()]
    cl100k, o200k = exact("cl100k_base"), exact("o200k_base")
    counters: dict[str | None, Count] = {None: functools.cache(estimate)}
    counters["tiktoken:cl100k_base"] = cl100k
    print(f"\n{path.name}\n{'tokenizer':<9} budget layers", *(f"{name:>10}" for name in COLUMNS))
    estimated, faulty = [], 0
    for tokenizer, budget, layers in itertools.product(counters, BUDGETS, (False, True)):
        seen: Counter[str] = Counter()
        for made, log in model_calls(dialogues, budget, layers, tokenizer):
            faults = checker.faults(made, log, budget, counters[tokenizer])
            if faults and not seen["faulty"]:
                print(f"after {len(log)} messages, {faults[0]}", file=sys.stderr)
            found = (True, faults, made.truncated, made.omitted, made.summary, made.memories)
            seen.update(itertools.compress(COLUMNS, found))
            estimated += [] if tokenizer else [made]
        name, switch = "cl100k" if tokenizer else "estimate", "on" if layers else "off"
        print(f"{name:<9} {budget:>6} {switch:>6}", *(f"{seen[c]:>10}" for c in COLUMNS))
        faulty += seen["faulty"]

    least, median = {}, {}
    for name, count in (("cl100k", cl100k), ("o200k", o200k)):
        least[name] = min(c.tokens / all_that_is_sent(c.messages, count) for c in estimated)
        median[name] = statistics.median(
            c.tokens / words_alone(c.messages, count) for c in estimated
        )
        print(f"estimate / {name}: least {least[name]:.2f}, median {median[name]:.2f}")
    return not faulty and min(least.values()) >= 1 and median["cl100k"] <= MOST_OVER_CL100K


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE")
    verdicts = [check(path) for path in parser.parse_args().files]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
