"""Quick tests that spare most texts the search for secrets."""

from collections.abc import Iterable
from string import ascii_letters, digits

from refmem.domain.secrets.kinds import KINDS, Kind

_SHORT_CHARS = 60  # an answer with no digit in it, such as a plain word, is shorter than this
_SPELLING = {
    **dict(zip(ascii_letters, ascii_letters.lower(), strict=True)),
    **dict.fromkeys(digits, "0"),
}
_SPELT = bytes(ord(_SPELLING.get(chr(byte), " ")) for byte in range(256))
_HINTS = [(hint, kind) for kind in KINDS for hint in kind.hints.split("|")]
_ENGLISH_HINTS = [(hint, kind) for hint, kind in _HINTS if hint.isascii()]
_CHINESE_HINTS = [(hint, kind) for hint, kind in _HINTS if not hint.isascii()]
_SIGNS = ("0", " sk ", *(hint for hint, _ in _ENGLISH_HINTS))


def is_plain(text: str) -> bool:
    """Whether the text, read alone, holds no secret. If in doubt, it is not plain."""
    if not text.isascii() or "://" in text:
        return False
    return not any(map(_spelt(text).__contains__, _SIGNS))


def may_be_answer(text: str) -> bool:
    """Whether the messages before this text could make a secret of something in it."""
    return len(text) < _SHORT_CHARS or "0" in _spelt(text) or not text.isascii()


def kinds_hinted(text: str) -> list[Kind]:
    """The kinds whose labels the text may hold."""
    spelt = _spelt(text).replace("0", " ")
    hinted = [kind for hint, kind in _ENGLISH_HINTS if hint in spelt]
    if not text.isascii():
        hinted += [kind for hint, kind in _CHINESE_HINTS if hint in text]
    return hinted and list(dict.fromkeys(hinted))


def may_repeat_password(earlier: Iterable[str]) -> bool:
    """A password may be a plain word, and then only the texts before its echo give it away."""
    return any("assw" in text or "密码" in text for text in earlier)


def _spelt(text: str) -> str:
    """The English words in lower case between spaces, with a "0" for each digit."""
    return f" {text.encode(errors='replace').translate(_SPELT).decode()} "
