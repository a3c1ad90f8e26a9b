"""Input tokens over 100 turns, with and without summaries, and how many a prompt cache could reuse.

A scripted model stands in for the summariser. It reads the real request, and answers with about 300
tokens that differ every time. Both its reading and its writing are counted.
"""

import json
import operator
from collections.abc import Sequence
from itertools import accumulate, takewhile
from random import Random
from statistics import fmean
from typing import NamedTuple

from matplotlib.figure import Figure

import refmem
from benchmarks.experiments.customers import small_talk
from benchmarks.experiments.setting import (
    Count,
    Message,
    Setting,
    Table,
    contexts,
    tokens_of,
    window,
)

SIZE = 10
TURNS = 100
BUDGET = 4000
SUMMARY_TOKENS = 300
LEAST_CACHED = 1024  # providers cache no shorter prefix
CACHED_PRICE = 0.1
SYSTEM = "You are the assistant of a tea shop. Be brief, accurate and polite. " * 15
BASELINE = "window of 4,000"
POLICIES = {
    BASELINE: window(max_tokens=BUDGET),
    "window of 2,500": window(max_tokens=2500),
    **{
        f"summary at {share:.0%}": refmem.Policy(BUDGET, summarize_at=share, long_term=False)
        for share in (0.5, 0.8, 0.95)
    },
}


class Spent(NamedTuple):
    """Tokens, turn by turn."""

    sent: list[int]
    summariser: list[int]
    reusable: list[int]


def run(setting: Setting, figure: Figure) -> Table:
    logs = [small_talk(Random(seed), TURNS, 0, (3, 16)) for seed in range(setting.size)]
    left, right = figure.subplots(1, 2, sharey=True)
    table = [
        ["policy", "tokens", "the summariser's", "cheaper from turn", "reusable", "with a cache"]
    ]
    totals = {}
    for name, policy in POLICIES.items():
        runs = [_play(log, policy, setting.count) for log in logs]
        sent, summariser, reusable = (_running_mean(part) for part in zip(*runs, strict=True))
        total = totals[name] = [a + b for a, b in zip(sent, summariser, strict=True)]
        billed = [a - (1 - CACHED_PRICE) * b for a, b in zip(total, reusable, strict=True)]
        for axes, tokens in ((left, total), (right, billed)):
            axes.plot(range(1, TURNS + 1), [each / 1000 for each in tokens], label=name)
        dearer = [turn for turn in range(TURNS) if total[turn] >= totals[BASELINE][turn]]
        last_dearer = max(dearer, default=-1) + 1
        table.append(
            [
                name,
                f"{total[-1]:,.0f}",
                f"{summariser[-1]:,.0f}",
                "never" if last_dearer == TURNS else str(last_dearer + 1),
                f"{reusable[-1] / total[-1]:.0%}",
                f"{billed[-1]:,.0f}",
            ]
        )
    left.set(xlabel="turn", ylabel="thousands of tokens so far", title="Every token at full price")
    right.set(xlabel="turn", title="Cached tokens at a tenth of the price")
    left.legend(frameon=False)
    return table


def _running_mean(runs: tuple[list[int], ...]) -> list[float]:
    return list(accumulate(map(fmean, zip(*runs, strict=True))))


def _play(log: list[Message], policy: refmem.Policy, count: Count) -> Spent:
    spent = Spent([], [0] * TURNS, [])
    rng = Random(0)

    def summariser(request: list[Message]) -> str:
        points: list[str] = []
        while count(reply := json.dumps({"decisions": points})) < SUMMARY_TOKENS:
            points.append(small_talk(rng, 1, 0, (1, 1))[1]["content"])
        spent.summariser[max(len(spent.sent) - 1, 0)] += tokens_of(request, count) + count(reply)
        return reply

    with refmem.Memory(llm=summariser, tokenizer=count, policy=policy, background=False) as memory:
        previous: list[Message] = []
        for context in contexts(memory, memory.user("customer").thread("chat"), log, SYSTEM):
            spent.sent.append(tokens_of(context.messages, count))
            spent.reusable.append(_reusable(previous, context.messages, count))
            previous = context.messages
    return spent


def _reusable(previous: list[Message], messages: list[Message], count: Count) -> int:
    """The tokens at the start of a request that the one before it began with too."""
    pairs = list(zip(previous, messages, strict=False))
    same = _in_common(previous, messages)
    old, new = (each["content"] for each in pairs[same]) if same < len(pairs) else ("", "")
    part = new[: _in_common(old, new)]
    tokens = tokens_of(messages[:same], count) + count(part)
    return tokens if tokens >= LEAST_CACHED else 0


def _in_common(one: Sequence[object], other: Sequence[object]) -> int:
    return sum(takewhile(bool, map(operator.eq, one, other)))
