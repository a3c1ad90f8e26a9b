"""The Redis store: standalone, Sentinel and Cluster, blocking and asyncio.

`store` turns each port call into one script from `lua/`. `router` sends it to the shard's primary.
`primaries` learns from a `directory` which server that is, and notices failovers. `node` is one
server. Only `wire` differs between blocking and asyncio. docs/redis-keys.md describes the keys.
"""

from refmem.adapters.redis.client.url import parse_url
from refmem.adapters.redis.client.wire import AsyncioWire, BlockingWire
from refmem.adapters.redis.prefixes import drop_prefix
from refmem.adapters.redis.store import RedisStore
from refmem.ports import Store

__all__ = ["drop_prefix", "open_store"]


def open_store(url: str, *, blocking: bool) -> Store:
    """A store for this URL. It does no I/O until its first call."""
    return RedisStore(parse_url(url), BlockingWire() if blocking else AsyncioWire())
