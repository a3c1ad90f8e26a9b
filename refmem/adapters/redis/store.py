"""The store's ports on Redis.

Each command takes effect in one script, and so is atomic. The erasure of a large user has short
scripts before and after that one, as `lua/erase.lua` describes. Some other calls take several
scripts: a log that is too large for one reply, and those that visit many shards, which are `claim`,
`collect`, `usage`, the directory's and the fence of a tenant.
"""

import json
import os
import socket
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from time import monotonic
from typing import Any, cast

from refmem.adapters.redis import advice, calls, codec, scripts
from refmem.adapters.redis.api_keys import RedisApiKeys
from refmem.adapters.redis.client.router import Router
from refmem.adapters.redis.client.url import Settings
from refmem.adapters.redis.client.wire import Wire
from refmem.adapters.redis.codec import escaped
from refmem.adapters.redis.directory import RedisDirectory
from refmem.adapters.redis.layout import KeyLayout, Place
from refmem.adapters.redis.scripts import MOST, Argument, pack
from refmem.adapters.turns import Turns
from refmem.domain.errors import Unavailable
from refmem.domain.jobs import Job
from refmem.domain.scope import Scope, digest, tenant_digest, tenant_scope
from refmem.domain.store.answers import CachedAnswer
from refmem.domain.store.blocks import Fetch, Fetched
from refmem.domain.store.clear import Cleared
from refmem.domain.store.erase import Erase
from refmem.domain.store.expiry import Expiry
from refmem.domain.store.fences import Fenced, WriteToken
from refmem.domain.store.listing import Listed, PageThreads
from refmem.domain.store.owners import EraseTenant
from refmem.domain.store.queue import Enqueue
from refmem.domain.store.reading import ReadLog, ReadTurn
from refmem.domain.store.rows import TOMBSTONE_SECONDS
from refmem.domain.threads.log import Tail
from refmem.ports.maintenance import StoreStatus
from refmem.ports.store import Command, Query

_MAX_SURVEYS = 50  # in a row, while they put a flood of new jobs in line
_Line = tuple[Place, bytes]  # a shard, and the name of one tenant's line in it


class RedisStore(RedisDirectory, RedisApiKeys):
    default_ttl_seconds: float | None = 1800.0
    may_fail_over = True

    def __init__(self, settings: Settings, wire: Wire) -> None:
        self.blocking = wire.blocking
        self._wire = wire
        self._router = Router(settings, wire)
        self._cache = Router(settings.cache, wire) if settings.cache else self._router
        self._keys = KeyLayout(settings.prefix)
        self._cache_keys = KeyLayout(settings.prefix, "cache:")
        self._turns = Turns[_Line](claims_per_survey=8)

    @property
    def epoch(self) -> int:
        return self._router.primaries.epoch

    @property
    def breaker(self) -> str:
        return "open" if self._router.primaries.breaker_is_open else "closed"

    # Users' data

    async def read(self, query: Query[Any], epoch: int) -> Any:
        if isinstance(query, ReadLog):
            arguments = calls.log_arguments(query)
            reply = await self._router.run(scripts.READ, self._place(query), arguments, epoch)
            return await self._tail(query, reply, epoch)
        if isinstance(query, ReadTurn):
            arguments = [*calls.changes_arguments(query.changes), *calls.log_arguments(query.log)]
            page, reply = await self._router.run(
                scripts.TURN, self._place(query.log), arguments, epoch
            )
            return await self._tail(query.log, reply, epoch), codec.decode_changes(page)
        if isinstance(query, Fetch):
            return await self._fetch(query, epoch)
        if isinstance(query, PageThreads):
            return await self._page_threads(query, epoch)
        script, arguments, decode = calls.query_call(query)
        return decode(await self._router.run(script, self._place(query), arguments, epoch))

    async def write(self, command: Command[Any], token: WriteToken) -> Any:
        if isinstance(command, Erase):
            return await self._erase(command, token)
        if isinstance(command, EraseTenant):
            return await self._erase_tenant(command, token)
        script, arguments, decode = calls.command_call(command, token)
        reply = await self._router.run(script, self._place(command), arguments, token.epoch)
        if isinstance(reply, bytes) and reply.startswith(b"fenced "):
            raise Fenced(int(reply.split()[1]))
        return decode(reply)

    async def _fetch(self, query: Fetch, epoch: int) -> Fetched:
        """The blocks and vectors are read just after the script, in the same round trip.

        A block's name never has two contents. If a vector changes in between, the reader's next
        page of changes has its record, and an edit that was planned from it loses its commit.
        """
        place, ids = self._keys.user(query.scope), list(map(escaped, query.ids))
        fields = {b":index": query.blocks, b":vectors": ids}
        reads = {key: pack("HMGET", place.stem + key, *f) for key, f in fields.items() if f}
        arguments = [*calls.changes_arguments(query.changes), *ids]
        reply, *values = await self._router.run_before(
            scripts.FETCH, place, arguments, list(reads.values()), epoch
        )
        read = dict(zip(reads, values, strict=True))
        return codec.decode_fetched(query, reply, *(read.get(key, []) for key in fields))

    async def _erase(self, command: Erase, token: WriteToken) -> Cleared:
        place, removed = self._keys.user(command.scope), 0
        accepted, started = token.timestamp, monotonic()
        resume: list[Any] = []
        while True:
            arguments = [*calls.erase_arguments(command, token), *resume]
            fence, count, *resume = await self._router.run(
                scripts.ERASE, place, arguments, token.epoch
            )
            removed += count
            if not resume:
                return Cleared(int(fence), removed)
            # What is written meanwhile is erased too, so the fence must cover it.
            if not token.replayed:
                now = accepted + int((monotonic() - started) * 1e6)
                token = token._replace(timestamp=max(int(fence), now))

    async def _erase_tenant(self, command: EraseTenant, token: WriteToken) -> None:
        """The job comes last, so that no worker starts on it before every shard has the fence."""
        fence = digest(*command.scope), token.timestamp, command.now + TOMBSTONE_SECONDS
        await self._router.everywhere(scripts.FENCE_TENANT, self._keys.shards, *fence)
        job = command.job._replace(timestamp=token.timestamp)
        await self.write(Enqueue(command.scope, job), token)

    async def _page_threads(self, query: PageThreads, epoch: int) -> list[Listed]:
        updated, name = query.after or (2**62, "")
        reply, place = b"0", self._keys.user(query.scope)
        while isinstance(reply, bytes):
            arguments = query.now, query.limit, updated, digest(name), reply
            reply = await self._router.run(scripts.PAGE_THREADS, place, arguments, epoch)
        return list(map(codec.decode_listed, reply))

    def _place(self, call: Query[Any] | Command[Any]) -> Place:
        thread = getattr(call, "thread", None)
        return (
            self._keys.user(call.scope) if thread is None else self._keys.thread(call.scope, thread)
        )

    async def _tail(self, query: ReadLog, reply: bytes, epoch: int) -> Tail | None:
        """Decode a reply, and fetch any older messages that did not fit in it.

        Within an incarnation a seq keeps its message, so the pages add up to one snapshot.
        """
        if not reply:
            return None
        tail, missing = codec.decode_tail(reply)
        while missing:
            peek, before = Expiry(query.expiry.now, renew=False), tail.entries[0].seq
            page = calls.log_arguments(ReadLog(*query[:2], peek, missing, before_seq=before))
            reply = await self._router.run(scripts.READ, self._place(query), page, epoch)
            older, missing = codec.decode_tail(reply) if reply else (None, 0)
            if not older or older.cursor.incarnation != tail.cursor.incarnation:
                return cast(Tail | None, await self.read(query, epoch))
            entries = older.entries + tail.entries
            tail = tail._replace(entries=entries, first_seq=min(older.first_seq, entries[0].seq))
            if (
                not missing
                and query.after
                and tail.continues
                and entries[0].seq > query.after.seq + 1
            ):
                # The log's bound has taken some of the messages after the cursor.
                return cast(Tail | None, await self.read(query._replace(after=None), epoch))
        return tail

    # Queue

    async def claim(
        self, now: float, lease_seconds: float, scope: Scope | None = None
    ) -> Job | None:
        """One round trip when idle, and about one when busy: a survey serves several claims."""
        worker = f"{socket.gethostname()}-{os.getpid()}"
        lease = now, now + lease_seconds, worker
        if scope:
            reply = await self._router.run(scripts.CLAIM_OF_USER, self._keys.user(scope), lease)
            return codec.decode_claim(reply)
        failure: Unavailable | None = None

        async def survey() -> list[list[_Line]]:
            nonlocal failure
            shards = self._keys.shards
            for _ in range(_MAX_SURVEYS):
                replies, failure = await self._router.survey(scripts.WITH_WORK, shards, now, worker)
                listed = [(float(at), stem, line) for reply in replies for at, stem, line in reply]
                if (found := [each for each in listed if each[2]]) == listed or failure:
                    break
            places = {place.stem: place for place in shards} if found else {}
            by_tenant: dict[bytes, list[_Line]] = {}
            for _, stem, tenant in sorted(found):
                by_tenant.setdefault(tenant, []).append((places[stem], tenant))
            return list(by_tenant.values())

        async def take(line: _Line) -> Job | None:
            reply = await self._router.run(scripts.CLAIM, line[0], (*lease, line[1]))
            return codec.decode_claim(reply)

        if not (job := await self._turns.claim(survey, take)) and failure:
            raise failure
        return job

    async def renew(self, job: Job, now: float, lease_seconds: float) -> bool:
        arguments = job.id, job.attempts, now, now + lease_seconds
        return bool(await self._router.run(scripts.RENEW, self._keys.user(job.scope), arguments))

    async def finish(self, job: Job, epoch: int) -> None:
        script = scripts.FINISH_PURGE if job.kind == "purge" else scripts.FINISH
        while not await self._router.run(script, self._keys.user(job.scope), (job.id,), epoch):
            pass

    async def fail(
        self, job: Job, error: str, retry_at: float | None, attempts: int | None = None
    ) -> None:
        given = ("" if each is None else each for each in (retry_at, attempts))
        arguments = (job.id, job.attempts, json.dumps(error), *given)
        await self._router.run(scripts.FAIL, self._keys.user(job.scope), arguments)

    async def jobs(self, scope: Scope) -> list[Job]:
        return codec.decode_jobs(await self._router.run(scripts.JOBS, self._keys.user(scope)))

    async def dead_letters(self, limit: int) -> list[Job]:
        replies = await self._router.everywhere(
            scripts.DEAD_LETTERS, self._keys.shards, min(limit, MOST)
        )
        return [job for reply in replies for job in codec.decode_jobs(reply)][:limit]

    # Locks and answers

    async def acquire(
        self, scope: Scope, name: str, token: str, now: float, ttl_seconds: float
    ) -> bool:
        place, arguments = self._keys.user(scope), (name, token, now, now + ttl_seconds)
        return bool(await self._router.run(scripts.ACQUIRE, place, arguments))

    async def release(self, scope: Scope, name: str, token: str) -> None:
        await self._router.run(scripts.RELEASE, self._keys.user(scope), (name, token))

    async def answers(self, scope: Scope, bucket: str, now: float) -> list[CachedAnswer]:
        found = await self._cache.run(scripts.ANSWERS, self._cache_keys.user(scope), (bucket, now))
        return [codec.decode_answer(value) for value in found]

    async def put_answer(
        self, scope: Scope, bucket: str, answer: CachedAnswer, max_answers: int, now: float
    ) -> None:
        seconds = int(min(max(answer.expires_at - now, 0), codec.CENTURY_SECONDS))
        listing = (bucket, escaped(answer.id), answer.expires_at, max_answers)
        arguments = (*listing, now, seconds, codec.encode_answer(answer))
        await self._cache.run(scripts.PUT_ANSWER, self._cache_keys.user(scope), arguments)

    async def drop_answers(self, scope: Scope) -> None:
        await self._cache.run(scripts.DROP_ANSWERS, self._cache_keys.user(scope))

    # Meters

    async def add_usage(
        self, tenant: str, day: str, amounts: Mapping[str, int], timestamp: int
    ) -> None:
        arguments: list[Argument] = [timestamp]
        for name, amount in amounts.items():
            arguments += f"{day} {name}", amount
        await self._router.run(scripts.ADD_USAGE, self._keys.user(tenant_scope(tenant)), arguments)

    async def used(self, tenant: str, day: str, name: str) -> int:
        place = self._keys.user(tenant_scope(tenant))
        return int(await self._router.run(scripts.USED, place, (f"{day} {name}",)))

    async def usage(self, tenant: str) -> dict[tuple[str, str], int]:
        name, totals = tenant_digest(tenant), Counter[tuple[str, str]]()
        for reply in await self._router.everywhere(scripts.USAGE, self._keys.shards, name):
            for field, amount in codec.pairs(reply):
                totals[tuple(field.decode().split(" "))] += int(amount)
        return dict(totals)

    # Maintenance

    async def ping(self) -> None:
        await self._router.primaries.ping()

    async def status(self, now: float) -> StoreStatus:
        replies = await self._router.everywhere(scripts.STATUS, self._keys.shards, now)
        queued, dead_letters, dropped, oldest = zip(*replies, strict=True)
        warnings = await advice.about_store(self._router.primaries)
        if self._cache is not self._router:
            warnings += await advice.about_cache(self._cache.primaries)
        lag_seconds = now - min(map(float, oldest))
        return StoreStatus(
            sum(queued), sum(dead_letters), lag_seconds, sum(dropped), tuple(warnings)
        )

    async def collect(self, now: float) -> None:
        while any(await self._router.everywhere(scripts.COLLECT, self._keys.shards, now)):
            pass
        # A cache server that is down must not hold up the store's work.
        with suppress(Unavailable):
            while any(await self._cache.everywhere(scripts.COLLECT, self._cache_keys.shards, now)):
                pass

    async def scrub(self, thoroughly: bool) -> None:
        """Redis's files are the operator's: deleted data leaves them at their next rewrite."""

    async def setting(self, name: str, value: str | None = None, replace: bool = False) -> str:
        arguments = (name,) if value is None else (name, value, int(replace))
        reply: bytes = await self._router.run(scripts.SETTING, self._keys.shards[0], arguments)
        return reply.decode()

    async def close(self) -> None:
        await self._router.primaries.close()
        await self._cache.primaries.close()
        await self._wire.stop()
