"""Differences that change a question's answer and hardly move its vector.

To an embedder, order 12345 is order 12346, "can" is "cannot", and a flight from Oslo to Rome is
one from Rome to Oslo. These rules, for English and Chinese, may see a difference that is not
there: that costs one model call.
"""

import re

_WORD = r"[\u4e00-\u9fff]|[^\W\u4e00-\u9fff]+"
_CODE = (  # whatever holds a digit, an address or a symbol, with its sign and its separators
    r"-?[A-Za-z0-9]+(?:[-_.,:/@][A-Za-z0-9]+)*|[^\w\s.,;:?'\"()\-。、“”]|[^\D0-9]"
    r"|[²³¹¼-¾⁰-₉⅐-ↈ①-⑳]"
)
_AMOUNT = (  # numbers in words, times, colours and sizes
    r"\b(?:zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|\w+teen(?:th)?"
    r"|(?:twen|thir|for|fif|six|seven|eigh|nine)t(?:y|ieth)|hundred|thousand|[mb]illion|dozen|half"
    r"|once|twice|first|second|third|(?:four|fif|six|seven|eigh|nin|ten|eleven|twelf)th"
    r"|today|tonight|tomorrow|yesterday|last|next|previous|morning|afternoon|evening"
    r"|(?:mon|tues|wednes|thurs|fri|satur|sun)day|january|february|march|april|june|july|august"
    r"|september|october|november|december)s?\b|(?<=\bin )may\b"
    r"|\b(?:red|orange|yellow|green|blue|purple|pink|brown|black|white|gr[ae]y|small|medium|large)\b"
    r"|一(?![下些样般起直定共])|[零〇二两兩三四五六七八九十百千万萬亿億半壹贰叁肆伍陆柒捌玖拾]"
    r"|[今明昨前后後去][天年晚日]|[上下本][个個]?[周週月午次]"
)
_NEGATION = r"n't\b|\b(?:not?|never|none|nothing|nobody|neither|nor|without|except|cannot"
_NEGATION += r"|(?:ca|wo|do|does|did|is|are|was|were|has|have|had|could|should|would)nt)\b"
_NEGATION += r"|[不没沒无無未别別非勿]|除了"
_YES_OR_NO = r"([\u4e00-\u9fff])[不没沒]\1"  # 能不能 asks; it does not deny
_REVERSING = ("un", "dis", "de", "non", "in", "im", "il", "ir", "en", "ex", "up", "down", "anti")
_OPPOSITES = (
    "on off, in out, up down, before after, more less, most least, min max, minimum maximum, "
    "over under, above below, add remove, start stop, open close, buy sell, send receive, "
    "login logout, highest lowest, earliest latest, arrive depart, arrival departure, "
    "my your, 我 你"
)
_ASKING = frozenset(("when", "where", "why", "who", "whose", "how"))
_FILLER = (
    "a|an|the|is|s|are|re|am|m|be|do|does|can|could|may|would|should|i|me|my|you|your|it|this|that"
    "|what|which|how|of|to|for|about|please|tell|now"
    "|[怎么麼样樣如何咋吗嗎呢啊呀吧的了能可以不请請问問您你我是否该該想要里裡儿]"
)


def contrasts(one: str, other: str) -> bool:
    """Whether two short questions differ in a detail: a code, a name, a negation and the like."""
    ours, theirs = re.findall(_WORD, one.casefold()), re.findall(_WORD, other.casefold())
    only_ours, only_theirs = set(ours) - set(theirs), set(theirs) - set(ours)
    return (
        _particulars(one) != _particulars(other)
        or bool(_names(one) & only_ours or _names(other) & only_theirs)
        or _negates(only_ours, theirs)
        or _negates(only_theirs, ours)
        or bool(only_ours & _ASKING and only_theirs & _ASKING)
        or (_is_chinese(_telling(only_ours)) and _is_chinese(_telling(only_theirs)))
        or any(_look_alike(our, their) for our in only_ours for their in only_theirs)
        or _turned_round(ours, theirs)
    )


def same_words(one: str, other: str) -> bool:
    """Whether two questions differ only in words such as "the", "can" and "please"."""
    ours, theirs = (_telling(set(re.findall(_WORD, each.casefold()))) for each in (one, other))
    return ours == theirs


def _telling(words: set[str]) -> set[str]:
    return {word for word in words if not re.fullmatch(_FILLER, word)}


def _particulars(question: str) -> tuple[list[str], list[str], int]:
    plain = re.sub(_YES_OR_NO, r"\1", question.casefold())
    codes = [code for code in re.findall(_CODE, question) if not _is_word(code)]
    return codes, re.findall(_AMOUNT, plain), len(re.findall(_NEGATION, plain))


def _is_word(code: str) -> bool:
    return all(re.fullmatch("[A-Z]?[a-z]+|[A-Z]*", part) for part in re.split("[-,]", code))


def _names(question: str) -> set[str]:
    """Capitalised words, such as Oslo, plan B or XKQPLM. A capital at the start says nothing."""
    words = re.findall(_WORD, question)
    named = [word for word in words[1:] if word[0].isupper()]
    return {word.casefold() for word in named + [w for w in words[:1] if w.isupper()]} - {"i"}


def _negates(new: set[str], words: list[str]) -> bool:
    """Whether one of the `new` words is the opposite of one of the other question's `words`."""
    pairs = [set(pair.split()) for pair in _OPPOSITES.split(",")]
    if any(pair & new and pair & set(words) for pair in pairs):
        return True
    stems = {stem for word in words for stem in (word, *_stems(word))}
    return any(stem in stems for word in new for stem in _stems(word))


def _stems(word: str) -> list[str]:
    return [word[len(p) :] for p in _REVERSING if word.startswith(p) and len(word) > len(p) + 2]


def _is_chinese(words: set[str]) -> bool:
    """Chinese marks no name with a capital, and an English model sees most characters as one."""
    return any("\u4e00" <= word <= "\u9fff" for word in words)


def _look_alike(one: str, other: str) -> bool:
    """As two codes or names may, typed without capitals: xkqplm and xkqpln, anna and anne."""
    return len(one) == len(other) > 3 and sum(map(str.__ne__, one, other)) <= len(one) // 3


def _turned_round(ours: list[str], theirs: list[str]) -> bool:
    """Whether two words have changed sides around a third, such as "to", "than" or "not"."""
    for marker in set(ours) & set(theirs):
        here, there = ours.index(marker), theirs.index(marker)
        before, after = set(ours[:here]), set(ours[here + 1 :])
        was_before, was_after = set(theirs[:there]), set(theirs[there + 1 :])
        if (before - after) & (was_after - was_before) and (after - before) & (
            was_before - was_after
        ):
            return True
    return False
