"""Healthy servers, where the danger is other users (I1 to I3) and other writers (L1, L2, M2)."""

import asyncio
from contextlib import AbstractContextManager, AsyncExitStack

from chaos.real import servers
from chaos.real.app import App
from chaos.real.client import Client
from chaos.real.history import Mark, Owner, Place
from chaos.real.load import CLIENTS, Load
from chaos.real.report import Report
from chaos.real.workloads import turn

# Each pair would meet in a store that joins ids, folds them, or takes them for patterns.
_LOOKALIKES = [
    (Owner("shop", "42"), Owner("shop", "4")),
    (Owner("shop", "u10"), Owner("shop", "u1*")),
    (Owner("shop", "alice"), Owner("bank", "alice")),
    (Owner("shop-7", "bob"), Owner("Shop-7", "bob")),
    (Owner("a:b", "c"), Owner("a", "b:c")),
    (Owner("shop", 'a"b'), Owner("*", "*")),
    (Owner("shop", "}{00}"), Owner("shop", "{00}")),
    (Owner("shop", "caf\u00e9"), Owner("shop", "cafe\u0301")),
]
# These have no data, but are a prefix of someone who has, or match them as a pattern.
_NOBODIES = [Owner("shop", "u1"), Owner("shop", "*"), Owner("shop", "?"), Owner("*", "alice")]
_EVERYONE = Owner("shop", "everyone")
_HALL, _COUNTER = Place(_EVERYONE, "thread", "hall"), Place(_EVERYONE, "thread", "counter")


def isolation() -> Report:
    """Users with lookalike ids use the same thread ids, and delete each other's record ids."""
    with servers.standalone() as server:
        with Load(App(_patient(server)), _as_lookalikes) as load:
            load.wait_rounds(2 * len(_LOOKALIKES))
        report = load.report()
    users = len({place.owner for place, marks in load.found.items() if marks})
    report.expect(users == 2 * len(_LOOKALIKES), f"{users} users with lookalike ids kept their own")
    return report


def concurrent() -> Report:
    """All clients write to one thread, and race for the same ids, facts, lock and guard."""
    with servers.standalone() as server:
        with Load(App(_patient(server)), _as_one_user) as load:
            load.wait_rounds(25)
        report = load.report()
        with load.app.observer() as memory:
            user = memory.user(_EVERYONE.user, tenant=_EVERYONE.tenant)
            counts = user.thread(_COUNTER.thread).state()
            summary = user.thread(_HALL.thread).context().summary
    rounds = sum(counts[f"rounds of {number}"] for number in range(CLIENTS))
    keys = max(counts[f"rounds of {number}"] for number in range(CLIENTS))
    report.expect(counts["all"] == rounds, f"{rounds} increments under a lock made {counts['all']}")
    report.expect(counts["wins"] == keys, f"{keys} idempotency keys had {counts['wins']} winners")
    report.expect(summary, "the thread was summarised while it was being written")
    return report


async def _as_lookalikes(client: Client) -> None:
    pair = _LOOKALIKES[(client.round + client.number) % len(_LOOKALIKES)]
    owner, other = client.chance.sample(pair, 2)
    user, stranger = client.user(owner), client.user(other)
    await turn(client, Place(owner, "thread", f"desk {client.number}"))
    record = await client.remember(owner, client.mark(owner))

    # The stranger asks for just what the owner has, by its words and by its id.
    await client.read(other, stranger.recall, record.text)
    await client.read(other, stranger.get, record.id)
    await client.call(stranger.forget, record.id)
    mine, theirs = (each.cache(model="m", prompt_version="1") for each in (user, stranger))
    await client.call(mine.put, "Where is my parcel?", str(client.mark(owner)), ttl=60)
    await client.read(other, theirs.get, "Where is my parcel?")
    await client.call(client.user(client.chance.choice(_NOBODIES)).erase)


async def _as_one_user(client: Client) -> None:
    user, counter = client.user(_EVERYONE), client.thread(_COUNTER)
    await turn(client, _HALL, alone=False)

    # In its nth round every client makes the same add under the same id, and states the same fact.
    message, fact = (Mark(_EVERYONE.tag, CLIENTS + n, client.round) for n in range(2))
    await client.say(_HALL, ("user", message), id=f"delivery {client.round}")
    await client.remember(_EVERYONE, fact)

    won = await client.call(user.first_time, f"payment {client.round}", ttl=600)
    async with AsyncExitStack() as stack:
        lock = user.lock("counter", ttl=60)
        if isinstance(lock, AbstractContextManager):
            stack.enter_context(lock)
        else:
            await stack.enter_async_context(lock)
        counts = await client.call(counter.state)
        await asyncio.sleep(0.002)  # Without the lock, another client would come between.
        changes = {"all": counts.get("all", 0) + 1, "wins": counts.get("wins", 0) + won}
        changes[f"rounds of {client.number}"] = client.round + 1
        await client.call(counter.update_state, changes)


def _patient(server: servers.Server) -> str:
    """These workloads expect an answer to every call, even on a machine that stalls."""
    return servers.with_options(server.url, timeout=10)
