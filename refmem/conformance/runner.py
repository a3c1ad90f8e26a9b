"""Runs checks against a subject, and shrinks the input of each that fails."""

import time
from collections.abc import Callable, Collection, Iterable, Sequence
from concurrent.futures import wait
from typing import Any

from refmem.conformance.check import Check
from refmem.conformance.checks import CHECKS
from refmem.conformance.notation import show
from refmem.conformance.probe import Broken, Probe, Refused, Violation, in_thread
from refmem.conformance.report import Report, Result
from refmem.conformance.subject import CAPABILITIES, Factory, NotOffered
from refmem.domain.errors import ConfigError

TIMEOUT_SECONDS = 20.0


def run(
    factory: Factory,
    *,
    only: Iterable[str | Check] = (),
    strict: bool = False,
    timeout: float = TIMEOUT_SECONDS,
    after_each: Callable[[], None] = lambda: None,
) -> Report:
    """Check a subject.

    `only` narrows the run to some rules, capabilities or checks. With `strict`, refmem's own
    choices are required too. `timeout` is how many seconds one call may take.
    `after_each` is called after each check, to show progress.
    """
    checks = _select([only] if isinstance(only, str) else list(only))
    results: list[Result] = []
    declared: Collection[str] = ()
    try:
        declared = _capabilities(factory, timeout)
        for check in checks:
            if lacking := [need for need in check.needs if need not in declared]:
                results.append(Result(check, "not offered", reason=lacking[0]))
            else:
                results.append(_run_check(check, factory, timeout))
            after_each()
    except Broken as error:
        where = f'During "{checks[len(results)]}": ' if declared else ""
        return Report(tuple(results), tuple(declared), strict, broken=f"{where}{error}")
    return Report(tuple(results), tuple(declared), strict)


def _select(only: list[str | Check]) -> Sequence[Check]:
    def named(check: Check, name: str | Check) -> bool:
        names = (check.name, check.rule.lower(), check.needs[0])
        return name.lower() in names if isinstance(name, str) else name is check

    for name in only:
        if not any(named(check, name) for check in CHECKS):
            raise ConfigError(
                f"{name!r} is neither a rule, such as L2, nor the name of a check, "
                f"nor one of {', '.join(CAPABILITIES)}"
            )
    return [check for check in CHECKS if not only or any(named(check, name) for name in only)]


def _capabilities(factory: Factory, timeout: float) -> Collection[str]:
    found: list[Any] = []

    def read(probe: Probe) -> None:
        probe.open()
        found.append(getattr(probe.subject, "capabilities", ()))

    result = _attempt(Check("", "must", (), read, ()), (), factory, timeout)
    if result.status != "passed":
        raise Broken(
            f"The subject could not be opened: {result.actual or result.reason}\n"
            "It is opened first as factory(world), with no settings."
        )
    (declared,) = found
    if not isinstance(declared, Collection) or any(c not in CAPABILITIES for c in declared):
        raise Broken(
            f"capabilities must be a list drawn from {', '.join(CAPABILITIES)}, "
            f"not {show(declared)}"
        )
    return declared


def _run_check(check: Check, factory: Factory, timeout: float) -> Result:
    """The first failure, shrunk. A check passes only if every one of its cases ran."""
    verdict = Result(check, "passed")
    for arguments in [(case,) for case in check.cases] or [()]:
        result = _attempt(check, arguments, factory, timeout)
        if result.status == "not offered":
            verdict = result
        elif result.status != "passed":
            shrinkable = arguments and isinstance(arguments[0], list)
            return _shrink(result, arguments[0], factory, timeout) if shrinkable else result
    return verdict


def _shrink(failure: Result, case: list[Any], factory: Factory, timeout: float) -> Result:
    """Drop items from `case`, last first, until dropping any one more would hide the failure."""
    for index in reversed(range(len(case))) if len(case) > 1 else ():
        shorter = case[:index] + case[index + 1 :]
        result = _attempt(failure.check, (shorter,), factory, timeout)
        if result.status == failure.status:
            return _shrink(result, shorter, factory, timeout)
    return failure


def _attempt(check: Check, arguments: tuple[Any, ...], factory: Factory, timeout: float) -> Result:
    """One case, in a thread of its own so that a subject that hangs can be left behind."""
    probe = Probe(factory, patience_seconds=timeout / 4)
    outcome = in_thread(lambda: _judge(check, arguments, probe))
    while wait([outcome], timeout / 10).not_done:
        if time.monotonic() - probe.last_call_at > timeout:
            raise Broken(
                f"The subject gave no answer for {timeout:g} s. The last step was "
                f"{probe.steps[-1].strip()}. If it is only slow, raise the timeout."
            )
    return outcome.result()


def _judge(check: Check, arguments: tuple[Any, ...], probe: Probe) -> Result:
    try:
        check.body(probe, *arguments)
    except Violation as violation:
        return Result(check, "failed", tuple(probe.steps), violation.expected, violation.actual)
    except NotOffered as declined:
        return Result(check, "not offered", reason=str(declined))
    except Refused as error:
        return Result(check, "error", tuple(probe.steps), "no error", str(error))
    except Broken:
        raise
    except Exception as error:  # noqa: BLE001 - a check met something that it could not read
        shape = "a result of the documented shape"
        return Result(check, "error", tuple(probe.steps), shape, f"{type(error).__name__}: {error}")
    finally:
        probe.close()
    return Result(check, "passed")
