"""When an earlier answer will do for a new question.

A wrong hit is a wrong answer and a miss is only a model call, so every doubt is a miss. Two
questions are the same if they differ only in case, spacing or the closing mark. With an embedder
they are also the same if their vectors are very close and `contrasts` finds nothing between them.
"""

import re
import unicodedata
from collections.abc import Iterable

from refmem.domain.answers.contrasts import contrasts, same_words
from refmem.domain.errors import InvalidInput
from refmem.domain.scope import checked_text, digest

MAX_QUESTION_BYTES = 32 * 1024
MAX_ANSWER_BYTES = 128 * 1024
MAX_ANSWERS = 200  # in a bucket, all of which a lookup reads
MAX_SEMANTIC_CHARS = 400  # embedders clip, and one word hardly moves the vector of a long text
SAME_SHARE = 0.85  # of the way from an embedder's threshold for "related" to identical
SYNONYM_SHARE = 0.97  # where the words differ: "south" for "north" hardly moves a vector


def bucket_of(
    model: str,
    prompt_version: str | int,
    knowledge_version: str | int | None = None,
    permissions: Iterable[str] = (),
) -> str:
    """One name for all that an answer depends on, besides the user and the question."""
    if isinstance(permissions, str | dict) or not isinstance(permissions, Iterable):
        raise InvalidInput('permissions must be a list or a set of names, such as ["read"]')
    return digest(
        checked_text(model, "model"),
        _version(prompt_version, "prompt_version"),
        "" if knowledge_version is None else _version(knowledge_version, "knowledge_version"),
        *sorted({checked_text(name, "a permission") for name in permissions}),
    )


def _version(value: object, what: str) -> str:
    return str(value) if type(value) is int else checked_text(value, what)


def tidied(question: str) -> str:
    """The question with ordinary widths, apostrophes and spaces, and without its closing mark."""
    text = unicodedata.normalize("NFC", checked_text(question, "question", MAX_QUESTION_BYTES))
    # Not NFKC throughout, which would make 22 of 2².
    text = re.sub("[！-～]", lambda wide: unicodedata.normalize("NFKC", wide[0]), text)
    text = " ".join(text.replace("’", "'").split()).rstrip("?.。 ")
    bare = text.rstrip("!?.。 ")
    return text if bare[-1:].isdigit() else bare  # 5! is not 5


def id_of(question: str) -> str:
    """Case is ignored in ordinary words. In a code such as aB3x it may matter."""

    def folded(word: re.Match[str]) -> str:
        plain = word[0].isalpha() and (word[0].istitle() or word[0].isupper())
        return word[0].casefold() if plain else word[0]

    return digest(re.sub(r"[^\W\u4e00-\u9fff]+", folded, tidied(question)) or question)


def is_short(question: str) -> bool:
    """Whether its vector can stand for it."""
    return 0 < len(tidied(question)) <= MAX_SEMANTIC_CHARS


def means_the_same(one: str, other: str, cosine: float, threshold: float) -> bool:
    """For two tidied questions, the cosine of their vectors, and their embedder's threshold."""

    def reaches(share: float) -> bool:
        return cosine >= threshold + share * (1 - threshold)

    return (
        reaches(SAME_SHARE)
        and (reaches(SYNONYM_SHARE) or same_words(one, other))
        and not contrasts(one, other)
    )
