"""The task, decisions and pending actions of a conversation, picked out without a model.

Rules cannot paraphrase, so they quote. A request of the user's is a task. A choice of the user's, or
something that the assistant reports as done, is a decision. A promise of the assistant's is pending
until it reports something done that shares its words; its question is pending until the user speaks.
"""

import re
from collections.abc import Sequence

from refmem.domain.facts.wording import is_chinese
from refmem.domain.identifiers import mask_cards
from refmem.domain.replies import clipped, one_line

_MAX_QUOTE_CHARS = 200
_MAX_READ_CHARS = 4000  # of one message
_KEPT = {"current_task": 5, "decisions": 10, "pending_actions": 4}
# In English, then in Chinese.
_USER = ("User: ", "用户：")
_ASSISTANT = ("Assistant: ", "助手：")
_ASKED = ("Assistant asked: ", "助手问：")

_REQUEST = (
    r"(?i)\b(?:i(?:'d| would) (?:\w+ )?like|(?:i|we) (?:\w+ )?(?:need|want)|looking (?:to|for)"
    r"|trying to|hoping|help me|(?:can|could|would) you|please)\b|我?想|我要|需要|帮我|请|麻烦|推荐"
)
_CHOICE = (
    r"(?i)\b(?:let's|(?:i|we)(?:'ll| will) (?:take|go|use|keep|pay|have|stick)|go (?:ahead|with)"
    r"|decided|i (?:choose|chose|confirm|agree|pick|prefer)|proceed with)\b"
    r"|决定|就(?:选|要|订|定|去|住|用|这)|我选|确认|同意"
)
_DONE = (
    r"(?i)\b(?:(?:has|have|'ve) (?:now |just |already |successfully )*(?:been \w+|\w+ed|sent)"
    r"|successfully|is (?:now )?(?:confirmed|booked|cancell?ed)|(?:can't|cannot|unable to) )"
    r"|已经?(?:为|帮|给|成功|取消|预订|提交|安排|修改|退|发)|成功|推荐您|建议您|为您推荐|无法"
)
_PROMISE = (
    r"(?i)\b(?:(?:i|we)(?:'ll| will) (?!need)|will be \w+|you(?:'ll| will| should) (?:receive|get)"
    r"|remind me|i still (?:need|have) to)|我们?(?:会|将)|将(?:在|于|会)|稍后|尽快|提醒我|别忘"
)
_COURTESY = (
    r"(?i)anything else|further (?:help|assist|question)|feel free|thank|happy to|let you know if"
    r"|还有什么|其他(?:问题|需要)|谢谢|感谢|不客气|再见"
)


def sentences(text: str) -> list[str]:
    parts = re.split(r"(?<=[.!?])(?<!\b[A-Z][a-z]\.)(?<!\b\d\.)\s|(?<=[。！？\n])", text)
    return [line for part in parts if (line := one_line(part))]


def take_notes(sections: dict[str, list[str]], lines: Sequence[tuple[str, str]]) -> None:
    """Bring the sections up to date with these lines."""
    for role, text in lines:
        if role in ("user", "assistant"):
            text = mask_cards(clipped(text, _MAX_READ_CHARS)).replace("’", "'").replace("**", "")
            said = [s for s in sentences(text) if len(s) > 80 or not re.search(_COURTESY, s)]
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
        if re.search(_CHOICE, sentence) and not sentence.endswith(("?", "？")):
            sections["decisions"].append(_quoted(_USER, sentence))
        elif re.search(_PROMISE, sentence):
            pending.append(_quoted(_USER, sentence))
        elif re.search(_REQUEST, sentence) or sentence.endswith(("?", "？")):
            requests.append(sentence)
    if requests:
        sections["current_task"].append(_quoted(_USER, " ".join(requests)))
    elif said and (not sections["current_task"] or len(_words(" ".join(said))) >= 4):
        sections["current_task"].append(_quoted(_USER, " ".join(said)))


def _hear_assistant(sections: dict[str, list[str]], said: list[str]) -> None:
    pending = sections["pending_actions"]
    for sentence in said:
        if sentence.endswith(("?", "？")):
            pending[:] = [item for item in pending if not item.startswith(_ASKED)]
            pending.append(_quoted(_ASKED, sentence))
        elif re.search(_DONE, sentence):
            done = _words(sentence)
            pending[:] = [item for item in pending if len(done & _words(item)) < 2]
            sections["decisions"].append(_quoted(_ASSISTANT, sentence))
        elif re.search(_PROMISE, sentence) and not re.match(r"(?i)if\b|once\b|如果", sentence):
            pending.append(_quoted(_ASSISTANT, sentence))


def _quoted(speaker: tuple[str, str], sentence: str) -> str:
    return speaker[is_chinese(sentence)] + clipped(sentence, _MAX_QUOTE_CHARS)


def _words(text: str) -> set[str]:
    """Rough stems of the longer words, and pairs of Chinese characters."""
    stems = {word[:5] for word in re.findall(r"[a-z0-9]{5,}", text.lower())}
    return stems | set(re.findall("(?=([一-鿿]{2}))", text))
