import json
import socket
from pathlib import Path

import pytest

from refmem.cli import main
from tests.domain.context.dialogue import assistant, calling, result, small_talk, system, user

SHOP = Path(__file__).parents[2] / "examples" / "shop.jsonl"
VIP = {"user_id": "alice", "messages": [user("I'm a VIP member."), assistant("Welcome.")]}


@pytest.fixture
def replay(capsys, chats):
    def replay(conversations, *flags):
        assert main(["replay", chats(*conversations), "--json", *flags]) == 0
        return json.loads(capsys.readouterr().out)

    return replay


def calls_of(report, conversation=-1):
    return report["conversations"][conversation]["each_call"]


def test_the_tokens_of_each_call_are_those_of_the_library(replay, thread):
    log = [system("Be brief."), user("Hello"), calling("c1"), result("c1"), assistant("Found.")]
    expected = []
    for part in (log[:2], log[2:4]):
        thread.add(part)
        expected.append(thread.context().tokens)
    report = replay([log])
    assert [call["tokens"] for call in calls_of(report)] == expected
    assert report["totals"]["tokens"] == report["totals"]["history_tokens"] == sum(expected)


def test_a_reply_of_several_items_is_one_call_and_a_last_question_is_another(replay):
    call = {"type": "function_call", "call_id": "a", "name": "find", "arguments": "{}"}
    output = {"type": "function_call_output", "call_id": "a", "output": "found"}
    thought = {"type": "reasoning", "summary": []}
    log = [
        assistant("Hi"),
        user("Find"),
        thought,
        call,
        output,
        thought,
        assistant("Ok"),
        user("?"),
    ]
    assert [call["after_message"] for call in calls_of(replay([log]))] == [2, 5, 8]


def test_a_window_says_what_it_left_out(replay):
    report = replay([small_talk(5)], "--max-messages", "3", "--summarize-at", "off")
    seen = [(call["window_from"], call["omitted"]) for call in calls_of(report)]
    assert seen == [(1, 0), (1, 0), (3, 2), (5, 4), (7, 6)]
    assert (report["totals"]["summaries_made"], report["totals"]["calls_omitting"]) == (0, 3)


@pytest.mark.parametrize("place", ["system", "turn"])
def test_every_message_and_every_token_is_accounted_for(replay, tmp_path, place):
    (tmp_path / "refmem.toml").write_text(f'[policy]\nmax_tokens = 700\nmemories_at = "{place}"')
    report = replay(list(map(json.loads, SHOP.read_bytes().splitlines())))
    calls = calls_of(report, 0)
    assert 0 < sum(call["summaries_made"] for call in calls) <= report["totals"]["summaries_made"]
    for call in calls:
        assert sum(call["split"].values()) == call["tokens"] <= 700
        assert bool(call["split"]["summary"]) == bool(call["summary"])
        assert bool(call["split"]["memories"]) == bool(call["memories"])
        assert call["omitted"] == call["window_from"] - max(call["summary_through"], 1) - 1


def test_only_conversations_of_one_user_share_memories(replay):
    later = {"messages": [user("Hello")]}
    assert calls_of(replay([VIP, later]))[0]["memories"] == []
    assert calls_of(replay([VIP, later | {"user_id": "bob"}]))[0]["memories"] == []
    [record] = calls_of(replay([VIP, later], "--user", "carol"))[0]["memories"]
    assert "VIP" in record["text"] and (record["conversation"], record["message"]) == (1, 1)


def test_a_recalled_record_says_why(replay):
    report = replay([[user("My teapots cracked")], [user("Which teapot?")]], "--user", "alice")
    [record] = calls_of(report)[0]["memories"]
    assert record["shared_words"] == ["teapots"]
    assert sum(record["why"].values()) == pytest.approx(record["score"], abs=0.01)


def test_the_store_and_the_ttl_of_the_settings_play_no_part(replay, tmp_path):
    (tmp_path / "refmem.toml").write_text('store = "live.db"\n[policy]\nttl = 60')
    log = [user("Hello") | {"timestamp": f"202{year}-01-01"} for year in (4, 5)]
    assert calls_of(replay([log]))[0]["window_from"] == 1
    assert not (tmp_path / "live.db").exists()


def test_the_table_shows_each_call_and_cannot_drive_the_terminal(chats, capsys):
    file = chats({"id": "a\x1b[2J", "messages": small_talk(3)})
    assert main(["replay", file, "--max-messages", "1", "--summarize-at", "off"]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert lines[0] == r"Conversation 1, a\x1b[2J"
    assert lines[4].endswith("4  window starts at message 5; 2 recalled")
    assert "calls that left messages out: 2" in lines


@pytest.mark.parametrize(
    ("conversations", "flags", "reason"),
    [
        ([], [], "holds no messages"),
        ([VIP, [user("Hello"), user("\ud800")]], [], "line 2, message 2"),
        ([VIP], ["--max-tokens", "5"], "line 1, message 1: The instructions"),
        ([VIP], ["--summarize-at", "80"], "in (0, 1]"),
        ([VIP], ["--tokenizer", "gpt"], "tiktoken:ENCODING"),
        ([VIP], ["--html", "chats.jsonl"], "would overwrite"),
    ],
)
def test_what_cannot_be_replayed_is_named(chats, capsys, conversations, flags, reason):
    assert main(["replay", chats(*conversations), *flags]) == 2
    printed = capsys.readouterr()
    assert reason in printed.err and not printed.out


def test_a_summariser_that_cannot_be_reached_is_not_hidden(chats, capsys, tmp_path, monkeypatch):
    pytest.importorskip("openai")
    (tmp_path / "refmem.toml").write_text('llm = "openai:any"')
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        monkeypatch.setenv("OPENAI_API_KEY", "none")
        status = main(["replay", chats(small_talk(3)), "--max-messages", "2", "--no-long-term"])
    assert status == 1 and "Not available: summary" in capsys.readouterr().err
