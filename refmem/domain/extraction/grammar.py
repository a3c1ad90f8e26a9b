"""How a language states a fact, and how it takes one back.

A frame is a subject, a verb and a value, in the present tense and the first person, with only
listed adverbs between them. So denials, the past, modals and inverted questions match no frame.
What is left to check is the mood, which shows in the words around a match: "if", "she said", a
quotation, a question mark. Those checks see a bounded window, which keeps the whole linear.

No list of sentence shapes is ever complete, so a clue works from the other end. It finds a value
("PayPal", "12 Elm Street") wherever it stands, and asks of its clause: is there a word that ties it
to the user ("usually", "new place"), and none that unties it ("never", "was", "my aunt")?

Patterns are written for folded text: lower case, half-width, simplified, with no contractions.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from refmem.domain.identifiers import normalized
from refmem.domain.records import CONFIDENT

GUESS = CONFIDENT - 0.1
WINDOW_CHARS = 160

# The traditional characters that the patterns and word lists use, each before its simplified form.
_TRADITIONAL = (
    "們们會会員员級级銀银鑽钻鉑铂銅铜貴贵賓宾戶户訂订單单號号編编碼码預预約约確确認认貨货現现"
    "經经還还實实個个這这裡里裏里麼么嗎吗為为爲为換换變变請请幫帮煩烦給给說说講讲話话語语漢汉"
    "體体簡简韓韩粵粤廣广東东習习慣惯歡欢愛爱選选錢钱賬账帳账結结寶宝記记儲储轉转聯联雲云閃闪"
    "數数幣币費费買买過过來来時时後后從从沒没對对錯错應应該该許许萬万設设裝装當当難难稱称職职"
    "媽妈爺爷兒儿親亲闆板學学師师區区縣县鎮镇鄉乡樓楼棟栋園园廈厦灣湾臺台門门陽阳寧宁慶庆蘇苏"
    "遞递郵邮發发遷迁電电機机係系復复覆复題题問问開开辦办華华國国長长舊旧於于與与並并擁拥讓让"
    "訴诉聽听寫写譯译準准備备計计劃划負负優优權权續续銷销運运溝沟務务戲戏館馆飯饭邊边處处爾尔"
    "謝谢陳陈張张劉刘黃黄趙赵吳吴孫孙馬马鄭郑羅罗馮冯鄧邓蕭萧葉叶蔣蒋楊杨呂吕盧卢鍾钟譚谭陸陆"
    "賈贾韋韦鄒邹閆闫龍龙賀贺顧顾龔龚嚴严湯汤賴赖莊庄歐欧諸诸剛刚總总儘尽盡尽標标屬属齊齐滿满"
    "唄呗無无離离檢检詢询壞坏氣气貝贝內内側侧雖虽卻却隻只妳你夠够憑凭況况終终達达雙双別别點点"
)
_CONTRACTIONS = (
    (r"\b(i)'?m\b", r"\1 am"),
    (r"\b(i)'?ve\b", r"\1 have"),
    (r"\b(?:addy|addr|adress|addres)\b", "address"),
    (r"(?<=[a-z])'ve\b", " have"),
    (r"(?<=[a-z])'re\b", " are"),
    (r"(?<=[a-z])'ll\b", " will"),
    (r"(?<=[a-z])'d\b|(?<=\bi)d(?= (?:like|prefer|rather|love)\b)", " would"),
    (
        r"\b(it|that|here|what|who|where|name|number|address|tier|status|account|plan|order|place"
        r"|id"
        r"|he|she)'s\b",
        r"\1 is",
    ),
    (r"(?<=[a-z])(?<!\blet)'s(?= (?:my|the|what|how|fine|best|better|easier)\b)", " is"),
    (r"\b(it|what|where|(?<=my )name)s\b(?! (?:are|were)\b)", r"\1 is"),
    (r"\b(do|does|did|is|are|was|were|have|has|would|could|should)n'?t\b", r"\1 not"),
)


class Frame(NamedTuple):
    """One way to state a fact. The pattern's group `v` starts at the value."""

    pattern: str
    read: Callable[[str], str] = str  # the leading part of `v` that is a value, or ""
    presupposed: bool = False  # "my order 12345" is true even inside a question or a condition
    guess: bool = False
    ends: bool = False  # it says that the old value no longer holds
    needs: str = ""  # a pattern that is quicker to rule out
    # These make it a clue. The first two see the value's clause, with § in place of the value.
    cue: str = ""  # must be there
    veto: str = ""  # must not be
    topic: str = ""  # must be somewhere near


class Grammar(NamedTuple):
    """A language. `before` patterns see the sentence up to a match; `after` ones, what follows."""

    chinese: bool
    frames: Mapping[str, Sequence[Frame]]  # by kind of fact
    gates: Mapping[str, Sequence[frozenset[str]]]  # by kind: it takes a trigger from each set
    first_person: str
    other_person: str
    new_scope: str  # a word such as "but", which ends the reach of "suppose" or "she said"
    clause_break: str
    unclaimed: str  # a veto on every clue that is not presupposed
    conditional: str  # opens a sentence whose later clauses are no clues either
    unreal_before: str  # make-believe, examples and other people's words
    unasserted_before: str  # conditions, wishes, the past and embedded questions
    unasserted_after: str
    request: str  # "can you", after which a question mark is only politeness
    factive_before: str  # "do you know that", which asks and still asserts
    disowned_before: str  # "her", and whatever else unsays even what is presupposed
    denied_before: str  # for a match that has no subject and verb of its own to show it
    retracted_after: str
    hedged_before: str
    hedged_after: str
    questions: Mapping[str, tuple[str, str]]  # by kind: how it is asked for, and a frame's opening
    asking: frozenset[str]  # the triggers of those questions
    answer_opening: str  # "sure, it is"
    agreement: str  # "yes"
    confirmations: Sequence[tuple[str, str]]  # a yes-or-no question, and the statement it offers


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    """Compiled on first use, for a fast import. ASCII, so that 我是vip has a word boundary."""
    return re.compile(pattern, re.ASCII)


def tidied(text: str) -> str:
    """The text from which values are cut: one spelling for each mark, and contractions undone."""
    text = normalized(text).translate(_marks())
    lines = (" ".join(line.split()) for line in text.split("\n"))
    text = "\n".join(filter(None, lines)).replace(":\n", ": ")
    for contraction, words in _CONTRACTIONS:
        text = compiled(f"(?i){contraction}").sub(words, text)
    return text


def folded(text: str) -> str:
    """Tidied text as patterns see it, character for character."""
    return text.lower() if text.isascii() else text.translate(_simplified()).lower()


@cache
def _marks() -> dict[int, int | None]:
    return str.maketrans("‘’ʼ“”「」『』«»İ—–\0", '\'\'\'""""""""I-- ', "*\u200b\ufeff")


@cache
def _simplified() -> dict[int, int]:
    return str.maketrans(_TRADITIONAL[::2], _TRADITIONAL[1::2])


def quotations(text: str) -> list[range]:
    """Where the text quotes something: marks, code, or the `>` lines of a reply."""
    marked = (
        r'(?s)```.{0,4000}?```|"[^"]{0,600}"|“[^“”]{0,600}”|「[^「」]{0,600}」|《[^《》]{0,80}》'
        r"|(?<![a-zA-Z0-9])'[^'\n]{0,300}'(?![a-zA-Z])|(?:^|\n)>[^\n]*"
    )
    return [range(match.start() + 1, match.end()) for match in compiled(marked).finditer(text)]


def confidence(grammar: Grammar, before: str, words: str, after: str, presupposed: bool) -> float:
    """How firmly the user asserts `words` of themselves: 1, a guess, or 0 for not at all."""
    sentence = compiled(r"(?<!\bmr)(?<!\bmrs)(?<!\bdr)(?<!e\.g)[.!?] |[!?。\n]").split(before)[-1]
    scope = compiled(grammar.new_scope).split(sentence)[-1]
    if compiled(grammar.unreal_before).search(scope):
        return 0
    if compiled(grammar.retracted_after).match(after):
        return 0
    if not compiled(grammar.first_person).search(words) and (
        _about_another(grammar, sentence)
        or compiled(grammar.disowned_before).search(scope)
        or (not presupposed and compiled(grammar.denied_before).search(scope))
    ):
        return 0
    polite = compiled(grammar.request).search(words) or compiled(grammar.factive_before).search(
        scope
    )
    if not presupposed and (
        compiled(grammar.unasserted_before).search(scope)
        or (compiled(grammar.unasserted_after).match(after) and not polite)
    ):
        return 0
    hedged = compiled(grammar.hedged_before).search(scope + words)
    return GUESS if hedged or compiled(grammar.hedged_after).match(after) else 1


def clause_of(grammar: Grammar, before: str, after: str) -> tuple[str, str]:
    """The words of a value's own clause, on either side of it. A question keeps its mark."""
    breaks = compiled(grammar.clause_break)
    closing = breaks.split(after)[0]
    return breaks.split(before)[-1].lstrip(), closing.rstrip() + "?" * after.startswith(
        "?", len(closing)
    )


def is_clue(grammar: Grammar, frame: Frame, before: str, words: str, after: str) -> bool:
    clause = "§".join(clause_of(grammar, before, after))
    general = grammar.other_person + ".*§" if frame.presupposed else grammar.unclaimed
    vetoes = [frame.veto, grammar.unreal_before, general]
    return bool(
        compiled(frame.cue).search(clause)
        and compiled(frame.topic).search(before + words + after)
        and not any(compiled(veto).search(clause) for veto in vetoes if veto)
        and (frame.presupposed or not compiled(grammar.conditional).search(before))
    )


def _about_another(grammar: Grammar, sentence: str) -> bool:
    """Words with no subject of their own are about whoever was the subject last."""
    *others, since = compiled(grammar.other_person).split(sentence)
    return bool(others) and not compiled(grammar.first_person).search(since)
