"""How often is the first message still in a window of 5, 10, 20 or 50 messages at the last turn?"""

from pathlib import Path
from random import Random
from statistics import fmean

from matplotlib.figure import Figure

import refmem
from benchmarks.experiments.customers import around, conversation, detail
from benchmarks.experiments.setting import Message, Setting, Table, dialogues, window

SIZE = 300
WINDOWS = (5, 10, 20, 50)
QUOTED = (30, 65, 92, 100)
MEDIAN_TURNS = (4, 10, 25)


def run(setting: Setting, figure: Figure) -> Table:
    sets = {Path(path).stem: dialogues(path)[: setting.size] for path in setting.files} or {
        f"median {turns} turns": _generated(turns, setting.size) for turns in MEDIAN_TURNS
    }
    kept = {
        name: [100 * fmean(_keeps_opening(log, size) for log in logs) for size in WINDOWS]
        for name, logs in sets.items()
    }
    axes = figure.subplots()
    labels = [str(size) for size in WINDOWS]
    axes.plot(labels, QUOTED, "k:", label="often quoted")
    for name, shares in kept.items():
        axes.plot(labels, shares, "o-", label=name)
    axes.set(xlabel="messages in the window", ylabel="% of conversations")
    axes.set_title("The opening fact is still in the window at the last turn")
    axes.legend(frameon=False)
    rows = {"often quoted": QUOTED, **kept}
    return [
        ["conversations", *(f"{size} messages" for size in WINDOWS)],
        *([name, *(f"{share:.0f}%" for share in shares)] for name, shares in rows.items()),
    ]


def _generated(median_turns: int, size: int) -> list[list[Message]]:
    rng = Random(median_turns)
    details = [detail(rng, "order number", chinese=False) for _ in range(size)]
    return [
        [
            *conversation(rng, told, around(rng, median_turns)),
            {"role": "user", "content": told.question},
        ]
        for told in details
    ]


def _keeps_opening(log: list[Message], max_messages: int) -> bool:
    users = [at for at, message in enumerate(log) if message["role"] == "user"]
    with refmem.Memory(policy=window(max_messages=max_messages), background=False) as memory:
        thread = memory.user("customer").thread("chat")
        thread.add(log[users[0] : users[-1] + 1])
        return bool(thread.context().turns[0]["content"] == log[users[0]]["content"])
