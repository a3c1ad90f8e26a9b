"""Checks every context of real dialogues, and measures the token estimate against tiktoken.

    python -m benchmarks.contexts taubench.jsonl crosswoz.jsonl

Each file holds one {"messages": [...]} a line. A context is built before each of the assistant's
messages, through the public interface, and judged by properties/context_checker.py, which shares
no code with the builder. It exits with 1 if any is at fault or the estimate misses its bounds.
"""

import argparse
import functools
import itertools
import json
import statistics
import sys
from collections import Counter
from pathlib import Path

import tiktoken

import refmem
from properties import context_checker as checker
from refmem.domain.tokens import estimate

BUDGETS = (2000, 3000, 8000)
MOST_OVER_CL100K = 1.5


def exact(encoding):
    encode = tiktoken.get_encoding(encoding).encode_ordinary
    return functools.cache(lambda text: len(encode(text)))


def model_calls(dialogues, budget, layers, tokenizer):
    """Each context with the log so far. `layers` switches summaries and long-term memory on."""
    policy = refmem.Policy(budget, summarize_at=0.8 if layers else None, long_term=layers)
    with refmem.Memory(policy=policy, tokenizer=tokenizer, background=False) as memory:
        for number, messages in enumerate(dialogues):
            thread = memory.user(f"user {number}").thread("chat")
            for at, message in enumerate(messages):
                if message["role"] == "assistant":
                    yield thread.context(), messages[:at]
                thread.add(message)
                memory.flush()


def check(path):
    """Prints the figures of one file, and returns whether all is well."""
    dialogues = [json.loads(line)["messages"] for line in path.read_text("utf-8").splitlines()]
    cl100k, o200k = exact("cl100k_base"), exact("o200k_base")
    counters = {None: functools.cache(estimate), "tiktoken:cl100k_base": cl100k}
    columns = ("contexts", "faulty", "truncated", "omitting", "summarised", "recalling")
    print(f"\n{path.name}\n{'tokenizer':<9} budget layers", *(f"{name:>10}" for name in columns))
    over_cl100k, over_o200k, faulty = [], [], 0
    for tokenizer, budget, layers in itertools.product(counters, BUDGETS, (False, True)):
        seen = Counter()
        for context, log in model_calls(dialogues, budget, layers, tokenizer):
            faults = checker.faults(context, log, budget, counters[tokenizer])
            if faults and not seen["faulty"]:
                print(f"after {len(log)} messages, {faults[0]}", file=sys.stderr)
            found = (
                1,
                faults,
                context.truncated,
                context.omitted,
                context.summary,
                context.memories,
            )
            seen.update(itertools.compress(columns, found))
            if tokenizer is None:
                over_cl100k.append(context.tokens / checker.billed(context.messages, cl100k))
                over_o200k.append(context.tokens / checker.billed(context.messages, o200k))
        label = (
            f"{'cl100k' if tokenizer else 'estimate':<9} {budget:>6} {'on' if layers else 'off':>6}"
        )
        print(label, *(f"{seen[name]:>10}" for name in columns), flush=True)
        faulty += seen["faulty"]
    for name, ratios in (("cl100k", over_cl100k), ("o200k", over_o200k)):
        least, median, most = min(ratios), statistics.median(ratios), max(ratios)
        print(f"estimate / {name}: least {least:.2f}, median {median:.2f}, most {most:.2f}")
    errs_high = min(over_cl100k + over_o200k) >= 1
    return not faulty and errs_high and statistics.median(over_cl100k) <= MOST_OVER_CL100K


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE")
    verdicts = [check(path) for path in parser.parse_args().files]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
