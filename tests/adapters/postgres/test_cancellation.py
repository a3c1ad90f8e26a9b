"""A caller that is cancelled while it takes or returns a connection ends, and loses none.

The callers send nothing to the server, so each seed gives the same order of steps every time.
"""

import asyncio
import random

import pytest

from refmem.adapters.sql.postgres import pool as pools
from refmem.adapters.sql.postgres.url import parse_url
from refmem.adapters.sql.postgres.wire import AsyncioWire

CONNECTIONS, CALLERS, SEEDS = 2, 6, 300


async def let_others_run(steps):
    for _ in range(steps):
        await asyncio.sleep(0)


async def take_every_connection(pool):
    taken = [await asyncio.wait_for(pool.take(), 10) for _ in range(CONNECTIONS)]
    for connection in taken:
        await pool.give_back(connection, None, moved=False)


async def crowded_pool(url, monkeypatch):
    """A pool whose next connection never arrives, so that its callers must wait for each other."""
    pool = pools.Pool(parse_url(url), AsyncioWire(), has_connected=False)
    await pool.start()
    await take_every_connection(pool)
    monkeypatch.setattr(pools, "open_connection", lambda *_: asyncio.Event().wait())
    return pool


async def keep_borrowing(pool, rng):
    while True:
        connection = await pool.take()
        try:
            await let_others_run(rng.randrange(1, 4))
        finally:
            await pool.give_back(connection, None, moved=False)
        await let_others_run(rng.randrange(4))


# `asyncio.timeout` cancels a task once. anyio, and so FastAPI, cancels it again at every `await`.
@pytest.mark.parametrize("cancellations", [1, 5], ids=["once", "repeatedly"])
def test_a_cancelled_caller_ends_and_loses_no_connection(url, monkeypatch, cancellations):
    async def cancel_each_caller(pool, seed):
        rng = random.Random(seed)
        callers = [asyncio.create_task(keep_borrowing(pool, rng)) for _ in range(CALLERS)]
        await let_others_run(rng.randrange(60))
        for caller in callers:
            for _ in range(cancellations):
                caller.cancel()
                await let_others_run(1)
        await let_others_run(50)
        assert all(caller.cancelled() for caller in callers), f"seed {seed}"

    async def every_seed():
        pool = await crowded_pool(url, monkeypatch)
        for seed in range(SEEDS):
            await cancel_each_caller(pool, seed)
            await take_every_connection(pool)

    asyncio.run(every_seed())
