"""The values in a message: the names, dates, times and amounts that an agent may have to use again.

A value takes a few tokens where its sentence takes dozens, so a summary can keep a value long
after it has had to drop the sentence. No value holds ", ", which separates values in a list.
"""

import re
from collections.abc import Iterator

from refmem.domain.replies import one_line

_MAX_VALUE_CHARS = 40
_MAX_DATA_VALUES = 16  # past these a tool is listing options, of which few will be chosen

_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_NUMBER = r"\d+(?:[.,]\d+)*"
_DATE = (
    rf"(?i:{_MONTH} {_DAY}(?: \d{{4}})?|{_DAY} (?:of )?{_MONTH}(?: \d{{4}})?|\d\d?(?:st|nd|rd|th)"
    r"|(?:mon|tues|wednes|thurs|fri|satur|sun)day)|\d{4}-\d\d-\d\d|\d\d?/\d\d?/\d{2,4}"
)
_TIME = r"\d\d?(?::\d\d)? ?(?i:[ap]m)"
_PRICE = rf"[$€£¥]{_NUMBER}"
# Words that are no part of a name, and that say nothing of a number beside them.
_SMALL_WORD = (
    r"(?i:an?|the|and|or|but|so|if|of|to|in|on|at|by|for|from|with|about|around|than|like|maybe"
    r"|is|are|was|be|it|its|i|we|you|my|your|our|me|us|this|that|there|here|please|thanks?|yes|no"
    r"|ok|okay|hi|hello|hey|oh|sure|can|could|will|would|should|have|has|do|just|not|what|how|when"
    r"|try|make|sounds|probably|unfortunately|dear|am|pm|id|ai|pin|asap)(?![\w-])"
)
_NAME_WORD = (
    rf"(?!{_SMALL_WORD}|(?i:{_MONTH}) \d|[A-Z][a-z]+day)"
    r"(?:(?:Dr|Mrs?|Ms|St)\.|[A-Z][A-Za-z]+(?:-[A-Za-z]+)?)"
)
_NAME = rf"(?:The |{_DAY} and )?{_NAME_WORD}(?: (?:(?:of|on|and|&) )?{_NAME_WORD}){{0,4}}"
_WORD = rf"(?!{_SMALL_WORD})[a-z]{{2,20}}"
_COUNT = (
    rf"\d{{1,4}}(?: (?:and|to|or) |-)\d{{1,4}}(?! ?(?i:[ap]m))|{_NUMBER} {_WORD}"
    rf"|{_WORD} #?\d{{1,4}}(?! \w)|\d{{1,4}}(?!\. )"
)
_ENGLISH = (
    rf"(?<![\w$.:/-])(?<!\w')(?:(?P<name>{_NAME})|(?P<exact>{_DATE}|{_TIME}|{_PRICE})"
    rf"|(?P<count>{_COUNT}))(?![\w@]|[-/:.]\d)"
)
_HAN_NUMBER = r"[\d一二两三四五六七八九十百千万]{1,8}(?:[.-]\d{1,8})?"
_CHINESE = (
    rf"(?:\d{{4}}年)?{_HAN_NUMBER}月{_HAN_NUMBER}[日号]|[下本这]?(?:周|星期|礼拜)[一二三四五六日天]"
    rf"|(?:[上中下]午|[早晚]上){_HAN_NUMBER}点半?|\d\d?点半?"
    rf"|(?!一[个位间张件份]|一块){_HAN_NUMBER}(?:[元块位晚间张件份]|个?人)"
    r"|(?<=[《「“])[^》」”，]{2,20}(?=[》」”])"
    r"|(?<![^\W去到在荐选订住是有如])(?:(?![去到在荐选订住是有如的这那哪家个型些了找和吃])\w){2,12}"
    r"(?:酒店|饭店|宾馆|餐厅|公园|博物馆|医院|机场|车站|大学)"
)
_JSON_KEY = r"""["'][\w -]{1,60}["']\s?:"""
_JSON_VALUE = (
    r"""(?i)["'](amount|total|refund|balance|fee)["']\s?:\s?(\d[\d.]{0,12})"""
    rf"""|{_JSON_KEY}|"((?:[^"\\]|\\.){{0,2000}})"|(?<=[\[ ])'([^']{{0,2000}})'"""
)
_TOPIC = (  # of a question: "how many people", "what time", "your date of birth", "where"
    rf"(?i)\bhow many ({_WORD})|\b(?:what|which) (?:kind of |type of )?(?!did|does|should)({_WORD})"
    rf"|\b(?:your|the) ((?:[\w']+ (?:of )?){{0,2}}?(?:name|number|id|address"
    r"|date(?: of birth)?|code))\b"
    r"|\b(where|when|who)\b|(几[位个点号天]|多少|哪[里天家个]|什么时[候间])"
)


def values_said(text: str, role: str) -> Iterator[str]:
    """The values in a sentence. An assistant numbers its lists, so its counts are left out."""
    for found in re.finditer(_ENGLISH, text):
        # A capital proves nothing at the start of a sentence, and a word before a colon is a label.
        is_opening = " " not in found[0] and not re.search(r"\w", text[: found.start()])
        is_label = text.startswith(":", found.end())
        is_name = found["name"] and not (is_opening or is_label)
        if found["exact"] or is_name or (found["count"] and role == "user"):
            yield found[0]
    if not text.isascii():
        yield from re.findall(_CHINESE, text)


def values_in_data(text: str) -> list[str]:
    """The short values in a tool's arguments or result, which may be JSON that was cut short."""
    found = (
        f"{money} {amount}" if money else one_line(double or single)
        for money, amount, double, single in re.findall(_JSON_VALUE, text)
    )
    short = (value for value in found if len(value) <= _MAX_VALUE_CHARS and value.count(" ") < 4)
    plain = (value for value in short if re.fullmatch(r"\w[\w .@/'-]+", value))
    return list(dict.fromkeys(plain))[:_MAX_DATA_VALUES]


def without_keys(text: str) -> str:
    """Text less the keys of any JSON in it, since a key such as "address1" is no identifier."""
    return re.sub(_JSON_KEY, " ", text) if "{" in text else text


def topic_of(question: str) -> str:
    """A word or two that say what the answer to this question is, or nothing."""
    found = re.search(_TOPIC, question)
    return found[found.lastindex or 0].lower() if found else ""
