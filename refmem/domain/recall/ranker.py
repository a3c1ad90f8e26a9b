"""One user's active records, kept ready to be ranked."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Mapping
from operator import attrgetter

from refmem.domain.policy import Policy
from refmem.domain.recall.document import Document, day_of, place_of
from refmem.domain.recall.postings import Index, Scan
from refmem.domain.recall.query import Query, in_first_person, read_query
from refmem.domain.recall.ranking import Closeness, Ranking
from refmem.domain.recall.scores import Scores
from refmem.domain.recall.terms import fold
from refmem.domain.records import StoredRecord

MAX_PERIOD_RECORDS = 64

_ENTRY_BYTES = 700
_INDEXED = attrgetter("type", "text", "key", "thread", "role", "speaker", "utc_offset")
_PLACE = attrgetter("place")


class Ranker:
    """Records wait until a query needs them, so a process that only writes does no more work."""

    def __init__(self) -> None:
        self._waiting: dict[str, StoredRecord] = {}
        self._asked = False
        self._empty()

    def __del__(self) -> None:
        self._unlink()

    def _unlink(self) -> None:
        """Neighbours point at each other, and would keep their texts until a full collection."""
        for entry in self._by_slot.values():
            entry.before = entry.after = None

    def _empty(self) -> None:
        self._by_id: dict[str, Document] = {}
        self._by_slot: dict[int, Document] = {}
        self._slots = 0
        self._days: dict[int, dict[object, list[Document]]] = {}  # and within each, by session
        self._turns_by_speaker: Counter[str] = Counter()
        self._speakers: dict[str, str] = {}  # each name, and its folded form
        self._index: Index | None = None

    @property
    def size_bytes(self) -> int:
        indexed = self._index.size_bytes(self._slots) if self._index else 0
        return indexed + _ENTRY_BYTES * (self._slots + len(self._waiting))

    def add(self, record: StoredRecord) -> None:
        """Add a record, or replace the one with its id."""
        if entry := self._by_id.get(record.id):
            if (entry.place, _INDEXED(entry.record)) == (place_of(record), _INDEXED(record)):
                entry.record = record  # it has gained a vector, say
                return
            self.remove(record.id)
        self._waiting[record.id] = record

    def remove(self, id: str) -> None:
        self._waiting.pop(id, None)
        if entry := self._by_id.pop(id, None):
            del self._by_slot[entry.slot]
            self._unseat(entry)
            if self._index:
                self._index.remove(entry)
            if self._slots > 2 * len(self._by_id):  # mostly gaps by now, so start again
                self._waiting |= {id: each.record for id, each in self._by_id.items()}
                self._unlink()
                self._empty()

    def catch_up(self) -> None:
        """Do the work that grows `size_bytes`, so that ranking will not."""
        if self._asked and self._index is None:
            self._index = Index()
            for entry in self._by_id.values():
                self._index.add(entry)
        for id, record in self._waiting.items():
            self._by_id[id] = self._by_slot[self._slots] = entry = Document(record, self._slots)
            self._slots += 1
            self._seat(entry)
            if self._index:
                self._index.add(entry)
        self._waiting.clear()

    def embedding_query(self, query: str) -> str:
        self.catch_up()
        return in_first_person(query, self._speakers)

    def ranking(
        self,
        text: str,
        now: float,
        policy: Policy,
        similarities: Mapping[str, float],
        threshold: float,
    ) -> Ranking:
        """`similarities` are cosines by record id. Ids that it does not hold are ignored."""
        self.catch_up()
        self._asked = True
        source = self._index or Scan(self._by_id.values())
        query = read_query(text, self._speakers, lambda: self._today(now), source.terms_of)
        cosines = {self._by_id[id]: c for id, c in similarities.items() if id in self._by_id}
        dated = self._dated(query, now) if query.periods else []
        tally = Scores(query.terms, source, self._by_slot, self._slots)
        return Ranking(query, tally, Closeness(cosines, threshold), dated, now, policy)

    def _today(self, now: float) -> int:
        """In the zone in which the user last spoke."""
        sessions = self._days[max(self._days)].values() if self._days else ()
        last = max((turns[-1] for turns in sessions), key=_PLACE, default=None)
        return day_of(now, last.record.utc_offset if last else 0)

    def _dated(self, query: Query, now: float) -> list[Document]:
        """The records of the query's days, newest first, where the date alone says enough.

        It does not in "what shall I cook today", nor for days on which much was said.
        """
        periods = query.periods
        if query.has_subject:
            today = self._today(now)
            periods = [period for period in periods if period.last < today]
        sessions = [
            turns
            for first, last, _ in periods
            for day in self._days
            if first <= day <= last
            for turns in self._days[day].values()
        ]
        if query.has_subject and sum(map(len, sessions)) > MAX_PERIOD_RECORDS:
            return []
        return sorted({entry for turns in sessions for entry in turns}, key=_PLACE, reverse=True)

    def _seat(self, entry: Document) -> None:
        turns = self._days.setdefault(entry.day, {}).setdefault(entry.session, [])
        at = len(turns)
        if at and entry.place < turns[-1].place:
            at = bisect_left(turns, entry.place, key=_PLACE)
        if entry.session:
            if at:
                entry.before, turns[at - 1].after = turns[at - 1], entry
            if at < len(turns):
                entry.after, turns[at].before = turns[at], entry
        turns.insert(at, entry)
        if speaker := entry.record.speaker:
            self._turns_by_speaker[speaker] += 1
            if speaker not in self._speakers:
                self._speakers[speaker] = fold(speaker).strip()

    def _unseat(self, entry: Document) -> None:
        sessions = self._days[entry.day]
        turns = sessions[entry.session]
        del turns[bisect_left(turns, entry.place, key=_PLACE)]
        if entry.before:
            entry.before.after = entry.after
        if entry.after:
            entry.after.before = entry.before
        if not turns:
            del sessions[entry.session]
        if not sessions:
            del self._days[entry.day]
        if speaker := entry.record.speaker:
            self._turns_by_speaker[speaker] -= 1
            if not self._turns_by_speaker[speaker]:
                del self._turns_by_speaker[speaker], self._speakers[speaker]
