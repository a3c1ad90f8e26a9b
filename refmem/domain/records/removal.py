"""Which records go after a `forget`, a `pop`, a `clear` or a replayed `erase` (E3, E4)."""

from collections.abc import Callable, Sequence

from refmem.domain.jobs import Job
from refmem.domain.records import EPISODE, Source, StoredRecord
from refmem.domain.records.consolidation import concerns, settle, with_sources
from refmem.domain.records.record_set import RecordSet
from refmem.domain.scope import digest
from refmem.domain.store.commit import Edit


def forgotten(records: RecordSet, record: StoredRecord) -> list[str]:
    """A record, the episodes of the turns it came from, and the episodes that repeat its value.

    Episodes that the store no longer has are among them, because the vector index may still.
    """
    episodes = {source.id for source in record.sources if source.thread is not None}
    episodes |= {each.id for each in episodes_repeating(records, record)}
    return sorted({record.id} | episodes | records.turns_behind([record]))


def forgetting(record: StoredRecord, ids: Sequence[str], timestamp: int) -> Edit:
    """The edit that deletes these records when `record` is forgotten.

    Every id gets a tombstone, even a missing episode's, because a retried add can bring that
    episode back. So do the `remember` calls and corrections that stated the record.
    """
    calls = [source.id for source in record.sources if source.thread is None]
    deleted_at = max(timestamp, record.stamp)  # Another machine's clock may be ahead.
    return Edit(drop=ids, tombstones=[*ids, *calls], deleted_at=deleted_at)


def episodes_repeating(records: RecordSet, record: StoredRecord) -> list[StoredRecord]:
    from refmem.domain.records.repeats import repeats_of  # Only `forget` needs these patterns.

    repeats = repeats_of(record).test
    return [each for each in records.by_id.values() if each.type == EPISODE and repeats(each.text)]


def forgotten_again(
    records: RecordSet, record: StoredRecord, ids: Sequence[str], timestamp: int
) -> Edit:
    """Repeat a `forget` that a failover has undone, sparing what was said after `timestamp`.

    Meanwhile the fact may have been extracted again under another id, or stated again. The newer
    statements stay, as the separate record that they would have been without the failover.
    """
    stated = {source.id for source in record.sources}  # Their clocks may have been ahead.
    drop, put = set(ids), []
    for fact in records.worded(record.namespace, record.type, record.text):
        others = [source for source in fact.sources if source.id not in stated]
        newer = [source for source in others if source.stamp > timestamp]
        if not others:
            drop.add(fact.id)
        elif fact.id == record.id and newer:
            put.append(with_sources(fact, newer)._replace(id=successor_of(fact.id)))
        elif fact.id != record.id and len(others) < len(fact.sources):
            put.append(with_sources(fact, others))
    return forgetting(record, sorted(drop), timestamp)._replace(put=put)


def successor_of(id: str) -> str:
    """The id for statements that joined a record while a failover had undone its `forget`."""
    return "f" + digest(id)


def cascaded(records: RecordSet, job: Job) -> Edit:
    """Undo what came from popped or cleared messages. `store/pop.py` says what stays."""

    popped = set(job.ids)

    def undone(id: str, thread: str | None, timestamp: int) -> bool:
        return id in popped if popped else thread == job.thread and timestamp <= job.timestamp

    episodes = [e.id for e in records.episodes_of(job.thread) if undone(e.id, e.thread, e.stamp)]
    edit = _unsaid(records, lambda source: undone(source.id, source.thread, source.stamp))
    return edit._replace(drop=[*episodes, *edit.drop])


def without_erased_sources(spared: RecordSet, fence: int) -> Edit:
    """Take the erased statements out of the records that a replayed erasure has spared (E3).

    While a failover had undone the erasure, a new statement may have joined a record from before
    it. Such a record loses its metadata too, since nothing says which statement brought which part.
    """
    edit = _unsaid(spared, lambda source: source.stamp <= fence)
    put = [
        fact if fact.sources == spared.by_id[fact.id].sources else fact._replace(metadata="{}")
        for fact in edit.put
    ]
    return edit._replace(put=put)


def _unsaid(records: RecordSet, undone: Callable[[Source], bool]) -> Edit:
    """Take some statements out of the facts.

    A fact that was also stated elsewhere stays. If a fact goes that had superseded another, the
    other becomes active again.
    """
    drop: list[str] = []
    put: dict[str, StoredRecord] = {}
    reopened = set()
    for fact in records.facts.values():
        left = [each for each in fact.sources if not undone(each)]
        if len(left) == len(fact.sources):
            continue
        if left:
            put[fact.id] = with_sources(fact, left)
        else:
            drop.append(fact.id)
        if fact.key is not None and fact.status == "active":
            reopened.add((fact.namespace, fact.key, fact.speaker))
    for namespace, key, speaker in sorted(reopened):
        keyed = (r for r in records.keyed(namespace, key) if not speaker or concerns(r, speaker))
        if same_key := [put.get(r.id, r) for r in keyed if r.id not in drop]:
            put |= {r.id: r for r in settle(same_key) if r != records.by_id[r.id] or r.id in put}
    return Edit(list(put.values()), drop)
