"""`refmem conform`, on refmem itself and beside real data."""

import json
import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from xml.etree import ElementTree

import pytest

import refmem
from refmem.cli import main
from refmem.conformance.scratch import with_prefix

RETRY = "a retry with the same id is stored once"
HELLO = {"role": "user", "content": "My name is Alice."}


def conform(capsys, *arguments):
    status = main(["conform", "--json", *arguments])
    return status, json.loads(capsys.readouterr().out)


def leave_real_data(store):
    """A thread that the suite's clock would expire, and a job that its worker would take."""
    policy = refmem.Policy(ttl=3600)
    with refmem.Memory(store, policy=policy, background=False, clock=lambda: 1.7e9) as memory:
        memory.user("alice", tenant="shop").thread("chat").add(HELLO)


def test_refmem_passes_every_check(capsys):
    status, report = conform(capsys)
    unpassed = [check for check in report["checks"] if check["verdict"] != "passed"]
    assert [check for check in unpassed if find_spec("redis") or check["rule"] != "O1"] == []
    assert (status, report["strict"]) == (0, True)


def test_a_sqlite_file_is_left_untouched_and_alone(tmp_path, capsys):
    leave_real_data(str(tmp_path / "memory.db"))
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    status, _ = conform(capsys, "--store", str(tmp_path / "memory.db"), "--only", "expiry,M3")
    assert status == 0
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


@pytest.mark.skipif(not shutil.which("redis-server"), reason="needs redis-server")
def test_a_redis_in_use_is_left_as_it_was(capsys):
    redis = pytest.importorskip("redis")
    from chaos.real.servers import standalone

    with standalone() as server, redis.Redis.from_url(server.url) as client:
        url = with_prefix(server.url, "live")
        leave_real_data(url)
        before = {key: client.dump(key) for key in client.scan_iter()}
        status, report = conform(capsys, "--store", url, "--only", "expiry,erasure,M3")
        assert status == 0, report
        assert before and {key: client.dump(key) for key in client.scan_iter()} == before


def test_a_scratch_prefix_replaces_the_live_one_and_nothing_else():
    pytest.importorskip("redis")
    from refmem.adapters.redis.client.url import parse_url

    url = "redis+sentinel://:p%40ss@h1:1,h2:2/main?prefix={}&sentinel_password=a+b%20c"
    assert parse_url(with_prefix(url.format("live"), "x")) == parse_url(url.format("x"))


def test_a_failure_sets_the_status_and_is_written_as_junit(tmp_path, capsys):
    subject, junit = "properties.mutants.log:IgnoresIds", tmp_path / "report.xml"
    status, _ = conform(capsys, "--subject", subject, "--only", RETRY, "--junit", str(junit))
    assert status == 1
    assert ElementTree.parse(junit).getroot().get("failures") == "1"


def test_what_a_subject_prints_stays_out_of_the_report(tmp_path):
    (tmp_path / "noisy.py").write_text(
        "from properties.mutants.plain import Plain\nprint('loading')\n", encoding="utf-8"
    )
    command = [sys.executable, "-m", "refmem", "conform", "--json", "--subject", "noisy:Plain"]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    ran = subprocess.run(
        [*command, "--only=L2"], cwd=tmp_path, env=environment, capture_output=True
    )
    assert json.loads(ran.stdout)["ok"]
    assert b"loading" in ran.stderr


def test_a_subject_that_exits_as_it_is_imported_is_no_success(tmp_path, monkeypatch, capsys):
    (tmp_path / "quits.py").write_text("raise SystemExit(0)", encoding="utf-8")
    monkeypatch.syspath_prepend(tmp_path)
    assert main(["conform", "--subject", "quits:Memory"]) == 2
    assert "calls exit()" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--subject", "nowhere:Memory"], "cannot load nowhere:Memory"),
        (["--subject", "json:Memory"], "cannot load json:Memory"),
        (["--subject", "json"], "not a class or a function"),
        (["--store", "no/such/folder/memory.db"], "there is no folder"),
        (["--store", "a.db", "--", "node"], "only one of"),
        (["--only", "everything"], "neither a rule"),
        (["--", "no-such-program"], "cannot start"),
    ],
)
def test_a_run_that_cannot_start_says_why(arguments, said, capsys):
    assert main(["conform", *arguments]) == 2
    assert said in capsys.readouterr().err
