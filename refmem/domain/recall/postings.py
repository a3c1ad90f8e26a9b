"""The inverted index: which records hold a term, and how strongly.

A posting is one integer: the record's slot, and below it a byte for the term's BM25 strength.
"""

import sys
from array import array
from collections import Counter
from collections.abc import Sequence
from itertools import chain

from refmem.domain.extraction.wording import ASKED_AS
from refmem.domain.recall.bm25 import strength
from refmem.domain.recall.document import Document
from refmem.domain.recall.terms import fold, terms_of
from refmem.domain.recall.topics import topics
from refmem.domain.recall.word_parts import parts_of_record
from refmem.domain.records import StoredRecord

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
            found += topics().held_by.get(found[0], ())
        if word.isascii() and len(word) <= _MAX_WORD_CHARS:
            self[word] = found
        return found

    def count(self, record: StoredRecord) -> Counter[str]:
        words = _folded(record).split()
        terms = chain.from_iterable(map(self.__getitem__, words))
        return Counter(chain(terms, parts_of_record(record.text, words)))


class Postings:
    def __init__(self) -> None:
        self._postings: dict[str, array[int]] = {}
        self._columns: dict[str, tuple[array[int], int]] = {}  # and the postings that it has had
        self._words = _Words()
        self._term_bytes = 0
        self._postings_added = 0

    def size_bytes(self, slots: int) -> int:
        """This counts all the columns that there could be, since a search makes them."""
        columns = min(_MAX_COLUMNS, self._postings_added // COMMON_HOLDERS)
        terms = self._term_bytes + _WORD_BYTES * len(self._words)
        return (
            terms
            + _POSTING_BYTES * self._postings_added
            + columns * (_COLUMN_BYTES + slots * 9 // 4)
        )

    def add(self, document: Document) -> None:
        counts, once = self._words.count(document.record), _posting(document, 1)
        for term, count in counts.items():
            if (postings := self._postings.get(term)) is None:
                postings = self._postings[term] = array("I")
                self._term_bytes += _TERM_BYTES + sys.getsizeof(term)
            postings.append(once if count == 1 else _posting(document, count))
        self._postings_added += len(counts)

    def remove(self, document: Document) -> None:
        """This frees no bytes, since dicts and arrays keep their room. A new index does."""
        for term, count in self._words.count(document.record).items():
            postings, posting = self._postings[term], _posting(document, count)
            at = postings.index(posting)
            del postings[at]
            column, had = self._columns.pop(term, _NO_COLUMN)
            if not postings:
                del self._postings[term]
            elif at < had:
                column[document.slot] = 0
                self._columns[term] = column, had - 1
        self._words.clear()  # or the words of a forgotten record would stay (E4)

    def terms_of(self, word: str) -> tuple[str, ...]:
        found = self._words.get(word)  # a query's words are not kept
        return terms_of(word) if found is None else found

    def of(self, term: str) -> Sequence[int]:
        return self._postings.get(term, ())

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


def _posting(document: Document, count: int) -> int:
    return document.slot << 8 | int(MAX_STRENGTH * strength(count, document.text_bytes)) + 1
