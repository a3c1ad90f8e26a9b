"""One query's keyword scores (BM25) for all of a user's records at once.

Python is slow at loops and fast at big integers. So the records' scores are the 16-bit lanes of
one integer, and a term that many records hold is added to them all by one multiplication. That is
why ten times the records do not take ten times as long.
"""

import math
import sys
from array import array
from collections.abc import Iterator, Mapping, Sequence
from operator import attrgetter

from refmem.domain.recall.document import Document
from refmem.domain.recall.postings import COMMON_HOLDERS, MAX_STRENGTH, Index, Scan
from refmem.domain.recall.terms import fold
from refmem.domain.recall.topics import MARK

RARITY_POWER = 1.4  # one rare word says more than two common ones
MAX_RARE_TERMS = 128
MAX_COMMON_TERMS = 6  # past the rarest few, a long query's common words are noise
LINK_HOLDERS = 6  # a term that no more records hold is as good as a name
LINK_SHARE = 40  # and at most one record in so many, since among a few records all terms are rare
LINK_DAMPING = 16  # so that one shared term is not yet a whole link

_TOTAL_WEIGHT = (0xFFFF - 0xFF) // MAX_STRENGTH  # so that no lane runs over into the next
_LEVELS = bytes(range(255, 0, -1))
_PLACE = attrgetter("place")


class Scores:
    def __init__(
        self,
        terms: Mapping[str, float],
        source: Index | Scan,
        entries: Mapping[int, Document],
        slots: int,
    ) -> None:
        self._terms, self._source, self.entries = terms, source, entries
        weighed = [
            (weight * self._rarity(postings), term, postings)
            for term, weight in terms.items()
            if (postings := source.postings(term))
        ]
        weighed.sort(reverse=True)
        many = max(COMMON_HOLDERS, len(entries) // 16)
        rare = [each for each in weighed if len(each[2]) <= many][:MAX_RARE_TERMS]
        common = [each for each in weighed if len(each[2]) > many][:MAX_COMMON_TERMS]
        total = sum([weight for weight, _, _ in rare + common]) or 1
        scale = (_TOTAL_WEIGHT - len(rare) - len(common)) / total  # with room to round each up

        self._rare = [(math.ceil(weight * scale), postings) for weight, _, postings in rare]
        lanes, one_by_one = 0, self._rare[:]
        for weight, term, postings in common:
            if isinstance(source, Index):
                lanes += math.ceil(weight * scale) * _number(source.column(term, slots))
            else:
                one_by_one.append((math.ceil(weight * scale), postings))
        self.scores = scores = _lanes(lanes, slots)  # by slot
        for whole_weight, postings in one_by_one:
            for posting in postings:
                scores[posting >> 8] += whole_weight * (posting & 255)
        # Where only a question's frame matches, the best match is a poor one.
        self.confidence = max([terms[term] for _, term, _ in weighed], default=1.0)
        self._worths: dict[int, int] = {}

    def tiers(self) -> Iterator[list[Document]]:
        """The records that match, in groups of nearly equal score: best group and newest first."""
        slots = len(self.scores)
        raised = _number(self.scores) + int.from_bytes(b"\xff\0" * slots, "little")
        high_bytes = raised.to_bytes(2 * slots, "little")[1::2]  # 0 only where nothing matched
        absent = _LEVELS.translate(None, high_bytes)
        for level in _LEVELS.translate(None, absent):
            tier, slot = [], -1
            while (slot := high_bytes.find(level, slot + 1)) >= 0:
                tier.append(self.entries[slot])
            tier.sort(key=_PLACE, reverse=True)
            yield tier

    def rare_terms(self) -> dict[int, int]:
        """By slot, a bit for each of the query's rare terms that the record holds."""
        held: dict[int, int] = {}
        for at, (_, postings) in enumerate(self._rare):
            bit = 1 << at
            for posting in postings:
                held[posting >> 8] = held.get(posting >> 8, 0) | bit
        return held

    def worth(self, bits: int) -> int:
        """What a record of typical length scores for holding those terms."""
        if bits and bits not in self._worths:
            at = bits.bit_length() - 1
            self._worths[bits] = self._rare[at][0] * MAX_STRENGTH // 2 + self.worth(bits ^ 1 << at)
        return self._worths.get(bits, 0)

    def linked(self, entry: Document) -> dict[Document, float]:
        """The matches that share rare terms with this one beyond the query's, each from 0 to 1."""
        most = min(LINK_HOLDERS, len(self.entries) // LINK_SHARE)
        words = fold(entry.record.text).split() if most > 1 else ()
        terms = {term for word in words for term in self._source.terms_of(word) if term[0] != MARK}
        shared: dict[int, float] = {}
        for term in sorted(terms.difference(self._terms)):
            if len(postings := self._source.few_postings(term, most)) > 1:
                weight = self._rarity(postings) / MAX_STRENGTH
                for posting in postings:
                    shared[posting >> 8] = shared.get(posting >> 8, 0) + weight * (posting & 255)
        whole = shared.pop(entry.slot, 0) + LINK_DAMPING
        return {
            self.entries[slot]: min(1.0, part / whole)
            for slot, part in shared.items()
            if self.scores[slot]
        }

    def _rarity(self, postings: Sequence[int]) -> float:
        return math.pow(math.log((len(self.entries) + 1) / (len(postings) + 0.5)), RARITY_POWER)


def _number(lanes: "array[int]") -> int:
    return int.from_bytes(lanes[::-1] if sys.byteorder == "big" else lanes, sys.byteorder)


def _lanes(number: int, slots: int) -> "array[int]":
    lanes = array("H", number.to_bytes(2 * slots, sys.byteorder))
    return lanes[::-1] if sys.byteorder == "big" else lanes
