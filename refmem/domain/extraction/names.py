"""Where a name ends, and whether it is one at all.

Each reader takes the text from where a name should start, and returns the name, or "". The less
clearly a frame announces a name, the stricter the reader that it uses.
"""

import re
from functools import cache

from refmem.domain.extraction.spelling import compiled, folded
from refmem.domain.extraction.vocabulary import LANGUAGES_EN, TIER
from refmem.domain.extraction.words import (
    FUNCTION,
    GIVEN_NAMES,
    NOT_NAMES,
    NOT_NAMES_ZH,
    REGIONS,
    ROLES,
    SURNAME,
)

_TITLE = r"(?i)(?:dr|mr|mrs|ms|miss|prof|professor)\b\.? "
_LETTERS = r"[^\W\d_\u2e80-\u9fff]+"
_WORD = rf"(?:[A-Z]\.(?= ?[A-Z])|{_LETTERS}(?:['-]{_LETTERS})*(?![A-Za-z\d_@]|\.[a-z])) ?"
_PARTICLES = ("de", "del", "la", "da", "di", "van", "von", "der", "den", "bin", "al", "el")
_ALSO_NAMES = ("Will", "An", "He", "Do", "So", "Long", "White", "Black", "August")
_INFLECTED = r"(?i)\w{3,}(?:ing|ed|ous|ful|less|ble)$"
_ADJECTIVE = r"\w{3,}(?:ing|ed|ous|ful|less|ble|ive|ic|ish|ese|ist|ian|ican)\b"
_CLAUSE_ENDS = r"(?i) ?(?:$|[^ a-z\d]|(?:and|but|i|my|from|with|here|again|btw|if|please|\w+ing)\b)"

_HAN = "(?:(?![姓了的你您他她它我们个么啥谁哪吗呢吧啊呀哦啦不没很是就叫这那])[一-鿿·])"
_ENDS_ZH = "(?=$|[^一-鿿]|[啊呀哦啦哈吧呢吗]|就[行好可]|好了|我|想|请)"
_FULL_NAME_ZH = f"(?:{SURNAME})(?:先生|女士|小姐)|(?:{SURNAME}|[小阿]){_HAN}{{1,2}}?{_ENDS_ZH}"
_ALSO_WORDS_ZH = (
    "[高白金方路文安常房游程万武钱包毛任付易左古简童蓝华关]"  # surnames that open words
)


def announced(text: str) -> str:
    """After "my name is", nearly anything is a name."""
    return _chinese(text, f"{_FULL_NAME_ZH}|{_HAN}{{2,8}}?{_ENDS_ZH}") or _latin(text)


def alone(text: str) -> str:
    """After "call me", a name is well known, or has a capital and ends its clause."""
    name = _latin(text)
    capital = name[:1].isupper() and not re.match(_ADJECTIVE, name)
    stands_out = capital and re.match(_CLAUSE_ENDS, text[len(name) :])
    return name if stands_out else well_known(text) or _chinese(text, _FULL_NAME_ZH)


def well_known(text: str) -> str:
    """After "I am", a capital is not enough: I am Acting Captain, I am Sagittarius."""
    name = _latin(text)
    if name and (re.match(_TITLE, name) or name.split()[0].lower() in _given_names()):
        return name
    return _chinese(text, f"(?!{_ALSO_WORDS_ZH})(?:{_FULL_NAME_ZH})")


def surname(text: str) -> str:
    match = compiled(SURNAME).match(folded(text))
    return text[: match.end()] if match else ""


def spelled(name: str) -> str:
    return name.title() if name.islower() or (name.isupper() and len(name) > 2) else name


def _latin(text: str) -> str:
    """Up to five words with capitals. A word in lower case must come first or end the clause."""
    title = re.match(_TITLE, text)
    start = position = end = title.end() if title else 0
    for _ in range(5):
        if not (match := re.compile(_WORD).match(text, position)):
            break
        word, position = match[0].strip(), match.end()
        if word in _PARTICLES and end > start:
            continue
        if word.endswith("'s") or (word.istitle() and re.fullmatch(ROLES, word.lower())):
            return ""
        trails = end > start and word.islower()
        if not _could_be_name(word):
            break
        if trails and not _ends_name(text[start:end], text[position:]):
            break
        end = match.start() + len(word)
    return text[:end] if end > start else ""


def _ends_name(so_far: str, rest: str) -> bool:
    return so_far.islower() and bool(re.match(_CLAUSE_ENDS, rest))


def _could_be_name(word: str) -> bool:
    if word.lower() in _given_names() or word in _ALSO_NAMES:
        return True
    inflected = not word.istitle() and re.match(_INFLECTED, word)
    return not inflected and word.lower().partition("-")[0] not in _other_words()


def _chinese(text: str, shape: str) -> str:
    match = compiled(shape).match(folded(text))
    if not match or compiled(f"{NOT_NAMES_ZH}|(?:{REGIONS}|{TIER})$").match(match[0]):
        return ""
    return text[: match.end()]


@cache
def _given_names() -> frozenset[str]:
    return frozenset(GIVEN_NAMES.split())


@cache
def _other_words() -> frozenset[str]:
    return frozenset([*FUNCTION.split(), *NOT_NAMES.split(), *LANGUAGES_EN.split("|")])
