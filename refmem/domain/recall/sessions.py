"""Where each record stands in time. A session is the turns of one thread on one day."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from itertools import pairwise
from operator import attrgetter

from refmem.domain.recall.document import Document, day_of
from refmem.domain.recall.query import Query

MAX_PERIOD_RECORDS = 64
NEIGHBOURS = 4  # how many turns away from a match the signals can look, between people

Links = dict[Document, Document]
_PLACE = attrgetter("place")


class Sessions:
    def __init__(self) -> None:
        self._days: dict[int, dict[object, list[Document]]] = {}  # and within each, by session
        self._before: Links = {}
        self._after: Links = {}

    def add(self, document: Document) -> None:
        turns = self._days.setdefault(document.day, {}).setdefault(document.session, [])
        at = bisect_left(turns, document.place, key=_PLACE)
        turns.insert(at, document)
        if document.session:
            self._link(turns[max(0, at - 1) : at + 2])

    def remove(self, document: Document) -> None:
        sessions = self._days[document.day]
        turns = sessions[document.session]
        del turns[bisect_left(turns, document.place, key=_PLACE)]
        before, after = self._before.pop(document, None), self._after.pop(document, None)
        if before:
            del self._after[before]
        if after:
            del self._before[after]
        self._link([each for each in (before, after) if each])
        if not turns:
            del sessions[document.session]
        if not sessions:
            del self._days[document.day]

    def around(self, documents: Iterable[Document]) -> tuple[Links, Links]:
        """The turns before and after each of these: one each way, or more between people."""
        before: Links = {}
        after: Links = {}
        for document in documents:
            first = last = document
            for _ in range(NEIGHBOURS if document.record.speaker else 1):
                if earlier := self._before.get(first):
                    before[first], after[earlier], first = earlier, first, earlier
                if later := self._after.get(last):
                    after[last], before[later], last = later, last, later
        return before, after

    def today(self, now: float) -> int:
        """The day in the time zone in which the user last spoke."""
        sessions = self._days[max(self._days)].values() if self._days else ()
        last = max((turns[-1] for turns in sessions), key=_PLACE, default=None)
        return day_of(now, last.record.utc_offset if last else 0)

    def dated(self, query: Query, now: float) -> list[Document]:
        """The records of the query's days, newest first, where the date alone says enough.

        It does not in "what shall I cook today", nor for days on which much was said.
        """
        periods = query.periods
        if periods and query.has_subject:
            today = self.today(now)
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
        return sorted({each for turns in sessions for each in turns}, key=_PLACE, reverse=True)

    def _link(self, turns: Sequence[Document]) -> None:
        for earlier, later in pairwise(turns):
            self._after[earlier], self._before[later] = later, earlier
