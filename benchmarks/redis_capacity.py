"""What a thread and a record take in Redis, and from that, what a million daily users take.

Each figure is a rise in the server's `used_memory`, so it includes keys, indexes and rounding.
Threads are written through the public interface, one message to an `add`. Records are those that a
sample of the conversations leaves behind, committed again for every user, because extracting them
anew would only make the run longer.
"""

import argparse
from collections.abc import Callable
from random import Random
from statistics import fmean
from typing import NamedTuple

import refmem
from benchmarks.redis_chat import Message, conversation
from chaos.real import servers
from refmem.adapters.redis import open_store
from refmem.api.drivers import SystemRuntime, step
from refmem.api.telemetry import reporter
from refmem.domain.records import EPISODE, StoredRecord
from refmem.domain.scope import Scope, digest
from refmem.domain.store.changes import Position, ReadChanges
from refmem.domain.store.commit import CommitRecords, Edit
from refmem.domain.store.fences import WriteToken
from refmem.services.assembly import Ports, Services

FACTS = "My name is Dana Reyes. I live in Lisbon. I'm allergic to peanuts."
DIMENSION = 384
SAMPLE_USERS = 20
DAILY_USERS = 1_000_000
GIB = 2**30


class Bytes(NamedTuple):
    thread: float
    episode: float
    fact: float
    indexed: float  # the stored index, for each record
    vector: float


def sample_records(url: str, chats: list[list[Message]]) -> list[list[StoredRecord]]:
    with refmem.Memory(url, background=False) as memory:
        for n, chat in enumerate(chats):
            memory.user(str(n)).thread("chat").add([{"role": "user", "content": FACTS}, *chat])
        memory.flush()
    store = open_store(url, blocking=True)
    scopes = [Scope("default", str(n)) for n in range(len(chats))]
    found = [step(store.read(ReadChanges(scope, Position(), 10**6), 0)).put for scope in scopes]
    step(store.close())
    return [[record for record in records if record.text != FACTS] for records in found]


def measure(server: servers.Server, users: int, chats: list[list[Message]]) -> Bytes:
    # No thread may expire during a long run.
    url, policy = f"{server.url}?timeout=60", refmem.Policy(long_term=False, ttl=86_400)
    sample = sample_records(url, chats)
    server.client.flushall()
    store, versions = open_store(url, blocking=True), [""] * users

    def used_bytes() -> int:
        memory = server.client.info("memory")
        return int(memory["used_memory"] - memory["mem_clients_normal"])

    def per_thread() -> float:
        before, limits = used_bytes(), refmem.Limits(replay_seconds=0)
        with refmem.Memory(url, policy=policy, background=False, limits=limits) as memory:
            for n in range(users):
                thread = memory.user(f"user-{n}").thread("chat")
                for message in chats[n % len(chats)]:
                    thread.add(message)
            memory.flush()
        return (used_bytes() - before) / users

    def per_record(wanted: Callable[[StoredRecord], bool], vector: bytes | None = None) -> float:
        before, count = used_bytes(), 0
        for n in range(users):
            put = [each._replace(vector=vector) for each in sample[n % len(sample)] if wanted(each)]
            scope = Scope("default", f"user-{n}")
            change = CommitRecords(scope, 0.0, versions[n], digest(versions[n]), Edit(put))
            if not step(store.write(change, WriteToken(1))):
                raise SystemExit("a commit was refused")
            versions[n], count = change.version, count + len(put)
        return (used_bytes() - before) / count

    def per_indexed_record() -> float:
        """A user with only a few records has no stored index."""
        no_cache = refmem.Limits(cache_bytes=0)
        ports = Ports(store, SystemRuntime(None, True), lambda scope: policy, no_cache, reporter())
        before, folding = used_bytes(), Services(ports).store
        for n in range(users):
            step(folding.fold(Scope("default", f"user-{n}")))
        return (used_bytes() - before) / sum(len(sample[n % len(sample)]) for n in range(users))

    found = Bytes(
        per_thread(),
        per_record(lambda record: record.type == EPISODE),
        per_record(lambda record: record.type != EPISODE),
        per_indexed_record(),
        per_record(lambda record: record.type != EPISODE, bytes(4 * DIMENSION)),
    )
    step(store.close())
    server.client.flushall()
    return found


def capacity(short: Bytes, long: Bytes, args: argparse.Namespace) -> None:
    """A user with few records has compact structures, so weeks of them cost what `long` does."""
    live, facts = DAILY_USERS * args.live_share, DAILY_USERS * args.facts
    day = DAILY_USERS * args.messages
    rows = {
        f"threads, {args.live_share:.0%} of users live at once": live * short.thread,
        "threads, all kept for a day": DAILY_USERS * short.thread,
        f"{args.facts} facts each": facts * max(short.fact, long.fact),
        f"the facts' vectors, {DIMENSION} dimensions": facts * short.vector,
        "episodes, kept for a day": day * short.episode,
        "episodes, kept for 30 days": 30 * day * (long.episode + long.indexed),
        "the vectors of 30 days' episodes": 30 * day * short.vector,
    }
    print(f"\nA million daily users, {args.messages} messages each, on the primaries:")
    for name, size in rows.items():
        print(f"{name:42} {size / GIB:7,.1f} GiB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    flag = parser.add_argument
    flag("--users", type=int, nargs="+", default=[10_000, 100_000])
    flag("--messages", type=int, default=10, help="in a user's thread, and so in a day")
    flag("--words", type=int, default=50, help="in an average message")
    flag("--facts", type=int, default=20, help="that a user has, for the capacity table")
    flag("--live-share", type=float, default=0.1, help="of daily users with a live thread")
    args = parser.parse_args()
    rng, found = Random(1), []
    shapes = [(users, args.messages) for users in args.users] + [(100, 30 * args.messages)]
    with servers.standalone() as server:
        info = server.client.info()
        print(f"Redis {info['redis_version']} with {info['mem_allocator']}; bytes for one of each")
        print(f"{'users':>8} {'messages':>8} {'of bytes':>8}", *(f"{n:>8}" for n in Bytes._fields))
        for users, messages in shapes:
            chats = [conversation(rng, messages, args.words) for _ in range(SAMPLE_USERS)]
            text = fmean(len(message["content"]) for chat in chats for message in chat)
            found.append(measure(server, users, chats))
            print(*(f"{n:8,.0f}" for n in (users, messages, text, *found[-1])), flush=True)
    capacity(found[-2], found[-1], args)


if __name__ == "__main__":
    main()
