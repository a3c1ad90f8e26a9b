"""What migrating and erasing a tenant cost at two sizes, and what another tenant notices meanwhile.

Each user has a thread of two messages, their episodes and a fact. The tenant is migrated from
SQLite to Redis and on to PostgreSQL by `refmem migrate`, and then erased on each of the three.
All the while a bystander in another tenant takes a turn every 50 ms, with the default timeouts.
"""

import argparse
import hashlib
import io
import json
import resource
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from functools import partial

import refmem
from chaos.real import postgres, servers
from refmem import cli

TENANT = "shop"
_PAUSE_SECONDS = 0.05


def fill(store: str, users: int) -> None:
    """One user is written through `add`, and the others are loaded as copies of that one."""
    with refmem.Memory(background=False) as memory:
        first = memory.user("first", tenant=TENANT)
        first.thread("chat").add({"role": "user", "content": "My name is Dana."})
        first.thread("chat").add({"role": "assistant", "content": "Hello, Dana."})
        memory.flush()
        rows = list(first.export())
    with refmem.Memory(store, background=False) as memory:
        memory.load(row | {"user": f"user-{n}"} for n in range(users) for row in rows)


def fingerprint(store: str) -> str:
    with refmem.Memory(store, background=False) as memory:
        digest = hashlib.sha256()
        for row in memory.tenant(TENANT).export():
            digest.update(json.dumps(row, sort_keys=True).encode())
    return digest.hexdigest()


def migrate(source: str, target: str) -> None:
    with redirect_stdout(io.StringIO()), redirect_stderr(said := io.StringIO()):
        status = cli.main(["migrate", source, target])
    if status:
        raise SystemExit(said.getvalue())


def erase(store: str) -> None:
    with refmem.Memory(store, background=False) as memory:
        if not memory.tenant(TENANT).erase().complete or list(memory.tenant(TENANT).users()):
            raise SystemExit("the erasure is incomplete")


@contextmanager
def bystander(store: str) -> Iterator[list[tuple[float, bool]]]:
    """Each turn's seconds, and whether it was degraded or buffered."""
    turns: list[tuple[float, bool]] = []
    done = threading.Event()

    def talk() -> None:
        with refmem.Memory(store, policy=refmem.Policy(ttl=None)) as memory:
            chat = memory.user("bob", tenant="bank").thread("chat")
            while not done.wait(_PAUSE_SECONDS) or not turns:
                started = time.perf_counter()
                pending = chat.add({"role": "user", "content": "Is my card ready?"}).pending
                degraded = bool(chat.context().degraded)
                turns.append((time.perf_counter() - started, pending or degraded))
            memory.tenant("bank").erase()

    (thread := threading.Thread(target=talk)).start()
    try:
        yield turns
    finally:
        done.set()
        thread.join()


def timed(what: str, users: int, watched: str, work: Callable[[], None]) -> None:
    with bystander(watched) as turns:
        started = time.perf_counter()
        work()
        seconds = time.perf_counter() - started
    worst, degraded = max(each for each, _ in turns), sum(each for _, each in turns)
    print(
        f"{what:30} {users:7,} {seconds:8.1f} {seconds / users * 1000:10.2f}"
        f" {degraded:5}/{len(turns):<5} {worst * 1000:8.0f}",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--users", type=int, nargs="+", default=[1000, 10_000])
    print(f"{'':30} {'users':>7} {'seconds':>8} {'ms a user':>10} {'degraded':>11} {'worst ms':>8}")
    for users in parser.parse_args().users:
        with (
            tempfile.TemporaryDirectory() as folder,
            servers.standalone() as redis,
            postgres.server() as database,
        ):
            stores = {"SQLite": f"{folder}/m.db", "Redis": redis.url, "PostgreSQL": database.url}
            fill(stores["SQLite"], users)
            for source, target in (("SQLite", "Redis"), ("Redis", "PostgreSQL")):
                moving = partial(migrate, stores[source], stores[target])
                timed(f"migrate {source} to {target}", users, stores[target], moving)
            if fingerprint(stores["SQLite"]) != fingerprint(stores["PostgreSQL"]):
                raise SystemExit("the export at the end differs from the one at the start")
            for name, store in stores.items():
                timed(f"erase on {name}", users, store, partial(erase, store))
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(f"The exports are equal. Peak memory so far: {peak:.0f} MiB", flush=True)


if __name__ == "__main__":
    main()
