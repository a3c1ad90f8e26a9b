import json
from pathlib import Path

import pytest

import refmem
from tests.talk import assistant, contents, user

ALICE = "--store m.db --user alice"
HELLO = [user("I'm a VIP. My order is 12345."), assistant("Noted."), user("ok"), user("ok")]


def write(name, *values):
    Path(name).write_text("".join(json.dumps(value) + "\n" for value in values), "utf-8")


def logs(user="alice", tenant="default", store="m.db"):
    with refmem.Memory(store, background=False) as memory:
        held = memory.user(user, tenant=tenant)
        return {name: contents(held.thread(name).messages()) for name in held.threads()}


def test_importing_twice_makes_no_duplicates_and_drops_no_repeats(cli):
    write("a.jsonl", {"messages": HELLO}, {"messages": HELLO}, {"messages": [user("Bye")]})
    first = cli(f"import a.jsonl {ALICE} --json").json
    assert first == {"users": 1, "threads": 3, "messages": 9, "records": 0, "new": 9}
    Path("a.jsonl").rename("renamed.jsonl")
    assert cli(f"import renamed.jsonl {ALICE} --json").json == first | {"new": 0}
    assert sorted(logs().values()) == [["Bye"], contents(HELLO), contents(HELLO)]
    assert "VIP" in cli(f"show {ALICE}").out  # the facts have been drawn too


def test_another_spelling_of_a_file_is_the_same_import(cli):
    write("a.jsonl", {"messages": [user("Hi") | {"timestamp": "2024-03-01T09:00:00+08:00"}]})
    Path("b.json").write_bytes(
        b'\xef\xbb\xbf\r\n[{"conversations": [\r\n'
        b'{"value": "Hi", "from": "HUMAN", "createdAt": 1709254800000}]}]\r\n\r\n'
    )
    assert cli(f"import a.jsonl {ALICE} --json").json["new"] == 1
    assert cli(f"import b.json {ALICE} --json").json["new"] == 0
    (episode,) = cli(f"show {ALICE} --episodes --json").json["records"]
    assert episode["created_at"] == "2024-03-01T09:00:00+08:00"


def test_an_import_that_stopped_halfway_is_completed_by_the_next(cli):
    write("half.jsonl", {"id": "monday", "messages": HELLO[:3]})
    write("whole.jsonl", {"id": "monday", "messages": HELLO}, {"id": "monday", "messages": HELLO})
    cli(f"import half.jsonl {ALICE}")
    assert cli(f"import whole.jsonl {ALICE} --json").json["new"] == 5
    assert logs() == {"monday": contents(HELLO) * 2}


def test_conversations_without_ids_that_have_grown_get_only_their_new_messages(cli):
    write("a.jsonl", *[{"messages": HELLO[:2]}] * 2)
    write("b.jsonl", {"messages": HELLO}, {"messages": HELLO[:3]}, {"messages": HELLO[:1]})
    cli(f"import a.jsonl {ALICE}")
    assert [cli(f"import b.jsonl {ALICE} --json").json["new"] for _ in range(2)] == [4, 0]
    assert sorted(logs().values()) == [contents(HELLO[:n]) for n in (1, 3, 4)]


def test_a_conversation_that_was_edited_is_pointed_out(cli):
    write("a.jsonl", {"id": "monday", "messages": HELLO[:2]})
    write("b.jsonl", {"id": "monday", "messages": [HELLO[0], assistant("Edited.")]})
    assert cli(f"import a.jsonl {ALICE}").err == ""
    assert "'monday' differs from its message 2" in cli(f"import b.jsonl {ALICE}").err


def test_messages_with_ids_of_their_own_may_come_in_overlapping_files(cli):
    numbered = [message | {"id": n} for n, message in enumerate(HELLO)]
    write("a.jsonl", {"id": "monday", "messages": numbered[:3]})
    write("b.jsonl", {"id": "monday", "messages": numbered[1:]})
    cli(f"import a.jsonl b.jsonl {ALICE}")
    assert logs() == {"monday": contents(HELLO)}


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ('{"messages": [', "not valid JSON"),
        ('{"messages": [{"role": "narrator", "content": "Hi"}]}', "narrator"),
        ('{"messages": [{"role": "user", "content": {"a": 1}}]}', "content"),
        ('{"messages": [{"role": "user", "content": "Hi", "time": "soon"}]}', "soon"),
        (json.dumps({"id": "x" * 600, "messages": [user("Hi")]}), "512 bytes"),
    ],
)
def test_a_broken_line_is_named_before_anything_is_written(cli, line, named):
    Path("a.jsonl").write_text(json.dumps({"messages": HELLO}) + f"\n\n{line}\n")
    status, _, err = cli(f"import a.jsonl {ALICE}")
    assert status == 2 and err.count("\n") == 1
    assert "a.jsonl, line 3" in err and named in err
    assert not Path("m.db").exists()


def test_users_that_a_file_names_are_never_merged(cli):
    write("a.jsonl", *({"user_id": name, "id": "t", "messages": [user(name)]} for name in "ab"))
    assert "several users" in cli(f"import a.jsonl {ALICE}").err
    assert cli("import a.jsonl --store m.db --tenant shop --json").json["users"] == 2
    assert (logs("a", "shop"), logs("b", "shop")) == ({"t": ["a"]}, {"t": ["b"]})


@pytest.mark.parametrize(
    ("content", "flags", "named"),
    [
        ("", ALICE, "holds no messages"),
        (json.dumps(HELLO), "--store m.db", "--user"),
        (json.dumps(HELLO), "--user alice", "--store"),
        (json.dumps(HELLO), f"{ALICE} --config short.toml", "max_log_messages"),
    ],
)
def test_an_import_that_cannot_be_whole_says_why(cli, content, flags, named):
    Path("short.toml").write_text("[policy]\nmax_log_messages = 3\n")
    status, _, err = cli(f"import - {flags}", stdin=content)
    assert (status, named in err, Path("m.db").exists()) == (2, True, False)


def test_check_writes_nothing(cli):
    assert (
        cli("import - --user alice --check --json", stdin=json.dumps(HELLO)).json["messages"] == 4
    )
    assert not list(Path().iterdir())


def test_work_can_be_left_to_a_worker(cli):
    cli(f"import - {ALICE} --leave-work", stdin=json.dumps(HELLO))
    assert cli(f"show {ALICE} --json").json["records"] == []
    assert cli("worker --store m.db --once").status == 0
    assert len(cli(f"show {ALICE} --json").json["records"]) == 2


def test_an_export_keeps_its_owner_unless_another_is_given(cli):
    cli(f"import - {ALICE} --tenant shop", stdin=json.dumps({"id": "t", "messages": HELLO}))
    export = cli(f"export {ALICE} --tenant shop").out
    assert cli("import - --store copy.db --json", stdin=export).json["records"] == 6
    assert cli("import - --store copy.db --json", stdin=export).json["new"] == 0
    cli("import - --store copy.db --user bob", stdin=export)
    for name in ("alice", "bob"):
        assert logs(name, "shop", "copy.db") == {"t": contents(HELLO)}


def test_a_damaged_export_is_named_by_line(cli):
    cli(f"import - {ALICE}", stdin=json.dumps(HELLO))
    rows = list(map(json.loads, cli(f"export {ALICE}").out.splitlines()))
    rows[3]["role"] = 5
    write("a.jsonl", *rows)
    status, _, err = cli("import a.jsonl --store copy.db")
    assert (status, "line 4" in err, Path("copy.db").exists()) == (2, True, False)


def test_export_from_sqlite_and_import_into_redis_give_the_same_memory(cli, redis_server):
    url = f"{redis_server.url}?prefix=moved&timeout=10"
    long = [
        each for n in range(150) for each in (user(f"Is teapot {n} in?"), assistant("Yes. " * 9))
    ]
    cli(f"import - {ALICE}", stdin=json.dumps({"id": "t", "messages": HELLO + long + HELLO[2:]}))
    cli(f"export {ALICE} --output alice.jsonl")
    assert cli(f"import alice.jsonl --store {url}").status == 0
    seen = []
    for store in ("m.db", url):
        with refmem.Memory(store, clock=lambda: 1.0, background=False) as memory:
            alice = memory.user("alice")
            hits = [(hit, hit.score) for hit in alice.recall("my order of teapot 7", k=10)]
            seen.append((alice.thread("t").context(), hits))
    assert seen[0] == seen[1]
    assert seen[0][0].summary and len(seen[0][1]) == 10
