"""What refmem costs on SQLite: a turn against the length of its history, and `import refmem`.

A turn is add, context and add, with `long_term=False`. Rounds alternate between a history of 100
messages and one of 10,000, and the median of their ratios is reported.
"""

import argparse
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import refmem
from benchmarks.redis_chat import conversation

TURNS_PER_ROUND = 10
IMPORT = "import time; at = time.perf_counter(); {}; print(time.perf_counter() - at)"


def turn_seconds(thread: refmem.Thread, rng: random.Random) -> float:
    messages = conversation(rng, 2 * TURNS_PER_ROUND)
    started = time.perf_counter()
    for question, answer in zip(messages[::2], messages[1::2], strict=True):
        thread.add(question)
        thread.context()
        thread.add(answer)
    return (time.perf_counter() - started) / TURNS_PER_ROUND


def compare(store: Path | None, summarize_at: float | None, rounds: int) -> list[list[float]]:
    """The seconds of a turn at each length, by round."""
    rng, policy = random.Random(1), refmem.Policy(long_term=False, summarize_at=summarize_at)
    with refmem.Memory(store, policy=policy, background=False) as memory:

        def started(name: str, length: int) -> refmem.Thread:
            thread = memory.user("alice").thread(name)
            thread.add(conversation(rng, length))
            return thread

        long, seconds = started("long", 10_000), []
        for number in range(rounds):
            threads = [started(f"short-{number}", 100), long]
            memory.flush()
            for thread in threads:
                thread.context()
            order = rng.choice([1, -1])
            seconds.append([turn_seconds(thread, rng) for thread in threads[::order]][::order])
    return seconds


def import_seconds(statements: list[str], rounds: int = 15) -> list[float]:
    """The median for each statement in a new process, with the bytecode already compiled."""
    with tempfile.TemporaryDirectory() as folder:
        env = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": folder}
        commands = [[sys.executable, "-c", IMPORT.format(each)] for each in statements]
        _compiling, *timed = (
            [float(subprocess.check_output(command, env=env)) for command in commands]
            for _ in range(1 + rounds)
        )
    return [statistics.median(each) for each in zip(*timed, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=60)
    rounds = parser.parse_args().rounds
    print(f"{'':28}{'µs at 100':>12}{'at 10,000':>12}{'ratio':>8}")
    for where in ("file", "memory"):
        for summarize_at in (0.8, None):
            with tempfile.TemporaryDirectory() as folder:
                store = Path(folder, "memory.db") if where == "file" else None
                seconds = compare(store, summarize_at, rounds)
            short, long = (1e6 * statistics.median(each) for each in zip(*seconds, strict=True))
            ratio = statistics.median(long / short for short, long in seconds)
            label = f"in {where}, {'with' if summarize_at else 'no'} summaries"
            print(f"{label:28}{short:12,.0f}{long:12,.0f}{ratio:8.2f}")
    statements = ["import refmem", "from refmem import Memory", "import asyncio"]
    for statement, taken in zip(statements, import_seconds(statements), strict=True):
        print(f"{statement}: {1000 * taken:.0f} ms")


if __name__ == "__main__":
    main()
