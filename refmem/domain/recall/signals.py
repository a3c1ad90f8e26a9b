"""The formula: how well one record answers a query.

    relevance = (words + meaning + link + period + neighbours) × passage × wording × speaker × date

The parts of the sum are evidence that the record is about the query, on a scale where the best
keyword match is about 1. The factors only reorder: without evidence there is no hit (M5).

Between people, who have names, a turn is short and leans on those around it: "Yes, last week!".
With an assistant, turns stand alone, and those worth remembering are mostly the user's.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from refmem.domain.recall.candidates import Candidates
from refmem.domain.recall.document import Document
from refmem.domain.recall.query import Query

# Evidence.
MEANING = 0.75
LINK = 1.2
PERIOD = 0.3
REPLY = 0.5  # of the match of the question that a turn answers
EARLIER = 0.16  # of the turn two back, which is mostly the same speaker's
NEXT = 0.1
NEARBY_TERMS = 0.35  # of the query's terms that a turn lacks and its neighbours have

# Factors.
PASSAGE = 0.4  # gained in the session that matches most
OPENS = 1.25  # news comes first
ENDS_ASKING = 0.8
ABOUT_SELF = 1.1
TELLS_TIME, TELLS_WHEN = 1.15, 2.0
FACT = 1.3
NAMED_FIRST, NAMED_LATER = 2.1, 1.5
ASSISTANT, ASSISTANT_ON_USER = 0.5, 0.35
ON_THE_DATE, AROUND_THEN = 2.7, 1.5

REACH = 0.1  # a turn that is lent this much is a candidate, though it matches nothing itself
WEAK = 0.1  # a lesser match lends nothing
DAYS_TO_TELL = 7  # what happens on one day is often told on another
SHORT_BYTES = 200  # an assistant's question, and not an answer that closes with one
LINK_SOURCES = 2
BRIEF_BYTES = 120  # a record that says one thing

EVIDENCE = ("words", "meaning", "link", "period", "neighbours")
FACTORS = ("passage", "wording", "speaker", "date")

Weighed = tuple[float, Document, tuple[float, ...]]  # a relevance, whose, and the signals behind it


def contributions(signals: tuple[float, ...]) -> dict[str, float]:
    """What each signal adds to the relevance, or takes from it."""
    parts = {name: part for name, part in zip(EVIDENCE, signals, strict=False) if part}
    for name, factor in zip(FACTORS, signals[len(EVIDENCE) :], strict=True):
        if factor != 1:
            parts[name] = sum(parts.values()) * (factor - 1)
    return parts


def weigh(
    candidates: Candidates,
    found: Sequence[Document],
    meanings: Mapping[Document, float],
    dated: Sequence[Document],
) -> Iterator[Weighed]:
    """Weigh the best matches, and the records that they lead to.

    `meanings` run from 0 to 1, and `dated` are of the query's days.
    """
    query, scores = candidates.query, candidates.scores
    best = (max([scores[each] for each in found], default=0) or 1) / candidates.confidence
    matches = {each: MEANING * meaning for each, meaning in meanings.items()}
    matches |= {each: scores[each] / best + matches.get(each, 0.0) for each in found}
    between_people = any(_between_people(candidates, each) for each in found if each.record.speaker)
    talk = _Talk(candidates, matches, best) if between_people else None
    replies = {} if talk else _replies(candidates, found, matches)
    reached = talk.reached() if talk else replies
    links = _links(candidates, found, best)
    in_period = dict.fromkeys(dated, PERIOD)
    by_name, by_role = _voices(query)
    for each in dict.fromkeys((*found, *links, *dated, *reached)):
        words = scores[each] / best
        meaning = MEANING * meanings.get(each, 0.0)
        link, period = links.get(each, 0.0), in_period.get(each, 0.0)
        record = each.record
        if talk and record.speaker:
            neighbours, passage = talk.neighbours(each), talk.passages.get(each.session, 1.0)
            wording = _wording(candidates, each)
        else:
            neighbours, passage = replies.get(each, 0.0), 1.0
            wording = OPENS if _sets_the_scene(candidates, each) else 1.0
        speaker = by_name.get(record.speaker) or by_role.get(record.role, FACT)
        date = _date(each.day, query) if query.periods else 1.0
        yield (
            (words + meaning + link + period + neighbours) * passage * wording * speaker * date,
            each,
            (words, meaning, link, period, neighbours, passage, wording, speaker, date),
        )


class _Talk:
    """What the turns of a conversation between people lend each other."""

    def __init__(
        self, candidates: Candidates, matches: Mapping[Document, float], best: float
    ) -> None:
        self._candidates, self._best = candidates, best
        self._lent: dict[Document, float] = {}
        lent = self._lent
        sessions: dict[object, float] = {}
        for turn, match in matches.items():
            if not turn.record.speaker:
                continue
            sessions[turn.session] = sessions.get(turn.session, 0.0) + match**3
            if match < WEAK:
                continue
            if before := candidates.before.get(turn):
                lent[before] = lent.get(before, 0.0) + NEXT * match
            if after := candidates.after.get(turn):
                asks = (turn.wording or turn.read_wording()).asks
                lent[after] = lent.get(after, 0.0) + (REPLY if asks else NEXT) * match
                if later := candidates.after.get(after):
                    lent[later] = lent.get(later, 0.0) + EARLIER * match
        most = max(sessions.values()) or 1
        self.passages = {session: 1 + PASSAGE * each / most for session, each in sessions.items()}

    def reached(self) -> list[Document]:
        return [turn for turn, lent in self._lent.items() if lent >= REACH]

    def neighbours(self, turn: Document) -> float:
        held, nearby = self._candidates.rare_terms.get, 0
        for side in (self._candidates.before, self._candidates.after):
            if next_to_it := side.get(turn):
                nearby |= held(next_to_it, 0) | held(side.get(next_to_it, next_to_it), 0)
        lacking, worth = nearby & ~held(turn, 0), 0
        while lacking:
            bit = lacking.bit_length() - 1
            worth, lacking = worth + self._candidates.term_worths[bit], lacking ^ 1 << bit
        return self._lent.get(turn, 0.0) + NEARBY_TERMS * min(1.0, worth / self._best)


def _sets_the_scene(candidates: Candidates, turn: Document) -> bool:
    opens_session = turn.session is not None and turn not in candidates.before
    return opens_session and turn.text_bytes > BRIEF_BYTES


def _between_people(candidates: Candidates, turn: Document) -> bool:
    other = candidates.before.get(turn) or candidates.after.get(turn)
    return bool(other and other.record.speaker)


def _replies(
    candidates: Candidates, found: Iterable[Document], matches: Mapping[Document, float]
) -> dict[Document, float]:
    """With an assistant: "Rex", after "What is your dog called?", or the advice that is sought."""
    replies = {}
    for turn in found:
        if (reply := candidates.after.get(turn)) and reply.record.role != turn.record.role:
            if reply.record.role == "assistant":
                wanted = candidates.query.about_assistant
            else:
                wanted = turn.text_bytes <= SHORT_BYTES and turn.read_wording().ends_asking
            if wanted:
                replies[reply] = REPLY * matches[turn]
    return replies


def _links(candidates: Candidates, found: Sequence[Document], best: float) -> dict[Document, float]:
    """From "My phone is a Pixel 9" to "That Pixel 9 is a phone for photographers"."""
    links: dict[Document, float] = {}
    for source in found[:LINK_SOURCES]:
        weight = LINK * candidates.scores[source] / best
        for each, link in candidates.links.get(source, {}).items():
            links[each] = max(links.get(each, 0.0), weight * link)
    return links


def _voices(query: Query) -> tuple[dict[str, float], dict[str, float]]:
    """The factors of speakers by name, and of the rest by role."""
    named = {name: NAMED_LATER if at else NAMED_FIRST for at, name in enumerate(query.speakers)}
    assistant = ASSISTANT_ON_USER if query.about_user else ASSISTANT
    return named, {"user": 1.0, "assistant": 1.0 if query.about_assistant else assistant}


def _date(day: int, query: Query) -> float:
    factor = 1.0
    for first, last, exact in query.periods:
        if exact and first - 1 <= day <= last + 1:
            return ON_THE_DATE
        if first - 1 <= day <= last + (DAYS_TO_TELL if exact else 1):
            factor = AROUND_THEN
    return factor


def _wording(candidates: Candidates, turn: Document) -> float:
    _, ends_asking, tells_time, about_self = turn.wording or turn.read_wording()
    factor = 1.0 if candidates.before.get(turn) in candidates.before else OPENS
    if tells_time:
        factor *= TELLS_WHEN if candidates.query.asks_when else TELLS_TIME
    if ends_asking:
        factor *= ENDS_ASKING
    return factor * ABOUT_SELF if about_self else factor
