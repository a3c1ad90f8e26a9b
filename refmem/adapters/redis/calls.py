"""Each query and command as a call of the Lua script that holds the second copy of its rule."""

from collections.abc import Callable
from typing import Any

from refmem.adapters.codecs import encode_summary
from refmem.adapters.redis import codec, scripts
from refmem.adapters.redis.codec import escaped, expiry_arguments, job_arguments
from refmem.adapters.redis.scripts import MOST, Argument, Script
from refmem.domain.store.append import Append, Appended
from refmem.domain.store.blocks import CommitIndex
from refmem.domain.store.changes import ReadChanges
from refmem.domain.store.clear import Clear, Cleared
from refmem.domain.store.commit import CommitRecords
from refmem.domain.store.erase import Erase
from refmem.domain.store.fences import WriteToken
from refmem.domain.store.listing import Describe, ListThreads, ReadListed
from refmem.domain.store.owners import NoteAnswer
from refmem.domain.store.pop import Pop
from refmem.domain.store.queue import Enqueue, ListJobs
from refmem.domain.store.reading import ReadLog
from refmem.domain.store.rewind import Rewind
from refmem.domain.store.rows import TOMBSTONE_SECONDS
from refmem.domain.store.state import LogEvent, ReadEvents, ReadState, UpdateState
from refmem.domain.store.summary import CommitSummary

# A script, its arguments, and the function that turns its reply into the rule's result.
Call = tuple[Script, list[Argument], Callable[[Any], Any]]


def query_call(q: object) -> Call:
    """A log can take several calls to read, so the store does that itself."""
    match q:
        case ReadChanges():
            return scripts.CHANGES, changes_arguments(q), codec.decode_changes
        case ListJobs():
            return scripts.JOBS, [], codec.decode_jobs
        case ListThreads():
            return scripts.THREADS, [q.now], _texts
        case ReadListed():
            return scripts.READ_LISTED, [q.now], lambda r: codec.decode_listed(r) if r else None
        case ReadState():
            return (
                scripts.STATE,
                [*expiry_arguments(q.expiry)],
                lambda r: dict(codec.pairs(_texts(r))),
            )
        case ReadEvents():
            count = min(max(q.limit, 1), MOST)
            return (
                scripts.EVENTS,
                [*expiry_arguments(q.expiry), count],
                lambda r: _texts(r)[: q.limit][::-1],
            )
    raise TypeError(f"Redis has no script for {type(q).__name__}")


def changes_arguments(q: ReadChanges) -> list[Argument]:
    return [*q.after, q.limit, int(q.from_index)]


def log_arguments(q: ReadLog) -> list[Argument]:
    before = "" if q.before_seq is None else q.before_seq
    max_bytes = q.max_bytes if q.max_bytes and not q.after else ""
    return [*expiry_arguments(q.expiry), q.limit, before, max_bytes, *(q.after or ())]


def command_call(c: object, token: WriteToken) -> Call:
    arguments: list[Argument]
    match c:
        case Append() if c.episodes or c.jobs:
            return scripts.APPEND_WITH_WORK, _messages(c, token) + _work(c, token), _appended
        case Append():
            return scripts.APPEND, _messages(c, token), _appended
        case CommitRecords():
            return scripts.COMMIT, _commit(c, token.timestamp), bool
        case CommitIndex():
            drops = [name for name, block in c.blocks.items() if block is None]
            arguments = [escaped(c.version), c.replaces, c.head, int(c.afresh), len(drops), *drops]
            for name, block in c.blocks.items():
                arguments += () if block is None else (name, block)
            return scripts.COMMIT_INDEX, arguments, bool
        case CommitSummary():
            arguments = [c.now, c.incarnation, c.previous_id]
            arguments += c.summary.through_seq, c.summary.through_id, encode_summary(c.summary)
            return scripts.COMMIT_SUMMARY, arguments, bool
        case UpdateState():
            arguments = [*expiry_arguments(c.expiry), token.timestamp, c.thread]
            for name, value in sorted(c.changes.items(), key=lambda change: change[1] is None):
                arguments += name, value or ""
            return scripts.UPDATE_STATE, arguments, lambda reply: None
        case LogEvent():
            arguments = [*expiry_arguments(c.expiry), token.timestamp, c.thread]
            arguments += min(c.max_events, MOST), c.event
            return scripts.LOG_EVENT, arguments, lambda reply: None
        case Enqueue():
            return scripts.ENQUEUE, [*job_arguments(c.job)], lambda reply: None
        case Pop():
            arguments = [*expiry_arguments(c.expiry), *_deletion(token, c.expiry.now), c.message_id]
            return scripts.POP, [*arguments, *job_arguments(c.cascade)], bool
        case Rewind():
            arguments = [*expiry_arguments(c.expiry), token.timestamp]
            arguments += c.expiry.now + TOMBSTONE_SECONDS, c.incarnation
            arguments += c.last_id, " ".join(c.removed)
            arguments += job_arguments(c.cascade)
            arguments += (*_messages(c.then, token), *_work(c.then, token)) if c.then else ()
            return scripts.REWIND, arguments, _appended
        case Describe():
            arguments = [*expiry_arguments(c.expiry), token.timestamp, c.thread]
            arguments += c.title or "", c.metadata or "", *(c.times or ("", ""))
            return scripts.DESCRIBE, arguments, lambda reply: None
        case NoteAnswer():
            return scripts.NOTE_ANSWER, [token.timestamp, c.expires_at], int
        case Clear():
            arguments = [c.now, *_deletion(token, c.now), *job_arguments(c.cascade)]
            return scripts.CLEAR, arguments, lambda fence: Cleared(int(fence))
    raise TypeError(f"Redis has no script for {type(c).__name__}")


def erase_arguments(c: Erase, token: WriteToken) -> list[Argument]:
    """An erasure can take several calls, so the store makes those itself."""
    return [c.now, *_deletion(token, c.now), *job_arguments(c.purge)]


def _messages(c: Append, token: WriteToken) -> list[Argument]:
    timestamp = token.timestamp
    return [
        *expiry_arguments(c.expiry),
        timestamp,
        c.policy.max_log_messages,
        1 if c.policy.summarize_at else 0,
        c.first_seq,
        len(c.entries),
        c.thread,
        codec.encode_prompt_prefix(c.prompt_prefix, c.prefix_incarnation),
        c.expiry.now + TOMBSTONE_SECONDS if token.resent else "",
        *[codec.encode_entry(entry, timestamp) for entry in c.entries],
    ]


def _work(c: Append, token: WriteToken) -> list[Argument]:
    arguments: list[Argument] = [len(c.episodes)]
    for episode in c.episodes:
        arguments += codec.episode_arguments(episode, token.timestamp)
    for job in c.jobs:
        arguments += job_arguments(job)
    return arguments


def _appended(reply: Any) -> Appended:
    outcome, seq, incarnation = reply.decode().split(" ")
    return Appended(outcome, int(seq), incarnation)


def _commit(c: CommitRecords, timestamp: int) -> list[Argument]:
    edit = c.edit
    arguments: list[Argument] = [
        *map(escaped, (c.expected, c.version)),
        timestamp,
        edit.deleted_at,
        c.now + TOMBSTONE_SECONDS,
        max((record.stamp for record in edit.put), default=0),
        *map(len, (edit.unless_tombstoned, edit.tombstones, edit.drop, edit.put)),
        *map(escaped, (*edit.unless_tombstoned, *edit.tombstones, *edit.drop)),
    ]
    for record in edit.put:
        arguments += codec.record_arguments(record)
    for job in edit.jobs:
        arguments += job_arguments(job)
    return arguments


def _deletion(token: WriteToken, now: float) -> tuple[Argument, ...]:
    return token.timestamp, int(token.replayed), now + TOMBSTONE_SECONDS


def _texts(reply: list[bytes]) -> list[str]:
    return [each.decode() for each in reply]
