"""A window, then a summary, then long-term memory: is a detail kept today, and tomorrow?

No model takes part, real or scripted: summaries and facts are the rules', and recall is by keyword.
"""

from random import Random
from statistics import fmean
from typing import NamedTuple

from matplotlib.figure import Figure

import refmem
from benchmarks.experiments.customers import KINDS, Detail, around, conversation, detail
from benchmarks.experiments.setting import Count, Message, Setting, Table, window
from refmem.testing import ManualClock

SIZE = 500
BUDGET = 2000
MEDIAN_TURNS = 20
EARLY_TURNS = 5  # the detail is said in one of these
POLICIES = {
    "window": window(max_tokens=BUDGET),
    "+ summary": refmem.Policy(BUDGET, long_term=False),
    "+ long-term": refmem.Policy(BUDGET),
}
DAYS = ("today", "tomorrow")


class Outcome(NamedTuple):
    kind: str
    known: tuple[bool, ...]  # on each of the days


def run(setting: Setting, figure: Figure) -> Table:
    rng = Random(0)
    details = [
        detail(rng, kind, n % 2 == 1)
        for kind in KINDS
        for n in range(-(-setting.size // len(KINDS)))
    ]
    logs = [
        conversation(rng, told, around(rng, MEDIAN_TURNS), rng.randrange(EARLY_TURNS))
        for told in details
    ]
    outcomes = {
        name: [
            _outcome(told, log, policy, setting.count)
            for told, log in zip(details, logs, strict=True)
        ]
        for name, policy in POLICIES.items()
    }

    def share(name: str, day: int, kind: str) -> float:
        return 100 * fmean(each.known[day] for each in outcomes[name] if kind in (each.kind, "all"))

    kinds = (*KINDS, "all")
    for day, axes in enumerate(figure.subplots(1, 2, sharey=True)):
        for place, name in enumerate(POLICIES):
            rows = [row + 0.27 * (place - 1) for row in range(len(kinds))]
            bars = axes.barh(rows, [share(name, day, kind) for kind in kinds], 0.27, label=name)
            axes.bar_label(bars, fmt=" %.0f", fontsize=8)
        axes.set_yticks(range(len(kinds)), kinds)
        axes.set(xlim=(0, 110), ylim=(len(kinds) - 0.5, -0.5), xlabel="% of customers")
        axes.set_title(f"In the context {DAYS[day]}")
    figure.legend(
        *axes.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False
    )
    columns = [(name, day) for day in range(len(DAYS)) for name in POLICIES]
    return [
        ["detail", *(f"{DAYS[day]}: {name}" for name, day in columns)],
        *([kind, *(f"{share(name, day, kind):.0f}%" for name, day in columns)] for kind in kinds),
    ]


def _outcome(told: Detail, log: list[Message], policy: refmem.Policy, count: Count) -> Outcome:
    clock, known = ManualClock(), []
    with refmem.Memory(policy=policy, tokenizer=count, clock=clock, background=False) as memory:
        user = memory.user("customer")
        for turn in zip(log[::2], log[1::2], strict=True):
            user.thread("today").add(list(turn))
            memory.flush()
        for day in DAYS:
            thread = user.thread(day)
            thread.add({"role": "user", "content": told.question})
            known.append(any(told.value in each["content"] for each in thread.context().messages))
            thread.pop()  # so that tomorrow's recall has only the conversation itself to go on
            clock.advance(86_400)
    return Outcome(told.kind, tuple(known))
