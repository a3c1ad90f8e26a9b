"""API keys on Redis. `lua/api_keys.lua` describes where they are kept."""

from refmem.adapters.codecs import decode_key, encode_key
from refmem.adapters.redis import scripts
from refmem.adapters.redis.client.router import Router
from refmem.adapters.redis.layout import KeyLayout
from refmem.domain.scope import tenant_digest
from refmem.ports.keys import StoredKey


class RedisApiKeys:
    _router: Router
    _keys: KeyLayout

    async def put_key(self, key: StoredKey) -> None:
        arguments = key.id, tenant_digest(key.tenant), encode_key(key)
        await self._router.run(scripts.PUT_KEY, self._keys.shards[0], arguments)

    async def key(self, id: str) -> StoredKey | None:
        body = await self._router.run(scripts.GET_KEY, self._keys.shards[0], (id,))
        return decode_key(body) if body else None

    async def keys(self, tenant: str | None) -> list[StoredKey]:
        found: list[StoredKey] = []
        place, prefix = self._keys.shards[0], "" if tenant is None else tenant_digest(tenant)
        after = prefix
        while page := await self._router.run(scripts.LIST_KEYS, place, (prefix, after)):
            found += map(decode_key, page)
            after = tenant_digest(found[-1].tenant) + found[-1].id
        return found

    async def drop_key(self, id: str) -> bool:
        if not (key := await self.key(id)):
            return False
        await self._router.run(
            scripts.DROP_KEY, self._keys.shards[0], (id, tenant_digest(key.tenant))
        )
        return True
