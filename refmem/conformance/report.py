"""What a run found, as text, JSON and JUnit XML.

"Not offered" is never a pass. A run succeeds only if something was checked in every capability
that the subject declared, so a subject cannot succeed by declining everything.
"""

import json
import textwrap
from collections import Counter
from dataclasses import dataclass
from typing import Literal
from xml.etree import ElementTree

from refmem.conformance.abridging import abridged
from refmem.conformance.check import Check
from refmem.conformance.checks import CHECKS
from refmem.conformance.levels import LEVELS, number
from refmem.conformance.subject import CAPABILITIES

FORMAT_VERSION = 1
COLUMNS = ("passed", "failed", "differs", "not offered")
RESTARTS_NOT_CHECKED = (
    "whether any data survives a restart. A memory that keeps everything in RAM can earn every "
    "level below outage. The suite restarts a memory only at the level outage, and only if the "
    "memory declares `durable`."
)


@dataclass(frozen=True)
class Result:
    check: Check
    status: Literal["passed", "failed", "error", "not offered"]  # "error": the subject raised
    steps: tuple[str, ...] = ()
    expected: str = ""
    actual: str = ""
    reason: str = ""  # what was not offered
    skipped: tuple[str, ...] = ()  # optional things that were not offered, in a check that ran
    disturbed: bool = False  # whether it failed because a bystander's data moved or showed

    def details(self, every_step: bool = False) -> str:
        shown = self.steps if every_step else abridged(self.steps, self.expected, self.actual)
        steps = "\n          ".join(shown)
        hint = textwrap.fill(self.check.hint, 86).replace("\n", "\n          ")
        details = (
            f"input     {steps}\nexpected  {self.expected}\nactual    {self.actual}\n"
            f"hint      {hint}"
        )
        if len(shown) < len(self.steps):
            details += "\nnote      To see the steps that are left out, run again with --verbose."
        return details


@dataclass(frozen=True, repr=False)
class Report:
    results: tuple[Result, ...]
    capabilities: tuple[str, ...]  # as the subject declared them
    strict: bool = False
    broken: str = ""  # why the run stopped early
    claimed: str | None = None  # the level that the run was asked to prove

    @property
    def level(self) -> str | None:
        """The highest level that this run earned, or None."""
        earned = [level for level in LEVELS if not self._wanting(level)]
        return earned[-1] if earned else None

    @property
    def ok(self) -> bool:
        return not self.problems and not self._with("failed")

    @property
    def problems(self) -> list[str]:
        """What is wrong with the run as a whole."""
        if self.broken:
            return [self.broken]
        problems = []
        if self.claimed and (lacking := self._lacking(self.claimed)):
            problems.append(f"The level {self.claimed} also needs: {', '.join(lacking)}.")
        for capability in self.capabilities:
            results = [r for r in self.results if r.check.needs[0] == capability]
            if results and all(r.status == "not offered" for r in results):
                problems.append(
                    f"{capability} is declared, but none of its checks could run. "
                    f"Not offered: {results[0].reason}."
                )
        if all(result.status == "not offered" for result in self.results):
            problems.append("Nothing was checked. Declare a capability, and implement it.")
        elif not self._with("passed") and not self._with("failed"):
            problems.append("No check passed.")
        return problems

    @property
    def not_checked(self) -> list[str]:
        """What a reader could take the run to have shown, though no check looked at it."""
        restarts = [result for result in self.results if result.check.restarts]
        if self.broken or any(result.status != "not offered" for result in restarts):
            return []
        lacks_durable = any(result.reason == "durable" for result in restarts)
        return [RESTARTS_NOT_CHECKED] if self.level or (self.ok and lacks_durable) else []

    def verdict(self, result: Result) -> str:
        """One of `COLUMNS`. Missing one of refmem's own choices is a difference, not a fault."""
        if result.status in ("passed", "not offered"):
            return result.status
        is_fault = self.strict or result.disturbed or result.check.level == "must"
        return "failed" if is_fault else "differs"

    def text(self, verbose: bool = False) -> str:
        """The failures. `verbose` adds each of their steps, the differences and every check."""
        # One leak disturbs the bystanders of many checks, so only its shortest story is told.
        disturbed = sorted((r for r in self.results if r.disturbed), key=lambda r: len(r.steps))
        told, repeats = (disturbed, []) if verbose else (disturbed[:1], disturbed[1:])
        plain = [result for result in self._with("failed") if not result.disturbed]
        parts = [_in_full("FAILED", result, verbose) for result in plain + told]
        parts += ["\n".join(f"FAILED among bystanders: {result.check}" for result in repeats)]
        if verbose:
            parts += [_in_full("DIFFERS", result, verbose) for result in self._with("differs")]
            parts += ["\n".join(f"passed {r.check}" for r in self._with("passed"))]
        else:
            parts += ["\n".join(f"differs {r.check}" for r in self._with("differs"))]
        declined = [r for r in self._with("not offered") if r.check.needs[0] in self.capabilities]
        if verbose:
            parts += ["\n".join(f"not offered {r.check}: {r.reason}" for r in declined)]
        reasons = {reason for result in self.results for reason in result.skipped}
        if reasons := reasons if verbose else reasons | {result.reason for result in declined}:
            parts += [textwrap.fill(f"Not offered: {', '.join(sorted(reasons))}", 96)]
        totals = ", ".join(f"{len(self._with(column))} {column}" for column in COLUMNS)
        parts += [self._table(), "\n".join(self.problems), self._standing()]
        parts += [textwrap.fill(f"Not checked: {gap}", 96) for gap in self.not_checked]
        parts += [f"{'OK' if self.ok else 'FAILED'}: {totals}"]
        return "\n\n".join(filter(None, parts))

    __repr__ = text  # so that a bare `assert report.ok` explains itself

    def json(self) -> str:
        checks = [
            {
                "rule": result.check.rule,
                "name": result.check.name,
                "capability": result.check.needs[0],
                "level": result.check.level,
                "required_from": result.check.required_from,
                "verdict": self.verdict(result),
                "raised": result.status == "error",
                "input": result.steps,
                "expected": result.expected,
                "actual": result.actual,
                "not_offered": result.reason,
                "skipped": result.skipped,
                "disturbed_a_bystander": result.disturbed,
                "hint": result.check.hint,
            }
            for result in self.results
        ]
        report = {
            "version": FORMAT_VERSION,
            "ok": self.ok,
            "strict": self.strict,
            "level": self.level,
            "claimed": self.claimed,
            "capabilities": self.capabilities,
            "problems": self.problems,
            "not_checked": self.not_checked,
            "totals": {column: len(self._with(column)) for column in COLUMNS},
            "checks": checks,
        }
        return json.dumps(report, indent=2)

    def junit(self) -> str:
        suite = ElementTree.Element("testsuite", name="refmem conform")

        def add(group: str, name: str, tag: str = "", message: str = "", body: str = "") -> None:
            element = ElementTree.SubElement(suite, "testcase", classname=group, name=name)
            if tag:
                ElementTree.SubElement(element, tag, message=_xml(message)).text = _xml(body)

        for result in self.results:
            names = (f"{result.check.needs[0]}.{result.check.level}", str(result.check))
            details = result.details(every_step=True)
            match self.verdict(result):
                case "passed":
                    add(*names)
                case "not offered":
                    add(*names, "skipped", f"not offered: {result.reason}")
                case "differs":
                    add(*names, "skipped", "differs from refmem's choice", details)
                case _:
                    tag = "error" if result.status == "error" else "failure"
                    add(*names, tag, f"expected {result.expected}", details)
        for problem in self.problems:
            add("run", "the run as a whole", "error", problem)
        totals = {"tests": "", "failures": "/failure", "errors": "/error", "skipped": "/skipped"}
        for attribute, path in totals.items():
            suite.set(attribute, str(len(suite.findall("testcase" + path))))
        ElementTree.indent(suite)
        return ElementTree.tostring(suite).decode()

    def _with(self, verdict: str) -> list[Result]:
        return [result for result in self.results if self.verdict(result) == verdict]

    def _wanting(self, level: str) -> list[Check]:
        """The Musts of a level and those below it that did not run, or did not pass."""
        passed = {result.check for result in self._with("passed")}
        disturbed = {result.check for result in self.results if result.disturbed}
        musts = (check for check in CHECKS if check.level == "must" or check in disturbed)
        return [c for c in musts if number(c.required_from) <= number(level) and c not in passed]

    def _lacking(self, level: str) -> list[str]:
        """What a level requires and the subject does not offer."""
        wanting = self._wanting(level)
        return sorted({r.reason for r in self._with("not offered") if r.check in wanting})

    def _standing(self) -> str:
        """The level earned and the way to the next. A run of chosen checks has no standing."""
        if self.broken or not (self.claimed or len(self.results) == len(CHECKS)):
            return ""
        reached = number(self.level) if self.level else 0
        standing = f"Level earned: {self.level or 'none'} ({reached} of {len(LEVELS)})."
        if self.level == (self.claimed or LEVELS[-1]):
            return standing
        following = LEVELS[reached]
        wanting = self._wanting(following)
        rules = dict.fromkeys(r.check.rule for r in self._with("failed") if r.check in wanting)
        steps = [f"mend {', '.join(rules)}"] if rules else []
        if lacking := self._lacking(following):
            steps.append(f"offer {', '.join(lacking)}")
        return textwrap.fill(f"{standing} To earn {following}, {', and '.join(steps)}.", 96)

    def _table(self) -> str:
        counts = Counter((r.check.needs[0], self.verdict(r)) for r in self.results)
        rows = [
            f"{capability:<10}" + "".join(f"{counts[capability, c]:>{len(c) + 2}}" for c in COLUMNS)
            for capability in CAPABILITIES
            if any(counts[capability, column] for column in COLUMNS)
        ]
        return "\n".join([" " * 12 + "  ".join(COLUMNS), *rows]) if len(rows) > 1 else ""


def _in_full(label: str, result: Result, every_step: bool) -> str:
    return f"{label} {result.check}\n{textwrap.indent(result.details(every_step), '  ')}"


def _xml(text: str) -> str:
    """XML cannot carry control characters, and a subject's error may hold them."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)
