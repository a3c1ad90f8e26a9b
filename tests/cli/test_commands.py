import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import refmem
from refmem.cli import COMMANDS
from refmem.testing import ManualClock, ScriptedModel
from tests.loopback import Loopback, Raw
from tests.talk import assistant, user

ALICE = "--store m.db --user alice"
ROOT = Path(__file__).parents[2]


@pytest.fixture
def stocked(cli):
    with refmem.Memory("m.db") as memory:
        alice = memory.user("alice")
        alice.thread("monday").add([user("I'm a VIP. My order is 12345."), assistant("Noted.")])
        alice.remember("Likes \x1b[31mred\nteapots")
        memory.user("bob").remember("Likes blue teapots")


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_explains_itself(cli, command):
    status, out, _ = cli(f"{command} --help")
    assert status == 0 and f"usage: refmem {command}" in out
    assert command in cli("--help").out


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("frobnicate", "not a command"),
        ("show --store m.db", "--user"),
        ("show --user alice", "no store is named"),
        ("show --store typo.db --user alice", "no store at typo.db"),
        (f"show {ALICE} --thread friday", "no thread 'friday'"),
        (f"show {ALICE} --config none.toml", "none.toml"),
        (f"recall tea {ALICE} -k 0", "whole number"),
        (f"recall tea {ALICE} --since soon", "2024-03-01"),
        (f"import none.jsonl {ALICE}", "none.jsonl"),
        (f"erase {ALICE}", "--yes"),
        (f"export {ALICE} --output m.db", "is the store"),
        (f"chat {ALICE}", "--model"),
        ("worker --app nowhere:make", "cannot load nowhere:make"),
        ("worker --app builtins:dict", "returns a Memory"),
    ],
)
def test_an_error_is_one_line_that_names_the_cause(cli, stocked, line, named):
    status, out, err = cli(line)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert named in err
    assert not Path("typo.db").exists()


def test_show_lists_one_users_threads_and_records(cli, stocked):
    shown = cli(f"show {ALICE} --json").json
    assert [(thread["id"], thread["messages"]) for thread in shown["threads"]] == [("monday", 2)]
    assert len(shown["records"]) == 3 and "blue" not in str(shown)
    assert "Noted." in cli(f"show {ALICE} --thread monday").out
    assert cli(f"show {ALICE} --thread monday --json").json["messages"][1] == assistant("Noted.")


def test_stored_text_cannot_drive_the_terminal(cli, stocked):
    for command in ("show", "recall teapots", "export"):
        assert "\x1b" not in cli(f"{command} {ALICE}").out
    assert cli(f"recall teapots {ALICE} --json").json["records"][0]["text"].count("\x1b") == 1


def test_what_recall_finds_can_be_forgotten_by_its_owner_alone(cli, stocked):
    (found,) = cli(f"recall teapots {ALICE} --json").json["records"]
    assert cli(f"forget {found['id']} --store m.db --user bob").status == 1
    assert cli(f"forget {found['id']} {ALICE} --json").json["count"] == 1
    assert cli(f"recall teapots {ALICE}").out == "Nothing matches.\n"


def test_erase_takes_one_user(cli, stocked):
    assert cli(f"erase {ALICE} --yes --json").json["complete"]
    assert cli(f"show {ALICE} --json").json == {"threads": [], "records": []}
    assert "blue" in cli("show --store m.db --user bob").out


def test_the_store_can_come_from_the_environment_or_the_settings(cli, stocked, monkeypatch):
    Path("refmem.toml").write_text('store = "m.db"\n')
    assert "blue" in cli("show --user bob").out
    monkeypatch.setenv("REFMEM_STORE", "other.db")
    assert "other.db" in cli("show --user bob").err
    assert "blue" in cli("show --user bob --config refmem.toml").out


def test_doctor_shows_work_that_was_set_aside_and_retries_it(cli):
    clock = ManualClock(0)
    with refmem.Memory("m.db", llm=ScriptedModel(OSError()), clock=clock, background=False) as m:
        m.user("alice").thread("chat").add(user("I keep bees."))
        for _ in range(10):
            m.flush()
            clock.advance(3600)
    status, out, _ = cli("doctor --store m.db")
    assert status == 1 and "extract for 'alice'" in out
    assert cli("doctor --store m.db --retry --json").json["queue"]["waiting"] == 1


def test_doctor_reports_a_server_that_is_down_without_its_password(cli, redis_server):
    from chaos.real import servers

    assert cli(f"doctor --store {redis_server.url}?timeout=10 --json").json["ok"]
    with servers.standalone(password="hunter2") as server:
        server.kill()
        status, out, err = cli(f"doctor --store {server.url}")
    assert status == 1 and "UNREACHABLE" in out
    assert "hunter2" not in out + err


def test_chat_shows_what_it_recalls_and_outlives_a_failed_turn(cli):
    pytest.importorskip("openai")
    with Loopback() as server:
        server.script("Welcome!", Raw(500, {}), "It has.")
        typed = "I'm a VIP. My order is 12345.\n/new\nHello?\n\nHas my order shipped?\n"
        status, out, err = cli(f"chat {ALICE} --model m --base-url {server.url}", stdin=typed)
    assert (status, err.count("HTTP 500")) == (1, 1)
    assert "model> Welcome!" in out and "model> It has." in out
    assert "pinned" in out and "recalled" in out
    assert "12345" in server.bodies()[-1]["messages"][0]["content"]


APP = """
import sys, refmem

def model(messages):
    print("asked", flush=True)
    sys.stdin.readline()
    return '{"facts": [{"text": "The user keeps bees"}]}'

def blocking():
    return refmem.Memory("m.db", llm=model, background=False)

def awaited():
    return refmem.AsyncMemory("m.db", llm=model, background=False)
"""


@pytest.mark.parametrize("factory", ["blocking", "awaited"])
def test_a_worker_told_to_stop_first_finishes_the_job_in_hand(cli, factory, monkeypatch):
    Path("app.py").write_text(APP)
    cli(f"import - {ALICE} --leave-work", stdin=json.dumps([user("I keep bees.")]))
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    command = [sys.executable, "-m", "refmem", "worker", "--app", f"app:{factory}"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as worker:
        assert worker.stdout.readline() == b"asked\n"
        worker.send_signal(signal.SIGTERM)
        worker.communicate(b"\n")
    assert worker.returncode == 0
    assert "keeps bees" in cli(f"show {ALICE}").out
    assert cli("doctor --store m.db --json").json["queue"]["waiting"] == 0
