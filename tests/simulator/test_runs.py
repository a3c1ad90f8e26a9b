"""refmem keeps its rules in the simulator, and the simulator reaches what it claims to."""

import ast
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from chaos.simulator import SCENARIOS, plan_for, shrink, simulate, timeline
from chaos.simulator.plan import CALL_FAULTS, EVENTS

ROOT = Path(__file__).parents[2]


def passing(seed, scenario="mixed"):
    run = simulate(plan_for(seed, scenario))
    if violation := run.broke():
        small = shrink(run, violation.rule)
        pytest.fail(f"seed {seed} of {scenario}:\n{timeline(small, small.broke(violation.rule))}")
    return run


def events_that_the_services_report():
    """Each text that is passed to `engine.report`, directly or as the variable `event`."""
    names = set()
    for path in (ROOT / "refmem" / "services").glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Call) and ast.unparse(node.func) == "engine.report":
                value = node.args[0]
            elif isinstance(node, ast.Assign) and ast.unparse(node.targets) == "event":
                value = node.value
            else:
                continue
            choices = [value.body, value.orelse] if isinstance(value, ast.IfExp) else [value]
            names |= {each.value for each in choices if isinstance(each, ast.Constant)}
    return names


def test_every_fault_strikes_and_every_recovery_branch_runs_within_a_thousand_seeds():
    wanted = {*CALL_FAULTS, *EVENTS, *events_that_the_services_report()}
    assert {"write_replayed", "summary_stale", "job_set_aside"} <= wanted
    reached = Counter()
    for seed in range(1000):
        reached += passing(seed).reached
        if seed >= 100 and wanted <= reached.keys():
            break
    assert wanted - reached.keys() == set()


@pytest.mark.parametrize("scenario", [name for name in SCENARIOS if name != "mixed"])
def test_each_scenario_keeps_every_rule(scenario):
    assert len({passing(seed, scenario).digest for seed in range(32)}) == 32


def test_a_seed_has_one_digest_in_any_process_with_nothing_installed():
    expected = [f"seed {seed}  {passing(seed).digest}" for seed in range(16)]
    for hash_seed in ("1", "2"):
        printed = subprocess.run(
            [sys.executable, "-S", "-m", "chaos", "simulate", "--runs", "16"],
            cwd=ROOT,
            env={**os.environ, "PYTHONHASHSEED": hash_seed},
            capture_output=True,
            text=True,
            check=True,
        )
        assert [line.rsplit("  ", 2)[0] for line in printed.stdout.splitlines()[:16]] == expected
