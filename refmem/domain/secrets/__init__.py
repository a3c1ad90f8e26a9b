"""Masking secrets in what is derived from the log (M7).

`kinds` says what secrets look like, `finding` finds them in one text, and `masker` carries what it
learns from one message to the next. Most texts are ruled out by `signs`, so the rest is loaded on
first use.
"""

from collections.abc import Callable, Sequence
from typing import Any

from refmem.domain.secrets.kinds import NAMES
from refmem.domain.secrets.signs import is_plain

LOOKBACK = 8  # the messages for which a label or a secret is kept in mind

Rule = str | Callable[[str], str]  # "all", the name of a kind, or an application's own function
Redact = bool | Rule | Sequence[Rule] | None


def masked(
    text: str, redact: Redact = "all", role: str = "user", earlier: Sequence[tuple[str, str]] = ()
) -> str:
    """The text with its secrets masked. `earlier` has the role and text of the messages before."""
    if not earlier and has_nothing_to_mask(text, redact):
        return text
    from refmem.domain.secrets.masker import Masker

    return Masker(redact, earlier).mask(role, text)


def masked_lines(summary: str, redact: Redact) -> str:
    """A summary, whose lines stand alone: a label in one says nothing of a number in the next."""
    return "\n".join(masked(line, redact) for line in summary.split("\n"))


def has_nothing_to_mask(text: str, redact: Redact) -> bool:
    """Whether that is plain at a glance. It never is to an application's own function."""
    is_built_in = isinstance(redact, str) or not any(map(callable, rules_of(redact)))
    return is_built_in and is_plain(text)


def is_redact(value: object) -> bool:
    return all(callable(rule) or rule in ("all", *NAMES) for rule in rules_of(value))


def rules_of(redact: Any) -> Sequence[Rule]:
    if redact is None or isinstance(redact, bool):
        return ("all",) if redact else ()
    return redact if isinstance(redact, list | tuple) else (redact,)
