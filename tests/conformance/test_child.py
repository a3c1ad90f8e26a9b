"""The JSON-lines protocol, with children that keep to it and children that do not."""

import shutil
import sys
from pathlib import Path

import pytest

from refmem.conformance import Child, run
from refmem.domain.errors import ConfigError

ROOT = Path(__file__).parents[2]
GREETS = """
import json, sys
def answer(**line):
    print(json.dumps({"id": json.loads(input())["id"], **line}), flush=True)
answer(ok={"version": 1, "capabilities": ["log"]})
for _ in ("open", "close", "open"):
    answer(ok=None)
"""


def run_script(script, **options):
    with Child([sys.executable, "-c", script]) as factory:
        return run(factory, **options)


def run_served(subject, monkeypatch, **options):
    monkeypatch.chdir(ROOT)
    with Child([sys.executable, "-m", "tests.conformance.serve", subject]) as factory:
        return run(factory, strict=True, **options)


def test_every_check_can_be_passed_over_json_lines(monkeypatch):
    report = run_served("properties.mutants.plain:Plain", monkeypatch)
    assert {result.status for result in report.results} == {"passed"}, report.text()


def test_a_race_with_the_model_is_caught_over_json_lines(monkeypatch):
    mutant = "properties.mutants.summary:WritesBackTheLogThatItRead"
    (failure,) = [r for r in run_served(mutant, monkeypatch, only=["S3"]).results if r.steps]
    assert failure.actual == '{lost: ["cactus"]}'
    assert any(step.startswith("  meanwhile: add(") for step in failure.steps)


@pytest.mark.parametrize(
    ("script", "said"),
    [
        ("", "exited with status 0"),
        ("raise SystemExit(3)", "exited with status 3"),
        ("print('Listening...')", 'printed "Listening..."'),
        ("import sys; sys.stdout.buffer.write(b'\\xff\\x1b[2J')", "printed"),
        ("print('[' * 100_000)", "printed"),
        ("""input(); print('{"id": 99, "ok": null}')""", "an open request"),
        ("""input(); print('{"id": 1}')""", 'one of "ok"'),
        ("""input(); print('{"id": 1, "ask": "__init__", "text": ""}')""", "printed"),
        ("""input(); print('{"id": 1, "ok": {"version": 2}}')""", '{"version": 1'),
        ("""input(); print('{"id": 1, "error": "no licence"}')""", "no licence"),
        (GREETS.replace('["log"]', '"log"'), "capabilities must be a list"),
        (GREETS, 'During "I1 threads with similar ids stay apart": The child exited'),
    ],
)
def test_a_child_that_dies_or_prints_rubbish_gets_a_clear_message(script, said):
    report = run_script(script)
    assert not report.ok
    assert said in report.text()
    assert "\x1b" not in report.text()


def test_a_child_that_hangs_is_reported_and_ended():
    report = run_script("import threading; threading.Event().wait()", timeout=0.5)
    assert not report.ok
    assert "no answer for 0.5 seconds" in report.broken


def test_a_command_that_cannot_start_is_named():
    with pytest.raises(ConfigError, match="cannot start 'no-such-program'"):
        Child(["no-such-program"])


@pytest.mark.skipif(not shutil.which("node"), reason="needs node")
def test_the_javascript_example_conforms():
    with Child(["node", str(ROOT / "examples/javascript/conform.mjs")]) as factory:
        report = run(factory)
    assert report.ok, report.text()
    assert report.capabilities == ("log", "window", "expiry")
    differences = [r.check.name for r in report.results if report.verdict(r) == "differs"]
    assert differences == ["anthropic blocks and responses items are understood"]
