"""Summaries, for any turns, any cap and any reply (S2, S4)."""

import json
import re

from hypothesis import given
from hypothesis import strategies as st

from refmem.domain.errors import MalformedReply
from refmem.domain.messages.tokens import estimate
from refmem.domain.summary.folding import parse_summary, summarize_by_rule, summary_request

HEADINGS = [
    *("Entities:", "User profile:", "Current task:", "Decisions:", "Pending actions:"),
    *("实体:", "用户画像:", "当前任务:", "已做决定:", "待办事项:"),
]
ROOMY = 100_000

texts = st.lists(
    st.sampled_from(
        [
            *("I need a kettle. ", "Let's go ahead. ", "It has been refunded. ", "We will call. "),
            *("Which colour? ", "我想退货。", "已为您取消。", "\n", "- ", "```", "From tools: "),
            *HEADINGS,
        ]
    )
    | st.text(st.characters(exclude_categories=["Nd", "No", "Nl", "Cs"]), max_size=6),
    max_size=8,
).map("".join)
roles = st.sampled_from(["user", "assistant", "tool"])
lines = st.lists(st.tuples(roles, texts), max_size=8)
replies = texts | st.dictionaries(
    st.sampled_from(["entities", "user_profile", "current_task", "decisions", "summary", "x"]),
    st.none() | texts | st.lists(texts, max_size=3) | st.dictionaries(texts, texts, max_size=2),
).map(json.dumps)
writers = st.none() | replies  # None: the rules
identifiers = st.lists(
    st.from_regex(r"[A-Z]{2}-[0-9]{6}", fullmatch=True), unique=True, max_size=40
)


def folded(previous, turns, cap, reply):
    """As the worker does it: a reply that is refused leaves the fold to be made again."""
    if reply is not None:
        try:
            return parse_summary(reply, previous, turns, cap, estimate)
        except MalformedReply:
            pass
    return summarize_by_rule(previous, turns, cap, estimate)


@given(st.lists(st.tuples(lines, writers), max_size=4), st.integers(0, 400))
def test_a_summary_is_within_its_cap_and_made_of_headed_items(folds, cap):
    summary = ""
    for turns, reply in folds:
        summary = folded(summary, turns, cap, reply)
        assert not summary or estimate(summary) <= cap
        headings = [line for line in summary.splitlines() if not line.startswith("- ")]
        assert headings == [heading for heading in HEADINGS if heading in headings]
        assert headings[:1] == summary.splitlines()[:1]


@given(identifiers, roles, st.lists(st.tuples(lines, writers), min_size=1, max_size=4))
def test_with_room_no_identifier_is_lost_whatever_the_model_writes(said, role, folds):
    summary, opening = "", [(role, f"See {each} too.") for each in said]
    for turns, reply in folds:
        summary, opening = folded(summary, opening + turns, ROOMY, reply), []
        assert [each for each in said if each not in summary] == []


@given(identifiers, st.integers(30, 200), st.integers(1, 10), st.sampled_from([None, "Chatting"]))
def test_without_room_the_identifiers_that_stay_are_the_newest(said, cap, per_fold, reply):
    summary = folded("", [("user", "I need some help.")], cap, reply)
    for start in range(0, len(said), per_fold):
        turns = [("user", f"See {each}.") for each in said[start : start + per_fold]]
        summary = folded(summary, turns, cap, reply)
    kept = [each for each in said if each in summary]
    assert kept == said[len(said) - len(kept) :]
    assert kept or not said


@given(st.lists(st.tuples(lines, writers), max_size=4), st.integers(40, 400))
def test_the_users_tier_outlasts_everything_else(folds, cap):
    summary = folded("", [("user", "I'm a Gold member.")], cap, None)
    for turns, reply in folds:
        summary = folded(summary, turns, cap, reply)
    assert re.findall("membership tier is (.*)", summary) == ["Gold"]


@given(lines)
def test_folding_nothing_into_a_summary_keeps_its_items(turns):
    summary = folded("", turns, ROOMY, None)
    again = folded(summary, [], ROOMY, None)
    assert re.findall("(?m)^- .*", again) == re.findall("(?m)^- .*", summary)


@given(texts, lines)
def test_what_was_said_reaches_the_model_as_data_and_nowhere_else(previous, turns):
    instructions, data = summary_request(previous, turns, 200)
    assert instructions == summary_request("", [], 200)[0]
    assert json.loads(data["content"]) == {
        "previous_summary": previous,
        "new_turns": [list(turn) for turn in turns],
    }


@given(st.integers(1, 3000), st.integers(1, 200_000))
def test_a_request_is_bounded_however_much_is_folded(count, length):
    _, data = summary_request("", [("user", "a" * length)] * count, 200)
    assert len(data["content"]) < 60_000
