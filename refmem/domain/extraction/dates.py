"""Relative dates, resolved against the day on which they were said.

A record is read long after it was written, when "yesterday" means another day. Models are poor at
calendars, so they copy the user's words and the arithmetic is done here. Weeks start on Monday.
"""

import calendar
import re
from collections.abc import Callable
from datetime import date, timedelta
from typing import NamedTuple

_DAYS = {
    "the day before yesterday": -2, "the day after tomorrow": 2, "yesterday": -1, "last night": -1,
    "today": 0, "tonight": 0, "this morning": 0, "this afternoon": 0, "this evening": 0,
    "tomorrow": 1, "大前天": -3, "前天": -2, "昨天": -1, "昨日": -1, "昨晚": -1, "今天": 0,
    "今日": 0, "今晚": 0, "今早": 0, "明天": 1, "明日": 1, "明晚": 1, "明早": 1, "大后天": 3,
    "大後天": 3, "后天": 2, "後天": 2,
}  # fmt: skip
_STEPS = {
    "last": -1, "this": 0, "next": 1, "上上": -2, "上": -1, "这": 0, "這": 0, "本": 0, "下下": 2,
    "下": 1, "前": -2, "去": -1, "今": 0, "明": 1, "后": 2, "後": 2,
}  # fmt: skip
_UNITS = {"天": "day", "周": "week", "週": "week", "星期": "week", "礼拜": "week", "禮拜": "week",
          "月": "month", "年": "year"}  # fmt: skip
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_NUMBERS = ("a", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_DIGITS = "一二三四五六七八九"
_COUNT = rf"(\d{{1,3}}|{'|'.join(_NUMBERS)}) (day|week|month|year)s?"
_WEEK = "周|週|星期|礼拜|禮拜"
# Chinese has no spaces: 以后天天, 说明天气, 马上周末 and 过去年份 hold no date.
_WORD_START = "(?<![以之然最目此提说說证證聪聰如至过過失马馬晚早线線网網一])"


class Span(NamedTuple):
    """A day, week, month or year."""

    text: str
    last_day: date


def resolve_dates(text: str, today: date) -> str:
    """The text with each relative date replaced by an absolute one."""
    for pattern, span_of in _EXPRESSIONS:

        def absolute(match: re.Match[str], span_of: _Resolver = span_of) -> str:
            try:
                return _worded(span_of(match, today), match)
            except (OverflowError, ValueError):  # off the calendar
                return match[0]

        text = re.sub(pattern, absolute, text, flags=re.IGNORECASE)
    return text


def last_day(text: str, today: date) -> date | None:
    """The last day that a date, absolute or relative, covers."""
    try:
        for pattern, span_of in _EXPRESSIONS:
            if match := re.search(pattern, text, re.IGNORECASE):
                return span_of(match, today).last_day
        if match := re.search(rf"(?i){'|'.join(_WEEKDAYS)}|(?:{_WEEK})([一二三四五六日天])", text):
            return today + timedelta((_weekday(match[1] or match[0]) - today.weekday()) % 7)
        if match := re.match(r"\s*(\d{4})(?:[-/年](\d\d?)(?:[-/月](\d\d?))?)?(?!\d)", text):
            year, month = int(match[1]), int(match[2] or 12)
            return date(year, month, int(match[3] or calendar.monthrange(year, month)[1]))
    except (OverflowError, ValueError):
        pass
    return None


def _worded(span: Span, match: re.Match[str]) -> str:
    before = match.string[max(0, match.start() - 12) : match.start()]
    if not match[0].isascii():
        return re.sub("the week of (.*)", r"\1那一周", span.text)
    if match[0][0].isupper() and re.search(r"\w [\"'“]?$", before):  # a title: USA Today
        return match[0]
    governed = re.search(r"(?i)\b(?:since|until|till|by|from|for|of|on|before|after|is) $", before)
    if governed or match.string.startswith(("'s", "’s"), match.end()):
        return span.text
    return f"{'on' if len(span.text) == len('2024-02-29') else 'in'} {span.text}"


def _shifted(today: date, steps: int, unit: str) -> Span:
    unit = _UNITS.get(unit, unit.lower())
    if unit == "day":
        day = today + timedelta(steps)
        return Span(day.isoformat(), day)
    if unit == "week":
        monday = today + timedelta(7 * steps - today.weekday())
        return Span(f"the week of {monday}", monday + timedelta(6))
    if unit == "year":
        return Span(str(today.year + steps), date(today.year + steps, 12, 31))
    year, month = divmod(today.year * 12 + today.month - 1 + steps, 12)
    end = date(year, month + 1, calendar.monthrange(year, month + 1)[1])
    return Span(end.isoformat()[:7], end)


def _counted(today: date, count: str, unit: str, sign: int) -> Span:
    if count.isdigit():
        steps = int(count)
    elif count.isascii():
        steps = max(1, _NUMBERS.index(count.lower()))
    else:
        tens, ten, ones = re.sub("[两兩]", "二", count).rpartition("十")
        steps = (_DIGITS.index(tens) + 1) * 10 * len(ten) + (_DIGITS.index(ones) + 1 if ones else 0)
    if _UNITS.get(unit, unit.lower()) == "week":
        return _shifted(today, 7 * sign * steps, "day")
    return _shifted(today, sign * steps, unit)


def _weekday(name: str) -> int:
    return (
        _WEEKDAYS.index(name.lower()) if name.isascii() else min(6, "一二三四五六日天".index(name))
    )


def _english_weekday(match: re.Match[str], today: date) -> Span:
    """ "Last Friday" is the latest one before today, and "next Friday" the first one after."""
    ahead = (_weekday(match[2]) - today.weekday()) % 7
    days = {"last": ahead - 7, "this": ahead, "next": ahead or 7}[match[1].lower()]
    return _shifted(today, days, "day")


def _chinese_weekday(match: re.Match[str], today: date) -> Span:
    """下周五 is the Friday of next week."""
    return _shifted(today, 7 * _STEPS[match[1]] + _weekday(match[2]) - today.weekday(), "day")


def _named_day(match: re.Match[str], today: date) -> Span:
    return _shifted(today, _DAYS[match[0].lower()], "day")


def _stepped(match: re.Match[str], today: date) -> Span:
    return _shifted(today, _STEPS[match[1].lower()], match[2])


_Resolver = Callable[[re.Match[str], date], Span]
_EXPRESSIONS: tuple[tuple[str, _Resolver], ...] = (
    (rf"(?a)\b{_COUNT} ago\b", lambda m, today: _counted(today, m[1], m[2], -1)),
    (rf"(?a)\b{_COUNT} from (?:now|today)\b", lambda m, today: _counted(today, m[1], m[2], 1)),
    # "Ran it in two days" is a duration, so this needs a sign of the future.
    (
        rf"(?a)(?:^|(?<=due )|(?<=ends )|(?<=expires )|(?<=arrives )|(?<=leaves ))in {_COUNT}\b",
        lambda m, today: _counted(today, m[1], m[2], 1),
    ),
    (rf"(?a)\b(?:{'|'.join(day for day in _DAYS if day.isascii())})\b", _named_day),
    (rf"(?a)(?<!the )\b(last|this|next) ({'|'.join(_WEEKDAYS)})\b", _english_weekday),
    (r"(?a)(?<!the )\b(last|this|next) (week|month|year)\b", _stepped),
    (
        rf"(?<![\d百千零{_DIGITS}十])(\d{{1,3}}|[{_DIGITS}]?十[{_DIGITS}]?|[{_DIGITS}两兩])"
        rf"[个個]?(天|{_WEEK}|(?<=[个個])月|年)[以之]?([前后後])",
        lambda m, today: _counted(today, m[1], m[2], -1 if m[3] == "前" else 1),
    ),
    (f"{_WORD_START}(?:{'|'.join(day for day in _DAYS if not day.isascii())})", _named_day),
    (
        rf"{_WORD_START}(上上?|下下?|[这這本])[个個]?(?:{_WEEK})([一二三四五六日天])",
        _chinese_weekday,
    ),
    (rf"{_WORD_START}(上上?|下下?|[这這本])[个個]?({_WEEK}|月)(?![末边邊围圍])", _stepped),
    (f"{_WORD_START}([前去今明后後])(年)", _stepped),
)
