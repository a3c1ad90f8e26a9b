"""A check is a function that drives a probe, and whose name states what it expects.

Its docstring is the hint that a failure shows. `@must` marks what any correct memory does, and
`@choice` what refmem chose where others may fairly differ.
"""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

Level = Literal["must", "choice"]
Body = Callable[..., None]


@dataclass(frozen=True, eq=False)
class Check:
    rule: str
    level: Level
    needs: tuple[str, ...]  # capabilities; the check is counted under the first
    body: Body
    cases: Sequence[Any]  # shortest first. One that is a list is shrunk when it fails

    @property
    def name(self) -> str:
        return self.body.__name__.replace("_", " ")

    @property
    def hint(self) -> str:
        return " ".join((inspect.getdoc(self.body) or "").split())

    def __str__(self) -> str:
        return f"{self.rule} {self.name}"


def must(rule: str, *needs: str, cases: Sequence[Any] = ()) -> Callable[[Body], Check]:
    return lambda body: Check(rule, "must", needs, body, cases)


def choice(rule: str, *needs: str, cases: Sequence[Any] = ()) -> Callable[[Body], Check]:
    return lambda body: Check(rule, "choice", needs, body, cases)
