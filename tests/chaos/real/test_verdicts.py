"""What makes a run pass, fail, or be repeated. The calls here are made up, so nothing is timed."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

pytest.importorskip("redis")

from chaos.real import main
from chaos.real.audit import Findings
from chaos.real.command import run
from chaos.real.history import Call, History
from chaos.real.report import FROZEN_LIMIT_SECONDS, OPEN_LIMIT_SECONDS, Report


def call(seconds, queued_seconds=0.0):
    return Call("add", 0.0, seconds, queued_seconds, "", False)


def report_of(*calls, limit=OPEN_LIMIT_SECONDS, lost=()):
    report = Report(History(calls=list(calls)), Findings(list(lost), [], [], []), {"all": (0, 10)})
    report.limit("here", calls, limit)
    return report


def verdict(*reports):
    """Whether a scenario that gives these reports passes, and how many of them were asked for."""
    left = list(reports)
    return run("scenario", lambda: left.pop(0)), len(reports) - len(left)


def test_one_slow_call_among_many_breaks_a_limit():
    assert not report_of(*[call(0.001)] * 999, call(0.011)).passed


def test_waiting_for_a_cpu_is_not_charged_and_is_still_printed():
    report = report_of(call(0.050, queued_seconds=0.045))
    assert report.passed
    assert "took 5.0 ms (by the wall clock, 50.0 ms)" in str(report)


def test_a_limit_that_saw_no_call_fails_at_once():
    assert verdict(report_of(), report_of(call(0.001))) == (False, 1)


def test_only_the_limit_that_noise_can_break_gets_three_runs():
    slow, fast = report_of(call(0.02)), report_of(call(0.001))
    assert verdict(slow, slow, fast) == (True, 3)
    assert verdict(slow, slow, slow, fast) == (False, 3)
    assert verdict(report_of(call(1.1), limit=FROZEN_LIMIT_SECONDS), fast) == (False, 1)
    assert verdict(report_of(call(0.02), lost=["a message"]), fast) == (False, 1)


def test_a_scenario_that_raises_fails_and_says_why(capsys):
    assert not run("scenario", lambda: 1 / 0)
    assert "ZeroDivisionError" in capsys.readouterr().out


def test_percentiles_are_calls_that_happened():
    report = report_of(*(call(ms / 1000) for ms in range(1, 101)))
    assert "all 10 0 50.0 95.0 100.0" in " ".join(str(report).split())


def test_an_unknown_fault_is_refused(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["sentinel", "flood"])
    assert "sentinel has no fault 'flood'" in capsys.readouterr().err


def test_without_redis_server_nothing_passes_and_the_message_says_what_to_install(tmp_path):
    done = subprocess.run(
        [sys.executable, "-m", "chaos", "all"],
        cwd=Path(__file__).parents[3],
        env=os.environ | {"PATH": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 2
    assert "apt-get install redis-server" in done.stderr
