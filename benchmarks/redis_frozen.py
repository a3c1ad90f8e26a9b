"""How long each call takes when every Redis process is frozen, and then with the breaker open.

Each call has a memory of its own, with the default deadline, which has used the store before. All
start together at the freeze, so each meets a closed breaker.
"""

import argparse
import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from statistics import median

import refmem
from chaos.real import servers

Call = Callable[[refmem.Memory], object]

HELLO = {"role": "user", "content": "Has my order shipped?"}
CALLS: dict[str, Call] = {
    "add": lambda memory: memory.user("alice").thread("chat").add(HELLO),
    "context": lambda memory: memory.user("alice").thread("chat").context(),
    "messages": lambda memory: memory.user("alice").thread("chat").messages(),
    "remember": lambda memory: memory.user("alice").remember("Keeps bees"),
    "recall": lambda memory: memory.user("alice").recall("bees"),
    "erase": lambda memory: memory.user("alice").erase(),
    "health": lambda memory: memory.health(),
    "flush": lambda memory: memory.flush(),
}
TRIES = 5  # enough to open the breaker of each of a cluster's three nodes


def timings(call: Call, memory: refmem.Memory) -> list[float]:
    seconds = []
    for _ in range(TRIES):
        started = time.perf_counter()
        with suppress(refmem.Unavailable):
            call(memory)
        seconds.append(time.perf_counter() - started)
    return seconds


def measure(topology: str, url: str, processes: list[servers.Server]) -> None:
    limits = refmem.Limits(close_seconds=0)
    memories = [refmem.Memory(url, limits=limits) for _ in CALLS]
    for memory in memories:
        CALLS["add"](memory)
        CALLS["context"](memory)
    for process in processes:
        process.freeze()
    with ThreadPoolExecutor(len(CALLS)) as pool:
        frozen = list(pool.map(timings, CALLS.values(), memories))
    for (name, call), memory, first in zip(CALLS.items(), memories, frozen, strict=True):
        then = timings(call, memory)
        figures = (f"{seconds * 1000:12.2f}" for seconds in (max(first), median(then), max(then)))
        print(f"{topology:11}{name:9}", *figures)
        with suppress(refmem.Unavailable):
            memory.close()


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    logging.getLogger("refmem").setLevel(logging.CRITICAL)
    print(f"{'milliseconds':19} frozen, worst open, median  open, worst")
    with servers.standalone() as server:
        measure("standalone", server.url, [server])
    with servers.sentinel() as deployment:
        measure("sentinel", deployment.url, deployment.servers + deployment.sentinels)
    with servers.cluster(replicas=False) as deployment:
        measure("cluster", deployment.url, deployment.servers)


if __name__ == "__main__":
    main()
