"""`export` and `load`: moving a user between stores. Loading rows again changes nothing."""

from collections.abc import AsyncIterable, AsyncIterator, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from refmem.domain.errors import InvalidInput
from refmem.domain.export import (
    RecordRow,
    Row,
    ThreadRow,
    check_row,
    header_row,
    record_row,
    thread_row,
)
from refmem.domain.policy import Policy
from refmem.domain.records.consolidation import settle
from refmem.domain.records.query import Found, RecordQuery
from refmem.domain.scope import Scope, ThreadKey
from refmem.domain.store.append import Append
from refmem.domain.store.commit import Edit
from refmem.domain.store.reading import ListThreads, ReadLog
from refmem.domain.store.state import LogEvent, ReadEvents, ReadState, UpdateState
from refmem.domain.store.summary import CommitSummary
from refmem.domain.threads.log import add_of
from refmem.services.clock import Clock
from refmem.services.jobs.scheduler import Scheduler
from refmem.services.masking import SummaryMasker
from refmem.services.store.cached import ReadWholeLog
from refmem.services.store.planning import EditRecords
from refmem.services.store.session import Session

_RECORDS_PER_COMMIT = 128


@dataclass(eq=False, repr=False)
class Transfer:
    store: Session
    jobs: Scheduler
    policy: Callable[[Scope], Policy]
    clock: Clock

    async def export(self, scope: Scope) -> AsyncIterator[Row]:
        """It renews nothing. Each thread is whole, but the export is no snapshot of the user."""
        store, policy = self.store, self.policy(scope)
        threads = await store.read(ListThreads(scope, self.clock.now()))
        yield header_row(scope)
        for thread in sorted(threads):
            peek = self.clock.peek()
            if tail := await store.read(ReadWholeLog(scope, thread, peek)):
                state = await store.read(ReadState(scope, thread, peek))
                events = await store.read(ReadEvents(scope, thread, peek, policy.max_events))
                tail = tail._replace(head=tail.head and SummaryMasker().masked(tail.head, policy))
                yield thread_row(ThreadKey(scope, thread), tail, state, events)

        # The jobs are read first: extracting from an episode twice does no harm, and missing one
        # does.
        unread = set(await store.unread_episodes(scope))
        found = await store.find(scope, RecordQuery(everything=True))
        records = (found.masker.shown(r, policy.redact) for r in found.records.by_id.values())
        for record in sorted(records, key=lambda each: (each.stamp, each.seq or 0, each.id)):
            yield record_row(scope, record, record.id in unread)

    async def load(self, rows: Iterable[object] | AsyncIterable[object]) -> int:
        """Returns how many messages and records were new."""
        if isinstance(rows, AsyncIterable):
            rows = [row async for row in rows]
        if isinstance(rows, str | bytes | Mapping) or not isinstance(rows, Iterable):
            raise InvalidInput("load needs the rows of an export, such as those of user.export()")
        checked: Iterable[ThreadRow | RecordRow | None] = map(check_row, rows)
        if isinstance(rows, Sequence):  # All are at hand, so a bad row is refused before any write.
            checked = list(checked)
        loaded = 0
        records: list[RecordRow] = []
        for row in checked:
            if isinstance(row, ThreadRow):
                loaded += await self._load_log(row)
                await self._load_beside_log(row)
            elif row:
                if records and (
                    len(records) == _RECORDS_PER_COMMIT or row.scope != records[0].scope
                ):
                    loaded += await self._load_records(records)
                    records = []
                records.append(row)
        return loaded + (await self._load_records(records) if records else 0)

    async def _load_log(self, row: ThreadRow) -> int:
        policy, loaded = replace(self.policy(row.key.scope), summarize_at=None), 0
        exists = await self.store.read(ReadLog(*row.key, self.clock.peek(), 1))
        # What the log's bound took after an earlier load must not be appended again.
        entries = row.entries[-policy.max_log_messages :] if exists else row.entries
        for _, group in groupby(entries, lambda entry: add_of(entry.id)):
            add = tuple(group)
            prefix = row.prompt_prefix if add[-1] is entries[-1] else None
            command = Append(*row.key, self.clock.expiry(policy), add, policy, prompt_prefix=prefix)
            placed = await self.store.write(command._replace(first_seq=add[0].seq))
            if placed.outcome == "conflict":
                raise InvalidInput(
                    f"thread {row.key.thread!r} holds message {add[0].seq} with other content"
                )
            loaded += len(add) * (placed.outcome in ("stored", "partial"))
        return loaded

    async def _load_beside_log(self, row: ThreadRow) -> None:
        store, policy = self.store, self.policy(row.key.scope)
        where = *row.key, self.clock.expiry(policy)
        held = await store.read(ReadState(*where))
        if missing := {name: value for name, value in row.state.items() if name not in held}:
            await store.write(UpdateState(*where, missing))
        events = await store.read(ReadEvents(*where, policy.max_events))
        for event in row.events[len(events) :] if events == row.events[: len(events)] else ():
            await store.write(LogEvent(*where, event, policy.max_events))
        if row.summary and (tail := await store.read(ReadLog(*where, 1))):
            now, incarnation = self.clock.now(), tail.cursor.incarnation
            await store.write(CommitSummary(*row.key, now, incarnation, "", row.summary))

    async def _load_records(self, rows: Sequence[RecordRow]) -> int:
        scope, policy, loaded = rows[0].scope, self.policy(rows[0].scope), 0

        def plan(found: Found) -> Edit:
            nonlocal loaded
            records = found.records
            new = [row for row in rows if row.record.id not in records.by_id]
            put = {
                row.record.id: row.record._replace(stamp=self.clock.timestamp(found.fence))
                for row in new
            }
            loaded = len(put)
            for record in list(put.values()):  # The user may already have another value for a key.
                held = [put.get(r.id, r) for r in records.keyed(record.namespace, record.key)]
                if len(same_key := [r for r in (*held, record) if r.status == "active"]) > 1:
                    put |= {each.id: each for each in settle(same_key)}
            jobs = self.jobs.extraction(scope, [row.record.id for row in new if row.unread])
            jobs += self.jobs.retention(scope, records, policy, put.values())
            return self.jobs.with_indexing(scope, Edit(list(put.values()), jobs=jobs))

        ids, keys = [r.record.id for r in rows], [r.record.key for r in rows if r.record.key]
        query = RecordQuery(ids, keys=keys, lapsing=(policy, self.clock.now()))
        await self.store.write(EditRecords(scope, query, plan))
        return loaded
