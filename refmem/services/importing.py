"""Writing history that comes from elsewhere. Writing it again changes nothing.

A conversation is stored as if each of its turns had been an `add` of its own, with its own id, time
and metadata, but many turns share one write. A store recognises a repeat only by a write's first
id, so the log is read first, and the write is refused if the log has moved on since.
"""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from refmem.domain.jobs import CASCADE
from refmem.domain.messages.checking import Checked
from refmem.domain.policy import Policy
from refmem.domain.records import Fact, StoredRecord
from refmem.domain.records.consolidation import REMEMBERED, related_to
from refmem.domain.scope import Scope, ThreadKey, digest
from refmem.domain.store.append import Append, Appended
from refmem.domain.store.listing import Describe, Listed, ListThreads, ReadListed
from refmem.domain.store.rewind import Rewind
from refmem.domain.threads.log import CONTENT_DIGITS, Entry, add_of, content_of
from refmem.services.adding import Manner, add_name, entries_for, episodes_for
from refmem.services.jobs.scheduler import Scheduler
from refmem.services.masking import masked_after
from refmem.services.store.cached import ReadWholeLog
from refmem.services.store.edits import Remember
from refmem.services.store.session import Session

UNNAMED = "chat-"  # starts the id of a thread that is named after its content
_TURNS_PER_WRITE = 1000

_Mark = tuple[float | None, str]  # when something was said, and a digest of it


class Add(NamedTuple):
    id: str
    content_digest: str
    messages: list[Checked]
    manner: Manner
    # An earlier import may have stored this under another id, if its place in the file or its
    # columns have changed. If this flag is set, it is matched by its time and content instead,
    # both in this thread and in the unnamed threads.
    may_have_moved: bool


class History(NamedTuple):
    key: ThreadKey
    adds: list[Add]
    title: str  # JSON, as is the metadata
    metadata: str


class Known(NamedTuple):
    """A fact that another memory held."""

    scope: Scope
    fact: Fact
    said: tuple[float, int] | None


class Written(NamedTuple):
    new: int  # messages
    departs_at: int | None  # the first new add that could not go right after the one before it


@dataclass(eq=False, repr=False)
class Importing:
    """One import."""

    store: Session
    jobs: Scheduler
    policy: Callable[[Scope], Policy]
    _unnamed: dict[Scope, set[_Mark]] = field(default_factory=dict)

    async def write_history(self, history: History) -> Written:
        key, new = history.key, 0
        before = await self._listed(key)
        log = await self._log(key) if before else []
        missing, departs_at = await self._missing(history, log)
        while missing:
            batch, missing = missing[:_TURNS_PER_WRITE], missing[_TURNS_PER_WRITE:]
            last_seq = log[-1].seq if log else 0
            placed = await self._append(key, batch, log)
            if placed.outcome in ("stored", "partial"):
                new += placed.seq - last_seq
            if missing or placed.outcome == "moved":
                log = await self._log(key)
            if placed.outcome == "moved":
                missing, _ = await self._missing(history, log)
        if before or new:
            await self._describe(history, before, new)
        return Written(new, departs_at if new else None)

    async def write_fact(self, known: Known) -> bool:
        """Whether it was new. Its id follows from its content, so it is a source only once."""
        scope, fact, now = known.scope, known.fact, self.jobs.clock.now()
        id = REMEMBERED + digest(fact.text, json.dumps(known.said and known.said[0]))

        async def is_held() -> bool:
            facts = (await self.store.find(scope, related_to(fact))).records.facts.values()
            return any(source.id == id for each in facts for source in each.sources)

        if await is_held():
            return False
        said_at, utc_offset = known.said or (now, 0)
        policy = self.policy(scope)
        await self.store.write(Remember(scope, fact, id, said_at, utc_offset, policy, now))
        return await is_held()  # The store leaves out a fact that was forgotten in the last week.

    async def _missing(self, history: History, log: list[Entry]) -> tuple[list[Add], int | None]:
        """The adds that the user does not hold, and where they depart from the log."""
        scope, thread = history.key
        may_have_moved = any(add.may_have_moved for add in history.adds)
        if not (log or (may_have_moved and await self._in_unnamed_threads(scope))):
            return history.adds, None
        ids = [add_of(add_name(thread, add.id, add.content_digest)) for add in history.adds]
        seqs = {add_of(entry.id): entry.seq for entry in log}  # of each add's last message
        unclaimed = seqs.keys() - ids
        others: defaultdict[_Mark, list[str]] = defaultdict(list)
        for entry in log:
            if entry.id.endswith(".0") and (id := add_of(entry.id)) in unclaimed:
                for mark in _marks(entry.at, content_of(entry.id), entry.body):
                    others[mark].append(id)

        missing, departs_at, previous_seq = list[Add](), None, None
        for number, (add, id) in enumerate(zip(history.adds, ids, strict=True)):
            seq = seqs.get(id)
            if seq is None and add.may_have_moved:
                at = add.manner.said[0] if add.manner.said else None
                marks = _marks(at, add.content_digest[:CONTENT_DIGITS], add.messages[0].body)
                if twin := next(
                    (o for m in marks for o in others.get(m, ()) if o in unclaimed), None
                ):
                    unclaimed.remove(twin)
                    seq = seqs[twin]
                elif marks[0] in await self._in_unnamed_threads(scope):
                    continue
            if seq is None:
                if departs_at is None and previous_seq and (missing or previous_seq != log[-1].seq):
                    departs_at = number
                missing.append(add)
            previous_seq = seq
        return missing, departs_at

    async def _in_unnamed_threads(self, scope: Scope) -> set[_Mark]:
        if scope not in self._unnamed:
            marks = self._unnamed[scope] = set()
            for thread in await self.store.read(ListThreads(scope, self.jobs.clock.now())):
                if re.fullmatch(rf"{UNNAMED}[0-9a-f]{{12}}(-\d+)?", thread):
                    log = await self._log(ThreadKey(scope, thread))
                    marks |= {(at, content_of(e.id)) for e in log for at in (e.at, None)}
        return self._unnamed[scope]

    async def _append(self, key: ThreadKey, adds: Sequence[Add], log: list[Entry]) -> Appended:
        scope, thread = key
        policy = self.policy(scope)
        expiry = self.jobs.clock.expiry(policy)
        masked = iter(masked_after(log, [each for add in adds for each in add.messages], policy))
        entries: list[Entry] = []
        episodes: list[StoredRecord] = []
        for id, content_digest, messages, manner, _ in adds:
            messages = [next(masked) for _ in messages]
            said_at, utc_offset = manner.said or (expiry.now, 0)
            own = entries_for(add_name(thread, id, content_digest), messages, said_at, manner, None)
            entries += own
            if policy.long_term and manner.learn:
                episodes += episodes_for(thread, messages, own, utc_offset, manner, policy)
        ids = [episode.id for episode in episodes]
        jobs = self.jobs.extraction(scope, ids)
        jobs += self.jobs.indexing(scope, ids) if policy.episodes else []
        append = Append(*key, expiry, tuple(entries), policy, tuple(episodes), tuple(jobs))
        last_id, unused = log[-1].id if log else "", self.jobs.new(CASCADE, scope)
        return await self.store.write(Rewind(*key, expiry, last_id, (), unused, append))

    async def _describe(self, history: History, before: Listed | None, new: int) -> None:
        """A thread keeps a title or metadata that it has, and is dated by its messages."""
        has_title = history.title == "null" or (before and before.title != "null")
        has_metadata = not history.metadata or (before and before.metadata != "{}")
        said = [round(add.manner.said[0] * 1e6) for add in history.adds if add.manner.said]
        times = None
        if new and said:
            said += [before.created, before.updated] if before else []
            times = min(said), max(said)
        if times or not (has_title and has_metadata):
            title = None if has_title else history.title
            metadata = None if has_metadata else history.metadata
            expiry = self.jobs.clock.expiry(self.policy(history.key.scope))
            await self.store.write(Describe(*history.key, expiry, title, metadata, times))

    async def _listed(self, key: ThreadKey) -> Listed | None:
        return await self.store.read(ReadListed(*key, self.jobs.clock.now()))

    async def _log(self, key: ThreadKey) -> list[Entry]:
        tail = await self.store.read(ReadWholeLog(*key, self.jobs.clock.peek()))
        return tail.entries if tail else []


def _marks(at: float | None, content_digest: str, body: str) -> tuple[_Mark, _Mark]:
    """A message as its file spelled it, and by its words alone, since a row's status may change."""
    message = json.loads(body)
    return (at, content_digest), (at, json.dumps([message.get("role"), message.get("content")]))
