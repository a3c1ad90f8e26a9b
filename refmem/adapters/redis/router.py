"""Sends each script to the primary of its shard, and notices when that is another server.

Every connection asks its server for its history (its run and replication ids) before it carries a
script. A shard whose history has changed may lack acknowledged writes, so `generation` rises first.

Nothing is sent twice unless Redis said that it did not run it. While a breaker is open no caller
waits: a background errand looks for the primary, and closes the breaker when that answers.
"""

from collections.abc import Hashable, Sequence
from contextlib import suppress
from time import monotonic
from typing import Any

from refmem.adapters.redis.directory import directory_for
from refmem.adapters.redis.layout import FORMAT, SHARDS, Place, format_key
from refmem.adapters.redis.node import Link, Node, code_of
from refmem.adapters.redis.scripts import Argument, Script, pack
from refmem.adapters.redis.url import Address, Settings
from refmem.adapters.redis.wire import Wire
from refmem.domain.breaker import Breaker
from refmem.domain.errors import ConfigError, RefmemError, Unavailable
from refmem.ports import NewPrimary

_LARGE_BYTES = 128 * 1024
_BYTES_PER_SECOND = 1024 * 1024  # the slowest that a large request may travel and be stored
_MAP_SECONDS = 1.0  # how old the map of primaries gets before a call has it refreshed
_PROBE_SECONDS = 0.1
_ABANDONED_SECONDS = 60.0  # without a call, after which nobody is waiting for the errand


class _Misdirected(Unavailable):
    """The server is not this shard's primary, and ran nothing."""


class Router:
    def __init__(self, settings: Settings, wire: Wire) -> None:
        self.generation = 0
        self.undirected = False  # whether the directory failed when it was last asked
        self._settings, self._wire = settings, wire
        self._directory = directory_for(settings, wire)
        self._primaries: list[Node] = []  # by shard, once known
        self._histories = [""] * SHARDS
        self._search = Breaker()  # of the first search, before there is a node to have one
        self._called_at = self._refresh_at = 0.0
        self._errand_of: Hashable = None
        self._closed = False
        self._greeting = pack("INFO", "server", "replication")
        self._greeting += pack("GET", format_key(settings.prefix))

    @property
    def nodes(self) -> list[Node]:
        """The primaries, each once."""
        return list(dict.fromkeys(self._primaries))

    @property
    def is_open(self) -> bool:
        breakers = [node.breaker for node in self.nodes] or [self._search]
        return any(breaker.state == "open" for breaker in breakers)

    async def run(
        self,
        script: Script,
        place: Place,
        arguments: Sequence[Argument] = (),
        generation: int | None = None,
        replicated: bool = False,
    ) -> Any:
        """`generation` is a ticket's. A `replicated` write waits for replicas, if so set."""
        requests = [script.request((place.stem,), arguments)]
        return (await self._route(script, place.shard, requests, generation, replicated))[0]

    async def survey(
        self, script: Script, shards: Sequence[Place], arguments: Sequence[Argument]
    ) -> tuple[list[Any], Unavailable | None]:
        """Run a script on every shard, in one round trip to each server.

        Gives the replies of the servers that answered, and the error of one that did not.
        """
        if self._settings.topology != "cluster":
            request = script.request([place.stem for place in shards], arguments)
            return await self._route(script, 0, [request]), None
        if not self._primaries:
            await self._find_first()
        by_node: dict[Node, list[Place]] = {}
        for place in shards:
            by_node.setdefault(self._primaries[place.shard], []).append(place)
        replies, failure = [], None
        for places in by_node.values():
            requests = [script.request([place.stem], arguments) for place in places]
            try:
                replies += await self._route(script, places[0].shard, requests)
            except Unavailable as error:
                failure = error
        return replies, failure

    async def ping(self) -> None:
        """It is tried even while a breaker is open, since its purpose is to find out."""
        changing = await self._refresh()
        failure = None
        for node in self.nodes:
            try:
                await self._probe(node)
            except Unavailable as error:
                failure = error
        if failure:
            self._start_errand()
            raise failure
        if changing:
            raise Unavailable("Redis is in the middle of a failover")

    async def info(self, section: str) -> dict[Address, dict[str, str]]:
        """What each primary's INFO says, or nothing where it may not be asked."""
        request = pack("INFO", section)
        return {node.address: _fields((await node.ask(request))[0]) for node in self.nodes}

    async def close(self) -> None:
        self._closed = True
        await self._directory.close()
        for node in self.nodes:
            await node.close()

    async def _route(
        self,
        script: Script,
        shard: int,
        requests: list[bytes],
        generation: int | None = None,
        replicated: bool = False,
    ) -> list[Any]:
        self._called_at, self._closed = monotonic(), False
        if not self._primaries:
            await self._find_first()
        elif self._called_at > self._refresh_at:
            self._start_errand()
        try:
            try:
                return await self._send(script, shard, requests, generation, replicated)
            except _Misdirected:
                await self._refresh()
                return await self._send(script, shard, requests, generation, replicated)
        except NewPrimary:
            raise
        except Unavailable:
            self._start_errand()
            raise

    async def _send(
        self,
        script: Script,
        shard: int,
        requests: list[bytes],
        generation: int | None,
        replicated: bool,
    ) -> list[Any]:
        node = self._primaries[shard]
        pool = node.pool()
        async with pool.gate:
            if node.breaker.state == "open":
                raise Unavailable(f"Redis at {node.address} {node.trouble}; the breaker is open")
            link = await node.take(pool)
            if not link.history or link.history != self._histories[shard]:
                await self._greet(node, link, shard)
            if generation is not None and generation != self.generation:
                pool.idle.append(link)
                raise NewPrimary
            wanted = self._settings.wait_replicas if replicated else 0
            replies, copies = await self._evaluate(node, link, script, requests, wanted)
            pool.idle.append(link)
        if node is not self._primaries[shard]:
            await node.close()

        for reply in replies:
            if isinstance(reply, Exception):
                raise self._refusal(node, reply, script)
        node.breaker.succeeded()
        if copies < wanted:
            raise Unavailable(
                f"the write reached {copies} of the {wanted} replicas that wait_replicas asks for",
                maybe_applied=True,
            )
        return replies

    async def _evaluate(
        self, node: Node, link: Link, script: Script, requests: list[bytes], replicas: int
    ) -> tuple[list[Any], int]:
        """The replies, and how many replicas have confirmed them, if any were to."""
        request, count, seconds = b"".join(requests), len(requests), node.seconds
        if len(request) > _LARGE_BYTES:
            seconds += len(request) / _BYTES_PER_SECOND
        if replicas:
            request += pack("WAIT", replicas, max(1, round(seconds * 700)))
            count += 1
        replies = await node.exchange(link, request, count, seconds, script.changes_data)
        if isinstance(replies[0], Exception) and code_of(replies[0]) == "NOSCRIPT":
            request = pack("SCRIPT", "LOAD", script.source) + request
            _, *replies = await node.exchange(
                link, request, count + 1, seconds, script.changes_data
            )
        copies = replies.pop() if replicas else 0
        return replies, copies if isinstance(copies, int) else 0

    def _refusal(self, node: Node, reply: Any, script: Script) -> RefmemError:
        code, refusal = code_of(reply), node.refusal(reply, script.changes_data)
        if code == "MOVED" and self._settings.topology != "cluster":
            return ConfigError(f"Redis at {node.address} is in a cluster; use redis+cluster://")
        return _Misdirected(str(refusal)) if code in ("MOVED", "READONLY") else refusal

    async def _greet(self, node: Node, link: Link, shard: int | None = None) -> None:
        """Learn the history of a link's server. If this raises, the link is closed."""
        info, stored_format = await node.exchange(link, self._greeting, 2, node.seconds)
        fields = _fields(info)
        refusal: RefmemError | None = None
        if fields.get("role", "master") != "master":
            refusal = _Misdirected(str(node.failed("is a replica, not the primary")))
        elif code_of(info) == "BUSY":
            refusal = node.failed("is busy with a long script")
        elif isinstance(stored_format, bytes) and stored_format != b"%d" % FORMAT:
            refusal = ConfigError("this Redis store was written by a newer refmem; upgrade refmem")
        if refusal:
            await link.connection.close()
            raise refusal
        # Without INFO, any server that comes back after a hang-up may be another.
        ids = fields.get("run_id", node.hang_ups), fields.get("master_replid")
        link.history = f"{node.address} {ids}"
        served = [n for n, primary in enumerate(self._primaries) if primary is node or n == shard]
        if any(self._histories[n] not in ("", link.history) for n in served):
            self.generation += 1
        for n in served:
            self._histories[n] = link.history

    async def _probe(self, node: Node) -> None:
        pool = node.pool()
        async with pool.gate:
            link = await node.take(pool)
            await self._greet(node, link)
            pool.idle.append(link)
        node.breaker.succeeded()

    async def _find_first(self) -> None:
        if self._search.state == "open":
            self._start_errand()
            raise Unavailable("no Redis primary has been found yet; the breaker is open")
        await self._refresh()

    async def _refresh(self) -> bool:
        """Ask the directory, and say whether a failover is under way.

        The last known primaries stay in use while it does not answer.
        """
        self._refresh_at = monotonic() + _MAP_SECONDS
        try:
            addresses, changing = await self._directory.primaries()
        except RefmemError as error:
            self.undirected = True
            if self._primaries:
                return False
            if isinstance(error, Unavailable):
                self._search.failed(monotonic())
            raise
        self.undirected = False
        before = {node.address: node for node in self.nodes}
        nodes = {at: before.get(at) or self._node(at) for at in dict.fromkeys(addresses)}
        self._primaries = [nodes[at] for at in addresses]
        for at in before.keys() - nodes.keys():
            await before[at].close()
        return changing

    def _node(self, address: Address) -> Node:
        return Node(address, self._settings.login, self._settings.timeout_seconds, self._wire)

    def _start_errand(self) -> None:
        needed = self._settings.topology != "standalone" or self.is_open
        self._refresh_at = monotonic() + _MAP_SECONDS
        # The owner tells an errand that is running from one left in a parent process or old loop.
        if needed and not self._closed and self._errand_of != self._wire.owner():
            self._errand_of = self._wire.owner()
            self._wire.start(self._errand)

    async def _errand(self) -> None:
        """Refresh the map, and go on until every breaker is closed."""
        try:
            while not self._closed:
                with suppress(RefmemError):
                    await self._refresh()
                for node in self.nodes:
                    if node.breaker.state == "open":
                        with suppress(RefmemError):
                            await self._probe(node)
                if monotonic() > self._called_at + _ABANDONED_SECONDS:
                    # The next call must not be refused on the strength of old news.
                    for breaker in (self._search, *(node.breaker for node in self.nodes)):
                        breaker.succeeded()
                if not self.is_open:
                    return
                await self._wire.sleep(_PROBE_SECONDS)
        finally:
            self._errand_of = None
            if self._closed:
                await self.close()


def _fields(info: object) -> dict[str, str]:
    lines = info.decode(errors="replace").splitlines() if isinstance(info, bytes) else []
    return dict(line.split(":", 1) for line in lines if ":" in line)
