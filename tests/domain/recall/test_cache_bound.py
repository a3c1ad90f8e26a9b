"""`Limits.cache_bytes` bounds what recall really holds."""

import gc
import random
import tracemalloc
from datetime import timedelta

import pytest

from fakes import FakeEmbedder
from refmem import Limits, Memory
from tests.domain.recall.saying import day

BOUND_BYTES = 1_500_000


def words(rng, letters, length, count):
    return " ".join("".join(rng.choices(letters, k=length)) for _ in range(count))


TEXTS = {
    "short": lambda rng: words(rng, "bcd", 2, 1),
    "few words": lambda rng: words(rng, "bcdfg", 3, 60),
    "no word twice": lambda rng: "the " + words(rng, "bcdfghjklmnp", 12, 8),
    "word parts": lambda rng: words(rng, "бвгджзклмнпр", 6, 5),
    "Chinese": lambda rng: words(rng, [chr(0x4E00 + n) for n in range(3000)], 12, 1),
}


@pytest.mark.parametrize("embedder", [None, FakeEmbedder(64)], ids=["keywords", "vectors"])
@pytest.mark.parametrize("kind", TEXTS)
def test_the_bytes_held_are_within_those_counted(tmp_path, kind, embedder):
    rng, path = random.Random(0), tmp_path / "memory.db"
    with Memory(path, embedder=embedder, background=False) as writer:
        for n in range(50):  # days and threads cost bytes too
            said = [
                {"role": "assistant", "name": f"n{n}", "content": TEXTS[kind](rng)} for _ in "ab"
            ]
            for user in "abc":
                writer.user(user).thread(f"t{n}").add(said, at=day(1, 1) + timedelta(n))
        writer.flush()
    limits = Limits(cache_bytes=BOUND_BYTES)
    with Memory(path, embedder=embedder, limits=limits, background=False) as memory:
        ask(memory, "a", kind, rng)  # what is made once in a process is no part of the cache
        before = memory.health()["cache_bytes"]
        gc.disable()  # what is evicted must go at once
        tracemalloc.start()
        try:
            ask(memory, "b", kind, rng)
            ask(memory, "c", kind, rng)
            held = tracemalloc.get_traced_memory()[0]
        finally:
            tracemalloc.stop()
            gc.enable()
        counted = memory.health()["cache_bytes"]
    if counted > 2.5 * before:  # nothing was evicted
        counted -= before
    assert counted / 3 < held <= counted <= BOUND_BYTES


def ask(memory, user, kind, rng):
    for _ in range(3):
        memory.user(user).recall(TEXTS[kind](rng))
