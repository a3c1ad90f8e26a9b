"""Order numbers and the like: the words that no paraphrase can stand in for.

An identifier is an e-mail address, five or more digits, a mix of letters and digits, or a shorter
code that a word such as "order" announces. Dates, times, prices and measures are not identifiers.
Secrets are masked before a text gets here (M7).
"""

import re
import unicodedata
from collections.abc import Iterator

_LONGEST = 64  # anything longer is a blob, not something that a person quotes
CODE_SIGN = re.compile(
    r"[0-9@A-Z](?:(?<=[0-9@])|[A-Z]{5})"
)  # most texts have none, and need no search
_WORD = re.compile(r"[A-Za-z0-9]+(?:(?:[-_@+]|\.(?=[a-z0-9])|[:,](?=\d\d))[A-Za-z0-9]+)*")
_QUANTITY = (
    r"(?i)\d{4}-\d\d?-\d\d?(?:T.*)?|\d\d?-\d\d?-\d{4}|\d{1,4}-\d{1,4}|[\d.,]+[.,]\d+[a-z]*|.*:.*"
    r"|\d+(?:st|nd|rd|th|s|[ap]m|[kmgt]b|k|[kcm]?[gml]|lbs?|oz|mins?|hrs?|usd|eur|rmb|mah|px)"
    r"|\d{1,3}(?:-[a-z]+)+|[a-z]+-\d\d?"
)
_LABEL = (
    r"(?i)(?:\b(?:order|booking|reservation|confirmation|ticket|tracking|invoice|case|code|id|ref"
    r"|reference|number|no)|#|订单|单号|编号|号码|訂單|單號)(?: is| was|号|號|是|为"
    r"|[ :#.'\"*]){0,5}$"
)
_MONEY_AFTER = r"(?i) ?(?:元|块|円|米|公里|积分|(?:dollars|euros|yuan|usd|eur|rmb|miles|points)\b)"


def identifiers(text: str) -> list[str]:
    """Each identifier once, in order of appearance."""
    return list(dict.fromkeys(match[0] for match in find_identifiers(text)))


def find_identifiers(text: str) -> Iterator[re.Match[str]]:
    """Matches in a normalised copy of the text, for callers that want the words around them."""
    text = normalized(text)
    if not CODE_SIGN.search(text):
        return
    for match in _WORD.finditer(text):
        word = match[0]
        if 3 <= len(word) <= _LONGEST and (word.isupper() or not word.isalpha()):
            before = text[max(0, match.start() - 24) : match.start()]
            if _identifies(word, before, text[match.end() : match.end() + 9]):
                yield match


def normalized(text: str) -> str:
    """NFKC, in short runs, because it takes quadratic time on a long row of accents."""
    if text.isascii():
        return text
    return re.sub(r"(?s).{1,500}", lambda run: unicodedata.normalize("NFKC", run[0]), text)


def _identifies(word: str, before: str, after: str) -> bool:
    if "@" in word:
        return "." in word
    if not re.search(r"\d", word):
        return word.isalpha() and len(word) == 6 and bool(re.search(_LABEL, before))
    if before.endswith(("$", "€", "£", "¥")) or re.match(_MONEY_AFTER, after):
        return False
    if re.fullmatch(r"\d{3,4}-\d{4}|\d{4}-\d{3}", word) and not re.fullmatch(r"\d+0-\d+0", word):
        return True
    if re.fullmatch(_QUANTITY, word):
        return False
    return len(word) >= 5 or bool(re.search(_LABEL, before))
