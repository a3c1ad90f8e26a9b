"""Which records go, and when: on request (E4), by retention (M1) and by bound (L4)."""

import heapq
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from refmem.domain.jobs import Job
from refmem.domain.policy import Policy
from refmem.domain.records import EPISODE, Source, StoredRecord
from refmem.domain.records.catalog import Catalog
from refmem.domain.records.consolidation import settle, with_sources
from refmem.domain.scope import digest


class Edit(NamedTuple):
    put: Sequence[StoredRecord] = ()
    drop: Sequence[str] = ()
    tombstones: Sequence[str] = ()
    jobs: Sequence[Job] = ()
    unless_tombstoned: str = ""  # nothing is put if this id has a tombstone


def forgotten(catalog: Catalog, record: StoredRecord) -> list[str]:
    """A record and the episodes of the turns it came from, so that nothing can bring it back.

    Episodes that the store no longer has are among them, because the index may still.
    """
    if record.type == EPISODE:
        record = record._replace(sources=(Source(record.id, record.created_at, record.timestamp),))
    episodes = {source.id for source in record.sources if source.thread is not None}
    return sorted({record.id} | episodes | catalog.turns_behind([record]))


def forgotten_again(
    catalog: Catalog, record: StoredRecord, ids: Sequence[str], timestamp: int
) -> Edit:
    """Repeat a `forget` that a failover has undone, sparing what was said after `timestamp`.

    Meanwhile the fact may have been drawn again under another id, or restated. What the newer
    statements amount to stays, as the record of its own that it would have been.
    """
    stated = {source.id for source in record.sources}  # some by a clock that is ahead, perhaps
    drop, put = set(ids), []
    for fact in catalog.worded(record.namespace, record.type, record.text):
        newer = [
            source
            for source in fact.sources
            if source.timestamp > timestamp and source.id not in stated
        ]
        if all(source.id in stated for source in fact.sources):
            drop.add(fact.id)
        elif fact.id == record.id and newer:
            put.append(with_sources(fact, newer)._replace(id="f" + digest(fact.id)))
        elif fact.id != record.id and stated.intersection(each.id for each in fact.sources):
            put.append(with_sources(fact, [each for each in fact.sources if each.id not in stated]))
    return Edit(put, sorted(drop), sorted(drop))


def swept(catalog: Catalog, sweep: Job) -> Edit:
    """Undo what came from popped or cleared messages, as if they had never been said."""

    def undone(id: str, thread: str | None, timestamp: int) -> bool:
        return (
            id in sweep.ids
            if sweep.ids
            else thread == sweep.thread and timestamp <= sweep.timestamp
        )

    drop = [e.id for e in catalog.episodes_of(sweep.thread) if undone(e.id, e.thread, e.timestamp)]
    put: dict[str, StoredRecord] = {}
    reopened = set()
    for fact in catalog.facts.values():
        left = [each for each in fact.sources if not undone(each.id, each.thread, each.timestamp)]
        if len(left) == len(fact.sources):
            continue
        if left:
            put[fact.id] = with_sources(fact, left)
        else:
            drop.append(fact.id)
        if fact.key is not None and fact.status == "active":
            reopened.add((fact.namespace, fact.key))
    for group in sorted(reopened):
        if same_key := [put.get(r.id, r) for r in catalog.keyed(*group) if r.id not in drop]:
            put |= {r.id: r for r in settle(same_key) if r != catalog.records[r.id] or r.id in put}
    return Edit(list(put.values()), drop)


def kept_until(record: StoredRecord, policy: Policy) -> float:
    return record.said_at + policy.retention.get(record.type, float("inf"))


def retained(
    accepts: Callable[[StoredRecord], bool], policy: Policy, now: float
) -> Callable[[StoredRecord], bool]:
    """`accepts`, narrowed to records within their retention, which a worker removes only later."""
    if not policy.retention:
        return accepts
    return lambda record: accepts(record) and now < kept_until(record, policy)


def over_bounds(catalog: Catalog, policy: Policy) -> bool:
    facts = len(catalog.facts)
    return len(catalog.records) - facts > policy.max_episodes or facts > policy.max_facts


def surplus(catalog: Catalog, policy: Policy, now: float, unread: Collection[str]) -> list[str]:
    """Records past their retention or their bound. Episodes still to be read are spared."""
    lapsed: list[StoredRecord] = []
    episodes: list[StoredRecord] = []
    facts: list[StoredRecord] = []
    for record in catalog.records.values():
        if now >= kept_until(record, policy):
            lapsed.append(record)
        else:
            (episodes if record.type == EPISODE else facts).append(record)
    lapsed += heapq.nsmallest(len(episodes) - policy.max_episodes, episodes, key=_worth)
    lapsed += heapq.nsmallest(len(facts) - policy.max_facts, facts, key=_worth)
    return [record.id for record in lapsed if record.id not in unread]


def _worth(record: StoredRecord) -> tuple[bool, bool, float, int, int]:
    """History goes first and pinned records last; otherwise the oldest."""
    current = record.status != "superseded"
    return current, record.pinned, record.said_at, record.timestamp, record.seq or 0
