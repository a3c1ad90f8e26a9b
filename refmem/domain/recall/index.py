"""One user's active records, indexed in memory so that a search can find its candidates."""

from collections import Counter
from collections.abc import Iterable, Mapping
from operator import attrgetter

from refmem.domain.recall.candidates import MILD_FLOOR, NEAREST, Accepts, Candidates, Search
from refmem.domain.recall.document import Document, place_of
from refmem.domain.recall.postings import Postings
from refmem.domain.recall.query import read_query
from refmem.domain.recall.relevance import least_score
from refmem.domain.recall.scores import Scores
from refmem.domain.recall.sessions import Sessions
from refmem.domain.recall.signals import BRIEF_BYTES, LINK_SOURCES
from refmem.domain.recall.terms import fold
from refmem.domain.records import StoredRecord

_DOCUMENT_BYTES = 700
_INDEXED = attrgetter("type", "text", "key", "thread", "role", "speaker", "utc_offset")


class RecallIndex:
    """Records wait until a search needs them, so a process that only writes indexes nothing."""

    def __init__(self) -> None:
        self._waiting: dict[str, StoredRecord] = {}
        self._empty()

    def _empty(self) -> None:
        self._by_id: dict[str, Document] = {}
        self._by_slot: dict[int, Document] = {}
        self._slots = 0
        self._turns_by_speaker: Counter[str] = Counter()
        self._postings, self._sessions = Postings(), Sessions()

    @property
    def size_bytes(self) -> int:
        documents = _DOCUMENT_BYTES * (self._slots + len(self._waiting))
        return documents + self._postings.size_bytes(self._slots)

    def add(self, record: StoredRecord) -> None:
        """Add a record, or replace the one with its id."""
        if held := self._by_id.get(record.id):
            if (held.place, _INDEXED(held.record)) == (place_of(record), _INDEXED(record)):
                held.record = record  # It has gained a vector, for example.
                return
            self.remove(record.id)
        self._waiting[record.id] = record

    def remove(self, id: str) -> None:
        self._waiting.pop(id, None)
        if document := self._by_id.pop(id, None):
            del self._by_slot[document.slot]
            self._sessions.remove(document)
            self._postings.remove(document)
            self._turns_by_speaker -= Counter([document.record.speaker])
            if self._slots > 2 * len(self._by_id):  # The slots are mostly gaps, so start again.
                self._waiting |= {id: each.record for id, each in self._by_id.items()}
                self._empty()

    def speakers(self) -> dict[str, str]:
        """Each name under which something was said, with its folded form."""
        self._index_waiting()
        return {name: fold(name).strip() for name in self._turns_by_speaker if name}

    def candidates(
        self, search: Search, accepts: Accepts, similarities: Mapping[str, float]
    ) -> Candidates:
        """`similarities` are cosines by record id. Ids that the index does not hold are ignored."""
        speakers, now = self.speakers(), search.only.now
        query = read_query(
            search.text, speakers, lambda: self._sessions.today(now), self._postings.terms_of
        )
        scores = Scores(query.terms, self._postings, self._by_slot, self._slots)
        depth = len(self._by_id)
        if search.policy.decay_floor >= MILD_FLOOR:
            depth = min(depth, search.depth)

        by_keyword = _first(depth, scores.best_first(), accepts, search.counts)
        by_date = _first(depth, self._sessions.dated(query, now), accepts, search.counts)
        cosines = {self._by_id[id]: c for id, c in similarities.items() if id in self._by_id}
        by_meaning = {each: cosine for each, cosine in cosines.items() if accepts(each.record)}
        links = {
            source: scores.linked(source)
            for source in _first(LINK_SOURCES, by_keyword, accepts, search.counts)
            if source.text_bytes <= BRIEF_BYTES
        }

        found = {*by_keyword, *by_date, *by_meaning}.union(*links.values())
        before, after = self._sessions.around(found)
        nearby = found.union(before, after)
        return Candidates(
            query,
            depth,
            accepts,
            by_keyword,
            by_meaning,
            min(cosines.values()) - 0.01 if len(cosines) >= NEAREST else float("-inf"),
            by_date,
            links,
            before,
            after,
            {each: scores.by_slot[each.slot] for each in nearby},
            scores.rare_terms(nearby) if speakers else {},
            scores.term_worths,
            scores.confidence,
            0 if query.is_personal else least_score(scores.key_score(), len(self._by_id)),
        )

    def _index_waiting(self) -> None:
        for id, record in self._waiting.items():
            self._by_id[id] = self._by_slot[self._slots] = document = Document(record, self._slots)
            self._slots += 1
            self._sessions.add(document)
            self._postings.add(document)
            self._turns_by_speaker[record.speaker] += 1
        self._waiting.clear()


def _first(
    count: int, documents: Iterable[Document], accepts: Accepts, counts: Accepts | None
) -> list[Document]:
    """The filter applies before the cut, so it can never leave a result short (I3)."""
    chosen = []
    for document in documents:
        if accepts(document.record):
            chosen.append(document)
            count -= counts is None or counts(document.record)
            if count <= 0:
                break
    return chosen
