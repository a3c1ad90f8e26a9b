"""The Redis store: standalone, Sentinel and Cluster, blocking and asyncio.

`store` implements the ports with the scripts in `lua/`, and `calls` says which script does each
query and command. `client/` sends a script to the primary of its shard, and notices failovers.
docs/redis-keys.md describes the keys.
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
