"""The directory on Redis. Each shard lists its own owners, and these merge the lists."""

import json
import re
from collections.abc import AsyncIterator, Iterable

from refmem.adapters.redis import scripts
from refmem.adapters.redis.client.router import Router
from refmem.adapters.redis.layout import KeyLayout, shard_of
from refmem.adapters.redis.scripts import MOST
from refmem.domain.scope import Scope, digest, tenant_digest, tenant_scope

_DIGEST = 32


class RedisDirectory:
    _router: Router
    _keys: KeyLayout
    _cache: Router
    _cache_keys: KeyLayout

    async def tenants(self, after: str, limit: int) -> tuple[list[str], str]:
        replies = await self._router.everywhere(scripts.TENANTS, self._keys.shards, after, limit)
        page, following = _page({tenant_scope(s.tenant) for s in _scopes(replies)}, limit)
        return [scope.tenant for scope in page], following

    async def owners(self, tenant: str, after: str, limit: int) -> tuple[list[Scope], str]:
        shards, name = self._keys.shards[shard_of(after or "00") :], tenant_digest(tenant)
        replies = await self._router.everywhere(scripts.OWNERS, shards, name, after, limit)
        return _page(_scopes(replies), limit)

    async def scopes(self, after: str, limit: int) -> tuple[list[Scope], str]:
        found: list[Scope] = []
        for place in self._keys.shards[shard_of(after or "00") :]:
            wanted = min(limit + 1 - len(found), MOST)
            found += _scopes([await self._router.run(scripts.SCOPES, place, (after, wanted))])
            if len(found) > limit:
                return _page(found, limit)
        return found, ""

    async def survey(self) -> int:
        """refmem 0.1 kept no list of these users, so this goes through all of the keys."""
        unnamed: set[bytes] = set()
        searches = [(self._router, self._keys, "threads"), (self._router, self._keys, "user")]
        for router, keys, ending in [*searches, (self._cache, self._cache_keys, "answers")]:
            async for users in _users_with(router, keys, ending):
                for user, scope in await self._unlisted(users):
                    if scope:
                        place = self._keys.user(Scope(*json.loads(scope)))
                        await self._router.run(scripts.LIST_OLD_USER, place)
                    elif ending != "user":  # That key alone is what an erasure leaves.
                        unnamed.add(user)
        return len(unnamed)

    async def _unlisted(self, users: list[bytes]) -> list[tuple[bytes, bytes]]:
        stems: dict[int, list[bytes]] = {}
        for user in users:
            place = self._keys.shards[shard_of(user.decode())]
            stems.setdefault(place.shard, []).append(place.stem + user)
        found = []
        for shard, some in stems.items():
            found += await self._router.run_on_all(scripts.UNLISTED, shard, some)
        return [(each[:_DIGEST], each[_DIGEST:]) for each in found]


async def _users_with(router: Router, keys: KeyLayout, ending: str) -> AsyncIterator[list[bytes]]:
    """The digests of the users who have a key with this ending, some at a time."""
    start = re.sub(rb"[][*?\\]", rb"\\\g<0>", keys.shards[0].stem.removesuffix(b"{00}:"))
    pattern = b"%b{??}:%b:%b" % (start, b"?" * _DIGEST, ending.encode())
    for place in await router.one_shard_of_each_server(keys.shards):
        cursor = None
        while cursor != b"0":
            cursor, found = await router.run(scripts.SCAN, place, (cursor or 0, pattern))
            yield [key.split(b":")[-2] for key in found]


def _scopes(replies: list[list[bytes]]) -> list[Scope]:
    return [Scope(*json.loads(scope)) for reply in replies for scope in reply]


def _page(found: Iterable[Scope], limit: int) -> tuple[list[Scope], str]:
    page = sorted((digest(*scope), scope) for scope in found)[:limit]
    return [scope for _, scope in page], page[-1][0] if len(page) == limit else ""
