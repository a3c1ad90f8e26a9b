"""Where an address ends, and whether it is one at all.

Each reader takes the text from where a value should start, and returns the part that is a place, or
"". An address runs on over commas for as long as each part looks like a piece of one. It is kept as
it was typed, since a parcel has to reach it.
"""

import re

from refmem.domain.extraction.grammar import compiled, folded
from refmem.domain.extraction.words import FUNCTION, NOT_PLACES, REGIONS

STREET_WORDS = (
    r"\b(?:st(?:reet)?|r(?:oa)?d|ave(?:nue)?|lane|ln|dr(?:ive)?|blvd|boulevard|way|court|ct|place"
    r"|pl|square|terrace|close|crescent|highway|hwy|parkway|circle|row|gardens|parade|trail|loop"
    r"|plaza|grove|mews|quay|broadway|box|rue|via|calle|jalan|pkwy|view|hill|walk|apt|apartment"
    r"|flat|unit|suite)\b|(?:stra(?:ss|ß)e|weg|gracht|straat)\b"
)
_STREET = f"(?i){STREET_WORDS}"
_SHORTENED = r"(?i)(?:st|rd|ave|dr|blvd|ln|ct|apt|ste|no|mt|ft|[nsew]|p\.o|d\.c)\."
_JOINERS = ("de", "del", "la", "du", "des", "of", "upon", "am", "in", "on", "at")
_NOT_A_NUMBER = (
    r"(?i)@|^\d+(?:\.\d+){3}|^0x|^[\d-]+ ?(?:[ap]m|min\w*|hours?|miles?|km|days?|years?)\b"
)

_UNIT_ZH = "[省市区县镇乡村路街道巷弄号楼栋幢室苑园厦寓湾城州]|单元|胡同"
_STOP_ZH = (
    "请|麻烦|帮|我|你|您|电话|手机|收件|联系|邮编|订单|以后|今后|记得|谢谢|想|能不能|可以|能送"
    "|不是|但|所以|已经|这边|那边|这里|那里|这个|附近|就行|就好|是|有没有|的时候|的话|离"
    "|[了啦吗呢吧啊呀哦]|哈(?![尔密])|[很好快]?[多几]年|住$|去$|来$|的$"
)
_TOWN_ZH = "[一-鿿]{1,3}[山江河湖海川阳安宁德庆乌浩特尔口门岛原坊南北东西昌兴化溪水台泉岭定封]"
_NOT_HOME_ZH = (
    "哪|什么|怎么|多少|酒店|宾馆|旅馆|饭店|民宿|客栈|医院$|景[点区]|^[郊市小山]区$|^楼"
    "|^(?:[深大高雪]山|[大苦脑人火]海|[^西]?[门出入路]口)$|错|^[一这那的]"
)


def place(text: str) -> str:
    """A street address, or just a town."""
    return _chinese(text) if re.match(r"\d{0,6}[一-鿿]", text) else _western(text)


def named_place(text: str) -> str:
    """Where "wrong" or "the same" could stand as well, a place needs a capital or a number."""
    found = place(text)
    return found if not found.islower() or re.search(rf"{_STREET}|\d", found) else ""


def street_address(text: str) -> str:
    found = place(text)
    street = re.search(rf"{_STREET}|[路街道巷弄号號楼樓室]|^\d+\w? [A-Z]\w+ ?.*,", found)
    return found if street and re.search(r"\d|[号號]", found) else ""


def _western(text: str) -> str:
    stops, end, opens_part = FUNCTION.split(), 0, False
    words = list(re.finditer(r"[^\s,;!?()\"。\u2e80-\u9fff]+|[^ ]", text))[:24]
    for index, match in enumerate(words):
        word, rest = match[0].rstrip(".:"), text[match.end() :]
        if word == "," or (word == "\n" and re.match(r".{0,30}(?:\d{4}|\d[A-Z]{2}\b)", rest)):
            opens_part = True
            continue
        if not re.match(r"[#\w]", word) or re.match("[\u2e80-\u9fff]", word):
            break
        if _joins(word, index, rest, text[:end]):
            continue
        state = word.isupper() and len(word) == 2 and not text[:end].isupper() and word != "OK"
        numbered = match[0].lower() == "no." and re.match(r" ?\d", rest)
        if (word.lower() in stops and not (state or numbered)) or _is_prose(
            word, rest, text[:end], opens_part
        ):
            break
        end, opens_part = match.start() + len(word), False
        if word != match[0] and not _runs_on(match[0], rest):
            break
    found = " ".join(text[:end].replace("\n", ", ").split())
    if not re.search(r"[^\W\d]{2}", found) or re.search(_NOT_A_NUMBER, found):
        return ""
    opening = re.sub("^new (?!\\w*(?:place|house|apartment|flat))", "", found.lower()).split()[0]
    return "" if opening.strip(",") in NOT_PLACES.split() else text[:end]


def _joins(word: str, index: int, rest: str, so_far: str) -> bool:
    """The small words of "the UK", "Isle of Man" and "12 Elm Street in Boston"."""
    if not index:
        return word.lower() == "the" and bool(re.match(r" (?:[A-Z]|u[ks]a?\b|netherlands)", rest))
    date = re.match(r"(?i) (?:\d{4}\b|\w+day\b|(?:jan|febr)uary|ma(?:y|rch)\b|april|ju(?:ne|ly)"
                    r"|august|\w+[mo]ber\b)", rest)  # fmt: skip
    named = re.match(r" (?!I\b)[A-Z]| \d+\w? [A-Za-z]+ [A-Za-z]", rest)
    return bool(word in _JOINERS and so_far and named and not date)


def _is_prose(word: str, rest: str, so_far: str, opens_part: bool) -> bool:
    """Whether the sentence has moved on: "Berlin two weeks ago", "Paris, love it"."""
    if re.match(r"(?i) (?:day|week|month|year)s?\b", rest) or word.lower() in ("gold", "vip"):
        return bool(so_far) and not re.match(rf"{_STREET}", rest.strip())
    if not so_far or not word.islower() or re.search(rf"{_STREET}|\d|^(?:floor|zip)$", word):
        return False
    if opens_part and len(re.findall(r"[a-z]+", re.split(r"[,.!?;\n]", rest)[0])) > 2:
        return not re.search(r"\d", so_far)
    return so_far != so_far.lower() or bool(re.search(r"...(?:ly|ed)$", word))


def _runs_on(word: str, rest: str) -> bool:
    """Whether a full stop only marks a short form, as in "5 St. Mary Rd., Apt. 2"."""
    return bool(re.fullmatch(_SHORTENED, word) and re.match(r",| [\dA-Za-z#]", rest))


def _chinese(text: str) -> str:
    words, end = folded(text), 0
    for part in compiled(r"([一-鿿a-z\d#-]+)[ ,、]{0,2}|[^一-鿿]").finditer(words):
        piece = compiled(_STOP_ZH).split(part[1] or "")[0]
        fits = compiled(rf"{_UNIT_ZH}|{REGIONS}|^[a-z]?\d{{1,4}}(?:-\d+)*$").search(piece)
        town = not end and compiled(_TOWN_ZH).fullmatch(piece)
        if not (fits or town) or (
            end and compiled(f"(?:{_NOT_HOME_ZH})|[寄送发改住]").search(piece)
        ):
            break
        end = part.start() + len(piece)
        if piece != part[1]:
            break
    return "" if compiled(_NOT_HOME_ZH).search(words[:end]) else text[:end]
