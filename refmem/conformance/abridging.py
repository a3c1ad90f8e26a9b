"""Shortens the list of steps that a failure shows, by leaving out routine ones.

Some checks make a hundred calls to fill a memory before the one call that goes wrong. A step is
left out only if many others of its kind are in the list. Even then, these steps always stay:

- the first steps, and the last ones, which end with the wrong answer;
- the first and the last step of each kind;
- a deletion, and the start or end of an outage, because these can affect any later answer. One
  that only repeats the step before it can go;
- the first and the last step that mention an owner, an id or a word from the last calls, or a word
  in which the expected and the actual answer differ.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby

MAX_UNABRIDGED_LINES = 24
FIRST_STEPS, LAST_STEPS = 3, 5
MAX_OF_A_RARE_KIND = 6
SHORTEST_GAP = 3  # a line that stood for fewer steps would save too little

_DELETION_OR_OUTAGE = re.compile(r"\b(?:pop|clear|forget|erase|cut|restore)\(")
_QUOTED = r'"(?:[^"\\]|\\.)*"'
_OWNER = re.compile(rf"\({_QUOTED}(?:, {_QUOTED}){{1,2}}\)")
_ELISION = re.compile(r"<\d+ \w+>")  # as `notation` writes "<29 words>"


def abridged(lines: Sequence[str], expected: str, actual: str) -> list[str]:
    """The lines, with each run of routine steps replaced by one line that counts them."""
    if len(lines) <= MAX_UNABRIDGED_LINES:
        return list(lines)
    steps = _with_their_notes(lines)
    kept = _worth_showing(steps, _terms(expected) ^ _terms(actual))
    shown: list[str] = []
    for is_kept, positions in groupby(range(len(steps)), kept.__contains__):
        run = [steps[position] for position in positions]
        if is_kept or len(run) < SHORTEST_GAP:
            shown += "\n".join(run).split("\n")
        else:
            names = dict.fromkeys(_kind(step)[0] for step in run)
            shown.append(f"... {len(run)} steps left out: {', '.join(names)}")
    return shown


def _with_their_notes(lines: Iterable[str]) -> list[str]:
    """Join each call with the indented lines that say what happened during it."""
    steps: list[str] = []
    for line in lines:
        if steps and line.startswith(" ") and not line.lstrip().startswith("bystander:"):
            steps[-1] += "\n" + line
        else:
            steps.append(line)
    return steps


def _worth_showing(steps: Sequence[str], disputed: set[str]) -> set[int]:
    kinds, terms = [_kind(step) for step in steps], [_terms(step) for step in steps]
    counts = Counter(kinds)
    kept = {
        position
        for position, step in enumerate(steps)
        if not FIRST_STEPS <= position < len(steps) - LAST_STEPS
        or counts[kinds[position]] <= MAX_OF_A_RARE_KIND
        or (_DELETION_OR_OUTAGE.search(step) and step != steps[position - 1])
    }
    groups = [[p for p, each in enumerate(kinds) if each == kind] for kind in counts]
    last_calls = [step.partition("\n")[0] for step in steps[-LAST_STEPS:]]
    for term in disputed.union(*map(_terms, last_calls)):
        groups.append([p for p, mentioned in enumerate(terms) if term in mentioned])
    return kept.union(*(group[:1] + group[-1:] for group in groups))


def _kind(step: str) -> tuple[str, ...]:
    """Each line of a step without its values, such as ("add", "refused")."""
    return tuple(re.sub(r'[("\[].*|\d[\d.]*', "", line).strip() for line in step.split("\n"))


def _terms(text: str) -> set[str]:
    """The owners that a text names, and the words that it has in quotation marks."""
    quoted = " ".join(re.findall(_QUOTED, _OWNER.sub("", text)))
    return {*_OWNER.findall(text), *re.findall(r"\w+", _ELISION.sub("", quoted))}
