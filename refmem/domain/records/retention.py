"""Records that go by themselves: when their retention ends (M1), or past a user's bounds (L4)."""

import heapq
from collections.abc import Callable

from refmem.domain.policy import Policy
from refmem.domain.records import EPISODE, StoredRecord
from refmem.domain.records.record_set import RecordSet


def kept_until(record: StoredRecord, policy: Policy) -> float:
    return record.said_at + policy.retention.get(record.type, float("inf"))


def retained(
    accepts: Callable[[StoredRecord], bool], policy: Policy, now: float
) -> Callable[[StoredRecord], bool]:
    """`accepts`, narrowed to records within their retention, which a worker removes only later."""
    if not policy.retention:
        return accepts
    return lambda record: accepts(record) and now < kept_until(record, policy)


def lapsed(records: RecordSet, policy: Policy, now: float) -> list[StoredRecord]:
    held = records.by_id.values() if policy.retention else ()
    return [record for record in held if kept_until(record, policy) <= now]


def next_to_lapse(records: RecordSet, policy: Policy, now: float) -> list[StoredRecord]:
    """The record whose retention ends next, if there is one."""
    held = records.by_id.values() if policy.retention else ()
    mortal = (record for record in held if now < kept_until(record, policy) < float("inf"))
    return heapq.nsmallest(1, mortal, lambda record: kept_until(record, policy))


def over_bounds(records: RecordSet, policy: Policy) -> bool:
    episodes, facts = records.totals
    return episodes > policy.max_episodes or facts > policy.max_facts


def surplus(records: RecordSet, policy: Policy, now: float) -> list[StoredRecord]:
    """The records that have lapsed, and then as many of the least valuable as the bounds need."""
    gone = {record.id: record for record in lapsed(records, policy, now)}
    bounds = policy.max_episodes, policy.max_facts
    for episodes, total, most in zip((True, False), records.totals, bounds, strict=True):
        of_kind = [r for r in records.by_id.values() if (r.type == EPISODE) == episodes]
        staying = [record for record in of_kind if record.id not in gone]
        excess = total - (len(of_kind) - len(staying)) - most
        gone |= {record.id: record for record in heapq.nsmallest(excess, staying, key=_worth)}
    return list(gone.values())


def _worth(record: StoredRecord) -> tuple[bool, bool, float, int, int, str]:
    """Superseded facts go first and pinned records last. Otherwise the oldest goes first."""
    current = record.status != "superseded"
    return current, record.pinned, record.said_at, record.stamp, record.seq or 0, record.id
