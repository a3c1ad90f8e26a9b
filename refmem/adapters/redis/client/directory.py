"""Which server is the primary of each shard, according to those who decide it.

A primary's own word is not enough: after a manual failover the old one goes on accepting writes,
which are all lost when it is told.
"""

from collections.abc import Sequence
from contextlib import suppress
from time import monotonic
from typing import Any, NamedTuple, Protocol

from refmem.adapters.redis.client.node import Node, code_of
from refmem.adapters.redis.client.url import Address, Settings
from refmem.adapters.redis.client.wire import Wire
from refmem.adapters.redis.layout import SHARDS, slot_of
from refmem.adapters.redis.scripts import pack
from refmem.domain.errors import ConfigError, RefmemError, Unavailable

# A call may ask here and then wait for a frozen primary, and must end within two deadlines.
_DEADLINE_SHARE = 0.8


class Listing(NamedTuple):
    by_shard: Sequence[Address]
    changing: bool = False  # a failover has begun, and its winner is not known yet


class Directory(Protocol):
    async def primaries(self) -> Listing: ...

    async def close(self) -> None: ...


def directory_for(settings: Settings, wire: Wire) -> Directory:
    if settings.topology == "sentinel":
        return _Sentinels(settings, wire)
    if settings.topology == "cluster":
        return _Cluster(settings, wire)
    return _Standalone(settings.addresses[0])


class _Standalone(NamedTuple):
    address: Address

    async def primaries(self) -> Listing:
        return Listing([self.address] * SHARDS)

    async def close(self) -> None:
        """It has no connections of its own."""


class _Sentinels:
    """All are asked and the newest configuration wins, because one may be cut off or behind."""

    def __init__(self, settings: Settings, wire: Wire) -> None:
        share = settings.timeout_seconds * _DEADLINE_SHARE / len(settings.addresses)
        self._nodes = [Node(at, settings.sentinel_login, share, wire) for at in settings.addresses]
        self._service = settings.service

    async def primaries(self) -> Listing:
        views: list[tuple[int, bool, Address]] = []
        errors: list[RefmemError] = []
        for node in self._nodes:
            try:
                if node.breaker.allows(monotonic()):
                    views.append(await self._view(node))
            except RefmemError as error:
                errors.append(error)
        if views:
            _, changing, address = max(views)
            return Listing([address] * SHARDS, changing)
        for mistake in errors:
            if isinstance(mistake, ConfigError):
                raise ConfigError(f"{mistake} (a sentinel's password is sentinel_password)")
        raise Unavailable("none of the Redis sentinels can be reached")

    async def _view(self, node: Node) -> tuple[int, bool, Address]:
        request = pack("SENTINEL", "MASTER", self._service)
        request += pack("SENTINEL", "GET-MASTER-ADDR-BY-NAME", self._service)
        details, current = await node.ask(request, 2)
        if code_of(details) or code_of(current) or not current:
            raise ConfigError(
                f"Redis at {node.address} is no sentinel of {self._service!r}; check the URL"
            )
        known = dict(zip(details[::2], details[1::2], strict=True))
        # The details name the old primary until a failover ends. The address moves on promotion.
        unmoved = current == [known[b"ip"], known[b"port"]]
        changing = unmoved and b"failover_in_progress" in known[b"flags"]
        return int(known[b"config-epoch"]), changing, Address(current[0].decode(), int(current[1]))

    async def close(self) -> None:
        for node in self._nodes:
            await node.close()


class _Cluster:
    """One node is asked. One that is cut off stops serving, and then goes to the back."""

    def __init__(self, settings: Settings, wire: Wire) -> None:
        self._settings, self._wire = settings, wire
        self._seconds = settings.timeout_seconds * _DEADLINE_SHARE / 2  # enough to try two
        self._nodes: dict[Address, Node] = {}
        for address in settings.addresses:
            self._meet(address)

    async def primaries(self) -> Listing:
        give_up_at = monotonic() + self._seconds * 1.5
        failure: RefmemError = Unavailable("no node of the Redis cluster can be reached")
        for node in list(self._nodes.values()):
            try:
                if monotonic() < give_up_at and node.breaker.allows(monotonic()):
                    return await self._view(node)
            except RefmemError as error:
                failure = error
                with suppress(KeyError):  # Another thread is moving it too.
                    self._nodes[node.address] = self._nodes.pop(node.address)
        raise failure

    async def _view(self, node: Node) -> Listing:
        health, ranges = await node.ask(pack("CLUSTER", "INFO") + pack("CLUSTER", "SLOTS"), 2)
        if code_of(health) or code_of(ranges):
            raise ConfigError(
                f"Redis at {node.address} is not in a cluster, or this login may not run CLUSTER "
                "INFO and CLUSTER SLOTS; for a single server use redis://"
            )
        owners = []
        for first, last, *servers in ranges:
            addresses = [self._meet(_address(server, node.address)) for server in servers]
            owners.append((range(first, last + 1), addresses[0]))
        slots = map(slot_of, range(SHARDS))
        by_shard = [owner for slot in slots for held, owner in owners if slot in held]
        if b"cluster_state:ok" not in health or len(by_shard) < SHARDS:
            raise Unavailable(f"Redis at {node.address} says that the cluster is down")
        return Listing(by_shard)

    def _meet(self, address: Address) -> Address:
        if address not in self._nodes:
            self._nodes[address] = Node(address, self._settings.login, self._seconds, self._wire)
        return address

    async def close(self) -> None:
        for node in list(self._nodes.values()):
            await node.close()


def _address(server: list[Any], asked: Address) -> Address:
    """A node that does not know its own host leaves it out."""
    return Address(server[0].decode() if server[0] else asked.host, server[1])
