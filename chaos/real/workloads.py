"""What a client does in one round. Scenarios with a workload of their own build on these."""

from typing import NamedTuple

from chaos.real.client import Client, traces
from chaos.real.history import Change, Mark, Owner, Place, marks_in
from refmem import Record

_CUSTOMERS = 12  # enough that each node of a cluster has some
_STOCK = 10  # guests who wait for deletion, so that some are older than any fault


class Guest(NamedTuple):
    """A user who is there to have something deleted."""

    place: Place
    greeting: Mark
    request: Mark
    fact: Mark
    fact_id: str


async def shop(client: Client) -> None:
    """A turn in a thread that all clients share or in the client's own, and one deletion.

    What one process writes the next deletes, so that after a failover their replays cross.
    """
    customer = Owner("shop", f"customer {client.chance.randrange(_CUSTOMERS)}")
    if client.round % 2:
        await turn(client, Place(customer, "thread", "shared"), alone=False)
    else:
        await turn(client, Place(customer, "thread", f"desk {client.number}"))
    await _welcome_guest(client)
    while not client.inbox.empty():
        client.stock.append(client.inbox.get())
    if len(client.stock) > _STOCK:
        await _delete(client, client.stock.pop(client.chance.randrange(len(client.stock))))


async def turn(client: Client, place: Place, alone: bool = True) -> None:
    """Add, context, add. The reply is two messages, which must stay together."""
    owner, request = place.owner, client.mark(place.owner)
    await client.say(place, ("user", request))
    context = await client.read(owner, client.thread(place).context)
    if alone:
        shown = context and marks_in(context.turns)[-1:] == [request]
        client.expect(shown, f"a context of {place} did not end on {request}, which was just added")
    await client.say(place, ("assistant", client.mark(owner)), ("assistant", client.mark(owner)))


async def visit(client: Client) -> None:
    """A new user, whose one thread has every part that a thread can have."""
    owner = Owner("shop", f"visitor {client.number}.{client.round}")
    place = Place(owner, "thread", "visit")
    thread = client.thread(place)
    request, reply, state, event, fact = (client.mark(owner) for _ in range(5))
    await client.say(place, ("user", request))
    await client.write({place: [state]}, thread.update_state, {"basket": f"{state} {'.' * 2000}"})
    await client.write({place: [event]}, thread.log_event, f"{event} {'.' * 2000}")
    receipt = await client.say(place, ("assistant", reply))
    if receipt.seq == 2 and all(write.outcome == "stored" for write in client.history.writes[-4:]):
        # One thread took all four, so from now on they are there together or not at all.
        client.history.writes.append(Change({place: [request, reply, state, event]}, "unknown"))
    await client.remember(owner, fact)


async def _welcome_guest(client: Client) -> None:
    owner = Owner("shop", f"guest {client.number}.{client.round}")
    place = Place(owner, "thread", "visit")
    greeting, request, fact = (client.mark(owner) for _ in range(3))
    receipt = await client.say(place, ("assistant", greeting), ("user", request))
    record = await client.remember(owner, fact)
    if not receipt.pending and isinstance(record, Record):
        client.neighbour.put(Guest(place, greeting, request, fact, record.id))


async def _delete(client: Client, guest: Guest) -> None:
    place, facts = guest.place, Place(guest.place.owner, "facts")
    user, thread = client.user(place.owner), client.thread(place)
    said = traces(place, ("assistant", guest.greeting), ("user", guest.request))
    way, missed = client.chance.choice(("pop", "clear", "forget", "erase")), False
    if way == "pop":
        missed = await client.delete(traces(place, ("user", guest.request)), thread.pop) is None
    elif way == "forget":
        receipt = await client.delete({facts: [guest.fact]}, user.forget, guest.fact_id)
        missed = getattr(receipt, "count", None) == 0
    elif way == "clear":
        await client.delete(said, thread.clear)
    else:
        await client.delete(said | {facts: [guest.request, guest.fact]}, user.erase)
    if (
        missed
    ):  # A failover took it and its writer has yet to send it again, so nothing was deleted.
        client.history.deletions.pop()
