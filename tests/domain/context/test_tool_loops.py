"""C6: within a tool loop, contexts only grow."""

import pytest

from tests.domain.context.dialogue import (
    assistant,
    calling,
    result,
    small_talk,
    text,
    thinking,
    tool_result,
    tool_use,
    user,
    window,
)

STEP = [calling("c1"), result("c1")]
SIGNED_STEP = [assistant([thinking(), tool_use("a")]), user([tool_result("a")])]


@pytest.fixture
def memory(open_memory):
    return open_memory(max_tokens=600)


@pytest.fixture
def alice(memory):
    alice = memory.user("alice")
    alice.remember("Likes oolong")
    alice.thread("monday").add([*small_talk(30), user("Any oolong?")])
    return alice


@pytest.mark.parametrize("step", [STEP, SIGNED_STEP])
def test_another_instance_extends_the_context_despite_a_new_summary_and_new_facts(
    open_memory, clock, step
):
    memory = open_memory(max_tokens=1200, summarize_at=0.3)
    alice = memory.user("alice")
    alice.remember("Likes oolong")
    thread = alice.thread("monday")
    thread.add([*small_talk(20), user("Any oolong?")])
    first = thread.context()
    thread.add(step[0])
    clock.advance(2 * 86_400)
    alice.remember("Likes oolong")
    alice.remember("Is a VIP", pinned=True)
    memory.flush()

    elsewhere = open_memory(max_tokens=1200, summarize_at=0.3).user("alice").thread("monday")
    elsewhere.add(step[1])
    assert elsewhere.context().messages == first.messages + step

    elsewhere.add(assistant("We have three."))
    assert "Is a VIP" in elsewhere.context().system and elsewhere.context().summary


def test_a_forgotten_record_leaves_the_loop_at_once(alice):
    thread = alice.thread("monday")
    [record] = thread.context().memories
    thread.add(STEP)
    alice.forget(record.id)
    assert "oolong" not in thread.context().system


def test_other_arguments_get_a_fresh_context(alice):
    thread = alice.thread("monday")
    thread.context()
    thread.add(STEP)
    alice.remember("Is a VIP", pinned=True)
    assert "Is a VIP" in thread.context(system="Be formal.").system


def test_a_loop_that_outgrows_the_budget_loses_old_turns_and_the_reasoning_that_saw_them(alice):
    thread = alice.thread("monday")
    first = thread.context()
    thread.add([SIGNED_STEP[0], user([tool_result("a", "row " * 200)])])
    second = thread.context()
    assert second.tokens <= 600 and second.turns[0] != first.turns[0]
    assert second.turns[-2] == assistant([tool_use("a")])


def test_reasoning_survives_the_shortening_of_what_comes_after_it():
    context = window([user("Find it"), SIGNED_STEP[0], user([tool_result("a", "row " * 9000)])])
    assert context.truncated and context.turns[1] == SIGNED_STEP[0]


def test_reasoning_that_is_dropped_anyway_does_not_get_the_live_turn_shortened():
    long_thought = {**thinking(), "thinking": "Hmm. " * 300}
    step = [assistant([long_thought, tool_use("a")]), user([tool_result("a", "row " * 200)])]
    context = window([*small_talk(30), user("Find it"), *step], max_tokens=1000)
    assert context.turns[-2:] == [assistant([tool_use("a")]), step[1]]
    assert not context.truncated


def test_imported_reasoning_is_kept_while_the_log_is_shown_from_its_start():
    log = [*small_talk(2), user("Why?"), assistant([thinking(), text("Because.")]), user("Oh")]
    assert window(log).messages == log
    assert window(log, max_messages=5).messages[-2] == assistant([text("Because.")])
