"""The numbers of orders and bookings, which often come several at a time."""

import re

from refmem.domain.identifiers import identifiers

# A code is a whole word, so a list of them can be read in only one way, and in linear time.
CODE = r"(?:(?=[a-z-]{0,24}\d)[a-z\d][a-z\d-]{1,38}[a-z\d]|[a-z]{6})(?![\w@%]|-\w|[.,:/]\d\d?\d?\b)"
_CORRECTED = r"sorry|i mean|i meant|no wait|wait no|oops|不对|错了|应该是"
CODES = (
    rf"{CODE}(?:(?:[ ,、&#.!是哦啊说打-]|and|or|also|it is|{_CORRECTED}|和|跟|与|以?及"
    rf"|还有){{1,12}}\b{CODE}){{0,9}}"
)
_COUNTED = (
    r"(?i) ?(?:[个件元块天份台箱次人年]|(?:units?|items?|pieces?|pcs|bucks|pounds|days?|hours?"
    r"|minutes?|times|copies|percent|grams?|kg|yen|points|miles|short|people|guests)\b)"
)


def codes(listed: str, after: str) -> list[str]:
    """The identifiers in a list, less any that the user corrected or that count something."""
    found: list[str] = []
    text = f"{listed}{after[:12]}"
    for match in re.finditer(rf"(?ai)({_CORRECTED})|[a-z\d][a-z\d-]*", listed):
        rest = text[match.end() :]
        if match[1]:
            found = found[:-1] if re.search(r"\d", listed[match.end() :]) else found
        elif match[0] in identifiers(f"order {match[0]}{rest[:9]}") and not re.match(
            _COUNTED, rest
        ):
            found.append(match[0])
        elif not found and re.fullmatch("[a-z]{6}", match[0]):  # a word: "order weighs 12000"
            break
    return found
