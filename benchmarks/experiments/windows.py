"""A window of 20 messages against one of 4,000 tokens, on mixed Chinese and English."""

from random import Random
from statistics import fmean, pstdev

from matplotlib.figure import Figure

import refmem
from benchmarks.experiments.customers import around, small_talk
from benchmarks.experiments.setting import (
    Count,
    Message,
    Setting,
    Table,
    contexts,
    dialogues,
    tokens_of,
    window,
)

SIZE = 60
BUDGET = 4000
TURNS = 60
JOINED = 6  # real dialogues to a thread, since few are long enough to fill a window


def run(setting: Setting, figure: Figure) -> Table:
    logs = _conversations(setting)
    budgeted = window(max_tokens=BUDGET)
    ways: dict[str, tuple[refmem.Policy, Count | None]] = {
        "20 messages": (window(max_messages=20), None),
        "4,000 tokens, counted exactly": (budgeted, setting.count),
        "4,000 tokens, by refmem's estimate": (budgeted, None),
        "4,000 tokens, as characters ÷ 4": (budgeted, lambda text: len(text) // 4),
    }
    sizes = {name: _sizes(logs, *way, setting.count) for name, way in ways.items()}

    axes = figure.subplots()
    axes.boxplot(
        list(sizes.values()), orientation="horizontal", whis=(0, 100), tick_labels=list(sizes)
    )
    axes.axvline(BUDGET, color="tab:red", linestyle=":", label="the budget")
    axes.invert_yaxis()
    axes.set(xlabel="tokens sent: least, quartiles, most", title="The size of a context")
    axes.legend(frameon=False)
    return [
        ["window", "mean", "standard deviation", "largest", "over 4,000"],
        *(
            [
                name,
                *(f"{measure(sent):,.0f}" for measure in (fmean, pstdev, max)),
                f"{fmean(size > BUDGET for size in sent):.1%}",
            ]
            for name, sent in sizes.items()
        ),
    ]


def _conversations(setting: Setting) -> list[list[Message]]:
    rng = Random(0)
    if real := [log for path in setting.files for log in dialogues(path)]:
        threads = (rng.sample(real, min(JOINED, len(real))) for _ in range(setting.size))
        return [[message for log in thread for message in log] for thread in threads]
    # Customers differ in how much Chinese they use, and in how much is written to them.
    return [
        small_talk(rng, TURNS, rng.random(), (around(rng, 2), around(rng, 8)))
        for _ in range(setting.size)
    ]


def _sizes(
    logs: list[list[Message]], policy: refmem.Policy, believed: Count | None, exact: Count
) -> list[int]:
    """The second half of each conversation's contexts, when the window has had time to fill."""
    sizes = []
    with refmem.Memory(policy=policy, tokenizer=believed, background=False) as memory:
        for number, log in enumerate(logs):
            built = list(contexts(memory, memory.user("customer").thread(str(number)), log))
            sizes += [tokens_of(context.messages, exact) for context in built[len(built) // 2 :]]
    return sizes
