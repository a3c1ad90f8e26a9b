"""Masking the messages of a conversation, one after another.

A message is read with the few before it, for two reasons. "4821" is a secret only because the
assistant has asked for a PIN, and the assistant may then repeat that PIN with no label at all.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from refmem.domain.errors import ConfigError
from refmem.domain.secrets import LOOKBACK, Redact, finding, rules_of
from refmem.domain.secrets.finding import Secret
from refmem.domain.secrets.kinds import NAMES, Kind
from refmem.domain.secrets.signs import kinds_hinted

_MAX_REPEATED = 8  # the secrets of one message that are looked for in later ones


class _Heard(NamedTuple):
    """What one message means for those after it."""

    number: int
    labelled: list[Kind]
    secrets: list[str]


class Masker:
    """Masks the messages of one conversation, which it must be given in order."""

    def __init__(self, redact: Redact, earlier: Iterable[tuple[str, str]] = ()) -> None:
        rules = rules_of(redact)
        self._names = NAMES if "all" in rules else tuple(r for r in rules if isinstance(r, str))
        self._functions = [rule for rule in rules if callable(rule)]
        self._heard: list[_Heard] = []
        self._count = 0
        self._question = ""  # the assistant's last words, until the user has answered them
        for role, text in earlier:
            self._read(role, text)

    def mask(self, role: str, text: str) -> str:
        """The next message, masked."""
        return self._masked(text, self._read(role, text))

    def mask_field(self, name: str, value: str) -> str:
        """A value in the data of the latest message, for which its field's name is a label."""
        label = f'{name}: "'
        secrets, _ = self._stated(f'{label}{value}"', "")
        shifted = (Secret(s.start - len(label), s.end - len(label), s.shown) for s in secrets)
        return self._masked(value, [secret for secret in shifted if secret.start >= 0])

    def _masked(self, text: str, secrets: list[Secret]) -> str:
        text = _replaced(text, secrets) if secrets else text
        for function in self._functions:
            if not isinstance(text := function(text), str):
                raise ConfigError("A function in Policy.redact must return the text, masked.")
        return text

    def _read(self, role: str, text: str) -> list[Secret]:
        question = self._question if role == "user" else ""
        if self._heard:
            self._heard = [each for each in self._heard if self._count - each.number <= LOOKBACK]
        secrets, labelled = self._stated(text, question)
        if self._heard and role == "user":
            secrets += self._answers(text, question)
        if labelled or secrets:
            values = [text[start:end] for start, end, _ in secrets[:_MAX_REPEATED]]
            self._heard.append(_Heard(self._count, labelled, values))
        if role in ("user", "assistant") and text:
            self._question = text if role == "assistant" else ""
        self._count += 1
        return secrets

    def _stated(self, text: str, question: str) -> tuple[list[Secret], list[Kind]]:
        """The secrets that the text states or repeats, and the kinds that it names."""
        secrets = list(finding.by_form(text, self._names, question))
        hinted = (kind for kind in kinds_hinted(text) if kind.name in self._names)
        labelled = [kind for kind in hinted if re.search(kind.label, text)]
        for kind in labelled:
            secrets += finding.by_label(text, kind)
        for earlier in self._heard:
            for value in earlier.secrets:
                secrets += finding.repeats(text, value)
        return secrets, labelled

    def _answers(self, text: str, question: str) -> Iterator[Secret]:
        requests = finding.requests_in(question)
        for kind in dict.fromkeys(kind for each in self._heard for kind in each.labelled):
            if re.search(kind.label, requests):
                yield from finding.in_answer(text, kind, requests)
            else:
                yield from finding.offered_late(text, kind, question)


def _replaced(text: str, secrets: list[Secret]) -> str:
    """Secrets that overlap share a mask. Of two that start together, the first found decides."""
    parts, position = [], 0
    for start, end, shown in sorted(secrets, key=lambda secret: secret.start):
        if start >= position:
            parts += [text[position:start], shown]
        position = max(position, end)
    return "".join([*parts, text[position:]])
