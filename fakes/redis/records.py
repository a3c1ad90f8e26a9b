"""The `Records` port. It builds on threads, because `erase` must take both in one step."""

from fakes.redis.threads import Threads
from refmem.domain.jobs import Job, outlives_erasure
from refmem.domain.scope import Scope, digest
from refmem.domain.threads.log import WriteToken
from refmem.ports import TOMBSTONE_SECONDS, Change, Changes, Erased, Position


class Records(Threads):
    async def changes(self, scope: Scope, after: Position, limit: int) -> Changes:
        with self._command() as data:
            user = data.peek(scope)
            reset = after.incarnation != user.incarnation or after.seq > user.seq
            since = 0 if reset else after.seq
            waiting = [id for id, seq in user.changed.items() if seq > since]
            page, more = waiting[:limit], len(waiting) > limit
            return Changes(
                position=Position(user.incarnation, user.changed[page[-1]] if more else user.seq),
                reset=reset,
                put=[user.records[id] for id in page if id in user.records],
                dropped=[id for id in page if id not in user.records],
                more=more,
                version=user.version,
                fence=user.fence,
            )

    async def commit(
        self, scope: Scope, change: Change, now: float, epoch: int | None = None
    ) -> bool:
        with self._command(epoch) as data:
            if data.peek(scope).version != change.expected:
                return False
            user = data.user(scope)
            user.version = change.version
            user.incarnation = user.incarnation or self._incarnation()
            user.tombstones.update(dict.fromkeys(change.tombstones, now + TOMBSTONE_SECONDS))
            for id in change.drop:
                if user.records.pop(id, None):
                    user.note_change(id)
            for record in change.put:
                if user.tombstones.keys().isdisjoint((record.id, change.unless_tombstoned)):
                    user.records[record.id] = record
                    user.note_change(record.id)
            for job in change.jobs:
                user.queue(job)
            return True

    async def erase(self, scope: Scope, purge: Job, token: WriteToken, now: float) -> Erased:
        with self._command(token.epoch) as data:
            user = data.user(scope)
            if token.replayed and user.fence >= token.timestamp:
                return Erased(user.fence, 0)
            doomed = [job for job in user.jobs.values() if not outlives_erasure(job)]
            fence = max(user.fence, token.timestamp)
            if not token.replayed:
                timestamps = [thread.timestamp for thread in user.threads.values()]
                timestamps += [record.timestamp for record in user.records.values()]
                fence = max([fence, *timestamps, *(job.timestamp for job in doomed)])

            held = len(user.records) + sum(each.alive(now) for each in user.threads.values())
            for name in list(user.threads):
                self._cut_thread(user, name, fence)
            user.records = {id: each for id, each in user.records.items() if each.timestamp > fence}
            user.changed = {id: seq for id, seq in user.changed.items() if id in user.records}
            for job in doomed:
                if job.timestamp <= fence:
                    del user.jobs[job.id]
            spared = len(user.records) + sum(each.alive(now) for each in user.threads.values())

            user.fence = fence
            user.version = user.incarnation = self._incarnation()
            user.queue(purge._replace(timestamp=fence))
            return Erased(fence, held - spared)

    async def scopes(self, after: str, limit: int) -> tuple[list[Scope], str]:
        with self._command() as data:
            by_name = {digest(*scope): scope for scope, user in data.users.items() if user.records}
            names = sorted(name for name in by_name if name > after)
            following = names[limit - 1] if len(names) > limit else ""
            return [by_name[name] for name in names[:limit]], following
