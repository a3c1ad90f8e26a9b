"""What facts are drawn from."""

from typing import NamedTuple


class Said(NamedTuple):
    """One message of the user's."""

    text: str
    at: float
    utc_offset: int = 0  # the speaker's, in seconds
    asked: str = ""  # the assistant's message just before: it explains an answer, and is no source
