"""The task, decisions and pending actions of a conversation, picked out without a model.

Rules cannot paraphrase, so they quote. A request of the user's is a task. A choice of the user's,
or something that the assistant reports as done, is a decision. The assistant's promise is pending
until it reports something done in the same words; its question is pending until the user speaks.
"""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise

from refmem.domain.extraction.wording import is_chinese
from refmem.domain.identifiers import identifiers
from refmem.domain.replies import clipped, excerpt, one_line

_MAX_QUOTE_CHARS = 200
_MAX_READ_CHARS = 4000  # of one message
_KEPT = {"current_task": 5, "decisions": 10, "pending_actions": 4}
# In English, then in Chinese.
_USER = ("User: ", "用户：")
_ASSISTANT = ("Assistant: ", "助手：")
_ASKED = ("Assistant asked: ", "助手问：")


def _sign(english: str, chinese: str) -> Callable[[str], object]:
    """A search that opens on a space, which is several times quicker than on a word boundary."""
    words, characters = re.compile(f" (?:{english})"), re.compile(chinese)
    return lambda text: (
        words.search(f" {text.lower()}") or (not text.isascii() and characters.search(text))
    )


_is_request = _sign(
    r"(?:i(?:'d| would) (?:\w+ )?like|(?:i|we) (?:\w+ )?(?:need|want)|looking (?:to|for)"
    r"|trying to|hoping|help me|(?:can|could|would) you|please)\b",
    "想|我要|需要|帮我|请|麻烦|推荐",
)
_is_choice = _sign(
    r"(?:let's|(?:i|we)(?:'ll| will) (?:take|go|use|keep|pay|have|stick)|go (?:ahead|with)"
    r"|decided|i (?:choose|chose|confirm|agree|pick|prefer)|proceed with)\b",
    "决定|就(?:选|要|订|定|去|住|用|这)|我选|确认|同意",
)
_is_done = _sign(
    r"(?:has|have|i've|we've) (?:now |just |already |successfully )*(?:been \w+|\w+ed|sent)"
    r"|successfully|is (?:now )?(?:confirmed|booked|cancell?ed)|(?:can't|cannot|unable to) ",
    "已经?(?:为|帮|给|成功|取消|预订|提交|安排|修改|退|发)|成功|推荐您|建议您|为您推荐|无法",
)
_is_promise = _sign(
    r"(?:i|we)(?:'ll| will) (?!need)|will be \w+|you(?:'ll| will| should) (?:receive|get)"
    r"|remind me|i still (?:need|have) to",
    "我们?(?:会|将)|将(?:在|于|会)|稍后|尽快|提醒我|别忘",
)
_is_courtesy = _sign(
    "anything else|further (?:help|assist|question)|feel free|thank|happy to|let you know if",
    "还有什么|其他(?:问题|需要)|谢谢|感谢|不客气|再见",
)
_SENTENCE_END = re.compile(r"[.!?。！？\n](?:(?<![.!?])|(?<!\b[A-Z][a-z]\.)(?<!\b\d\.)(?=\s))")


def sentences(text: str) -> list[str]:
    cuts = [0, *(end.end() for end in _SENTENCE_END.finditer(text)), len(text)]
    return [line for start, end in pairwise(cuts) if (line := one_line(text[start:end]))]


def take_notes(sections: dict[str, list[str]], lines: Sequence[tuple[str, str]]) -> None:
    """Bring the sections up to date with these lines."""
    for role, text in lines:
        if role in ("user", "assistant"):
            text = excerpt(text, _MAX_READ_CHARS).replace("’", "'").replace("**", "")
            said = [s for s in sentences(text) if len(s) > 80 or not _is_courtesy(s)]
            (_hear_user if role == "user" else _hear_assistant)(sections, said)
    for section, most in _KEPT.items():
        items = list(reversed(dict.fromkeys(reversed(sections[section]))))
        # The opening request says what the conversation is about, long after it was made.
        opening = items[:1] if section == "current_task" and len(items) > most else []
        sections[section] = opening + items[len(opening) - most :]


def _hear_user(sections: dict[str, list[str]], said: list[str]) -> None:
    pending = sections["pending_actions"]
    pending[:] = [item for item in pending if not item.startswith(_ASKED)]
    requests = []
    for sentence in said:
        if _is_choice(sentence) and not sentence.endswith(("?", "？")):
            sections["decisions"].append(_quoted(_USER, sentence))
        elif _is_promise(sentence):
            pending.append(_quoted(_USER, sentence))
        elif _is_request(sentence) or sentence.endswith(("?", "？")):
            requests.append(sentence)
    if requests:
        sections["current_task"].append(_quoted(_USER, " ".join(requests)))
    elif (told := " ".join(said)) and (
        not sections["current_task"] or len(_words(told)) >= 4 or identifiers(told)
    ):
        sections["current_task"].append(_quoted(_USER, told))


def _hear_assistant(sections: dict[str, list[str]], said: list[str]) -> None:
    pending = sections["pending_actions"]
    for sentence in said:
        if sentence.endswith(("?", "？")):
            pending[:] = [item for item in pending if not item.startswith(_ASKED)]
            pending.append(_quoted(_ASKED, sentence))
        elif _is_done(sentence):
            done = _words(sentence)
            pending[:] = [item for item in pending if len(done & _words(item)) < 2]
            sections["decisions"].append(_quoted(_ASSISTANT, sentence))
        elif _is_promise(sentence) and not re.match(r"(?i)if\b|once\b|如果", sentence):
            pending.append(_quoted(_ASSISTANT, sentence))


def _quoted(speaker: tuple[str, str], sentence: str) -> str:
    return speaker[is_chinese(sentence)] + clipped(sentence, _MAX_QUOTE_CHARS)


def _words(text: str) -> set[str]:
    """Rough stems of the longer words, and pairs of Chinese characters."""
    stems = {word[:5] for word in re.findall(r"[a-z0-9]{5,}", text.lower())}
    return stems | set(re.findall("(?=([一-鿿]{2}))", text))
