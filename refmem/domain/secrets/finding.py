"""Where the secrets in one text are.

Card numbers, some national id numbers and keys with an issuer's prefix are known by their form.
Any other secret needs a label, and the further away the label is, the more the value must show:

- Directly after the label, or as the whole answer to a request, any value of the kind is a secret.
- Near the label, or anywhere in the answer to a request, a typical value is.
- A few messages after the label, a typical value is if it is offered, as in "try 4821".

A value with a label of another sort, as in "order 4821", or with a unit, is never a secret.
Each search around a value reads a fixed number of characters, so the time is linear in the text.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from refmem.domain.secrets import kinds
from refmem.domain.secrets.kinds import OTHER_LABEL, Kind, words

MASK = "****"
_BEFORE_CHARS = 40  # how far a label reaches backwards
_REACH_CHARS = 120  # and how far forwards
_ANSWER_CHARS = 600  # a request is at the end of one message, and its answer opens the next

_NUMBER = r"(?:[ _]?(?:(?:number|num|code|id)\b|no\b\.?)|[号號]?[码碼]?)"
_IS = r"(?:is|was|are|'s|’s|[:=：]|就?是|[为為])"
_GAP = r"(?:[\s\"'`“‘「#\\(]|(?<!\*)\*\*(?!\*)){0,6}"  # quotation marks and bold, but no mask
_JOINED = rf"(?i:{_NUMBER}{_GAP}(?:{_IS}{_GAP}){{0,2}})"
_ASSIGNED = (  # "…for the router is", "…to"
    rf"(?i)(?: (?:for|to|on|of|at)(?: [\w'’-]+){{1,4}}?)?{_GAP}(?:(?:{_IS}|to|as|- |will be"
    rf"|(?:has been|is|was) \w+ (?:to|as)|已?[改换设][置定]?[成为為]了?)"
    rf"(?: now| still| just)?{_GAP}){{1,2}}"
)
_OFFERED = rf"(?i)(?:^|{_IS}|\b(?:its|be|to|either|try|maybe)|\d\S* ?(?:or|或者?)|试试|成){_GAP}$"
_NAMED_AFTER = r"(?i) (?:is|as) (?:my|the) |就?是我?的"
_CLAUSE_END = r"[\"'`”’」]|\s*(?:$|[\n.,;!)，。；！])| (?:and|but|if|so)\b"
_UNIT = r" ?" + words(
    r"dollars?|bucks|euros?|pounds|yuan|usd|eur|rmb|credits?|miles|points|times|[ap]m|[a-z]{0,2}bits?"
    r"|(?:\w+ ){1,2}(?:st|street|ave|avenue|road|rd|drive|lane)",
    "[元块円年米]|公里|积分",
)
_DATED = r"(?i)\b(?:in|since|from|of|until|born|\d\d?(?:st|nd|rd|th)?,?) (?:19|20)\d\d$"
# What people say of a password, or reply to a request for one, other than the password.
_ORDINARY = (
    r"(?i:[\w-]+(?:ed|ing|ly|less|[ai]ble|ful|ive)|(?:in|un)?(?:correct|valid|secure|safe|known)"
    r"|wrong|right|weak|strong|long|short|empty|blank|fine|good|bad|lost|stolen|gone|broken|secret"
    r"|private|different|same|old|new|set|reset|sent|forgot(?:ten)?|easy|hard|simple|important"
    r"|necessary|optional|ready|mine|that|this|what|why|how|here|there|not|none|null|true|false|str"
    r"|string|password|match|change|continue|log-?in|work|use|you|yes|yeah|yep|nope|okay|sure|thanks"
    r"|please|sorry|wait|done|help|hello|cancel|stop|later|never|again|bye)!*"
)
_PASSPHRASE = (  # three or more bare words, none of which could make them a sentence
    r"(?<=[s:] )(?:(?!(?:the|and|but|for|not|too|was|has|all|any|our|its|now|one|you\w*|th[aei]\w+"
    r"|wh\w+|some\w+|very|just|still|also|with|from|about|over|under|\w+(?:ed|ing|ly))\b)"
    r"[a-z]{3,12}(?: |(?=[.,\n]|$))){3,8}(?<! )"
)
_REQUEST = (
    r"(?i)[?？:：]|\b(?:please|enter|provide|need|tell|give|send|confirm|type)\b|[请請]|提供|输入"
)
_WARNING = r"(?i)\b(?:never|not|don.t|won.t|forgot\w*|to reset)\b|不要|不会|勿|忘"
_SENTENCES = r"[^.!?。！？\n]+[?？]?"
_CARD_LABEL = words(r"card|visa|amex|mastercard|cc", "卡")
_LONG_NUMBER = r"\d(?:(?:[\s.-]{0,3}\d){8}|\d ?\d\d ?[A-D])"
_KEY_SIGN = r"[-_.A][-A-Za-z0-9_]{12}|-----B"


class Secret(NamedTuple):
    start: int
    end: int
    shown: str = MASK


def requests_in(text: str) -> str:
    """The sentences in which the assistant asks for something. A few bare words are a prompt."""
    return " ".join(
        sentence
        for sentence in re.findall(_SENTENCES, text[-_ANSWER_CHARS:])
        if re.search(_REQUEST, sentence) or (sentence.isascii() and len(sentence.split()) <= 4)
        if not re.search(_WARNING, sentence)
    )


def by_form(text: str, names: tuple[str, ...], question: str) -> Iterator[Secret]:
    """`question` is the assistant's message that the text answers, or is empty."""
    if "key" in names and re.search(_KEY_SIGN, text):
        yield from (Secret(*key.span()) for key in re.finditer(kinds.ISSUED_KEY, text))
    if "password" in names and "://" in text:
        yield from (Secret(*url.span(1)) for url in re.finditer(kinds.URL_PASSWORD, text))
    if not re.search(_LONG_NUMBER, text):
        return
    for number in re.finditer(kinds.NATIONAL_ID, text) if "national_id" in names else ():
        if not _is_something_else(number) and not _answers_another(number, question):
            yield Secret(*number.span())
    for number in re.finditer(kinds.CARD_NUMBER, text) if "card" in names else ():
        digits = re.sub(r"\D", "", number[1])
        if _is_card(number, digits, question):
            yield Secret(*number.span(1), MASK + digits[-4:])
            if number[2]:
                yield Secret(*number.span(2))


def by_label(text: str, kind: Kind) -> Iterator[Secret]:
    """The secrets directly after each label of this kind, and then those near one."""
    reaches: list[tuple[int, int]] = []
    links = (_ASSIGNED, _JOINED) if kind.name == "password" else (_JOINED,)
    for label in re.finditer(kind.label, text):
        for link in links:
            linked = re.compile(link).match(text, label.end(), label.end() + _REACH_CHARS)
            if linked and (value := _value_at(text, linked.end(), kind, link is _ASSIGNED)):
                yield value
                break
        start, end = max(0, label.start() - _BEFORE_CHARS), label.end() + _REACH_CHARS
        if reaches and start <= reaches[-1][1]:
            start = reaches.pop()[0]
        reaches.append((start, end))
    for near in (value for start, end in reaches for value in _typical(text, kind, start, end)):
        # Codes of many sorts stand near a word such as "key", so those must also be offered.
        named_after = re.compile(_NAMED_AFTER).match(text, near.end())
        if kind.name in ("pin", "card") or named_after or _is_offered(near):
            yield Secret(*near.span())


def in_answer(text: str, kind: Kind, requests: str) -> Iterator[Secret]:
    """The secrets in the answer to a request for one of this kind."""
    lead = re.match(rf"(?i)(?:(?:sure|ok|okay|yes)\W+)?(?:it{_IS}|it is|its|是)?{_GAP}", text)
    value = lead and _value_at(text, lead.end(), kind, assigned=True)
    is_all = value and re.fullmatch(r"\W{0,3}", text[value.end :])
    if value and is_all and not (text.isdigit() and re.search(OTHER_LABEL, requests)):
        yield value
    yield from (Secret(*each.span()) for each in _typical(text, kind, 0, _ANSWER_CHARS))


def offered_late(text: str, kind: Kind, question: str) -> Iterator[Secret]:
    """The secrets in a message that comes a few after the label."""
    for value in _typical(text, kind, 0, _ANSWER_CHARS):
        is_year = re.fullmatch(r"(?:19|20)\d\d", value[0])
        if _is_offered(value) and not (is_year or _answers_another(value, question)):
            yield Secret(*value.span())


def repeats(text: str, secret: str) -> Iterator[Secret]:
    """Where the text repeats a secret that an earlier message gave."""
    if secret in text:
        for value in re.finditer(rf"(?<![A-Za-z\d_*$-]){re.escape(secret)}(?![A-Za-z\d_])", text):
            if not _is_something_else(value):
                yield Secret(*value.span())


def _value_at(text: str, start: int, kind: Kind, assigned: bool) -> Secret | None:
    """`assigned` says that a value is due here, as it is after "my password is"."""
    if kind.name != "password":
        value = re.compile(kind.value).match(text, start)
        return Secret(*value.span()) if value and not _has_unit(value) else None
    if assigned and text[start - 1 : start] in tuple("\"'`“‘「"):
        quoted = re.compile(r"[^\s*,:}][^\"'`”’」\\\n]{2,200}(?=[\"'`”’」\\])").match(text, start)
        return Secret(*quoted.span()) if quoted else None
    if assigned and (phrase := re.compile(_PASSPHRASE).match(text, start)):
        return Secret(*phrase.span())
    if not (value := re.compile(kind.value).match(text, start)):
        return None
    word = value[0]
    if re.fullmatch(r"\d+-[a-z]+|\d+-\d\d?|.+@\w+\.[a-z.]+", word):  # a length, or an address
        return None
    if not assigned:
        is_secret = bool(re.fullmatch(kind.typical, word))
    elif re.search(r"\d|[@#$%^&*!]\w", word):
        is_secret = True
    else:  # a plain word, which may as well describe the password as be it
        ends_clause = re.compile(_CLAUSE_END).match(text, value.end())
        is_secret = bool(ends_clause) and len(word) > 3 and not re.fullmatch(_ORDINARY, word)
    return Secret(*value.span()) if is_secret else None


def _typical(text: str, kind: Kind, start: int, end: int) -> Iterator[re.Match[str]]:
    """The typical values that start in this span, less those that are something else."""
    other = None
    for value in re.compile(kind.typical).finditer(text, start, end + 4 * _REACH_CHARS):
        if value.start() >= end:
            return
        listed = (  # as in "orders 4821 and 4822"
            other
            and len(other[0]) == len(value[0])
            and re.fullmatch(r",? ?(?:and|or|[和、，])? ?", text[other.end() : value.start()])
        )
        if listed or _is_something_else(value):
            other = value
        else:
            yield value


def _before(value: re.Match[str]) -> str:
    return value.string[max(0, value.start() - _BEFORE_CHARS) : value.start()]


def _is_offered(value: re.Match[str]) -> bool:
    return bool(re.search(_OFFERED, _before(value)))


def _has_unit(value: re.Match[str]) -> bool:
    return bool(re.compile(_UNIT).match(value.string, value.end(), value.end() + 40))


def _is_something_else(value: re.Match[str]) -> bool:
    before = _before(value)
    labelled = re.search(f"{OTHER_LABEL}{_JOINED}(?:[A-Z]{{2}} )?$", before)
    return bool(labelled or _has_unit(value) or re.search(_DATED, before + value[0][:5]))


def _answers_another(value: re.Match[str], question: str) -> bool:
    """Whether the assistant has just asked for something else, such as an order number."""
    return value.start() < _ANSWER_CHARS and bool(re.search(OTHER_LABEL, requests_in(question)))


def _is_card(number: re.Match[str], digits: str, question: str) -> bool:
    # One long order number in ten passes the checksum, so labels have the first word.
    if _is_something_else(number):
        return False
    if re.search(_CARD_LABEL, f"{requests_in(question)} {_before(number)}"):
        return True
    valid = 2 <= int(digits[0]) <= 6 and (_passes_luhn(digits) or _passes_luhn(digits[:16]))
    return valid and not (number[1].isdigit() and _answers_another(number, question))


def _passes_luhn(digits: str) -> bool:
    doubled = (int(digit) * (1 + place % 2) for place, digit in enumerate(reversed(digits)))
    return sum(n // 10 + n % 10 for n in doubled) % 10 == 0
