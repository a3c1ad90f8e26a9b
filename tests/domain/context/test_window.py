import json

import pytest

from refmem import BudgetTooSmall, InvalidInput
from tests.domain.context.dialogue import (
    assistant,
    calling,
    picture,
    result,
    small_talk,
    system,
    text,
    user,
    window,
)

U1, U2, U3, A1, A2 = user("one"), user("two"), user("three"), assistant("un"), assistant("deux")


def test_a_result_is_never_shown_without_its_call():
    context = window([U1, calling("c1"), result("c1"), A2, U2], max_messages=3)
    assert (context.messages, context.omitted) == ([U2], 4)


def test_a_window_holds_whole_turns():
    assert window([U1, A1, U2, A2, U3], max_messages=4).messages == [U2, A2, U3]


def test_the_message_limit_gives_way_to_the_live_turn():
    ids = [f"c{n}" for n in range(1, 7)]
    log = [U1, calling(*ids), *map(result, ids)]
    assert window(log, max_messages=4).messages == log


def test_a_late_result_goes_directly_after_its_call():
    log = [U1, calling("c1"), U2, result("c1")]
    assert window(log).messages == [U1, calling("c1"), result("c1"), U2]


def test_a_call_that_was_never_answered_is_left_out():
    context = window([U1, calling("c1"), U2, calling("c2", "c3", content="Wait."), result("c3")])
    assert context.messages == [U1, U2, calling("c3", content="Wait."), result("c3")]
    assert context.omitted == 1


def test_a_reused_id_pairs_with_the_nearest_call_and_only_once():
    first, second = calling("c1", arguments="1"), calling("c1", arguments="2")
    log = [U1, first, U2, second, result("c1", "a"), result("c1", "again")]
    assert window(log).messages == [U1, U2, second, result("c1", "a")]


def test_parallel_calls_that_share_an_id_each_get_a_result():
    log = [U1, calling("", ""), result("", "a"), result("", "b")]
    assert window(log).messages == log


def test_empty_messages_are_left_out_but_an_empty_result_is_not():
    log = [U1, assistant(""), assistant(None), user(" \n"), calling("c1"), result("c1", "")]
    assert window(log).messages == [U1, calling("c1"), result("c1", "")]


def test_only_the_newest_instruction_is_sent_and_it_comes_first():
    log = [system("Be brief."), *small_talk(5), system("Be formal."), system("Be formal."), U1]
    context = window(log)
    assert context.messages == [system("Be formal."), *small_talk(5), U1]
    assert (context.system, context.turns, context.omitted) == (
        "Be formal.",
        context.messages[1:],
        0,
    )


def test_an_instruction_outlasts_the_turns_around_it():
    developer = {"role": "developer", "content": "Be brief."}
    context = window([developer, *small_talk(500), U1], max_tokens=200)
    assert context.messages[0] == developer
    assert context.omitted == 1001 - len(context.turns)


@pytest.mark.parametrize(("given", "first"), [("Be formal.", [system("Be formal.")]), ("", [])])
def test_system_replaces_the_instruction_for_one_call(given, first):
    assert window([system("Be brief."), U1], system=given).messages == [*first, U1]


def test_instructions_that_stand_together_count_as_one(thread):
    developer = {"role": "developer", "content": "Today is Monday."}
    thread.add([system("Be brief."), U1, system("Never give refunds.")])
    thread.add([developer, U2])
    assert thread.context().messages == [system("Never give refunds.\n\nToday is Monday."), U1, U2]


@pytest.mark.parametrize("summarize_at", [None, 0.8])
@pytest.mark.parametrize("before", [0, 40])
def test_they_count_as_one_in_a_new_process_after_the_window_has_moved_on(
    open_memory, before, summarize_at
):
    policy = {"max_tokens": 300, "summarize_at": summarize_at, "long_term": False}
    memory = open_memory(**policy)
    told = [system("Never give refunds."), {"role": "developer", "content": "Today is Monday."}]
    memory.user("alice").thread("monday").add([*small_talk(before), *told, *small_talk(200), U1])
    memory.flush()
    warm, cold = (each.user("alice").thread("monday") for each in (memory, open_memory(**policy)))
    assert cold.context().system.startswith("Never give refunds.\n\nToday is Monday.")
    assert cold.context() == warm.context()


def test_an_instruction_in_blocks_joins_one_in_text():
    context = window([system([text("Be brief.")]), system(""), system("Be kind."), U1])
    assert context.messages == [system([text("Be brief."), text("Be kind.")]), U1]


def test_what_the_assistant_said_first_follows_a_made_up_user_message():
    log = [assistant("Shall I move it to Saturday?"), user("Yes please")]
    context = window([system("Be brief."), *log])
    assert (context.turns, context.omitted) == ([user("[The conversation so far:]"), *log], 0)
    assert window([assistant("改到周六可以吗？"), user("好")]).turns[0] == user(
        "[以下是此前的对话]"
    )
    assert window(log, max_messages=2).turns == log[1:]


@pytest.mark.parametrize(
    "first", [calling("c1"), assistant([{"type": "server_tool_use", "id": "s"}])]
)
def test_no_user_message_is_made_up_for_what_is_left_out(first):
    assert window([first, U1]).messages == [U1]


def test_an_agent_that_no_user_has_spoken_to_sees_its_results():
    log = [calling("c1"), result("c1")]
    assert window([system("Tidy up."), *log]).turns[1:] == log


def test_a_loop_that_outgrows_the_logs_bound_still_shows_its_latest_results(open_memory):
    thread = open_memory(max_log_messages=5).user("alice").thread("monday")
    steps = [m for n in range(9) for m in (calling(f"c{n}"), result(f"c{n}"))]
    thread.add([U1, *steps])
    assert thread.context().turns[1:] == steps[-4:]


def test_an_empty_thread_has_an_empty_context(thread):
    context = thread.context()
    assert (context.messages, context.system, context.summary, context.omitted) == ([], "", None, 0)


def test_a_huge_question_keeps_its_start_and_its_end_around_a_marker():
    context = window([U1, A1, user("START " + "word " * 7000 + "END")])
    shown = context.messages[-1]["content"]
    assert shown.startswith("START word") and shown.endswith("word END") and "truncated" in shown
    assert context.truncated and 2990 <= context.tokens <= 3000


def test_a_huge_result_is_cut_and_a_small_one_beside_it_is_not():
    log = [U1, calling("c1"), result("c1"), calling("c2"), result("c2", "row " * 50_000)]
    context = window(log)
    assert context.messages[:4] == log[:4]
    assert "truncated" in context.messages[4]["content"]


def test_in_a_very_long_loop_the_oldest_calls_go_and_the_latest_result_stays():
    steps = [m for n in range(1000) for m in (calling(f"c{n}"), result(f"c{n}", f"page {n} " * 40))]
    context = window([U1, *steps])
    assert (context.messages[0], context.messages[-2:]) == (U1, steps[-2:])
    assert "earlier tool results truncated" in context.messages[2]["content"]
    assert context.omitted == 2001 - len(context.messages)


def test_shortened_arguments_are_still_json():
    log = [U1, calling("c1", arguments=json.dumps({"essay": "word " * 9000})), result("c1")]
    _, call, answer = window(log).messages
    assert "truncated" in json.loads(call["tool_calls"][0]["function"]["arguments"])
    assert answer == result("c1")


def test_a_picture_that_cannot_fit_leaves_a_marker_and_the_words():
    context = window([user([text("What is this?"), picture()])], max_tokens=500)
    assert context.messages == [
        user([text("What is this?"), text("[... image_url truncated ...]")])
    ]


def test_a_budget_that_cannot_hold_the_instructions_says_what_to_do():
    with pytest.raises(BudgetTooSmall, match="Raise max_tokens"):
        window([system("Be brief. " * 100), U1], max_tokens=100)


@pytest.mark.parametrize("arguments", [{"system": 7}, {"tools": [print]}])
def test_arguments_that_cannot_be_sent_are_refused(arguments):
    with pytest.raises(InvalidInput):
        window([U1], **arguments)


def test_a_marker_does_not_count_results_that_never_had_a_call():
    log = [user("word " * 900), result("stray"), calling("c1"), result("c1")]
    assert window(log, max_tokens=200).messages[1:] == log[2:]
