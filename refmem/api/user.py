"""A user and their answer cache, as applications hold them. Making one touches no store."""

from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from datetime import datetime
from typing import Any, Generic, TypeVar

from refmem.api.drivers import step
from refmem.api.lifetime import Lifetime
from refmem.api.thread import AsyncThread, Thread
from refmem.api.twins import Pages, blocking, iterating
from refmem.domain.records import Record
from refmem.domain.scope import Scope, checked_text
from refmem.services.deletion import Deletion
from refmem.services.recall import Recalled
from refmem.services.records import checked_fact

T = TypeVar("T")
C = TypeVar("C")


class _Cache:
    def __init__(self, life: Lifetime, scope: Scope, bucket: str) -> None:
        self._life, self._scope, self._bucket = life, scope, bucket


class AsyncAnswerCache(_Cache):
    """One user's answers from one model, prompt, knowledge base and set of permissions."""

    async def get(self, question: str) -> str | None:
        """The answer to this question or to one that means the same, or None."""
        return await self._life.services.answers.get(self._scope, self._bucket, question)

    async def put(self, question: str, answer: str, *, ttl: float) -> None:
        """Keep an answer for `ttl` seconds."""
        await self._life.services.answers.put(self._scope, self._bucket, question, answer, ttl)


class AnswerCache(_Cache):
    """One user's answers from one model, prompt, knowledge base and set of permissions."""

    get = blocking(AsyncAnswerCache.get)
    put = blocking(AsyncAnswerCache.put)


class _User(Generic[T, C]):
    _thread: Callable[[Lifetime, Scope, str], T]
    _cache: Callable[[Lifetime, Scope, str], C]

    def __init__(self, life: Lifetime, id: str, tenant: str) -> None:
        self._life = life
        self._scope = Scope(checked_text(tenant, "a tenant id"), checked_text(id, "a user id"))

    @property
    def id(self) -> str:
        return self._scope.user

    @property
    def tenant(self) -> str:
        return self._scope.tenant

    def thread(self, id: str) -> T:
        """One of this user's conversations. It comes to exist with its first write."""
        return self._thread(self._life, self._scope, id)

    def cache(
        self,
        *,
        model: str,
        prompt_version: str,
        knowledge_version: str | None = None,
        permissions: Iterable[str] = (),
    ) -> C:
        """An answer cache. An answer is served only where all of these arguments are the same."""
        from refmem.domain.answers.matching import bucket_of

        bucket = bucket_of(model, prompt_version, knowledge_version, permissions)
        return self._cache(self._life, self._scope, bucket)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.id!r} of {self.tenant!r}>"


class AsyncUser(_User[AsyncThread, AsyncAnswerCache]):
    """One user of one tenant: their threads, and what is remembered about them."""

    _thread, _cache = AsyncThread, AsyncAnswerCache

    async def remember(
        self,
        text: str,
        *,
        key: str | None = None,
        type: str = "fact",
        namespace: str = "default",
        importance: float = 1.0,
        pinned: bool = False,
        valid_until: datetime | None = None,
        metadata: Mapping[str, Any] | None = None,
        at: datetime | None = None,
    ) -> Record:
        """Store a fact, or reinforce a known one. A `key` supersedes that key's older value."""
        fact = checked_fact(text, key, type, namespace, importance, pinned, valid_until, metadata)
        return await self._life.services.records.remember(self._scope, fact, at)

    async def recall(
        self,
        query: str,
        *,
        k: int = 5,
        type: str | None = None,
        namespace: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
    ) -> Recalled:
        """The `k` records that best match a query, best first. It changes nothing."""
        return await self._life.services.recall.recall(
            self._scope, query, k, type, namespace, since, until
        )

    def memories(
        self,
        *,
        type: str | None = None,
        namespace: str | None = None,
        status: str | None = "active",
        limit: int | None = None,
    ) -> Pages[Record]:
        """Records, least lately changed first. Episodes come only with `type="episode"`."""
        return Pages(
            self._life.services.records.memories(self._scope, type, namespace, status, limit)
        )

    async def get(self, id: str) -> Record | None:
        """One of this user's records, or None."""
        return await self._life.services.records.get(self._scope, id)

    async def threads(self) -> list[str]:
        """The ids of this user's live threads, sorted. It renews none of them."""
        return await self._life.services.threads.ids(self._scope)

    async def forget(self, id: str) -> Deletion:
        """Remove a record and the episodes that it came from. The log stays."""
        return await self._life.services.deletions.forget(self._scope, id)

    async def erase(self) -> Deletion:
        """Remove everything about this user."""
        return await self._life.services.deletions.erase(self._scope)

    async def pending_deletions(self) -> int:
        """How many of this user's deletions are still on their way."""
        return await self._life.services.deletions.pending(self._scope)

    @asynccontextmanager
    async def lock(
        self, name: str, *, ttl: float, wait: float | None = None
    ) -> AsyncIterator[None]:
        """Hold a lock for at most `ttl` seconds. `Unavailable` after `wait` (by default `ttl`)."""
        locks = self._life.services.locks
        held = await locks.lock(self._scope, name, ttl, wait)
        try:
            yield
        finally:
            await locks.unlock(self._scope, held)

    async def first_time(self, key: str, *, ttl: float) -> bool:
        """True for one caller only, until `ttl` seconds have passed."""
        return await self._life.services.locks.first_time(self._scope, key, ttl)

    def export(self) -> Pages[dict[str, Any]]:
        """Everything about this user, as JSON-ready rows for `Memory.load`."""
        return Pages(self._life.services.transfer.export(self._scope))


class User(_User[Thread, AnswerCache]):
    """One user of one tenant: their threads, and what is remembered about them."""

    _thread, _cache = Thread, AnswerCache

    remember = blocking(AsyncUser.remember)
    recall = blocking(AsyncUser.recall)
    memories = iterating(AsyncUser.memories)
    get = blocking(AsyncUser.get)
    threads = blocking(AsyncUser.threads)
    forget = blocking(AsyncUser.forget)
    erase = blocking(AsyncUser.erase)
    pending_deletions = blocking(AsyncUser.pending_deletions)
    first_time = blocking(AsyncUser.first_time)
    export = iterating(AsyncUser.export)

    @contextmanager
    def lock(self, name: str, *, ttl: float, wait: float | None = None) -> Iterator[None]:
        """Hold a lock for at most `ttl` seconds. `Unavailable` after `wait` (by default `ttl`)."""
        locks = self._life.services.locks
        held = step(locks.lock(self._scope, name, ttl, wait))
        try:
            yield
        finally:
            step(locks.unlock(self._scope, held))
