"""One query's BM25 scores for all of a user's records at once. `bm25` has the plain formula.

Python is slow at loops and fast at big integers. So the scores are whole numbers, held as the
16-bit lanes of one integer, and a term that many records hold is added to them all by one
multiplication. That is why ten times the records do not take ten times as long.
"""

import math
import sys
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from operator import attrgetter

from refmem.domain.recall.bm25 import TYPICAL_STRENGTH, rarity
from refmem.domain.recall.document import Document
from refmem.domain.recall.postings import COMMON_HOLDERS, MAX_STRENGTH, Postings
from refmem.domain.recall.relevance import KEY_TERMS
from refmem.domain.recall.terms import fold
from refmem.domain.recall.topics import MARK
from refmem.domain.recall.word_parts import PART_MARK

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
        source: Postings,
        documents: Mapping[int, Document],
        slots: int,
    ) -> None:
        self._terms, self._source, self._documents = terms, source, documents
        weighed = [
            (weight * self._rarity(postings), term, postings)
            for term, weight in terms.items()
            if (postings := source.of(term))
        ]
        weighed.sort(reverse=True)
        many = max(COMMON_HOLDERS, len(documents) // 16)
        rare = [each for each in weighed if len(each[2]) <= many][:MAX_RARE_TERMS]
        common = [each for each in weighed if len(each[2]) > many][:MAX_COMMON_TERMS]
        total = sum([weight for weight, _, _ in rare + common]) or 1
        scale = (_TOTAL_WEIGHT - len(rare) - len(common)) / total  # with room to round each up

        self._scale = scale
        self._rare = [(math.ceil(weight * scale), postings) for weight, _, postings in rare]
        self.term_worths = [weight * MAX_STRENGTH // 2 for weight, _ in self._rare]
        lanes = sum([math.ceil(w * scale) * _number(source.column(t, slots)) for w, t, _ in common])
        self.by_slot = scores = _lanes(lanes, slots)
        for whole_weight, postings in self._rare:
            for posting in postings:
                scores[posting >> 8] += whole_weight * (posting & 255)
        # Where only a question's frame matches, the best match is a poor one.
        self.confidence = max([terms[term] for _, term, _ in weighed], default=1.0)

    def key_score(self) -> float:
        """The score of a record of typical length that holds just the query's rarest terms."""
        worths = [
            weight * self._rarity(postings)
            for term, weight in self._terms.items()
            # Only records in other languages have word parts, and a topic is no word at all.
            if (postings := self._source.of(term)) or term[0] not in (MARK, PART_MARK)
        ]
        return sum(sorted(worths)[-KEY_TERMS:]) * self._scale * MAX_STRENGTH * TYPICAL_STRENGTH

    def best_first(self) -> Iterator[Document]:
        """The records that match. Of those with nearly equal scores, the newest comes first."""
        slots = len(self.by_slot)
        raised = _number(self.by_slot) + int.from_bytes(b"\xff\0" * slots, "little")
        high_bytes = raised.to_bytes(2 * slots, "little")[1::2]  # 0 only where nothing matched
        absent = _LEVELS.translate(None, high_bytes)
        for level in _LEVELS.translate(None, absent):
            tier, slot = [], -1
            while (slot := high_bytes.find(level, slot + 1)) >= 0:
                tier.append(self._documents[slot])
            tier.sort(key=_PLACE, reverse=True)
            yield from tier

    def rare_terms(self, documents: Iterable[Document]) -> dict[Document, int]:
        """For each of these, a bit for each of the query's rare terms that it holds."""
        held: dict[int, int] = {}
        for at, (_, postings) in enumerate(self._rare):
            bit = 1 << at
            for posting in postings:
                held[posting >> 8] = held.get(posting >> 8, 0) | bit
        return {each: held[each.slot] for each in documents if each.slot in held}

    def linked(self, document: Document) -> dict[Document, float]:
        """The matches that share rare terms with this one beyond the query's, each from 0 to 1."""
        most = min(LINK_HOLDERS, len(self._documents) // LINK_SHARE)
        words = fold(document.record.text).split() if most > 1 else ()
        terms = {term for word in words for term in self._source.terms_of(word) if term[0] != MARK}
        shared: dict[int, float] = {}
        for term in sorted(terms.difference(self._terms)):
            if 1 < len(postings := self._source.of(term)) <= most:
                weight = self._rarity(postings) / MAX_STRENGTH
                for posting in postings:
                    shared[posting >> 8] = shared.get(posting >> 8, 0) + weight * (posting & 255)
        whole = shared.pop(document.slot, 0) + LINK_DAMPING
        return {
            self._documents[slot]: min(1.0, part / whole)
            for slot, part in shared.items()
            if self.by_slot[slot]
        }

    def _rarity(self, postings: Sequence[int]) -> float:
        return rarity(len(postings), len(self._documents))


def _number(lanes: "array[int]") -> int:
    return int.from_bytes(lanes[::-1] if sys.byteorder == "big" else lanes, sys.byteorder)


def _lanes(number: int, slots: int) -> "array[int]":
    lanes = array("H", number.to_bytes(2 * slots, sys.byteorder))
    return lanes[::-1] if sys.byteorder == "big" else lanes
