"""What one user's heavy calls cost the other tasks of an `AsyncMemory`.

The first part times the longest gap between the ticks of a task that wakes every millisecond,
while a user with many records gets their first two contexts. The second times one user's `add`
while other users' recalls wait for a slow embedder, against the same `add` with nothing waiting.
"""

import argparse
import asyncio
import statistics
import tempfile
import time
from collections.abc import Awaitable, Sequence
from pathlib import Path
from typing import Any

import refmem
from benchmarks.recall_speed import fill, made_up
from chaos.real import servers

WAITING_RECALLS = 12


class SlowEmbedder:
    name = "slow"

    def embed(self, texts: Sequence[str]) -> list[list[float]]:
        time.sleep(1)
        return [[1.0, len(text)] for text in texts]


async def seconds_for(call: Awaitable[object]) -> float:
    started = time.perf_counter()
    await call
    return time.perf_counter() - started


async def longest_stall(call: Awaitable[object]) -> tuple[float, float]:
    """The seconds that the call takes, and the longest that a tick took meanwhile."""
    task, longest = asyncio.ensure_future(seconds_for(call)), 0.0
    while not task.done():
        longest = max(longest, await seconds_for(asyncio.sleep(0.001)))
    return task.result(), longest


async def stalls(name: str, store: str, records: int) -> None:
    texts = made_up()
    with refmem.Memory(store, background=False) as writer:
        fill(writer.user("heavy"), texts.take(records))
    async with refmem.AsyncMemory(store, background=False) as memory:
        thread = memory.user("heavy").thread("now")
        for nth in ("first", "second"):
            await thread.add({"role": "user", "content": next(texts.questions)})
            took, stall = await longest_stall(thread.context())
            print(f"{name}, {nth} context: {took * 1e3:,.0f} ms, stall {stall * 1e3:.0f} ms")


async def beside_a_slow_embedder() -> None:
    embedder: Any = SlowEmbedder()
    async with refmem.AsyncMemory(embedder=embedder, background=False) as memory:
        users = [memory.user(f"user-{n}") for n in range(WAITING_RECALLS)]
        for user in users:
            await user.remember("Likes tea")
        other, hello = memory.user("other").thread("chat"), {"role": "user", "content": "Hello"}

        async def adds() -> list[float]:
            return [await seconds_for(other.add(hello)) for _ in range(20)]

        alone, recalls = await adds(), asyncio.gather(*(user.recall("tea") for user in users))
        await asyncio.sleep(0.1)
        beside = await adds()
        await recalls
    ratio = statistics.median(beside) / statistics.median(alone)
    print(f"an add beside {WAITING_RECALLS} waiting recalls: {ratio:.1f} times its usual median,")
    print(f"and at worst {max(beside) * 1e3:.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=19_900)
    records = parser.parse_args().records
    with tempfile.TemporaryDirectory() as folder, servers.standalone() as server:
        asyncio.run(stalls("SQLite", str(Path(folder, "memory.db")), records))
        asyncio.run(stalls("Redis", f"{server.url}?timeout=10", records))
    asyncio.run(beside_a_slow_embedder())


if __name__ == "__main__":
    main()
