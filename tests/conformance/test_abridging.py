"""A failure with a long list of steps is shown briefly, and still shows the steps that matter."""

import json

import pytest

from properties.mutants.log import KeepsTheLastHundredIds
from refmem.conformance import run
from refmem.conformance.abridging import MAX_UNABRIDGED_LINES, abridged

CHAT = '("shop", "alice", "chat")'
READ = f"messages({CHAT})"


def adds(start, stop):
    return [f'add({CHAT}, [user "U{n}"], id="{n}")' for n in range(start, stop)]


@pytest.fixture(scope="module")
def late_retry():
    return run(KeepsTheLastHundredIds, only=["a late retry is stored once"])


def test_a_late_retry_shows_the_first_attempt_the_wait_and_the_retry(late_retry):
    text = late_retry.text()
    assert len(text.splitlines()) < 25
    first_attempt, retry = (n for n, line in enumerate(text.splitlines()) if 'id="0"' in line)
    between = "\n".join(text.splitlines()[first_attempt:retry])
    assert "steps left out: add" in between and "30 days pass" in between
    assert "--verbose" in text


def test_the_verbose_report_json_and_junit_have_every_step(late_retry):
    (result,) = late_retry.results
    assert json.loads(late_retry.json())["checks"][0]["input"] == list(result.steps)
    for report in late_retry.text(verbose=True), late_retry.junit():
        assert all(step in report for step in result.steps)
        assert "left out" not in report


def test_a_short_list_is_shown_whole():
    lines = adds(0, MAX_UNABRIDGED_LINES)
    assert abridged(lines, "", "") == lines


def test_a_gap_counts_and_names_the_steps_that_it_stands_for():
    lines = [line for add in adds(0, 50) for line in (add, READ)]
    gap = "... 92 steps left out: messages, add"
    assert abridged(lines, "", "") == [*lines[:3], gap, *lines[-5:]]


@pytest.mark.parametrize(
    "unusual",
    [
        ["cut()"],
        ["61 seconds pass"],
        [*adds(500, 501), "  refused"],
        [*adds(500, 501), "  the model is asked to extract", f"  meanwhile: {READ}"],
        [f"  bystander: {adds(500, 501)[0]}"],
    ],
)
def test_an_unusual_step_stays_with_its_notes(unusual):
    shown = abridged([*adds(0, 50), *unusual, *adds(50, 100), READ], "", "")
    assert "\n".join(unusual) in "\n".join(shown)
    assert len(shown) < 15


@pytest.mark.parametrize(("expected", "actual"), [('[user "U57"]', "[]"), ("[]", '["U57"]')])
def test_the_write_of_what_is_missing_or_extra_stays(expected, actual):
    assert adds(57, 58)[0] in abridged([*adds(0, 100), READ], expected, actual)


def test_the_first_use_of_an_id_or_an_owner_in_the_last_steps_stays():
    bobs = 'add(("shop", "bob", "chat"), [user "hello"])'
    ending = [*adds(70, 71), 'messages(("shop", "bob", "chat"))']
    shown = abridged([*adds(0, 50), bobs, *adds(50, 100), *ending], "", "")
    assert bobs in shown and shown.count(ending[0]) == 2


def test_every_deletion_stays_unless_it_repeats_the_step_before():
    erasures = [f'erase(("shop", "u{n}"))' for n in range(10)]
    shown = abridged([*adds(0, 30), *erasures, *[f"pop({CHAT})"] * 30, READ], "", "")
    assert set(erasures) <= set(shown)
    assert "... 25 steps left out: pop" in shown


def test_the_start_and_the_end_of_every_outage_stay():
    lines = [line for n in range(8) for line in ("cut()", *adds(9 * n, 9 * n + 9), "restore()")]
    shown = abridged(lines, "", "")
    assert (shown.count("cut()"), shown.count("restore()")) == (8, 8)
    assert len(shown) < len(lines) / 2
