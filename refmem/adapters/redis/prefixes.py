"""Removing throwaway stores from a live server, as `refmem conform` must."""

from refmem.adapters.redis.client.node import Node, code_of
from refmem.adapters.redis.client.primaries import Primaries
from refmem.adapters.redis.client.url import Settings, parse_url
from refmem.adapters.redis.client.wire import BlockingWire, run_blocking
from refmem.adapters.redis.scripts import pack


def drop_prefix(url: str) -> None:
    """Delete the keys of every store whose prefix starts with this URL's, its cache's too."""
    settings = parse_url(url)
    for servers in filter(None, (settings, settings.cache)):
        run_blocking(_drop(servers))


async def _drop(settings: Settings) -> None:
    primaries = Primaries(settings, BlockingWire())
    try:
        await primaries.ping()
        for node in primaries.nodes:
            # A prefix holds nothing that a pattern treats specially. The braces are a shard's tag.
            await _drop_matching(node, settings.prefix + "*:{??}:*")
    finally:
        await primaries.close()


async def _drop_matching(node: Node, pattern: str) -> None:
    cursor = b"0"
    while True:
        replies = await node.ask(pack("SCAN", cursor, "MATCH", pattern, "COUNT", 1000))
        if not code_of(replies[0]):
            cursor, keys = replies[0]
            replies = await node.ask(b"".join(pack("UNLINK", key) for key in keys), len(keys))
        for refusal in filter(code_of, replies):
            raise node.refusal(refusal, changes_data=True)
        if cursor == b"0":
            return
