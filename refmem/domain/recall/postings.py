"""Which records hold a term, and how strongly: the part of BM25 that depends on the record.

The first query reads through the texts for its own few terms, and only a second one builds the
index. So a process that asks once never pays for the rest of the vocabulary. Both ways give the
same answers (M5).

A posting is one integer: the record's slot, and below it a byte for the strength.
"""

import sys
from array import array
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain

from refmem.domain.extraction.wording import ASKED_AS
from refmem.domain.recall.document import Document
from refmem.domain.recall.english import beginnings
from refmem.domain.recall.terms import fold, is_unspaced, terms_of
from refmem.domain.recall.topics import TOPICS
from refmem.domain.records import StoredRecord

K1 = 0.7
B = 0.5
# A fixed length in place of BM25's average, so that a new record changes no other's strength.
TYPICAL_BYTES = 200
MAX_STRENGTH = 63
COMMON_HOLDERS = 64  # no term with fewer is worth a column

_MAX_COLUMNS = 200
_MAX_WORD_CHARS = 24
_COLUMN_BYTES = 250
_POSTING_BYTES = 5
_TERM_BYTES = 190
_WORD_BYTES = 260
_NO_COLUMN = array("H"), 0


class _Words(dict[str, tuple[str, ...]]):
    """The terms and topics of each folded word, so that none is stemmed twice."""

    def __missing__(self, word: str) -> tuple[str, ...]:
        found = terms_of(word)
        if len(found) == 1:
            found += TOPICS.held_by.get(found[0], ())
        if word.isascii() and len(word) <= _MAX_WORD_CHARS:
            self[word] = found
        return found

    def count(self, record: StoredRecord) -> Counter[str]:
        return Counter(chain.from_iterable(map(self.__getitem__, _folded(record).split())))


class Scan:
    """Finds a term by reading. It lasts for one query."""

    def __init__(self, entries: Iterable[Document]) -> None:
        self._entries = list(entries)
        texts = [_folded(entry.record) for entry in self._entries]
        self._text = "".join(texts)
        self._ends = list(accumulate(map(len, texts)))
        self._words = _Words()
        self._read: dict[str, list[int]] = {}  # a topic's stems are often the query's own too

    def terms_of(self, word: str) -> tuple[str, ...]:
        return self._words[word]

    def postings(self, term: str) -> Sequence[int]:
        stems = TOPICS.stems.get(term, [term])
        self._read |= {each: list(self._holders(each)) for each in stems if each not in self._read}
        counts = Counter(chain.from_iterable(map(self._read.__getitem__, stems)))
        return [_posting(self._entries[at], count) for at, count in counts.items()]

    def few_postings(self, term: str, most: int) -> Sequence[int]:
        """As `postings`, but none if there are more than `most`."""
        counts: Counter[int] = Counter()
        for at in self._holders(term):
            counts[at] += 1
            if len(counts) > most:
                return ()
        return [_posting(self._entries[at], count) for at, count in counts.items()]

    def _holders(self, term: str) -> Iterator[int]:
        """For each time that the term occurs, the position of the entry."""
        text, ends, words, unspaced = self._text, self._ends, self._words, is_unspaced(term)
        for clue in [term] if unspaced else [f" {beginning}" for beginning in beginnings(term)]:
            at = 0
            while at := text.find(clue, at) + 1:
                if unspaced or term in words[text[at : text.find(" ", at)]]:
                    yield bisect_left(ends, at)


class Index:
    """Finds a term by looking it up."""

    def __init__(self) -> None:
        self._postings: dict[str, array[int]] = {}
        self._columns: dict[str, tuple[array[int], int]] = {}  # and the postings that it has had
        self._words = _Words()
        self._term_bytes = 0
        self._postings_added = 0

    def size_bytes(self, slots: int) -> int:
        """With room for all the columns, since it is a query that makes one."""
        columns = min(_MAX_COLUMNS, self._postings_added // COMMON_HOLDERS)
        terms = self._term_bytes + _WORD_BYTES * len(self._words)
        return (
            terms
            + _POSTING_BYTES * self._postings_added
            + columns * (_COLUMN_BYTES + slots * 9 // 4)
        )

    def add(self, entry: Document) -> None:
        counts, once = self._words.count(entry.record), _posting(entry, 1)
        for term, count in counts.items():
            if (postings := self._postings.get(term)) is None:
                postings = self._postings[term] = array("I")
                self._term_bytes += _TERM_BYTES + sys.getsizeof(term)
            postings.append(once if count == 1 else _posting(entry, count))
        self._postings_added += len(counts)
        if entry.record.speaker:  # a query reads that of a hundred such turns, so spare it the work
            entry.read_wording()

    def remove(self, entry: Document) -> None:
        """It frees no bytes, since dicts and arrays keep their room. A new index does."""
        for term, count in self._words.count(entry.record).items():
            postings, posting = self._postings[term], _posting(entry, count)
            at = postings.index(posting)
            del postings[at]
            column, had = self._columns.pop(term, _NO_COLUMN)
            if not postings:
                del self._postings[term]
            elif at < had:
                column[entry.slot] = 0
                self._columns[term] = column, had - 1
        self._words.clear()  # or the words of a forgotten record would stay (E4)

    def terms_of(self, word: str) -> tuple[str, ...]:
        found = self._words.get(word)  # a query's words are not kept
        return terms_of(word) if found is None else found

    def postings(self, term: str) -> Sequence[int]:
        return self._postings.get(term, ())

    def few_postings(self, term: str, most: int) -> Sequence[int]:
        found = self._postings.get(term, ())
        return found if len(found) <= most else ()

    def column(self, term: str, slots: int) -> "array[int]":
        """The term's strength in every slot."""
        column, had = self._columns.pop(term) if term in self._columns else (array("H"), 0)
        postings = self._postings[term]
        if had < len(postings):
            column.frombytes(bytes(2 * (slots - len(column))))
            for posting in postings[had:]:
                column[posting >> 8] = posting & 255
        if len(self._columns) >= _MAX_COLUMNS:
            del self._columns[next(iter(self._columns))]
        self._columns[term] = column, len(postings)
        return column


def _folded(record: StoredRecord) -> str:
    """A turn is found by its speaker too, and a fact by its key."""
    beside = record.speaker if record.key is None else ASKED_AS.get(record.key, record.key)
    return fold(f"{beside} {record.text}" if beside else record.text)


def _posting(entry: Document, count: int) -> int:
    length = entry.text_bytes / TYPICAL_BYTES
    return entry.slot << 8 | int(MAX_STRENGTH * count / (count + K1 * (1 - B + B * length))) + 1
