"""No connection is lost when a wait for one is cancelled or runs out.

The callers send nothing to the server, so their steps come in the same order in every run.
"""

import asyncio
import random
import time

import pytest

from refmem.adapters.sql.postgres import pool as pools
from refmem.adapters.sql.postgres.trouble import Trouble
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


async def crowded_pool(url, monkeypatch, further_attempt):
    """A pool that gets no more connections, so that its callers must wait for each other."""
    pool = pools.Pool(parse_url(url), AsyncioWire(), has_connected=False)
    await pool.start()
    await take_every_connection(pool)
    monkeypatch.setattr(pools, "open_connection", lambda *_: further_attempt())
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
        pool = await crowded_pool(url, monkeypatch, further_attempt=asyncio.Event().wait)
        for seed in range(SEEDS):
            await cancel_each_caller(pool, seed)
            await take_every_connection(pool)

    asyncio.run(every_seed())


@pytest.mark.parametrize("steps", range(6))
def test_a_connection_that_returns_as_a_wait_runs_out_is_lent_again(url, monkeypatch, steps):
    """psycopg leaves such a connection to the pool's one worker, which must therefore be free."""

    async def refuse():
        raise Trouble("has no connection to spare")

    async def hand_over():
        pool = await crowded_pool(url, monkeypatch, further_attempt=refuse)
        returned, kept = await pool.take(), await pool.take()
        waiting = asyncio.create_task(pool.take())
        await let_others_run(20)
        time.sleep(pools._QUEUE_SECONDS)  # The event loop is held until the wait has run out.
        await let_others_run(steps)
        await pool.give_back(returned, None, moved=False)
        assert await waiting is returned
        for connection in (returned, kept):
            await pool.give_back(connection, None, moved=False)

    asyncio.run(hand_over())
