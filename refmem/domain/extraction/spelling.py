"""One spelling for the many ways to type a sentence, so that each pattern is written once."""

import re
from functools import cache

from refmem.domain.identifiers import normalized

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
    "蝦虾魚鱼雞鸡麥麦堅坚類类鮮鲜藥药黴霉貓猫豬猪蔥葱純纯輪轮聾聋評评論论潤润飲饮貼贴"
)
_SHORT_VERBS = {"'m": "am", "'ve": "have", "'re": "are", "'ll": "will", "'d": "would"}
_BEFORE_IS = "it that here what who where he she name number address tier account order"
_BEFORE_NOT = "do does did is are was were have has would could should"
_CONTRACTIONS = {
    **{who + end: f"{who} {verb}" for who in ("i", "we") for end, verb in _SHORT_VERBS.items()},
    **{f"{word}'s": f"{word} is" for word in _BEFORE_IS.split()},
    **{verb + end: f"{verb} not" for verb in _BEFORE_NOT.split() for end in ("n't", "nt")},
    **dict.fromkeys(("can't", "cant"), "cannot"),
    "im": "i am",
    "ive": "i have",
    "its": "it is",
}


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    """Compiled on first use, for a fast import. ASCII, so that 我是vip has a word boundary."""
    return re.compile(pattern, re.ASCII)


def tidied(text: str) -> str:
    """The text from which values are cut: half-width, single-spaced, with contractions undone."""
    text = normalized(text).translate(_marks())
    lines = (" ".join(line.split()) for line in text.split("\n"))
    return compiled(r"(?i)\b(?:[a-z]+'[a-z]+|im|ive|its|[a-z]{2,6}nt)\b").sub(
        lambda word: _CONTRACTIONS.get(word[0].lower(), word[0]), "\n".join(filter(None, lines))
    )


def folded(text: str) -> str:
    """The text as patterns see it, character for character: in lower case, and simplified."""
    return text.lower() if text.isascii() else text.translate(_simplified()).lower()


@cache
def _marks() -> dict[int, int | None]:
    return str.maketrans("‘’ʼ“”「」『』«»—–\0", '\'\'\'""""""""-- ', "*\u200b\ufeff")


@cache
def _simplified() -> dict[int, int]:
    # İ is the one letter whose lower case is two characters long.
    return str.maketrans(_TRADITIONAL[::2] + "İ", _TRADITIONAL[1::2] + "i")
