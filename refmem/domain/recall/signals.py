"""The formula: how well one record answers a query.

    relevance = (words + meaning + link + period + neighbours) × passage × wording × speaker × date

The parts of the sum are evidence that the record is about the query, on a scale where the best
keyword match is about 1. The factors only reorder: without evidence there is no hit (M5).

Between people, who have names, a turn is short and leans on those around it: "Yes, last week!".
With an assistant, turns stand alone, and those worth remembering are mostly the user's.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from refmem.domain.recall.document import Document
from refmem.domain.recall.query import Query
from refmem.domain.recall.scores import Scores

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
    query: Query,
    tally: Scores,
    found: Sequence[Document],
    meanings: Mapping[Document, float],
    dated: Sequence[Document],
) -> Iterator[Weighed]:
    """Weigh the best matches, and the records that they lead to.

    `meanings` run from 0 to 1, and `dated` are of the query's days.
    """
    scores = tally.scores
    best = (max([scores[entry.slot] for entry in found], default=0) or 1) / tally.confidence
    matches = {entry: MEANING * meaning for entry, meaning in meanings.items()}
    matches |= {entry: scores[entry.slot] / best + matches.get(entry, 0.0) for entry in found}
    talk = _Talk(tally, matches, best) if any(map(_between_people, found)) else None
    replies = {} if talk else _replies(query, found, matches)
    reached = talk.reached() if talk else replies
    links = _links(tally, found, best)
    in_period = dict.fromkeys(dated, PERIOD)
    by_name, by_role = _voices(query)
    for entry in dict.fromkeys((*found, *links, *dated, *reached)):
        words = scores[entry.slot] / best
        meaning = MEANING * meanings.get(entry, 0.0)
        link, period = links.get(entry, 0.0), in_period.get(entry, 0.0)
        record = entry.record
        if talk and record.speaker:
            neighbours, passage = talk.neighbours(entry), talk.passages.get(entry.session, 1.0)
            wording = _wording(entry, query)
        else:
            neighbours, passage = replies.get(entry, 0.0), 1.0
            wording = OPENS if _sets_the_scene(entry) else 1.0
        speaker = by_name.get(record.speaker) or by_role.get(record.role, FACT)
        date = _date(entry.day, query) if query.periods else 1.0
        yield (
            (words + meaning + link + period + neighbours) * passage * wording * speaker * date,
            entry,
            (words, meaning, link, period, neighbours, passage, wording, speaker, date),
        )


class _Talk:
    """What the turns of a conversation between people lend each other."""

    def __init__(self, tally: Scores, matches: Mapping[Document, float], best: float) -> None:
        self._tally, self._best, self._held = tally, best, tally.rare_terms()
        self._lent: dict[Document, float] = {}
        lent = self._lent
        sessions: dict[object, float] = {}
        for entry, match in matches.items():
            if not entry.record.speaker:
                continue
            sessions[entry.session] = sessions.get(entry.session, 0.0) + match**3
            if match < WEAK:
                continue
            if before := entry.before:
                lent[before] = lent.get(before, 0.0) + NEXT * match
            if after := entry.after:
                asks = (entry.wording or entry.read_wording()).asks
                lent[after] = lent.get(after, 0.0) + (REPLY if asks else NEXT) * match
                if later := after.after:
                    lent[later] = lent.get(later, 0.0) + EARLIER * match
        most = max(sessions.values()) or 1
        self.passages = {session: 1 + PASSAGE * each / most for session, each in sessions.items()}

    def reached(self) -> list[Document]:
        return [entry for entry, lent in self._lent.items() if lent >= REACH]

    def neighbours(self, entry: Document) -> float:
        held, nearby = self._held.get, 0
        if before := entry.before:
            nearby = held(before.slot, 0) | (held(before.before.slot, 0) if before.before else 0)
        if after := entry.after:
            nearby |= held(after.slot, 0) | (held(after.after.slot, 0) if after.after else 0)
        lent = self._lent.get(entry, 0.0)
        if lacking := nearby & ~held(entry.slot, 0):
            return lent + NEARBY_TERMS * min(1.0, self._tally.worth(lacking) / self._best)
        return lent


def _sets_the_scene(entry: Document) -> bool:
    return entry.before is None and entry.session is not None and entry.text_bytes > BRIEF_BYTES


def _between_people(entry: Document) -> bool:
    other = entry.before or entry.after
    return bool(entry.record.speaker and other and other.record.speaker)


def _replies(
    query: Query, found: Iterable[Document], matches: Mapping[Document, float]
) -> dict[Document, float]:
    """With an assistant: "Rex", after "What is your dog called?", or the advice that is sought."""
    replies = {}
    for entry in found:
        if (reply := entry.after) and reply.record.role != entry.record.role:
            if reply.record.role == "assistant":
                wanted = query.about_assistant
            else:
                wanted = entry.text_bytes <= SHORT_BYTES and entry.read_wording().ends_asking
            if wanted:
                replies[reply] = REPLY * matches[entry]
    return replies


def _links(tally: Scores, found: Sequence[Document], best: float) -> dict[Document, float]:
    """From "My phone is a Pixel 9" to "That Pixel 9 is a phone for photographers"."""
    links: dict[Document, float] = {}
    for source in found[:LINK_SOURCES]:
        if source.text_bytes <= BRIEF_BYTES:
            weight = LINK * tally.scores[source.slot] / best
            for entry, link in tally.linked(source).items():
                links[entry] = max(links.get(entry, 0.0), weight * link)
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


def _wording(entry: Document, query: Query) -> float:
    _, ends_asking, tells_time, about_self = entry.wording or entry.read_wording()
    factor = 1.0 if entry.before and entry.before.before else OPENS
    if tells_time:
        factor *= TELLS_WHEN if query.asks_when else TELLS_TIME
    if ends_asking:
        factor *= ENDS_ASKING
    return factor * ABOUT_SELF if about_self else factor
