"""Each lesson's own grading command fails its exercise, and passes its solution."""

import json
import re
from pathlib import Path

import pytest

from refmem.cli import main

LESSONS = sorted((Path(__file__).parents[2] / "docs" / "lessons").glob("[0-9]*.md"))


def grade(lesson, folder, capsys):
    """The exit status, and the report's checks by name."""
    text = lesson.read_text(encoding="utf-8")
    (command,) = re.findall(r"^\$ python -m refmem (conform .*exercises.*)", text, re.MULTILINE)
    status = main([*command.replace("exercises", folder).split(), "--json"])
    return status, {check["name"]: check for check in json.loads(capsys.readouterr().out)["checks"]}


@pytest.mark.parametrize("lesson", LESSONS, ids=lambda lesson: lesson.stem)
def test_the_solution_passes_each_check_that_the_exercise_fails(lesson, capsys):
    status, checks = grade(lesson, "exercises", capsys)
    failed = [name for name, check in checks.items() if check["verdict"] == "failed"]
    assert status == 1 and failed
    assert not any(checks[name]["raised"] for name in failed)

    status, checks = grade(lesson, "solutions", capsys)
    assert status == 0
    assert {checks[name]["verdict"] for name in failed} == {"passed"}
