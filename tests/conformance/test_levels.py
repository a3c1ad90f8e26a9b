"""Which level a subject earns, and what a claim to one requires."""

import json

import pytest

from properties.mutants.plain import Plain
from properties.mutants.window import CutsBetweenMessages
from refmem.cli import main
from refmem.conformance import LEVELS, run
from refmem.domain.errors import ConfigError
from tests.conformance.test_runner import SmallLog


class OnlyLog(Plain):
    capabilities = ("log",)


def test_the_names_of_the_levels_never_change():
    assert LEVELS == ("log", "window", "summary", "long-term", "lifecycle", "outage")


def test_a_level_runs_only_its_own_checks_and_those_below():
    report = run(Plain, level="log")
    assert (report.ok, report.level) == (True, "log")
    assert {result.check.needs for result in report.results} == {("log",)}


def test_what_is_not_offered_earns_no_level():
    report = run(SmallLog, level="log")
    assert (report.ok, report.level) == (False, None)
    assert "The level log also needs: add(id=), clear(), pop(), threads()." in report.text()


def test_a_capability_that_is_not_declared_fails_a_claim():
    report = run(OnlyLog, level="window")
    assert (report.ok, report.level) == (False, "log")


def test_a_full_report_names_the_level_and_the_way_to_the_next():
    report = run(OnlyLog)
    assert report.ok
    assert "Level earned: log (1 of 6). To earn window, offer window." in report.text()
    assert json.loads(report.json())["level"] == "log"


def test_a_failure_stops_the_climb_at_the_level_below():
    report = run(CutsBetweenMessages, level="window")
    assert (report.ok, report.level) == (False, "log")
    assert "To earn window, mend " in report.text()


def test_a_run_of_chosen_checks_earns_nothing():
    report = run(Plain, only=["L2"])
    assert report.level is None
    assert "Level earned" not in report.text()


@pytest.mark.parametrize("options", [{"level": "gold"}, {"level": "log", "only": ["L1"]}])
def test_a_level_that_makes_no_sense_is_refused(options):
    with pytest.raises(ConfigError, match="level"):
        run(Plain, **options)


@pytest.mark.parametrize(("level", "status"), [("log", 0), ("window", 1)])
def test_the_exit_status_says_whether_the_level_was_earned(level, status, capsys):
    assert main(["conform", "--subject", f"{__name__}:OnlyLog", "--level", level]) == status
    assert "Level earned: log" in capsys.readouterr().out


class InRam(OnlyLog):
    durable = shared = False


NO_RESTART = "Not checked: whether any data survives a restart."


@pytest.mark.parametrize(
    ("memory", "options"),
    [
        (InRam, {}),
        (InRam, {"level": "log"}),
        (InRam, {"only": ["L2"]}),
        (OnlyLog, {"level": "log"}),  # it is durable, but this level restarts nothing
    ],
)
def test_a_success_without_a_restart_says_that_restarts_were_not_checked(memory, options):
    report = run(memory, **options)
    assert report.ok
    assert report.text().split("\n\n")[-2].startswith(NO_RESTART)
    (gap,) = json.loads(report.json())["not_checked"]
    assert "survives a restart" in gap


@pytest.mark.parametrize(
    ("memory", "options"), [(OnlyLog, {}), (InRam, {"only": ["L3"]}), (SmallLog, {"level": "log"})]
)
def test_a_run_that_restarted_or_claims_nothing_has_no_such_warning(memory, options):
    report = run(memory, **options)
    assert report.not_checked == []
    assert "Not checked" not in report.text()
