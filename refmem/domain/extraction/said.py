"""What facts are extracted from, and whose they are."""

import re
from typing import NamedTuple

from refmem.domain.records import Fact
from refmem.domain.replies import clipped, one_line

_NAME_CHARS = 64
_ASKED_CHARS = 600  # a question is sought only at the end of the assistant's message


class Said(NamedTuple):
    """One message of the user's."""

    text: str
    at: float
    utc_offset: int = 0  # the speaker's, in seconds
    asked: str = ""  # the assistant's message just before: it explains an answer, and is no source
    speaker: str = ""  # the message's `name`, which tells apart the people in one conversation

    @property
    def question(self) -> str:
        """What the assistant asked for. The rest may repeat recalled text, which must stay out."""
        sentences = re.split(r"(?<=[.!?])\s|(?<=[。！？])", self.asked[-_ASKED_CHARS:])
        asks = (
            r"(?i)[?？]|\b(?:please|tell me|let me know|(?:i|we)\S* (?:\w+ )?need)\b|[请請]"
            r"|麻[烦煩]|需要"
        )
        return " ".join(each.strip() for each in sentences if re.search(asks, each))

    @property
    def name(self) -> str:
        """The speaker as facts name them. Some frameworks call every speaker "user"."""
        name = clipped(one_line(self.speaker), _NAME_CHARS)
        return "" if name.casefold() == "user" else name

    def attributed(self, fact: Fact) -> Fact:
        """The fact as its speaker's (M2): "The user is vegan" becomes "Priya is vegan"."""
        if not (name := self.name):
            return fact
        text = re.sub(r"(?i)\b(?:the |^)user\b|用户", lambda _: name, fact.text, count=1)
        is_named = text != fact.text or text.startswith(name)
        return fact._replace(text=text if is_named else f"{name}: {text}")
