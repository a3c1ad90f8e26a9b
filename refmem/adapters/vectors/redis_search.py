"""The vector index on the store's own Redis: JSON rows, HNSW, and tags that hold only digests.

- Each user has a sorted set of row keys by timestamp, and `erase` goes by that, not by a search. A
  row that the search module failed to index is erased all the same (E3).
- The dimension is kept in a key and checked here, since Redis silently skips a row of another.
- The server's own query timeout is off, because it returns part of a result as if it were all.
  The connection's deadline bounds the call instead (O1).
- Error texts differ between versions of the module, so nothing depends on them.
"""

import hashlib
import json
from collections.abc import Sequence
from time import monotonic
from typing import Any

from refmem.adapters.redis.client.directory import directory_for
from refmem.adapters.redis.client.node import Node, code_of
from refmem.adapters.redis.client.url import Address, parse_url
from refmem.adapters.redis.client.wire import BlockingWire
from refmem.adapters.redis.scripts import Argument, pack
from refmem.adapters.vectors.rows import FORMAT, RETURNED, check_dimension, key_of, match_of, row_of
from refmem.domain.errors import ConfigError, Unavailable
from refmem.domain.records import Filter, StoredRecord
from refmem.domain.scope import Scope, digest
from refmem.ports import Match

ROWS_PER_CALL = 32  # Redis serves nobody else while it adds them to the graph
MAX_LIMIT = 10_000  # a server refuses more by default

_DENIED = (
    'this login may not run all that vectors="redis-search" needs; '
    "docs/deployment.md has the ACL rule"
)

# KEYS[1] is the user's sorted set. It is written first and emptied last, so it never lacks a row.
_UPSERT = """
for n = 2, #KEYS do
  redis.call('ZADD', KEYS[1], ARGV[2 * n - 3], KEYS[n])
  redis.call('JSON.SET', KEYS[n], '$', ARGV[2 * n - 2])
end"""
_DELETE = """
for n = 2, #KEYS do
  redis.call('DEL', KEYS[n])
  redis.call('ZREM', KEYS[1], KEYS[n])
end"""
_ERASE = """
local rows = redis.call('ZRANGE', KEYS[1], '-inf', ARGV[1], 'BYSCORE', 'LIMIT', 0, ARGV[2])
for _, row in ipairs(rows) do
  redis.call('DEL', row)
  redis.call('ZREM', KEYS[1], row)
end
return #rows"""
# It runs none of these commands, and only asks whether it could.
_PERMITTED = """
for _, command in ipairs({
  {'JSON.SET', KEYS[1], '$', '0'}, {'FT.CREATE', ARGV[1], 'SCHEMA', 'scope', 'TAG'},
  {'FT.INFO', ARGV[1]}, {'FT.SEARCH', ARGV[1], '*'},
}) do
  local known, permitted = pcall(redis.acl_check_cmd, unpack(command))
  if not known then return 'unknown' end
  if not permitted then return 'denied' end
end
return 'permitted'"""


class RedisSearchIndex:
    blocking = True

    def __init__(self, store_url: str) -> None:
        settings = parse_url(store_url)
        if settings.topology == "cluster":
            raise ConfigError(
                'vectors="redis-search" needs one primary, standalone or under Sentinel. With '
                'Redis Cluster, leave `vectors` out or use "milvus://HOST:PORT"'
            )
        if settings.login.db:
            raise ConfigError("Redis Search indexes database 0 only; take the number off the URL")
        self._settings, self._wire = settings, BlockingWire()
        self._directory = directory_for(settings, self._wire)
        self._nodes: dict[Address, Node] = {}
        self._name = f"{settings.prefix}:vectors:{FORMAT}"
        self._dimension_key = f"{self._name}:dimension"

    async def upsert(self, scope: Scope, records: Sequence[StoredRecord]) -> None:
        if not records:
            return
        ours = len(records[0].vector or b"") // 4
        held = int(await self._run("SET", self._dimension_key, ours, "NX", "GET") or ours)
        check_dimension(held, [record.vector for record in records])
        await self._create(held)
        for start in range(0, len(records), ROWS_PER_CALL):
            page = records[start : start + ROWS_PER_CALL]
            values: list[Argument] = []
            for record in page:
                # The timestamp is text because the module may round a number that it returns.
                row = {**row_of(scope, record), "stamp": str(record.stamp)}
                values += record.stamp, json.dumps(row, ensure_ascii=False)
            await self._script(_UPSERT, scope, [record.id for record in page], *values)

    async def search(self, scope: Scope, vector: bytes, k: int, only: Filter) -> list[Match]:
        if (limit := min(k, MAX_LIMIT)) < 1:
            return []
        returned = [part for name in RETURNED for part in (f"$.{name}", "AS", name)] + ["distance"]
        query = f"({_conditions(scope, only)})=>[KNN {limit} @vector $vector AS distance]"
        command: list[Argument] = ["FT.SEARCH", self._name, query, "PARAMS", 2, "vector", vector]
        command += ["RETURN", len(returned), *returned, "SORTBY", "distance"]
        command += ["LIMIT", 0, limit, "TIMEOUT", 0, "DIALECT", 2]  # without LIMIT, KNN gives 10
        held, reply = await self._ask(["GET", self._dimension_key], command)
        if await self._checked(held) is None:
            return []
        check_dimension(int(held), [vector])
        if code_of(reply):  # perhaps the index has been dropped, or is just being created
            await self._create(int(held))
        matches = []
        for fields in filter(None, (await self._checked(reply))[2::2]):
            texts = [field.decode() for field in fields]
            row = dict(zip(texts[::2], texts[1::2], strict=True))
            matches.append(match_of(row, 1 - float(row["distance"])))
        return matches

    async def delete(self, scope: Scope, ids: Sequence[str]) -> None:
        for start in range(0, len(ids), ROWS_PER_CALL):
            await self._script(_DELETE, scope, ids[start : start + ROWS_PER_CALL])

    async def erase(self, scope: Scope, stamp: int) -> None:
        while await self._script(_ERASE, scope, (), stamp, ROWS_PER_CALL):
            pass

    async def reset(self) -> None:
        await self.ping()
        removed, dropped = await self._ask(
            ["DEL", self._dimension_key], ["FT.DROPINDEX", self._name]
        )
        if code_of(dropped) == "NOPERM":  # Any other error says that there was no index.
            raise ConfigError(_DENIED)
        await self._checked(removed)
        for kind in "user", "row":  # in this order, a row written meanwhile keeps its set
            cursor = 0
            while True:
                pattern = f"{self._name}:{kind}:*"
                cursor, keys = await self._run("SCAN", cursor, "MATCH", pattern, "COUNT", 200)
                if keys:
                    await self._run("UNLINK", *keys)
                if not int(cursor):
                    break

    async def ping(self) -> None:
        reply = await self._evaluate(_PERMITTED, 1, f"{self._name}:row:", self._name)
        if reply == b"unknown":
            raise ConfigError(
                'vectors="redis-search" needs the Search and JSON modules, which the official '
                "Redis 8 image has and this server lacks"
            )
        if reply == b"denied" or code_of(reply) == "NOPERM":
            raise ConfigError(_DENIED)

    async def close(self) -> None:
        await self._directory.close()
        for node in list(self._nodes.values()):
            await node.close()

    async def _create(self, dimension: int) -> None:
        command: list[Argument] = ["FT.CREATE", self._name, "ON", "JSON"]
        command += ["PREFIX", 1, f"{self._name}:row:", "SCHEMA"]
        for name in "scope", "status", "kind", "namespace":
            command += [f"$.{name}", "AS", name, "TAG"]
        for name in "created", "expires":
            command += [f"$.{name}", "AS", name, "NUMERIC"]
        command += ["$.vector", "AS", "vector", "VECTOR", "HNSW", 8, "TYPE", "FLOAT32"]
        command += ["DIM", dimension, "DISTANCE_METRIC", "COSINE", "EF_RUNTIME", 128]
        _, exists = await self._ask(command, ["FT.INFO", self._name])
        await self._checked(exists)

    async def _script(self, lua: str, scope: Scope, ids: Sequence[str], *values: Argument) -> Any:
        rows = [f"{self._name}:row:{key_of(scope, id)}" for id in ids]
        user = f"{self._name}:user:{digest(*scope)}"
        return await self._checked(await self._evaluate(lua, 1 + len(rows), user, *rows, *values))

    async def _evaluate(self, lua: str, *arguments: Argument) -> Any:
        """By digest, because the store's login needs EVALSHA and so may lack EVAL."""
        name = hashlib.sha1(lua.encode(), usedforsecurity=False).hexdigest()
        loaded, reply = await self._ask(["SCRIPT", "LOAD", lua], ["EVALSHA", name, *arguments])
        return loaded if code_of(loaded) else reply

    async def _run(self, *command: Argument) -> Any:
        (reply,) = await self._ask(command)
        return await self._checked(reply)

    async def _checked(self, reply: Any) -> Any:
        if code_of(reply):
            await self.ping()
            raise Unavailable(
                f"Redis Search answered {code_of(reply)}. If the server is well and this login may "
                "run FT.*, JSON.* and scripts, `refmem reindex` rebuilds the index",
                maybe_applied=True,
            )
        return reply

    async def _ask(self, *commands: Sequence[Argument]) -> list[Any]:
        """The sentinels are asked every time: a deposed primary would accept a deletion."""
        (address, *_), changing = await self._directory.primaries()
        if changing:
            raise Unavailable("Redis is in the middle of a failover")
        if address not in self._nodes:
            login, seconds = self._settings.login, self._settings.timeout_seconds
            self._nodes[address] = Node(address, login, seconds, self._wire)
        node = self._nodes[address]
        if not node.breaker.allows(monotonic()):
            raise Unavailable(f"Redis at {address} {node.trouble}; it will be tried again shortly")
        return await node.ask(b"".join(pack(*command) for command in commands), len(commands))


def _conditions(scope: Scope, only: Filter) -> str:
    tags = {"scope": digest(*scope), "status": "active"}
    for name, wanted in ("kind", only.type), ("namespace", only.namespace):
        if wanted is not None:
            tags[name] = digest(wanted)
    terms = [f"@{name}:{{{value}}}" for name, value in tags.items()]
    terms.append(f"@expires:[({float(only.now)} +inf]")
    if only.since is not None:
        terms.append(f"@created:[{float(only.since)} +inf]")
    if only.until is not None:
        terms.append(f"@created:[-inf {float(only.until)}]")
    return " ".join(terms)
