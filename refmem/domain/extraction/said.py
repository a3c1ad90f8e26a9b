"""What facts are drawn from."""

import re
from typing import NamedTuple

ASKED_CHARS = 600  # a question is sought only at the end of the assistant's message


class Said(NamedTuple):
    """One message of the user's."""

    text: str
    at: float
    utc_offset: int = 0  # the speaker's, in seconds
    asked: str = ""  # the assistant's message just before: it explains an answer, and is no source

    @property
    def question(self) -> str:
        """What the assistant asked for. The rest may repeat recalled text, which must stay out."""
        sentences = re.split(r"(?<=[.!?])\s|(?<=[。！？])", self.asked[-ASKED_CHARS:])
        asks = (
            r"(?i)[?？]|\b(?:please|tell me|let me know|(?:i|we)\S* (?:\w+ )?need)\b|[请請]"
            r"|麻[烦煩]|需要"
        )
        return " ".join(each.strip() for each in sentences if re.search(asks, each))
