"""One user's records, arranged for the questions that are asked of them."""

from bisect import bisect_left, insort
from collections.abc import Iterable

from refmem.domain.recall import Ranker
from refmem.domain.records import EPISODE, StoredRecord

_RECORD_OVERHEAD_BYTES = 900
_SOURCE_BYTES = 400

_Place = tuple[int, int, str]  # timestamp, seq, id: a seq alone starts again when a thread expires
_Wording = tuple[str, str, str]


def wording(namespace: str, type: str, text: str) -> _Wording:
    """What two statements of the same fact have in common."""
    return namespace, type, " ".join(text.casefold().split()).rstrip(".!。！ ")


class Catalog:
    def __init__(self) -> None:
        self.records: dict[str, StoredRecord] = {}
        self.facts: dict[str, StoredRecord] = {}  # every record that is not an episode
        self.pinned: dict[str, StoredRecord] = {}
        self.superseded: dict[str, StoredRecord] = {}
        self.ranker = Ranker()
        self._threads: dict[str | None, list[_Place]] = {}
        self._groups: dict[tuple[str, ...], list[str]] | None = None  # only writers need it
        self._record_bytes = 0

    @property
    def size_bytes(self) -> int:
        return self._record_bytes + self.ranker.size_bytes

    def put(self, record: StoredRecord) -> None:
        if old := self.records.pop(record.id, None):
            self._take_out(old)
        self.records[record.id] = record
        self._record_bytes += _size(record)
        if record.status == "active":
            self.ranker.add(record)
        else:
            self.ranker.remove(record.id)
        if record.type == EPISODE:
            insort(self._threads.setdefault(record.thread, []), _place(record))
            return
        self.facts[record.id] = record
        if record.status == "superseded":
            self.superseded[record.id] = record
        elif record.pinned:
            self.pinned[record.id] = record
        if self._groups is not None:
            _join(self._groups, record)

    def drop(self, id: str) -> None:
        if record := self.records.pop(id, None):
            self._take_out(record)
            self.ranker.remove(id)

    def _take_out(self, record: StoredRecord) -> None:
        self._record_bytes -= _size(record)
        if record.type == EPISODE:
            places = self._threads[record.thread]
            del places[bisect_left(places, _place(record))]
            if not places:
                del self._threads[record.thread]
            return
        for shelf in (self.facts, self.pinned, self.superseded):
            shelf.pop(record.id, None)
        if self._groups is not None:
            for group in _groups_of(record):
                self._groups[group].remove(record.id)
                if not self._groups[group]:
                    del self._groups[group]

    def worded(self, namespace: str, type: str, text: str) -> list[StoredRecord]:
        return self._group(wording(namespace, type, text))

    def keyed(self, namespace: str, key: str | None) -> list[StoredRecord]:
        return [] if key is None else self._group((namespace, key))

    def episodes_of(self, thread: str) -> list[StoredRecord]:
        return [self.records[id] for _, _, id in self._threads.get(thread, ())]

    def before(self, episode: StoredRecord) -> StoredRecord | None:
        """The episode said just before this one in its thread."""
        places = self._threads.get(episode.thread, [])
        at = bisect_left(places, _place(episode))
        return self.records[places[at - 1][2]] if at else None

    def turns_behind(self, facts: Iterable[StoredRecord]) -> set[str]:
        """The episodes in which these facts were said, with the replies, which often echo them."""
        found = set()
        for source in (source for fact in facts for source in fact.sources):
            if episode := self.records.get(source.id):
                found.add(episode.id)
                places = self._threads[episode.thread]
                for at in range(bisect_left(places, _place(episode)) + 1, len(places)):
                    reply = self.records[places[at][2]]
                    if reply.role == "user":
                        break
                    found.add(reply.id)
        return found

    def _group(self, name: tuple[str, ...]) -> list[StoredRecord]:
        if self._groups is None:
            self._groups = {}
            for fact in self.facts.values():
                _join(self._groups, fact)
        return [self.facts[id] for id in self._groups.get(name, ())]


def _join(groups: dict[tuple[str, ...], list[str]], fact: StoredRecord) -> None:
    for group in _groups_of(fact):
        groups.setdefault(group, []).append(fact.id)


def _groups_of(fact: StoredRecord) -> list[tuple[str, ...]]:
    same_words = wording(fact.namespace, fact.type, fact.text)
    return [same_words] if fact.key is None else [same_words, (fact.namespace, fact.key)]


def _place(episode: StoredRecord) -> _Place:
    return episode.timestamp, episode.seq or 0, episode.id


def _size(record: StoredRecord) -> int:
    text_bytes = record.text.__sizeof__() * (2 if record.sources else 1)  # a fact has a wording
    beside = len(record.vector or b"") + len(record.metadata) + _SOURCE_BYTES * len(record.sources)
    return _RECORD_OVERHEAD_BYTES + text_bytes + beside
