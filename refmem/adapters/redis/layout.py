"""Where things are kept. This is stored format 1: changing any of it needs a new number.

    PREFIX:1:{SHARD}:                  a shard's stem
    PREFIX:1:{SHARD}:USER              a user's
    PREFIX:1:{SHARD}:USER:THREAD       a thread's
    PREFIX:1:cache:{SHARD}:USER        a user's in the answer cache

The scripts add an ending to a stem to make a key. USER and THREAD are digests, so no id is ever
part of a key (I1). The shard is the hash tag, so a message and its work commit together.
"""

from binascii import crc_hqx
from functools import lru_cache
from typing import NamedTuple

from refmem.domain.scope import Scope, digest, tenant_digest
from refmem.domain.values import compact_json

FORMAT = 1
SHARDS = 64
_SLOTS = 16_384


class Place(NamedTuple):
    shard: int
    stem: bytes
    owner: bytes = b""  # of a user or a thread, as `lua/owner.lua` takes it


def shard_of(user_digest: str) -> int:
    """Shards hold ranges of digests, so that going through them in order lists users in order."""
    return int(user_digest[:2], 16) * SHARDS // 256


def slot_of(shard: int) -> int:
    return crc_hqx(b"%02d" % shard, 0) % _SLOTS


def format_key(prefix: str, shard: int) -> str:
    """Format 1 leaves these unset. A later one puts its number in all, to turn this one away."""
    return f"{prefix}:{{{shard:02d}}}:format"


class KeyLayout:
    def __init__(self, prefix: str, space: str = "") -> None:
        self.shards = [
            Place(shard, f"{prefix}:{FORMAT}:{space}{{{shard:02d}}}:".encode())
            for shard in range(SHARDS)
        ]
        # The digests would otherwise be a tenth of the cost of a turn.
        self.user = lru_cache(4096)(self._user)
        self.thread = lru_cache(4096)(self._thread)

    def _user(self, scope: Scope) -> Place:
        name = digest(*scope)
        shard, stem, _ = self.shards[shard_of(name)]
        owner = tenant_digest(scope.tenant) + compact_json(scope)
        return Place(shard, stem + name.encode(), owner.encode())

    def _thread(self, scope: Scope, thread: str) -> Place:
        shard, stem, owner = self.user(scope)
        return Place(shard, b"%b:%b" % (stem, digest(thread).encode()), owner)
