"""The `Threads` port, in plain Python. `refmem/ports.py` states what each call must do."""

from collections.abc import Mapping

from fakes.redis.keyspace import Thread, User, expires_at
from fakes.redis.server import Server
from refmem.domain.jobs import Job, summary_job_id
from refmem.domain.scope import Scope, ThreadKey
from refmem.domain.threads.log import (
    Appended,
    Batch,
    Cursor,
    Expiry,
    Summary,
    SummaryWork,
    Tail,
    WriteToken,
    add_of,
    content_of,
    episode_of,
)
from refmem.ports import TOMBSTONE_SECONDS, Fenced


class Threads(Server):
    async def append(
        self, key: ThreadKey, batch: Batch, token: WriteToken, expiry: Expiry
    ) -> Appended:
        with self._command(token.epoch) as data:
            user = data.user(key.scope)
            _check_fences(user, key.thread, token)
            thread = user.thread(key.thread, expiry.now)
            sent = batch.entries[0].id if batch.entries else ""
            held = [e for e in thread.log if add_of(e.id) == add_of(sent)] if thread else []
            fresh = [entry for entry in batch.entries if entry.id not in user.tombstones]
            if thread and (held or not fresh):
                seq = held[-1].seq if held else thread.last_seq
                if held and content_of(held[0].id) != content_of(sent):
                    return Appended("conflict", seq, thread.incarnation)
                thread.renew(expiry)
                return Appended("duplicate", seq, thread.incarnation)
            if not fresh:
                return Appended("duplicate", 0, "")

            thread = self._written(user, key.thread, token, expiry, batch.first_seq)
            episodes = {episode.id: episode for episode in batch.episodes}
            for entry in fresh:
                entry = entry._replace(seq=thread.last_seq + 1)
                thread.log.append(entry)
                thread.timestamps[entry.id] = token.timestamp
                if entry.instruction:
                    thread.set_head(thread.head._replace(instruction=entry))
                episode = episodes.get(episode_of(entry.id))
                if episode and episode.id not in user.records and episode.id not in user.tombstones:
                    user.incarnation = user.incarnation or self._incarnation()
                    user.records[episode.id] = episode._replace(
                        timestamp=token.timestamp, seq=entry.seq
                    )
                    user.note_change(episode.id)
            if batch.prompt_prefix is not None and batch.prefix_incarnation in (
                "",
                thread.incarnation,
            ):
                thread.set_head(thread.head._replace(prompt_prefix=batch.prompt_prefix))
            for job in batch.jobs:
                user.queue(job)
            unsummarised = _trim(thread, batch.max_messages)
            data.dropped += unsummarised if batch.summarised else 0
            whole = len(fresh) == len(batch.entries)
            return Appended("stored" if whole else "partial", thread.last_seq, thread.incarnation)

    async def read(
        self,
        key: ThreadKey,
        expiry: Expiry,
        limit: int,
        after: Cursor | None = None,
        before_seq: int | None = None,
    ) -> Tail | None:
        with self._command() as data:
            user = data.peek(key.scope)
            if not (thread := _touched(user, key.thread, expiry)):
                return None
            last, first = thread.last_seq, thread.first_seq
            cursor = Cursor(thread.incarnation, thread.revision, last, thread.id_at(last))
            work = _summary_work(user.jobs.get(summary_job_id(key.thread)))
            if (
                after is not None
                and after.incarnation == thread.incarnation
                and after.id == thread.id_at(after.seq) != ""
                and last - after.seq <= limit
            ):
                head = None if after.revision == thread.revision else thread.head
                return Tail(cursor, first, thread.log[after.seq + 1 - first :], True, head, work)
            end = len(thread.log) if before_seq is None else min(before_seq, last + 1) - first
            entries = thread.log[max(0, end - limit) : max(0, end)]
            return Tail(cursor, first, entries, False, thread.head, work)

    async def remove(
        self, key: ThreadKey, message_id: str, sweep: Job, token: WriteToken, expiry: Expiry
    ) -> bool:
        with self._command(token.epoch) as data:
            thread = data.peek(key.scope).thread(key.thread, expiry.now)
            log = thread.log if thread else []
            found = [e for e in (log if token.replayed else log[-1:]) if e.id == message_id]
            if thread and found:
                summary = thread.head.summary
                if summary and summary.through_seq >= found[0].seq:
                    summary = None
                thread.incarnation = self._incarnation()
                thread.set_head(thread.head._replace(summary=summary, prompt_prefix=""))
                thread.set_log([entry for entry in log if entry.id != message_id])
                thread.timestamp = max(thread.timestamp, token.timestamp)
                thread.renew(expiry)
            if found or token.replayed:
                user = data.user(key.scope)
                for buried in (message_id, episode_of(message_id)):
                    user.tombstones[buried] = expiry.now + TOMBSTONE_SECONDS
                user.queue(sweep)
            return bool(found)

    async def clear(self, key: ThreadKey, sweep: Job, token: WriteToken, now: float) -> int:
        with self._command(token.epoch) as data:
            user = data.user(key.scope)
            fence = max(user.fence, user.thread_fences.get(key.thread, 0))
            if token.replayed and fence >= token.timestamp:
                return fence
            fence = max(fence, token.timestamp)
            if not token.replayed and key.thread in user.threads:
                fence = max(fence, user.threads[key.thread].timestamp)
            self._cut_thread(user, key.thread, fence)
            user.thread_fences[key.thread] = fence
            user.jobs.pop(summary_job_id(key.thread), None)
            user.queue(sweep._replace(timestamp=fence))
            return fence

    async def commit_summary(
        self,
        key: ThreadKey,
        incarnation: str,
        previous_id: str,
        summary: Summary,
        now: float,
        epoch: int | None = None,
    ) -> bool:
        with self._command(epoch) as data:
            thread = data.peek(key.scope).thread(key.thread, now)
            if not thread or thread.incarnation != incarnation:
                return False
            if previous_id != (thread.head.summary.through_id if thread.head.summary else ""):
                return False
            trimmed = summary.through_seq < thread.first_seq
            if not trimmed and thread.id_at(summary.through_seq) != summary.through_id:
                return False
            thread.set_head(thread.head._replace(summary=summary))
            return True

    async def state(self, key: ThreadKey, expiry: Expiry) -> dict[str, str]:
        with self._command() as data:
            thread = _touched(data.peek(key.scope), key.thread, expiry)
            return dict(thread.state) if thread else {}

    async def update_state(
        self, key: ThreadKey, changes: Mapping[str, str | None], token: WriteToken, expiry: Expiry
    ) -> None:
        with self._command(token.epoch) as data:
            user = data.user(key.scope)
            _check_fences(user, key.thread, token)
            thread = self._written(user, key.thread, token, expiry)
            merged = {**thread.state, **changes}
            thread.state = {name: value for name, value in merged.items() if value is not None}

    async def events(self, key: ThreadKey, limit: int, expiry: Expiry) -> list[str]:
        with self._command() as data:
            thread = _touched(data.peek(key.scope), key.thread, expiry)
            return thread.events[max(0, len(thread.events) - limit) :] if thread else []

    async def log_event(
        self, key: ThreadKey, event: str, max_events: int, token: WriteToken, expiry: Expiry
    ) -> None:
        with self._command(token.epoch) as data:
            user = data.user(key.scope)
            _check_fences(user, key.thread, token)
            thread = self._written(user, key.thread, token, expiry)
            thread.events = [*thread.events, event][-max_events:]

    async def threads(self, scope: Scope, now: float) -> list[str]:
        with self._command() as data:
            return [name for name, each in data.peek(scope).threads.items() if each.alive(now)]

    def _written(
        self, user: User, name: str, token: WriteToken, expiry: Expiry, first_seq: int = 1
    ) -> Thread:
        """The thread that a write goes to: renewed, or made anew."""
        if not (thread := _touched(user, name, expiry)):
            thread = user.threads[name] = Thread(self._incarnation(), expires_at(expiry), first_seq)
        thread.timestamp = max(thread.timestamp, token.timestamp)
        return thread

    def _cut_thread(self, user: User, name: str, fence: int) -> None:
        """Drop a thread. Messages above the fence, which only a replay meets, start a new one."""
        old = user.threads.pop(name, None)
        if old and (spared := [entry for entry in old.log if old.timestamps[entry.id] > fence]):
            new = Thread(
                self._incarnation(),
                old.expires_at,
                timestamps=old.timestamps,
                timestamp=old.timestamp,
            )
            new.set_log(spared)
            user.threads[name] = new


def _check_fences(user: User, name: str, token: WriteToken) -> None:
    fence = max(user.fence, user.thread_fences.get(name, 0))
    if token.timestamp <= fence:
        raise Fenced(fence)


def _touched(user: User, name: str, expiry: Expiry) -> Thread | None:
    if thread := user.thread(name, expiry.now):
        thread.renew(expiry)
    return thread


def _trim(thread: Thread, max_messages: int) -> int:
    """Apply the log's bound, and count the messages that it took unsummarised."""
    gone, thread.log = thread.log[:-max_messages], thread.log[-max_messages:]
    thread.first_seq += len(gone)
    for entry in gone:
        del thread.timestamps[entry.id]
        if entry.instruction:
            thread.trimmed_instruction = entry
    covered = thread.head.summary.through_seq if thread.head.summary else 0
    return sum(entry.seq > covered for entry in gone)


def _summary_work(job: Job | None) -> SummaryWork:
    if job is None:
        return "none"
    return "set_aside" if job.dead_letter else "failing" if job.error else "queued"
