"""Where an address ends, and whether it is one at all.

Each reader takes the text from where a place should start, and returns the place, or "". An address
runs on over commas for as long as each word looks like a piece of one. It is kept as it was typed,
since a parcel has to reach it.
"""

import re

from refmem.domain.extraction.spelling import compiled, folded
from refmem.domain.extraction.words import FUNCTION, NOT_PLACES, REGIONS

_STREET = (
    r"(?i)\b(?:st(?:reet)?|r(?:oa)?d|ave(?:nue)?|lane|ln|dr(?:ive)?|blvd|boulevard|way|court|ct|place"
    r"|square|terrace|close|crescent|highway|parkway|row|grove|box|rue|via|calle|apt|flat|unit|suite)"
    r"\b|stra(?:ss|ß)e\b|[路街道巷弄号號楼樓室]"
)
_SHORTENED = r"(?:[Ss]t|[Rr]d|[Aa]ve|Dr|[Aa]pt|No|Mt|[NSEW]|P\.O)\.(?=,| [\dA-Z#])"
_NOT_PROSE = (
    rf"(?!(?:{FUNCTION.title().replace(' ', '|')})\b|\w+day\b|\d+ (?:day|week|month|year)s?\b)"
)
_CAPITALISED = rf"{_NOT_PROSE}(?:{_SHORTENED}|(?:apt |flat |unit )?[#\dA-ZÀ-Þ][\w'/-]*(?![\w@]))"
# "12 Rue de Rivoli, Paris". A line break continues an address only on the way to a postcode.
_WITH_CAPITALS = (
    rf"(?a:the (?=U[KS]))?{_CAPITALISED}(?:(?:,? |,?\n(?=.{{0,30}}\d)| (?:de|del|la|du|of|upon) )"
    rf"{_CAPITALISED}){{0,16}}"
)
_LOWER = rf"(?!(?:{FUNCTION.replace(' ', '|')}|[a-z]+(?:ly|ed))\b){_NOT_PROSE}[a-z\d][a-z\d'-]*\b"
_WITHOUT_CAPITALS = rf"{_LOWER}(?: {_LOWER}){{0,5}}(?:, {_LOWER}(?: {_LOWER})?(?=$|[,.!\n]))?"

_UNIT_ZH = "[省市区县镇乡村路街道巷弄号楼栋幢室苑园厦寓湾城州]|单元|胡同"
_STOP_ZH = (
    "请|麻烦|帮|我|你|您|电话|手机|收件|联系|邮编|订单|以后|谢谢|想|能|可以|不是|但|所以|已经|[这那][边里个]"
    "|附近|就[行好]|是|的|离|[了啦吗呢吧啊呀哦]|哈(?!尔)|[很好快]?[多几]年"
)
_TOWN_ZH = "[一-鿿]{1,3}[山江河湖海川阳安宁德庆乌岛原南北东西昌兴溪泉]"
_NOT_HOME_ZH = (
    "哪|什么|怎么|酒店|宾馆|旅馆|民宿|医院$|景[点区]|^[郊市小山]区$|^楼|错|^一|[寄送改住]"
)


def place(text: str) -> str:
    """A street address, or just a town."""
    return _chinese(text) if re.match(r"\d{0,6}[一-鿿]", text) else _western(text)


def named(text: str) -> str:
    """Where "wrong" or "the same" could stand as well, a place needs a capital or a street."""
    found = place(text)
    return found if not found.islower() or re.search(_STREET, found) else ""


def street(text: str) -> str:
    """An address with a street and a number."""
    found = place(text)
    return found if re.search(_STREET, found) and re.search(r"\d|[号號]", found) else ""


def _western(text: str) -> str:
    matches = (re.match(shape, text) for shape in (_WITH_CAPITALS, _WITHOUT_CAPITALS))
    found = max((match[0] for match in matches if match), key=len, default="")
    is_place = (
        re.search(r"[^\W\d]{2}", found) and found.lower().split()[0] not in NOT_PLACES.split()
    )
    return found if is_place else ""


def _chinese(text: str) -> str:
    words, end = folded(text), 0
    for part in compiled(r"([一-鿿a-z\d#-]+)[ ,、]{0,2}|[^一-鿿]").finditer(words):
        piece = compiled(_STOP_ZH).split(part[1] or "")[0]
        fits = compiled(rf"{_UNIT_ZH}|{REGIONS}|^[a-z]?\d{{1,4}}(?:-\d+)*$").search(piece)
        if not (fits or (not end and compiled(_TOWN_ZH).fullmatch(piece))) or compiled(
            _NOT_HOME_ZH
        ).search(piece):
            break
        end = part.start() + len(piece)
        if piece != part[1]:
            break
    return text[:end]
