"""Counting tokens without a tokenizer, erring high.

An estimate that is too low overflows the model's context, and one that is too high only shortens
the window. "Characters divided by four" is too low for JSON, ids and code, and counts a quarter of
Chinese. This follows how byte-pair encodings such as cl100k and o200k work instead:

- They first split text where letters, digits and punctuation meet, so no such run is less than
  one token.
- Within a run, the rarer a letter is in English, the more often it starts a new token.
- Outside ASCII a character can take a token for each of its bytes, unless it is a common one.

It runs on every message, so Python never loops over the text: tables and built-ins do.
"""

import re
from collections.abc import Callable
from string import ascii_lowercase, ascii_uppercase, digits, punctuation

Tokenizer = Callable[[str], int]

_TOKEN = 32  # prices are in 32nds of a token
_RUN = 16  # for each bit of a run's kind
_LONG_WORD, _LONG_WORD_PRICE = b"\1" * 11, 4 * _TOKEN  # seldom English, and so seldom one token
_LONE_SPACE = re.compile(rb" (?: +|[\xe3-\xe9])")  # an indent, or a space before Chinese
_LONE_SPACE_PRICE = 40
_MARGIN_TOKENS = 1


def _table(default: int, values: dict[str, int]) -> bytes:
    by_byte = {ord(byte): value for group, value in values.items() for byte in group}
    return bytes(by_byte.get(byte, default) for byte in range(256))


# The keys stand for bytes of UTF-8. Any that is not named costs a whole token.
_PRICES = _table(
    _TOKEN,
    {
        "eothy": 2,
        "nsrwdfg": 4,
        "ailcmpb": 7,
        "uv": 12,
        "kjqxz": 30,
        ascii_uppercase: 20,
        digits: 16,
        punctuation: 30,
        "\"',.:{}*-_=#": 8,  # these join their neighbours, in JSON and Markdown
        " ": 1,
        "\n\r\t": 11,
        "\xd0\xd1": 0,  # the first of the two bytes of a Cyrillic letter
        "\xce\xcf\xd7\xd8\xd9": 12,  # of a Greek, Hebrew or Arabic one
        "\xe0": 8,  # the first of three, in Thai and the scripts of India
    },
)
_KINDS = _table(
    0,
    {
        ascii_lowercase: 0b1,
        ascii_uppercase: 0b10,
        punctuation: 0b100,
        "\n\r\t": 0b1000,
        digits: 0b110000,  # the space before a number is a token of its own
    },
)

# The characters of three bytes that are one token in both cl100k and o200k.
_COMMON = frozenset(
    "–—‘’“”•…€™→、。《》「」『』【】〜あいうえおかがきくけこごさざしじすせそただちっ"
    "つてでとどなにのはばまみめもやよらりるれろわをんアィイウェエオカキクグコサシジスズセタダチ"
    "ッテデトドナニバパビピフブプペポマムメャュョラリルレロン・ー一万三上下不与专业东两个中串为"
    "主么义之也书了事二于五些交产享京人亿今介从他付代以们件价任份企优会传但位体何余作你使例供価"
    "保信修倍值停像元先入全公共关其具内円册再写出击分列则初利别到制前力功加务动動包化北区十午华"
    "单南即历原去县参及友反发取变口只可台右号司合同名后向否含听启告员周命和品哈商問器四回因国图"
    "土在地场址型城基報場填增声处备复外多大天失头女好如始子字存学安宋完定实审客家容密对导将小少"
    "尔就局展山岁州工左已市布常平年并广序库应店度建开异式引张当录形影径待後得微心必志态思性总息"
    "您情意感成我或户所手打找技投报拉持指按换据排接推提播支收改放政效数整文料断新方族无日时明易"
    "星是時景更最月有服期木未本机权束条来板构析果查标样核格案检模次款止正此步歳段每比民気水求江"
    "汽没治法注活流海消清游源火点無然片版物特率环现球理生用由电男画界番登的监目直相省看県真知码"
    "确示社票私种科秒称移程稍税稿空立站章端笑符第等签简算管箱米类系素索约级线组经结给络统编网置"
    "美老考者而联能自至色节英藏行表装西要見见规视角解言計記話読计认议记论设证评试话询该详语误说"
    "请读调象责败账货购费资起超路身车转软载辑输达过运近还这进连述退送选通速造連道邮部都配释里重"
    "量金钟钮链销错键长開間関门闭问间队阳陆限院除雅集雷需非面音页项预频题额首验高黑가간값개거게"
    "결경고공과구그글기나내는능니다당대도동되된드든들디라래러력로록료류른를름리만메면명목문미버"
    "번보복부분비사산상색생서성세션소수스습시식신아야어에여열오와요용우운원위으은을음의이인일임"
    "입자작장재적전정제져조주지진째체출치크태터턴트튼하한할함해호화환회！（），－．／０１２３４"
    "５６７８９：；＞？＾～･￥"
)
_COMMON_SAVES = 60


def estimate(text: str) -> int:
    data = text.encode("utf-8", "replace")
    kinds = data.translate(_KINDS)
    bits = int.from_bytes(kinds, "little")
    runs = (bits & ~(bits << 8)).bit_count()  # a run starts where a byte's kind is new
    price = sum(data.translate(_PRICES)) + _RUN * runs
    price += _LONG_WORD_PRICE * kinds.count(_LONG_WORD)
    if wide := not text.isascii():
        price -= _COMMON_SAVES * sum(map(_COMMON.__contains__, text))
    if wide or "  " in text:
        price += _LONE_SPACE_PRICE * len(_LONE_SPACE.findall(data))
    return max(price // _TOKEN, runs) + _MARGIN_TOKENS if text else 0
