"""`add`: one atomic write of the messages, their episodes and the work that they cause."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from refmem.domain.arguments import checked_flag, checked_metadata, checked_time
from refmem.domain.context.builder import Built
from refmem.domain.errors import IdReused
from refmem.domain.jobs import Job
from refmem.domain.messages.checking import Checked, check_messages
from refmem.domain.policy import Policy
from refmem.domain.records import EPISODE, MAX_TEXT_BYTES, StoredRecord
from refmem.domain.scope import Scope, checked_text, digest
from refmem.domain.store.append import Append
from refmem.domain.store.expiry import Expiry
from refmem.domain.threads.log import ADD_DIGITS, CONTENT_DIGITS, Entry, episode_of
from refmem.ports import Runtime
from refmem.services.clock import Clock
from refmem.services.jobs.scheduler import Scheduler
from refmem.services.masking import Masking
from refmem.services.store.last_context import LastContext, LastContexts
from refmem.services.store.outage import Degrading

_CONFLICT = "this thread already holds that id with other content; give each add an id of its own"


@dataclass(frozen=True, slots=True)
class Receipt:
    """What became of an `add`.

    A repeat of an add whose messages were popped has the log's last `seq`, or 0 for an empty log.
    """

    seq: int | None  # of its last message, from 1; None while it is pending
    duplicate: bool = False  # an earlier add had this id, and nothing changed
    pending: bool = False  # the store is down, and it waits in this process


class Manner(NamedTuple):
    """How some messages are to be kept."""

    said: tuple[float, int] | None = None  # when, and the speaker's offset from UTC; None for now
    metadata: str = ""
    learn: bool = True
    namespace: str = "default"


_USUAL = Manner()


def checked_manner(at: object, metadata: object, learn: object, namespace: object) -> Manner:
    if at is None and metadata is None and learn is True and namespace == _USUAL.namespace:
        return _USUAL
    return Manner(
        None if at is None else checked_time(at, "at"),
        checked_metadata(metadata),
        checked_flag(learn, "learn"),
        checked_text(namespace, "namespace"),
    )


@dataclass(eq=False, repr=False)
class Adding:
    """The `add` use case."""

    store: Degrading
    last_contexts: LastContexts
    jobs: Scheduler
    policy: Callable[[Scope], Policy]
    clock: Clock
    runtime: Runtime

    async def add(
        self,
        scope: Scope,
        thread: str,
        messages: object,
        id: str | None = None,
        manner: Manner = _USUAL,
    ) -> Receipt:
        checked, policy = check_messages(messages), self.policy(scope)
        name = None if id is None else _name_for(thread, id, checked)
        expiry, last = self.clock.expiry(policy), self.last_contexts.get(scope, thread)
        masking = Masking(self.store, scope, thread, expiry, policy)
        if masking.is_needed(checked):
            checked = await masking.masked(checked)
        command = self.command(scope, thread, expiry, checked, manner, last, policy, name)

        placed = await self.store.append(command, id is not None, masking.store_is_down)
        if placed.outcome == "conflict":
            raise IdReused(_CONFLICT)
        is_repeat = placed.outcome in ("duplicate", "popped")
        if not is_repeat:
            self.note_answer(scope, thread, checked, last)
        return Receipt(placed.seq, is_repeat, pending=placed.seq is None)

    def command(
        self,
        scope: Scope,
        thread: str,
        expiry: Expiry,
        checked: Sequence[Checked],
        manner: Manner,
        last: LastContext,
        policy: Policy,
        name: str | None = None,
    ) -> Append:
        """If these messages are the model's, they follow from the context that was built `last`."""
        said_at, utc_offset = manner.said or (expiry.now, 0)
        entries = entries_for(name or self.runtime.token(), checked, said_at, manner, last.built)
        episodes: Sequence[StoredRecord] = ()
        jobs: Sequence[Job] = ()
        if policy.long_term and manner.learn:
            episodes = episodes_for(thread, checked, entries, utc_offset, manner, policy)
            jobs = self._jobs(scope, episodes, last.built if _is_answer(checked) else None, policy)
        prefix = last.built.prompt_prefix if last.built and _calls_tool(checked) else None  # C6
        return Append(
            scope,
            thread,
            expiry,
            entries,
            policy,
            tuple(episodes),
            tuple(jobs),
            prefix,
            last.incarnation,
        )

    def note_answer(
        self, scope: Scope, thread: str, added: Sequence[Checked], last: LastContext
    ) -> None:
        if last.built and _is_answer(added):
            self.last_contexts.answered(scope, thread, last)

    def _jobs(
        self, scope: Scope, episodes: Sequence[StoredRecord], answered: Built | None, policy: Policy
    ) -> tuple[Job, ...]:
        ids, used = [episode.id for episode in episodes], answered.used if answered else ()
        indexing = self.jobs.indexing(scope, ids) if policy.episodes else []
        # Skip extraction for an assistant's reply. Facts come only from user messages, and the job
        # for the user's message already enforces the record limits.
        if answered and not (used or policy.retention) and all(e.role != "user" for e in episodes):
            return tuple(indexing)
        return (*self.jobs.extraction(scope, ids, used), *indexing)


def _is_answer(messages: Sequence[Checked]) -> bool:
    ends_turn = bool(messages) and messages[-1].role == "assistant"
    return ends_turn and not _calls_tool(messages)


def _calls_tool(messages: Sequence[Checked]) -> bool:
    return any(message.calls_tool for message in messages)


def _name_for(thread: str, id: str, checked: Sequence[Checked]) -> str:
    # Keys are sorted because a retry may build the same message in another order.
    content = digest(*(json.dumps(json.loads(each.body), sort_keys=True) for each in checked))
    return add_name(thread, checked_text(id, "id"), content)


def add_name(thread: str, id: str, content_digest: str) -> str:
    """The start of the messages' ids, from which a store can tell a retry from a mistake (L2)."""
    return digest(thread, id)[:ADD_DIGITS] + content_digest[:CONTENT_DIGITS]


def entries_for(
    name: str, checked: Sequence[Checked], said_at: float, manner: Manner, built: Built | None
) -> tuple[Entry, ...]:
    entries = []
    for n, message in enumerate(checked):
        prefix_hash = built.prefix_hash if built and message.signed else ""
        instruction = message.role == "instruction"
        stored = message.body, instruction, prefix_hash, manner.metadata
        entries.append(Entry(f"{name}.{n}", 0, said_at, *stored))
    return tuple(entries)


def episodes_for(
    thread: str,
    checked: Sequence[Checked],
    entries: Sequence[Entry],
    utc_offset: int,
    manner: Manner,
    policy: Policy,
) -> tuple[StoredRecord, ...]:
    """With episodes off, a user's message is still kept until its facts are extracted (M1)."""
    roles = ("user", "assistant") if policy.episodes else ("user",)
    return tuple(
        StoredRecord(
            episode_of(entry.id),
            0,
            EPISODE,
            message.text[:MAX_TEXT_BYTES],
            entry.at,
            thread,
            role=message.role,
            speaker=message.speaker,
            utc_offset=utc_offset,
            status="active" if policy.episodes else "pending",
            namespace=manner.namespace,
        )
        for message, entry in zip(checked, entries, strict=True)
        if message.role in roles and message.text.strip()
    )
