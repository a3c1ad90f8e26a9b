"""Where a name ends, and whether it is one at all.

Each reader takes the text from where a value should start, and returns the part that is a name, or
"". "My name is" announces one, so nearly anything will do. "I am" does not, so there it takes a
capital or a well-known name (in Chinese, a surname), with nothing after it.
"""

import re
from functools import cache

from refmem.domain.extraction.grammar import compiled, folded
from refmem.domain.extraction.vocabulary import LANGUAGES_EN, TIER
from refmem.domain.extraction.words import (
    FUNCTION,
    GIVEN_NAMES,
    LONG_SURNAMES,
    NOT_NAMES,
    REGIONS,
    SURNAMES,
)

_TITLE = r"(?i)(?:dr|mr|mrs|ms|miss|prof)\b\.? "
_LETTERS = r"[^\W\d_\u2e80-\u9fff]+"
_WORD = rf"(?:[A-Z]\.(?= ?[A-Z])|{_LETTERS}(?:['-]{_LETTERS})*(?![A-Za-z\d_@]|\.[a-z])) ?"
_PARTICLES = ("de", "del", "la", "da", "di", "van", "von", "der", "den", "bin", "al", "el")
_ALSO_NAMES = ("Will", "An", "He", "Do", "So", "Long", "White", "Black", "Christian", "August")
_ADJECTIVE = r"\w{4,}(?:ed|ing|ous|ful|less|ble|ive|ic|ish|ese|ist)\b"
_ALONE = (
    r"$|[,.!?;:)\n。、\"-]|[^\0-\x7f]|(?:and|from|here|with|at|by|btw|but|not|i|my|again|on|that"
    r"|to|without|around|this side|\w+ing)\b"
)

_END_ZH = r"(?=$|[^一-鿿]|[啊呀哦啦哈吧呢吗了]|就[行好可是成]|即可|好了|本人)"
_NEXT_ZH = "[不是想我的在住要有来请和跟也就今手电订帮麻现刚这那你您给家地用会本]"
_HAN = "(?:(?![姓了的你您他她它我们个么啥谁哪吗呢吧啊呀哦啦不没很是就叫这那])[一-鿿·])"
_FAMILY = f"(?:{LONG_SURNAMES}|[{SURNAMES}])"
_NOT_NAMES_ZH = (
    "外卖|快递|[一-鿿]{0,3}车|滴滴|救护|起床|醒|[一-鿿]?[过起出进回]?[来去]|[一-鿿]{0,2}[错误]"
    "|保安|警察|客服|师傅|服务|同事|朋友|老[板师公婆婆爸妈]|秘密|怎|如何|等|一[下声]|马上"
    "|周[末一二三四五六日]|方便|高[兴手中管一二三级]|白[痴领天羊]|金[牛融]|常[客旅]|顾客|房[东客]"
    "|游客|路[痴过人]|文[盲科]|[小老][白孩人年学区的用客顾会]|阿姨"
    "|[一-鿿]{1,2}[人员师户族迷党粉者]$|[一-鿿]?学生|左撇|安[卓全]"
)


def announced_name(text: str) -> str:
    return _chinese(text, sure=True) if re.match("[一-鿿]", text) else _latin(text)


def bare_name(text: str) -> str:
    if re.match("[一-鿿]", text):
        return _chinese(text, sure=False)
    name = _latin(text)
    if name and re.match(_ALONE, text[len(name) :].lstrip(" ").lower()):
        capital = name[0].isupper() and not name.isupper() and not re.match(_ADJECTIVE, name)
        return name if capital or known_name(name) else ""
    return ""


def known_name(text: str) -> str:
    """For "this is Sarah", where a capital is not enough: this is Amazon, this is Paris."""
    name = _latin(text)
    is_known = name and (re.match(_TITLE, name) or name.split()[0].lower() in _lists()[0])
    return name if is_known and re.match(_ALONE, text[len(name) :].lstrip(" ").lower()) else ""


def full_name(text: str) -> str:
    """For "Wanjiru Kamau here": a well-known name, or else two capitals."""
    name = bare_name(text)
    return name if re.fullmatch(r"[A-Z]\S*[a-z] .*[A-Z]\S*", name) else known_name(text)


def signature(text: str) -> str:
    name = bare_name(text)
    return name if name == text.rstrip(" .x") else ""


def surname(text: str) -> str:
    match = compiled(_FAMILY).match(folded(text))
    return text[: match.end()] if match else ""


def spelled(name: str) -> str:
    return name.title() if name.islower() or (name.isupper() and len(name) > 2) else name


@cache
def _lists() -> tuple[frozenset[str], frozenset[str]]:
    stops = f"{FUNCTION} {NOT_NAMES} {LANGUAGES_EN.replace('|', ' ')}"
    return frozenset(GIVEN_NAMES.split()), frozenset(stops.split())


def _latin(text: str) -> str:
    title = re.match(_TITLE, text)
    start = position = end = title.end() if title else 0
    cased = text[start : start + 1].isupper() and not text[start : start + 3].isupper()
    for _ in range(5 if cased else 3):
        if not (match := re.compile(_WORD).match(text, position)):
            break
        word, position = match[0].strip(), match.end()
        if word in _PARTICLES and end > start:
            continue
        if word.endswith("'s"):
            return ""
        if (cased and not word[0].isupper()) or not _could_be_name(word):
            break
        end = match.start() + len(word)
    return text[:end] if end > start else ""


def _could_be_name(word: str) -> bool:
    given, stops = _lists()
    if word.lower() in given or word in _ALSO_NAMES:
        return True
    inflected = not word.istitle() and re.search(r"(?i)...(?:ing|ed|ly|ous|ful|ble)$", word)
    return not inflected and word.lower().partition("-")[0] not in stops


def _chinese(text: str, sure: bool) -> str:
    """A name runs to the end of its clause, or is a surname and a given name before a new word."""
    words = folded(text)
    opening = f"(?:{_FAMILY}|[小老阿])"
    shapes = [f"{opening}{_HAN}{{1,2}}?{_END_ZH}", f"{_FAMILY}(?:先生|女士|小姐|太太|老师)"]
    if sure:
        shapes += [f"{opening}{_HAN}{{1,2}}?(?={_NEXT_ZH})", f"{_HAN}{{2,4}}?{_END_ZH}"]
        shapes += [f"{_HAN}{{1,6}}·{_HAN}{{1,8}}{_END_ZH}"]
    else:
        shapes += [f"{_FAMILY}{_HAN}{{1,2}}?(?=我|想|请|麻烦|帮)"]
    for shape in shapes:
        if match := compiled(shape).match(words):
            titled = match[0].endswith(("先生", "老师")) and len(match[0]) == 3
            other = compiled(f"{_NOT_NAMES_ZH}|(?:{REGIONS}|{TIER})$").match(match[0])
            return text[: match.end()] if titled or not other else ""
    return ""
