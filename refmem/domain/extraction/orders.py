"""The numbers of orders and bookings, which often come several at a time."""

import re

from refmem.domain.identifiers import identifiers

_COUNTED = (
    r" ?(?:[个件元块天份台箱次人年]|(?:units?|items?|pieces?|dollars|euros|pounds|yen|points|miles"
    r"|days?|hours?|minutes?|times|copies|grams?|kg|people|guests)\b)"
)
# A code is a whole word, so a list of them can be read in only one way, and in linear time.
CODE = (
    r"(?:(?=[a-z-]{0,24}\d)[a-z\d][a-z\d-]{1,38}[a-z\d]|[a-z]{6})"
    rf"(?![\w@%]|-\w|[.,:/]\d\d?\d?\b|{_COUNTED})"
)
CODES = rf"{CODE}(?:(?:[ ,、&#和跟与]|and){{1,6}}\b{CODE}){{0,9}}"


def codes(listed: str) -> list[str]:
    """The identifiers in a list, up to the first ordinary word: "order weighs 12000" has none."""
    found = []
    for word in re.findall(r"(?ai)[a-z\d][a-z\d-]*", listed):
        if word in identifiers(f"order {word}"):
            found.append(word)
        elif word.lower() != "and":
            break
    return found
