"""`context(explain=True)`. properties/test_context.py holds it against any context."""

from tests.domain.context.dialogue import (
    assistant,
    calling,
    result,
    small_talk,
    system,
    user,
    window,
)


def fates(context):
    return [(fate.outcome, fate.reason) for fate in context.explanation.messages]


def test_an_explanation_is_made_only_on_request_and_changes_nothing(thread):
    thread.add(small_talk(2))
    assert thread.context().explanation is None
    assert thread.context(explain=True) == thread.context()


def test_each_message_has_its_fate_and_the_reason():
    log = [system("Old"), *small_talk(1), system("New"), user("Find"), calling("lost")]
    log += [assistant(""), result("stray"), calling("c1"), result("c1", "row " * 9000)]
    context = window(log, max_messages=3, explain=True)
    assert fates(context) == [
        ("replaced", "a newer instruction replaces it"),
        *[("left out", "the window has reached max_messages")] * 2,
        ("whole", "the newest instructions are always sent"),
        ("whole", "it is in the live turn"),
        ("left out", "its call was never answered"),
        ("left out", "it is empty"),
        ("left out", "it answers no call"),
        ("whole", "it is in the live turn"),
        ("shortened", "the live turn is larger than the budget"),
    ]
    cut = context.explanation.messages[-1]
    assert cut.text == context.messages[cut.position]["content"] != log[-1]["content"]


def test_the_system_argument_replaces_the_logs_instruction():
    context = window([system("Old"), user("Hello")], system="New", explain=True)
    assert fates(context)[0] == ("replaced", "the `system` argument replaces it")


def test_another_process_explains_messages_that_it_has_not_read(open_memory):
    memory = open_memory(max_messages=4, long_term=False)
    memory.user("alice").thread("monday").add(small_talk(200))
    memory.flush()
    context = open_memory(max_messages=4).user("alice").thread("monday").context(explain=True)
    assert [outcome for outcome, _ in fates(context)] == ["summarised"] * 398 + ["whole"] * 2


def test_each_candidate_record_has_its_fate_and_the_reason(open_memory):
    alice = open_memory().user("alice")
    alice.remember("Is a VIP", pinned=True)
    alice.remember("The kettle " + "whistled and then " * 900)
    alice.thread("monday").add([user("My kettle broke"), user("Where is the kettle?")])
    context = alice.thread("monday").context(explain=True)
    pinned, long, said = context.explanation.records
    assert (pinned.outcome, pinned.reason, pinned.text) == ("whole", "pinned", None)
    assert long.outcome == "shortened" and long.text.strip() in context.system
    assert (said.outcome, said.reason) == ("left out", "the window already says it")
    tight = alice.thread("monday").context(max_tokens=90, explain=True).explanation.records
    assert (tight[1].outcome, tight[1].reason) == ("left out", "there is no room for it")
