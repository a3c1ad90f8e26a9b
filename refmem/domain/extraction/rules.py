"""Facts by rule: what a support agent must not forget, with no model.

A missed fact is still there as an episode, but a wrong one is pinned into every context. So where
the rules cannot tell, they stay silent. Within one message, the last plain value for a key wins.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from refmem.domain.extraction import names, vocabulary, wording
from refmem.domain.extraction.chinese import CHINESE
from refmem.domain.extraction.english import ENGLISH
from refmem.domain.extraction.grammar import (
    GUESS,
    WINDOW_CHARS,
    Frame,
    Grammar,
    clause_of,
    compiled,
    confidence,
    folded,
    is_clue,
    quotations,
    tidied,
)
from refmem.domain.extraction.orders import codes
from refmem.domain.extraction.said import ASKED_CHARS, Said
from refmem.domain.extraction.triggers import triggers
from refmem.domain.policy import FactPattern
from refmem.domain.records import CONFIDENT, EPISODE, Fact
from refmem.domain.replies import clipped, excerpt, one_line

_MAX_CHARS = 32 * 1024
_MAX_MATCHES = 50  # of one pattern in one message
_MAX_ANSWER_CHARS = 200
_EDGE_CHARS = 500
_STANDING = (
    r"from now on|going forward|in (?:the )?future|always|default|every ?time|usual|以后|今后|一律"
    r"|默认"
)
_SPELLING: dict[str, Callable[[str], str]] = {
    "name": names.spelled,
    "surname": names.spelled,
    "membership_tier": vocabulary.tier,
    "address": lambda address: address.replace(",\n", "\n").replace("\n", ", "),
    "payment_method": vocabulary.payment_method,
    "language": str.title,
}


class _Claim(NamedTuple):
    position: int
    kind: str
    value: str  # "" if the old value has ended
    confidence: float
    chinese: bool


def facts_by_rule(said: Said, patterns: Sequence[FactPattern] = ()) -> list[Fact]:
    text = excerpt(said.text, _MAX_CHARS)
    # The stars of a masked card would go with Markdown's.
    plain = text.replace("****", "....")
    claims = list(_claims(plain))
    if said.asked and len(text) <= _MAX_ANSWER_CHARS:
        stated = {claim.kind for claim in claims}
        claims += [claim for claim in _answers(said, plain) if claim.kind not in stated]
    facts = [_fact(claim, said.at) for claim in _settled(claims)]
    facts += [fact for pattern in patterns for fact in _own_facts(pattern, text)]
    return list({(fact.key or fact.text.casefold()): fact for fact in facts}.values())


def _grammars(text: str) -> tuple[Grammar, ...]:
    return (ENGLISH,) if text.isascii() or not re.search("[一-鿿]", text) else (ENGLISH, CHINESE)


def _claims(text: str) -> Iterator[_Claim]:
    present = triggers(text)
    sought = [
        (grammar, kind)
        for grammar in _grammars(text)
        for kind, gate in grammar.gates.items()
        if not any(map(present.isdisjoint, gate))
    ]
    if not sought:
        return
    text = clipped(tidied(text), _MAX_CHARS)  # one ligature can stand for 18 characters
    words, quoted = folded(text), quotations(text)
    for grammar, kind in sought:
        for frame in grammar.frames[kind]:
            if not compiled(frame.needs).search(words):
                continue
            for match in islice(compiled(frame.pattern).finditer(words), _MAX_MATCHES):
                if not any(match.start() in span for span in quoted):
                    yield from _claimed(grammar, kind, frame, match, text)


def _claimed(
    grammar: Grammar, kind: str, frame: Frame, match: re.Match[str], text: str
) -> Iterator[_Claim]:
    start, end = match.span("v" if match["v"] else "w")
    # The middle of a long message is most often pasted, and its "I" is someone else.
    if (frame.cue or kind == "name") and _EDGE_CHARS < start < len(text) - _EDGE_CHARS:
        return
    if not (value := frame.read(text[start:end])):
        return
    end = max(match.end(), start + len(value))
    before = match.string[max(0, match.start() - WINDOW_CHARS) : match.start()]
    words, after = match.string[match.start() : end], match.string[end : end + WINDOW_CHARS]
    if frame.cue:
        if not is_clue(grammar, frame, before, words, after):
            return
        opening, _ = clause_of(grammar, before, after)
        before, words = before.removesuffix(opening), opening + words
    firmness = confidence(grammar, before, words, after, frame.presupposed)
    if frame.guess and not re.search(_STANDING, before[-30:] + words + after[:30]):
        firmness = min(firmness, GUESS)  # "ship it to" and "I will pay by" may be for this once
    if not firmness:
        return
    if kind not in _SPELLING:
        values = codes(value, after)
    else:
        values = ["" if frame.ends else _SPELLING[kind](value)]
    for each in values:
        yield _Claim(start, kind, each, firmness, grammar.chinese)


def _answers(said: Said, answer: str) -> Iterator[_Claim]:
    """A short answer is read as the full sentence that it stands for."""
    present = triggers(said.asked[-ASKED_CHARS:])
    if ENGLISH.asking.isdisjoint(present) and CHINESE.asking.isdisjoint(present):
        return
    asked, answer = tidied(said.question), tidied(answer)
    question = folded(asked)
    for grammar in _grammars(asked):
        if compiled(grammar.agreement).match(folded(answer)):
            for confirmation, opening in grammar.confirmations:
                if (offer := compiled(confirmation).search(question)) and question.count("?") < 2:
                    yield from _claims(opening + asked[offer.start(1) : offer.end(1)])
            continue
        wanted = {k: q[1] for k, q in grammar.questions.items() if compiled(q[0]).search(question)}
        hedged = compiled(grammar.hedged_before).search(folded(answer))
        # Asked for two things, people give them in one line: "Ann Lee, 12345".
        parts = re.split(r"[,;\n]| and ", answer)[1:4]
        for kind, opening in wanted.items():
            for part in (answer, *(parts if len(wanted) > 1 or kind not in _SPELLING else ())):
                filler = compiled(grammar.answer_opening).match(folded(part.strip()))
                value = part.strip()[filler.end() if filler else 0 :]
                found = [c for c in _claims(opening + value) if c.kind == kind]
                if found and _is_all_of(found[0], opening + value):
                    yield from (c._replace(confidence=GUESS) if hedged else c for c in found)
                    break


def _is_all_of(claim: _Claim, sentence: str) -> bool:
    """Whether an answer stops at its value. "Write me a poem" does not say that I am Write."""
    if claim.kind not in ("name", "address"):
        return True
    rest = folded(sentence[claim.position + len(claim.value) :])
    return not re.match(r" (?!and\b|but\b|please|thank|i |my |now\b|here\b)[a-z\d]", rest)


def _settled(claims: list[_Claim]) -> list[_Claim]:
    """For each key a value beats an ending, a plain statement a guess, and later beats earlier."""
    best: dict[str, _Claim] = {}
    # There is no second address, 19 Mill Lane, within Flat 3, 19 Mill Lane.
    addresses = [claim for claim in claims if claim.kind == "address"]
    inner = {range(each.position + 1, each.position + len(each.value)) for each in addresses}
    for claim in sorted(claims, key=lambda c: (bool(c.value), c.confidence, c.position)):
        if claim.kind == "address" and any(claim.position in span for span in inner):
            continue
        best[claim.kind if claim.kind in wording.KEYS else claim.value.casefold()] = claim
    return sorted(best.values(), key=lambda claim: claim.position)


def _fact(claim: _Claim, at: float) -> Fact:
    if not claim.value:  # it supersedes the old value and, born expired, is never itself recalled
        text = wording.ended(claim.kind, claim.chinese)
        return Fact(text, claim.kind, confidence=claim.confidence, valid_until=at)
    return Fact(
        wording.stated(claim.kind, claim.value, claim.chinese),
        key=claim.kind if claim.kind in wording.KEYS else None,
        confidence=claim.confidence,
        pinned=claim.kind in wording.PINNED_KEYS and claim.confidence >= CONFIDENT,
    )


def _own_facts(own: FactPattern, text: str) -> Iterator[Fact]:
    """A user's pattern sees the text as it was typed, and is held to the same rules of mood."""
    matches = list(islice(re.finditer(own.pattern, text, re.IGNORECASE), _MAX_MATCHES))
    quoted = quotations(text) if matches else []
    for match in matches:
        start, end = match.span()
        before = folded(tidied(text[max(0, start - WINDOW_CHARS) : start] + "|"))[:-1]
        after = folded(tidied("|" + text[end : end + WINDOW_CHARS]))[1:]
        words = folded(tidied(match[0]))
        firmness = min(confidence(g, before, words, after, False) for g in _grammars(text))
        groups, named = match.groups(""), match.groupdict("")
        worded = one_line(own.text.format(*groups, **named))
        if worded and firmness and own.type != EPISODE and not any(start in q for q in quoted):
            key = one_line((own.key or "").format(*groups, **named)) or None
            pinned = own.pinned and firmness >= CONFIDENT
            yield Fact(clipped(worded, 2000), key, own.type, firmness, pinned)
