"""The `Store` port on Redis. Each call is one script, which `refmem/ports.py` specifies."""

import json
import os
import random
import socket
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from refmem.adapters.codecs import encode_summary
from refmem.adapters.redis import advice, codec, scripts
from refmem.adapters.redis.client.router import Router
from refmem.adapters.redis.client.url import Settings
from refmem.adapters.redis.client.wire import Wire
from refmem.adapters.redis.codec import escaped, expiry_arguments, job_arguments
from refmem.adapters.redis.layout import KeyLayout, Place, shard_of
from refmem.adapters.redis.scripts import Argument, Script
from refmem.domain.errors import Unavailable
from refmem.domain.jobs import Job
from refmem.domain.scope import Scope, ThreadKey, digest
from refmem.domain.threads.log import Appended, Batch, Cursor, Expiry, Summary, Tail, WriteToken
from refmem.domain.values import compact_json
from refmem.ports import (
    TOMBSTONE_SECONDS,
    CachedAnswer,
    Change,
    Changes,
    Erased,
    Fenced,
    Position,
    StoreStatus,
)

_MOST = 2**31  # for counts, which Redis wants as integers of a modest size


class RedisStore:
    default_ttl_seconds: float | None = 1800.0
    may_fail_over = True

    def __init__(self, settings: Settings, wire: Wire) -> None:
        self.blocking = wire.blocking
        self._wire = wire
        self._router = Router(settings, wire)
        self._cache = Router(settings.cache, wire) if settings.cache else self._router
        self._keys = KeyLayout(settings.prefix)
        self._cache_keys = KeyLayout(settings.prefix, "cache:")
        self._with_work: list[Place] = []  # shards where `claim` last saw a job that was due

    @property
    def epoch(self) -> int:
        return self._router.primaries.epoch

    @property
    def breaker(self) -> str:
        return "open" if self._router.primaries.breaker_is_open else "closed"

    # Threads

    async def append(
        self, key: ThreadKey, batch: Batch, token: WriteToken, expiry: Expiry
    ) -> Appended:
        script, timestamp = scripts.APPEND, token.timestamp
        arguments: list[Argument] = [
            *expiry_arguments(expiry),
            timestamp,
            batch.max_messages,
            int(batch.summarised),
            batch.first_seq,
            len(batch.entries),
            key.thread,
            codec.encode_prompt_prefix(batch.prompt_prefix, batch.prefix_incarnation),
        ]
        for entry in batch.entries:
            arguments.append(codec.encode_entry(entry, timestamp))
        if batch.episodes or batch.jobs:
            script = scripts.APPEND_WITH_WORK
            arguments += compact_json(key.scope), len(batch.episodes)
            for episode in batch.episodes:
                arguments += codec.episode_arguments(episode, timestamp)
            for job in batch.jobs:
                arguments += job_arguments(job)
        reply = await self._write(script, self._keys.thread(key), token, arguments)
        outcome, seq, incarnation = reply.decode().split(" ")
        return Appended(outcome, int(seq), incarnation)

    async def read(
        self,
        key: ThreadKey,
        expiry: Expiry,
        limit: int,
        after: Cursor | None = None,
        before_seq: int | None = None,
    ) -> Tail | None:
        place, before = self._keys.thread(key), "" if before_seq is None else before_seq
        arguments = (*expiry_arguments(expiry), limit, before, *(after or ()))
        reply = await self._router.run(scripts.READ, place, arguments)
        if not reply:
            return None
        tail, owed = codec.decode_tail(reply)
        # Within an incarnation a seq keeps its message, so the pages add up to one snapshot.
        while owed:
            wanted = (expiry.now, "", 0, owed, tail.entries[0].seq)
            reply = await self._router.run(scripts.READ, place, wanted)
            older, owed = codec.decode_tail(reply) if reply else (None, 0)
            if not older or older.cursor.incarnation != tail.cursor.incarnation:
                return await self.read(key, expiry, limit, after, before_seq)
            entries = older.entries + tail.entries
            tail = tail._replace(entries=entries, first_seq=min(older.first_seq, entries[0].seq))
            if not owed and after and tail.continues and entries[0].seq != after.seq + 1:
                # The log's bound has taken some of the messages after the cursor.
                return await self.read(key, expiry, limit, None, before_seq)
        return tail

    async def remove(
        self, key: ThreadKey, message_id: str, sweep: Job, token: WriteToken, expiry: Expiry
    ) -> bool:
        deletion = _deletion(token, expiry.now)
        arguments = (*expiry_arguments(expiry), *deletion, message_id, *job_arguments(sweep))
        return bool(await self._write(scripts.REMOVE, self._keys.thread(key), token, arguments))

    async def clear(self, key: ThreadKey, sweep: Job, token: WriteToken, now: float) -> int:
        arguments = (now, *_deletion(token, now), *job_arguments(sweep))
        return int(await self._write(scripts.CLEAR, self._keys.thread(key), token, arguments))

    async def commit_summary(
        self,
        key: ThreadKey,
        incarnation: str,
        previous_id: str,
        summary: Summary,
        now: float,
        epoch: int | None = None,
    ) -> bool:
        through = summary.through_seq, summary.through_id
        arguments = (now, incarnation, previous_id, *through, encode_summary(summary))
        place = self._keys.thread(key)
        return bool(await self._router.run(scripts.COMMIT_SUMMARY, place, arguments, epoch))

    async def state(self, key: ThreadKey, expiry: Expiry) -> dict[str, str]:
        flat = await self._router.run(
            scripts.STATE, self._keys.thread(key), expiry_arguments(expiry)
        )
        return {name.decode(): value.decode() for name, value in codec.pairs(flat)}

    async def update_state(
        self, key: ThreadKey, changes: Mapping[str, str | None], token: WriteToken, expiry: Expiry
    ) -> None:
        arguments: list[Argument] = [*expiry_arguments(expiry), token.timestamp, key.thread]
        for name, value in sorted(changes.items(), key=lambda change: change[1] is None):
            arguments += name, value or ""
        await self._write(scripts.UPDATE_STATE, self._keys.thread(key), token, arguments)

    async def events(self, key: ThreadKey, limit: int, expiry: Expiry) -> list[str]:
        arguments = (*expiry_arguments(expiry), min(max(limit, 1), _MOST))
        newest_first = await self._router.run(scripts.EVENTS, self._keys.thread(key), arguments)
        return [event.decode() for event in reversed(newest_first[:limit])]

    async def log_event(
        self, key: ThreadKey, event: str, max_events: int, token: WriteToken, expiry: Expiry
    ) -> None:
        most = min(max_events, _MOST)
        arguments = (*expiry_arguments(expiry), token.timestamp, key.thread, most, event)
        await self._write(scripts.LOG_EVENT, self._keys.thread(key), token, arguments)

    async def threads(self, scope: Scope, now: float) -> list[str]:
        names = await self._router.run(scripts.THREADS, self._keys.user(scope), (now,))
        return [name.decode() for name in names]

    # Records

    async def changes(self, scope: Scope, after: Position, limit: int) -> Changes:
        reply = await self._router.run(scripts.CHANGES, self._keys.user(scope), (*after, limit))
        return codec.decode_changes(reply)

    async def commit(
        self, scope: Scope, change: Change, now: float, epoch: int | None = None
    ) -> bool:
        arguments: list[Argument] = [
            compact_json(scope),
            escaped(change.expected),
            escaped(change.version),
            escaped(change.unless_tombstoned),
            now + TOMBSTONE_SECONDS,
            max((record.timestamp for record in change.put), default=0),
            *map(len, (change.tombstones, change.drop, change.put)),
            *map(escaped, (*change.tombstones, *change.drop)),
        ]
        for record in change.put:
            arguments += codec.record_arguments(record)
        for job in change.jobs:
            arguments += job_arguments(job)
        place = self._keys.user(scope)
        return bool(await self._router.run(scripts.COMMIT, place, arguments, epoch))

    async def erase(self, scope: Scope, purge: Job, token: WriteToken, now: float) -> Erased:
        arguments = (now, *_deletion(token, now), *job_arguments(purge))
        fence, removed = await self._write(scripts.ERASE, self._keys.user(scope), token, arguments)
        return Erased(int(fence), removed)

    async def scopes(self, after: str, limit: int) -> tuple[list[Scope], str]:
        found: list[Scope] = []
        for place in self._keys.shards[shard_of(after or "00") :]:
            wanted = min(limit + 1 - len(found), _MOST)
            page = await self._router.run(scripts.SCOPES, place, (after, wanted))
            found += (Scope(*json.loads(scope)) for scope in page)
            if len(found) > limit:
                return found[:limit], digest(*found[limit - 1])
        return found, ""

    # Work

    async def enqueue(self, job: Job) -> None:
        await self._router.run(scripts.ENQUEUE, self._keys.user(job.scope), job_arguments(job))

    async def claim(self, now: float, lease_seconds: float) -> Job | None:
        """One round trip when idle, and about one when busy: a survey serves many claims."""
        lease = (now, now + lease_seconds, f"{socket.gethostname()}-{os.getpid()}")
        failure: Unavailable | None = None
        while True:
            try:
                place = self._with_work.pop()
            except IndexError:
                replies, failure = await self._router.survey(
                    scripts.WITH_WORK, self._keys.shards, now
                )
                stems = {stem for reply in replies for stem in reply}
                if not stems:
                    break
                # In an order of its own, so that workers do not all go for the same job.
                places = [place for place in self._keys.shards if place.stem in stems]
                self._with_work = random.SystemRandom().sample(places, len(places))
                continue
            if claimed := await self._router.run(scripts.CLAIM, place, lease):
                return codec.decode_jobs(claimed)[0]
        if failure:
            raise failure
        return None

    async def finish(self, job: Job, epoch: int | None = None) -> None:
        await self._router.run(scripts.FINISH, self._keys.user(job.scope), (job.id,), epoch)

    async def fail(self, job: Job, error: str, retry_at: float | None) -> None:
        arguments = (job.id, json.dumps(error), "" if retry_at is None else retry_at)
        await self._router.run(scripts.FAIL, self._keys.user(job.scope), arguments)

    async def jobs(self, scope: Scope) -> list[Job]:
        return codec.decode_jobs(await self._router.run(scripts.JOBS, self._keys.user(scope)))

    async def dead_letters(self, limit: int) -> list[Job]:
        replies = await self._router.everywhere(
            scripts.DEAD_LETTERS, self._keys.shards, min(limit, _MOST)
        )
        return [job for reply in replies for job in codec.decode_jobs(reply)][:limit]

    # Guards and answers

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

    # The store as a whole

    async def ping(self) -> None:
        await self._router.primaries.ping()

    async def status(self, now: float) -> StoreStatus:
        replies = await self._router.everywhere(scripts.STATUS, self._keys.shards, now)
        queued, dead_letter, dropped, oldest = zip(*replies, strict=True)
        warnings = await advice.about_store(self._router.primaries)
        if self._cache is not self._router:
            warnings += await advice.about_cache(self._cache.primaries)
        lag_seconds = now - min(map(float, oldest))
        return StoreStatus(
            sum(queued), sum(dead_letter), lag_seconds, sum(dropped), tuple(warnings)
        )

    async def collect(self, now: float) -> None:
        while any(await self._router.everywhere(scripts.COLLECT, self._keys.shards, now)):
            pass
        with suppress(
            Unavailable
        ):  # A cache server that is down must not hold up the store's work.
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

    async def _write(
        self, script: Script, place: Place, token: WriteToken, arguments: Sequence[Argument]
    ) -> Any:
        reply = await self._router.run(script, place, arguments, token.epoch)
        if isinstance(reply, bytes) and reply.startswith(b"fenced "):
            raise Fenced(int(reply.split()[1]))
        return reply


def _deletion(token: WriteToken, now: float) -> tuple[Argument, ...]:
    return token.timestamp, int(token.replayed), now + TOMBSTONE_SECONDS
