"""Whether a message asks for anything remembered (C5).

Scores are relative, so the best match counts about 1 however poor it is. That suits `recall`, whose
caller wants the best there is. A context searches with every message, so it needs an absolute test:

- Small talk, such as "thanks" or "good morning", recalls nothing.
- A personal message speaks of the user, of a known speaker or of an earlier conversation. Any match
  may answer it.
- Any other message, such as "What is the capital of France?", recalls nothing unless some record is
  convincing: it holds most of the message's rarest words, or its meaning is very close. Then the
  subject has come up before, and the best few records are shown too, however they are worded. A
  user who has said little is unlikely to have used a word by chance, so less is asked of their
  records.
"""

import re

from refmem.domain.policy import Default, Policy
from refmem.domain.recall.english import STOP_WORDS

KEY_TERMS = 3  # how many of a message's rarest terms say what it is about
KEY_SHARE = 0.6  # of the score that a record of typical length gets for holding them all
CHANCE_RECORDS = 400  # from this many records on, nearly any word has been used
CLOSE = 0.15  # how far a cosine must be above the embedder's threshold
TAIL = 0.15  # A record that scores less than this share of the best one is not worth its tokens.
FEW = 5  # records, for a message that is no question, or that is not personal
QUESTION_BYTES = 200  # A longer message matches something by any of its many words.

_ASKS = (
    r"[?？¿؟吗哪谁]|什么|多少|怎[么样]|(?i:^\W*(?:wh(?:at|en|ere|ich|o|y)|how|did|do|is|are"
    r"|have|can|list|tell|remind|summari[sz]e|show|recommend|suggest)\b)"
)
_PLEASANTRIES = """
    hi hello hey hiya howdy greetings morning afternoon evening night goodnight bye goodbye later
    see soon take care cheers thanks thank thx ty appreciate appreciated welcome lot bunch million
    sorry worries problem good great nice cool fine awesome perfect excellent wonderful lovely
    brilliant amazing helpful helps helped help really super well today day going hope meet talk
    chat got get understood makes sense sounds looks lol haha wow oh ah hmm now everything everyone
"""
_OTHER_COURTESIES = """
    hallo danke vielen dank tschuss hola gracias muchas adios bonjour salut merci
    beaucoup ciao grazie ola obrigado obrigada merhaba tesekkurler привет здравствуите спасибо пока
    مرحبا شكرا ありがとう こんにちは 감사합니다 안녕하세요
"""
_ASSENTS = "yes yeah yep yup sure ok okay alright right please nope go ahead"
_THANKS = r"thank|thx|\bty\b|cheers|bye|^ (?:hi|hello|hey) |谢|再见|拜拜|[你您]好"
_HAN_PLEASANTRIES = (
    "谢谢|多谢|感谢|[你您]好|再见|拜拜|晚安|早安|早上好|中午好|下午好|晚上好|辛苦|没事|没问题|"
    "不客气|知道|明白|收到|非常|帮助|可以|麻烦|在吗|[好的了啊呀哦嗯哈啦吧呢吗你您我是对行太很棒请]"
)
_DIGITS = frozenset("0123456789")
_SMALL_TALK = STOP_WORDS.union(f"{_PLEASANTRIES} {_OTHER_COURTESIES} {_ASSENTS}".split())
_ARITHMETIC = (  # Folding has taken the signs, so "12*7" is "12 7".
    r" +(?:what|how much|calculate)(?: is)? +\d{1,4}"
    r"(?: +(?:(?:x|times|plus|minus|(?:divided|multiplied) by|of) +)?\d{1,4})+ +"
)
# "How do I boil an egg?" and "Tell me a joke" could come from anyone.
_ANYONE = (
    r" (?:how (?:do|can|could|would|should) (?:i|we)|(?:tell|give|show|help|teach|write|for) me"
    r"|i (?:need an?|want to know|wonder|have a question))(?= )"
)
# "What did I do today?" and "Did we talk?" are made of the same words as small talk.
_ASKS_BACK = (
    r"(?<! is)(?<! that) (?:what|when|where|which|who|why|how)(?: \w+)? "
    r"(?:(?:did|do|have|had|am|was|were) (?:i|we)|did you|(?:is|are|was|were) (?:my|our)) "
    r"|^ (?:did|have|was|were) (?:i|we) "
)
SELF = frozenset(("i", "me", "my", "mine", "myself", "we", "us", "our", "ours", "user"))


def is_small_talk(folded: str) -> bool:
    """Whether a folded text has no subject, and asks nothing about the user's past either."""
    return lacks_subject(folded) and not re.search(_ASKS_BACK, " ".join(["", *folded.split(), ""]))


def lacks_subject(folded: str) -> bool:
    """Whether a folded text has no subject at all, as in "yes please" or "what is 2 + 2"."""
    if not folded.isascii():
        folded = re.sub(_HAN_PLEASANTRIES, " ", folded)
    plain = all(word in _SMALL_TALK or word in _DIGITS for word in folded.split())
    return plain or bool(re.fullmatch(_ARITHMETIC, folded))


def is_courtesy(folded: str) -> bool:
    """Small talk that opens or closes a matter, and does not carry it on as "yes please" does."""
    thanks = re.search(_THANKS, folded) or set(folded.split()) & set(_OTHER_COURTESIES.split())
    return bool(thanks) and lacks_subject(folded) and " please " not in folded


def speaks_of_self(folded: str) -> bool:
    return "我" in folded or not SELF.isdisjoint(re.sub(_ANYONE, "", folded).split())


def most_records(text: str, policy: Policy) -> int:
    """By default only a brief question is given many records. Other messages get the best few."""
    is_question = len(text.encode(errors="replace")) <= QUESTION_BYTES and re.search(_ASKS, text)
    return FEW if isinstance(policy.top_k, Default) and not is_question else policy.top_k


def least_score(key_score: float, records: int) -> float:
    """What a record must score for a message that is not personal."""
    return key_score * KEY_SHARE * min(1.0, records / CHANCE_RECORDS)
