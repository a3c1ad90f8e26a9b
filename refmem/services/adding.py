"""`add`: one atomic write of the messages, their episodes and the work that they cause."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter

from refmem.domain.arguments import checked_time
from refmem.domain.context.builder import default_room
from refmem.domain.errors import InvalidInput, Unavailable
from refmem.domain.jobs import Job, summary_job_id
from refmem.domain.messages.checking import Checked, check_messages
from refmem.domain.policy import Policy
from refmem.domain.records import EPISODE, MAX_TEXT_BYTES, StoredRecord
from refmem.domain.scope import Scope, ThreadKey, checked_text, digest
from refmem.domain.threads.log import (
    ADD_DIGITS,
    CONTENT_DIGITS,
    Appended,
    Batch,
    Entry,
    WriteToken,
    add_of,
    content_of,
    episode_of,
)
from refmem.domain.threads.transcript import Transcript
from refmem.services import delivery, views
from refmem.services.engine import Engine
from refmem.services.outbox import Write

_CALLS_TOOL = attrgetter("calls_tool")
_EPISODES_PER_JOB = 32  # few enough that a model gets through them within a lease
_CONFLICT = "this thread already holds that id with other content; give each add an id of its own"


@dataclass(frozen=True, slots=True)
class Receipt:
    """What became of an `add`."""

    seq: int | None  # of its last message, from 1; None while it is pending
    duplicate: bool = False  # the thread already held this id, and nothing changed
    pending: bool = False  # the store is down, and it waits in this process


async def add(
    engine: Engine, key: ThreadKey, messages: object, id: str | None = None, at: object = None
) -> Receipt:
    checked = check_messages(messages)
    policy = engine.policy(key.scope)
    expiry = engine.expiry(policy)
    said_at, utc_offset = (expiry.now, 0) if at is None else checked_time(at, "at")
    name = engine.runtime.token() if id is None else _name(key, id, checked)

    deletions = engine.cache.deletions
    view: views.View = engine.cache.get(key) or views.blank(engine)
    built, seen = view.built, view.cursor  # however long the model took to answer that context
    if expiry.now >= view.usable_until:
        view = views.blank(engine)
    first = view.cursor.seq + 1 if view.cursor else 1
    entries = tuple(
        Entry(
            f"{name}.{n}",
            first + n,
            said_at,
            message.body,
            message.role == "instruction",
            built.prefix_hash if built and message.signed else "",
        )
        for n, message in enumerate(checked)
    )
    expected = view.transcript.extended(entries)
    calls_tool = any(map(_CALLS_TOOL, checked))

    episodes: tuple[StoredRecord, ...] = ()
    jobs: tuple[Job, ...] = ()
    answered = built is not None and not calls_tool and checked[-1].role == "assistant"
    if policy.long_term:
        episodes = tuple(_episodes(key, checked, entries, utc_offset, policy))
        used = built.used if built and answered else ()
        jobs = tuple(extract_jobs(engine, key.scope, [each.id for each in episodes], used))
        if engine.embedder and policy.episodes:
            jobs += tuple(engine.job("index", key.scope, ids=job.ids) for job in jobs if job.ids)
        # A reply teaches nothing, and the job of its turn's question sees to the bounds.
        if answered and not (used or policy.retention) and all(e.role != "user" for e in episodes):
            jobs = tuple(job for job in jobs if job.kind != "extract")
    if summary := _summary_job(engine, key, view, expected, policy):
        jobs += (summary,)
    summarised = policy.summarize_at is not None
    batch = Batch(entries, policy.max_log_messages, episodes, jobs, None, summarised)
    if calls_tool and built and seen:
        batch = batch._replace(
            prompt_prefix=built.prompt_prefix, prefix_incarnation=seen.incarnation
        )

    write = as_write(engine, key, batch, policy)
    degrade = policy.on_outage == "degrade"
    try:
        placed, epoch = await delivery.deliver(
            engine, write, delivery.PATIENCE_SECONDS if degrade else None
        )
    except Unavailable as outage:
        if not degrade:
            raise
        return _buffer(engine, key, write, outage, given_id=id is not None)
    if placed.outcome == "conflict":
        raise InvalidInput(_CONFLICT)
    delivery.keep(engine, write, epoch)
    if placed.outcome == "duplicate":
        return Receipt(placed.seq, duplicate=True)
    if placed.outcome == "partial":  # some were popped before, and only a read can tell which
        engine.cache.expire(key)
        engine.wake()
        return Receipt(placed.seq)

    if seen and seen.incarnation != placed.incarnation:
        deletions = views.gone(engine, key, write.deletions, placed.incarnation)
        view, built = views.blank(engine), None
        expected = Transcript.of(
            [e._replace(seq=n) for n, e in enumerate(entries, 1)], engine.count
        )
    view = views.grown(
        view,
        expected.trimmed(view.budget or policy.max_tokens),
        entries,
        placed,
        epoch,
        until=views.usable_until(engine, expiry),
        work="queued" if summary else view.summary_work,
        built=None if answered else built,
    )
    views.remember(engine, key, view, deletions)
    if jobs:
        engine.wake()
    return Receipt(placed.seq)


def as_write(engine: Engine, key: ThreadKey, batch: Batch, policy: Policy) -> Write:
    accepted_at, timestamp = engine.runtime.now(), engine.timestamp()

    async def send(token: WriteToken) -> Appended | None:
        nonlocal accepted_at
        expiry = engine.expiry(policy)
        if not token.replayed:
            accepted_at = expiry.now
        elif expiry.ttl_seconds and expiry.now >= accepted_at + expiry.ttl_seconds:
            return None  # its thread may have expired since, and must not come back
        if token.timestamp == timestamp:
            return await engine.store.append(key, batch, token, expiry)
        # It has moved past an erasure, whose replay must spare its work as well as its messages.
        jobs = tuple(job._replace(timestamp=token.timestamp) for job in batch.jobs)
        return await engine.store.append(key, batch._replace(jobs=jobs), token, expiry)

    size_bytes = sum([1024 + 2 * entry.body.__sizeof__() for entry in batch.entries])
    return Write(key.scope, timestamp, send, size_bytes, key.thread, batch.entries)


def extract_jobs(
    engine: Engine, scope: Scope, episodes: Sequence[str], used: tuple[str, ...] = ()
) -> list[Job]:
    """The work of reading new episodes, and of reinforcing the records that a turn used."""
    starts = range(0, len(episodes) or bool(used), _EPISODES_PER_JOB)
    chunks = (tuple(episodes[start : start + _EPISODES_PER_JOB]) for start in starts)
    return [
        engine.job("extract", scope, ids=ids, used=() if n else used)
        for n, ids in enumerate(chunks)
    ]


def _name(key: ThreadKey, id: str, checked: Sequence[Checked]) -> str:
    # Keys are sorted because a retry may build the same message in another order.
    content = digest(*(json.dumps(json.loads(each.body), sort_keys=True) for each in checked))
    return digest(key.thread, checked_text(id, "id"))[:ADD_DIGITS] + content[:CONTENT_DIGITS]


def _episodes(
    key: ThreadKey,
    checked: Sequence[Checked],
    entries: Sequence[Entry],
    utc_offset: int,
    policy: Policy,
) -> Iterator[StoredRecord]:
    roles = ("user", "assistant") if policy.episodes else ("user",)
    for message, entry in zip(checked, entries, strict=True):
        if message.role in roles and message.text.strip():
            yield StoredRecord(
                episode_of(entry.id),
                0,
                EPISODE,
                message.text[:MAX_TEXT_BYTES],
                entry.at,
                key.thread,
                role=message.role,
                speaker=message.speaker,
                utc_offset=utc_offset,
                status="active" if policy.episodes else "pending",
            )


def _summary_job(
    engine: Engine, key: ThreadKey, view: views.View, transcript: Transcript, policy: Policy
) -> Job | None:
    """Asking for a summary here saves the next context a round trip."""
    if policy.summarize_at is None or view.summary_work in ("queued", "failing"):
        return None
    budget = view.budget or policy.max_tokens
    room = view.room or default_room(transcript, view.head, budget)
    if not transcript.wants_summary(view.summarised_seq, room, policy):
        return None
    return summary_job(engine, key, budget, room)


def summary_job(engine: Engine, key: ThreadKey, budget: int, room: int) -> Job:
    id = summary_job_id(key.thread)
    return engine.job("summarize", key.scope, id=id, thread=key.thread, budget=budget, room=room)


def _buffer(
    engine: Engine, key: ThreadKey, write: Write, outage: Unavailable, given_id: bool
) -> Receipt:
    mine = write.entries[0].id
    for entry in engine.outbox.buffered(*key) if given_id else ():
        if add_of(entry.id) == add_of(mine):
            if content_of(entry.id) == content_of(mine):
                return Receipt(None, duplicate=True, pending=True)
            # If this one has landed, it is the other that the store will refuse.
            raise outage if outage.maybe_applied else InvalidInput(_CONFLICT) from None
    if not engine.outbox.in_debt:
        engine.report("buffering_began", 1, None, outage)
    if not engine.outbox.buffer(write):
        engine.report("buffer_full")
        raise Unavailable(
            f"{outage}, and the buffer is full (Limits.buffer_bytes)",
            maybe_applied=outage.maybe_applied,
        )
    engine.report("write_buffered")
    return Receipt(None, pending=True)
