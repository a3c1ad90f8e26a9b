"""Text as the terms that a search matches.

Case, accents, width and punctuation make no difference. English words are stemmed, and
`word_parts` finds the forms of other languages' words. Scripts that are written
without spaces are matched by pairs of characters, and Chinese and Korean by single ones too, which
needs no dictionary. What every text holds (stop words, function characters) is not a term, so that
sharing it is no match (M5).
"""

import re
import unicodedata
from itertools import pairwise

from refmem.domain.recall.english import STOP_WORDS, stem, with_names_in_full

_FUNCTION_CHARACTERS = frozenset(
    "的了是在我你您他她它们这那哪什么吗呢吧啊呀哦嘛啦和与或也都就很有个些不没还又把被给对从到为着过得之其而但谁怎样几多一"
    "們這麼嗎與個沒還給對從為著過誰樣幾"
    "은는이가을를의에도로와과다요"
)
# Thai and Lao, Myanmar, Khmer, kana, and then those whose single characters carry meaning.
# The pattern is slow to compile and most text never needs it, so `re` compiles it on first use.
_UNSPACED = (
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff"
    "\u3400-\u9fff\uac00-\ud7a3\U00020000-\U0003ffff]+"
)
_FIRST_MEANINGFUL = "\u3400"
_ASCII = bytes(code if code > 127 or chr(code).isalnum() else 32 for code in range(256))
# Accents, Hebrew and Arabic vowel marks, Arabic's stretching line, variation selectors, soft
# hyphens.
_IGNORED = (
    (0x300, 0x36F),
    (0x5B0, 0x5BD),
    (0x64B, 0x655),
    (0x640, 0x640),
    (0xFE00, 0xFE0F),
    (0xAD, 0xAD),
)
# Letters that people type for each other, and that Unicode does not take apart.
_SPELLED_AS = dict(zip("ıłøđىة", "ilodيه", strict=True))
_MAX_REMEMBERED_CHARACTERS = 20_000


class _Folds(dict[int, str]):
    """A table for `str.translate` that fills as it is used."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        kind = unicodedata.category(character)
        if any(first <= code <= last for first, last in _IGNORED):
            folded = ""
        elif kind[0] in "LMN":
            folded = _SPELLED_AS.get(character, character)
        else:
            folded = f" {character} " if kind == "So" else "'" if character == "’" else " "
        if len(self) < _MAX_REMEMBERED_CHARACTERS:
            self[code] = folded
        return folded


_FOLDS = _Folds()


def fold(text: str) -> str:
    """Plain lower-case words, each with a space on either side."""
    if not text.isascii():
        # Short runs, because normalising takes quadratic time on a long row of accents.
        text = re.sub(r"[^\x00-\x7f]{1,200}", _fold_run, text)
        if not text.isascii():
            text = re.sub(_UNSPACED, lambda run: f" {run[0]} ", text)
    text = with_names_in_full(text).lower()
    if "'" in text:
        text = text.replace("don't", "do").replace("won't", "will")
        text = re.sub(r"'(?:[dmst]|ll|re|ve)\b", "", text)
    return f" {text.encode().translate(_ASCII).decode()} "


def _fold_run(run: re.Match[str]) -> str:
    decomposed = unicodedata.normalize("NFKD", run[0]).casefold()
    return unicodedata.normalize("NFC", decomposed.translate(_FOLDS))


def terms_of(word: str) -> tuple[str, ...]:
    """The terms in one folded word."""
    if not is_unspaced(word):
        return () if word in STOP_WORDS else (stem(word),)
    singles = [c for c in word if c >= _FIRST_MEANINGFUL and c not in _FUNCTION_CHARACTERS]
    pairs = [
        a + b
        for a, b in pairwise(word)
        if a != b and not (a in _FUNCTION_CHARACTERS and b in _FUNCTION_CHARACTERS)
    ]
    return (*singles, *pairs)


def terms(text: str) -> list[str]:
    return [term for word in fold(text).split() for term in terms_of(word)]


def is_unspaced(word: str) -> bool:
    return not word.isascii() and re.match(_UNSPACED, word) is not None
