"""How a subject is judged, and how the verdict is reported."""

import asyncio
import json
import sys
import threading
from xml.etree import ElementTree

import pytest

from properties.mutants.log import IgnoresIds
from properties.mutants.plain import Plain
from properties.mutants.window import CutsBetweenMessages
from refmem.conformance import CHECKS, NotOffered, run
from refmem.domain.errors import ConfigError


class SmallLog:
    capabilities = ("log",)

    def __init__(self, world):
        self.logs = {}

    def add(self, thread, messages):
        self.logs.setdefault(thread, []).extend([json.dumps(each) for each in messages])

    def messages(self, thread):
        return [json.loads(row) for row in self.logs.get(thread, ())]


def reasons(report):
    return {result.reason for result in report.results}


def test_what_a_signature_lacks_is_not_offered_and_the_rest_is_judged():
    report = run(SmallLog)
    assert report.ok
    assert {"add(id=)", "pop()", "open(max_log_messages=)", "window"} <= reasons(report)


def test_one_feature_can_be_declined_at_run_time():
    class Declines(SmallLog):
        def add(self, thread, messages, id=None):
            if id:
                raise NotOffered("ids")
            super().add(thread, messages)

    report = run(Declines, only=["L2"])
    assert report.ok
    assert reasons(report) == {"ids", ""}


def test_departing_from_a_choice_fails_only_a_strict_run():
    assert "differs L1 a receipt" in run(SmallLog).text()
    strict = run(SmallLog, strict=True)
    assert not strict.ok
    assert "FAILED L1 a receipt" in strict.text()


def test_a_run_that_checked_nothing_fails():
    report = run(SmallLog, only=["summary"])
    assert not report.ok
    assert "Nothing was checked" in report.text()
    assert ElementTree.fromstring(report.junit()).get("errors") == "1"


def test_a_capability_cannot_be_declared_and_then_wholly_declined():
    class Boasts(SmallLog):
        capabilities = ("log", "expiry")

    (problem,) = run(Boasts).problems
    assert problem.startswith("expiry is declared") and "open(ttl=)" in problem


def test_a_subject_that_refuses_everything_is_not_isolated_by_that():
    class Refuses(SmallLog):
        def add(self, thread, messages):
            raise RuntimeError("no")

    assert not run(Refuses, only=["I1"]).ok


def test_a_type_error_inside_a_subject_is_a_failure_and_not_a_lack():
    class Crashes(SmallLog):
        def add(self, thread, messages, id=None):
            raise TypeError("\0<boom>")

    report = run(Crashes, only=["L2"])
    assert {result.status for result in report.results} == {"error"}
    assert "<boom>" in ElementTree.fromstring(report.junit()).find("testcase/error").text


async def coroutine(self, thread):
    return []


def cancelled(self, thread):
    raise asyncio.CancelledError


def endless(self, thread):
    content = []
    content.append(content)
    return [{"role": "user", "content": content}]


@pytest.mark.parametrize(
    ("messages", "said"),
    [
        (lambda self, thread: sys.exit(0), "called exit(0) in messages()"),
        (coroutine, "messages() is a coroutine function"),
        (cancelled, "messages raised CancelledError"),
        (endless, "RecursionError"),
    ],
)
def test_nothing_that_a_subject_does_escapes_the_report(messages, said):
    report = run(type("Odd", (SmallLog,), {"messages": messages}), only=["L2"])
    assert not report.ok
    assert said in report.text()


def test_a_result_of_the_wrong_shape_says_what_the_shape_is():
    class ReturnsAList(Plain):
        def context(self, thread):
            return []

    assert 'context must return {"messages": [...]}' in run(ReturnsAList, only=["C1"]).text()


def test_a_failing_conversation_is_shrunk():
    failure = next(r for r in run(CutsBetweenMessages, only=["C2"]).results if r.steps)
    assert failure.steps == (
        "open(max_messages=2)",
        'add(("shop", "alice", "chat"), '
        '[user "U1", assistant calls "c1", result "c1" "found-c1", assistant "A4"])',
        'context(("shop", "alice", "chat"))',
    )


def test_a_subject_that_hangs_ends_the_run_and_names_the_call():
    release = threading.Event()

    class Hangs(SmallLog):
        def messages(self, thread):
            release.wait()

    report = run(Hangs, timeout=0.5)
    release.set()
    assert not report.ok
    assert "The last step was messages(" in report.broken


@pytest.mark.parametrize("declared", [None, "log", ["logs"], [["log"]]])
def test_capabilities_that_make_no_sense_are_an_error(declared):
    class Confused(SmallLog):
        capabilities = declared

    assert "capabilities must be a list" in run(Confused).broken


def test_an_unknown_rule_is_an_error_and_not_an_empty_run():
    with pytest.raises(ConfigError, match="'L9' is neither a rule"):
        run(SmallLog, only=["L9"])


@pytest.mark.parametrize("only", [[CHECKS[3]], [CHECKS[3].name], CHECKS[3].name.upper()])
def test_a_single_check_can_be_run(only):
    assert [result.check for result in run(Plain, only=only).results] == [CHECKS[3]]


def test_the_three_formats_agree():
    failing = "a retry with the same id is stored once"
    differing = "an id used for other content is refused"
    report = run(IgnoresIds, only=[failing, differing, "an id belongs to its thread", "L4"])
    assert report.text().endswith("FAILED: 2 passed, 1 failed, 1 differs, 0 not offered")
    data = json.loads(report.json())
    assert data["ok"] is False
    assert data["totals"] == {"passed": 2, "failed": 1, "differs": 1, "not offered": 0}
    (failure,) = [check for check in data["checks"] if check["verdict"] == "failed"]
    assert failure["rule"] == "L2"
    assert all(failure[field] for field in ("input", "expected", "actual", "hint"))
    suite = ElementTree.fromstring(report.junit())
    assert [suite.get(name) for name in ("tests", "failures", "skipped")] == ["4", "1", "1"]


def test_every_check_has_a_hint_and_a_name_of_its_own():
    assert all(check.hint for check in CHECKS)
    assert len({check.name for check in CHECKS}) == len(CHECKS)
