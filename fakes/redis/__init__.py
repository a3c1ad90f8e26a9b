"""An in-memory stand-in for the Redis store, and the plainest statement of the `Store` port.

`server` has the faults; `threads`, `records` and `work` have a port each. The small ports are here.
"""

from fakes.redis.records import Records
from fakes.redis.work import WorkQueue
from refmem.domain.scope import Scope
from refmem.ports import CachedAnswer


class FakeRedis(Records, WorkQueue):
    blocking = True
    default_ttl_seconds: float | None = 30 * 60.0
    may_fail_over = True

    @property
    def breaker(self) -> str:
        return "open" if self.down else "closed"

    async def acquire(
        self, scope: Scope, name: str, token: str, now: float, ttl_seconds: float
    ) -> bool:
        with self._command() as data:
            locks = data.user(scope).locks
            holder, until = locks.get(name, (token, now))
            if holder != token and now < until:
                return False
            locks[name] = (token, now + ttl_seconds)
            return True

    async def release(self, scope: Scope, name: str, token: str) -> None:
        with self._command() as data:
            locks = data.peek(scope).locks
            if name in locks and locks[name][0] == token:
                del locks[name]

    async def answers(self, scope: Scope, bucket: str, now: float) -> list[CachedAnswer]:
        with self._command() as data:
            held = data.peek(scope).answers.get(bucket, {})
            return [answer for answer in held.values() if now < answer.expires_at]

    async def put_answer(
        self, scope: Scope, bucket: str, answer: CachedAnswer, max_answers: int, now: float
    ) -> None:
        with self._command() as data:
            held = data.user(scope).answers.setdefault(bucket, {})
            held[answer.id] = answer
            for first in sorted(held.values(), key=lambda each: each.expires_at)[:-max_answers]:
                del held[first.id]

    async def drop_answers(self, scope: Scope) -> None:
        with self._command() as data:
            data.peek(scope).answers.clear()

    async def collect(self, now: float) -> None:
        with self._command() as data:
            for user in data.users.values():
                user.threads = {id: each for id, each in user.threads.items() if each.alive(now)}
                user.locks = {name: held for name, held in user.locks.items() if now < held[1]}
                user.tombstones = {id: end for id, end in user.tombstones.items() if now <= end}
                for bucket, held in user.answers.items():
                    user.answers[bucket] = {id: a for id, a in held.items() if now < a.expires_at}

    async def setting(self, name: str, value: str | None = None, replace: bool = False) -> str:
        with self._command() as data:
            if value is not None and (replace or name not in data.settings):
                data.settings[name] = value
            return data.settings.get(name, "")

    async def ping(self) -> None:
        with self._command():
            pass

    async def scrub(self, thoroughly: bool) -> None:
        """There are no files to overwrite."""

    async def close(self) -> None:
        """The data stays, as on a server, so that another `Memory` can open it."""
