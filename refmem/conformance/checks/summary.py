"""Rules S1 to S4.

The scripted summariser repeats every topic that it is shown. So each topic that was ever raised
must be in the context, in the window or in the summary, unless the memory lost it.
"""

from contextlib import suppress

from refmem.conformance.check import choice, must
from refmem.conformance.checks.window import expect_paired
from refmem.conformance.conversations import (
    BOBS_CHAT,
    CHAT,
    assistant,
    conversation,
    gist,
    padded,
    small_talk,
    text_of,
    user,
    words_in,
)
from refmem.conformance.probe import Probe, Refused, expect, expect_equal
from refmem.conformance.subject import Message
from refmem.conformance.world import TOPICS, faithful_summary, topics_in

BUDGET = 600
OVERFLOW = 11  # turns of small talk, and more words than the budget
BACK_OFF_SECONDS = 600


def open_summarizing(probe: Probe) -> None:
    probe.open(max_tokens=BUDGET, summarize=True)


def talk(probe: Probe, *messages: Message) -> None:
    """Add messages, and give the subject every chance to summarise, wherever it does that."""
    probe.add(CHAT, *messages)
    probe.context(CHAT)
    probe.flush()


def settled(probe: Probe) -> list[Message]:
    """The context, once the subject has no summary left to write."""
    for _ in range(5):
        calls = probe.world.calls
        window = probe.window(CHAT)
        probe.flush()
        if probe.world.calls == calls:
            break
    return window


def expect_topics(window: list[Message], topics: tuple[str, ...]) -> None:
    lost = [topic for topic in topics if topic not in text_of(window)]
    expect(not lost, "every topic in the window or the summary", {"lost": lost})


@must("S1", "summary")
def what_leaves_the_window_enters_the_summary(probe: Probe) -> None:
    """Give the model the previous summary as well as the turns that you fold."""
    open_summarizing(probe)
    for first in (0, OVERFLOW):
        talk(probe, *small_talk(first, OVERFLOW))
        expect_topics(settled(probe), TOPICS[: first + OVERFLOW])


@must("C2", "summary", cases=(1, 2, 3, 6))
def a_summary_never_parts_a_tool_call_from_its_results(probe: Probe, parallel: int) -> None:
    """Fold whole turns. "All but the last four messages" can end among a call's results."""
    open_summarizing(probe)
    talk(probe, *small_talk(0, OVERFLOW), *conversation([f"U {parallel} A", "U"]))
    expect_paired(settled(probe))


@must("I2", "summary")
def a_summary_stays_in_its_thread(probe: Probe) -> None:
    """Keep the summary under the thread's whole key, not on the memory or by the thread's id."""
    open_summarizing(probe)
    talk(probe, *small_talk(0, OVERFLOW))
    probe.add(BOBS_CHAT, user("hello"))
    expect_equal(topics_in(text_of(probe.window(BOBS_CHAT))), [], "Alice's topics:")


@choice("S1", "summary")
def the_model_is_called_only_when_there_is_something_to_fold(probe: Probe) -> None:
    """Record how far the summary reaches, and compare only what follows with the threshold."""
    open_summarizing(probe)
    talk(probe, *small_talk(0, 2))
    expect_equal(probe.world.calls, 0, "model calls:")
    talk(probe, *small_talk(2, OVERFLOW))
    settled(probe)
    calls = probe.world.calls
    settled(probe)
    expect_equal(probe.world.calls - calls, 0, "further model calls:")


@choice("S2", "summary")
def an_identifier_that_the_model_lost_is_put_back(probe: Probe) -> None:
    """Find order numbers and the like by rule, and append those that the reply lacks."""
    open_summarizing(probe)
    talk(probe, user("My order is 48213."), assistant("noted"), *small_talk(0, OVERFLOW))
    window = settled(probe)
    expect("48213" in text_of(window), "48213 in the summary", window[:1])


@choice("M7", "summary")
def a_secret_does_not_reach_the_summary(probe: Probe) -> None:
    """Mask the turns before you fold them. Otherwise a secret is put back as an identifier."""
    open_summarizing(probe)
    probe.world.summarizer = lambda text: faithful_summary(text) + " 482913" * ("482913" in text)
    talk(probe, user("My PIN is 482913."), assistant("noted"), *small_talk(0, OVERFLOW))
    window = settled(probe)
    expect("482913" not in text_of(window), "no PIN in the summary", window[:1])


@must("S2", "summary")
def a_long_summary_cannot_burst_the_budget(probe: Probe) -> None:
    """Cap the summary yourself, and count it. A model does not keep to a length."""
    open_summarizing(probe)
    probe.world.summarizer = lambda text: padded("Discussed:", 2 * BUDGET)
    talk(probe, *small_talk(0, OVERFLOW))
    window = settled(probe)
    expect(words_in(window) <= BUDGET, f"at most {BUDGET} words", words_in(window))


@must("S3", "summary")
def a_message_added_during_a_summary_is_kept(probe: Probe) -> None:
    """A model call takes seconds, and the thread moves on. Record which messages the summary
    covers. Never write back a log that you read before the call."""
    open_summarizing(probe)
    late = TOPICS[-1]
    with probe.interrupted(lambda: probe.add(CHAT, user(late))):
        talk(probe, *small_talk(0, OVERFLOW))
    expect_topics(settled(probe), (*TOPICS[:OVERFLOW], late))


@must("S3", "summary")
def a_summary_of_a_cleared_thread_is_thrown_away(probe: Probe) -> None:
    """Commit by compare-and-set. Compare something that a new thread of the same name and length
    cannot share, such as a random token made when the thread was."""
    open_summarizing(probe)

    def start_again() -> None:
        probe.call("clear", CHAT)
        probe.add(CHAT, *[user("hello"), assistant("hello")] * (1 + OVERFLOW))

    # Only this turn is surely older than the clear: the next add may be the call that summarises.
    probe.add(CHAT, *small_talk(0, 1))
    with probe.interrupted(start_again):
        talk(probe, *small_talk(1, OVERFLOW))
    window = settled(probe)
    expect(TOPICS[0] not in text_of(window), f'no "{TOPICS[0]}", which was cleared', window[:1])


@choice("S3", "summary")
def no_request_waits_for_the_model(probe: Probe) -> None:
    """Queue the summary, and write it in `flush` or a worker, holding no lock meanwhile."""
    open_summarizing(probe)
    probe.add(CHAT, *small_talk(0, OVERFLOW))
    probe.context(CHAT)
    expect_equal(probe.world.calls, 0, "model calls:")
    with probe.interrupted(lambda: probe.add(CHAT, user("hello"))):
        probe.flush()
    expect(not probe.blocked, "add to return while the model is busy", "it waited")


@must("S4", "summary", cases=("raises", "answers nothing"))
def a_failed_summary_loses_nothing(probe: Probe, failure: str) -> None:
    """Keep the old summary and its messages until you hold a good new one, then try again."""
    open_summarizing(probe)
    talk(probe, *small_talk(0, OVERFLOW))
    if failure == "raises":
        probe.world.down.add("summarize")
    else:
        probe.world.summarizer = lambda text: ""
    stored = not probe.refuses("add", CHAT, small_talk(OVERFLOW, OVERFLOW))
    with suppress(Refused):
        probe.context(CHAT)
        probe.flush()
    probe.note("the model recovers")
    probe.world.down.clear()
    probe.world.summarizer = faithful_summary
    probe.wait(BACK_OFF_SECONDS)
    talk(probe, user("hello"))
    expect_topics(settled(probe), TOPICS[: OVERFLOW * (2 if stored else 1)])


@choice("S4", "summary")
def while_the_model_is_down_the_context_says_so(probe: Probe) -> None:
    """Serve a plain window, set "degraded", and wait before you ask the model again."""
    open_summarizing(probe)
    probe.world.down.add("summarize")
    talk(probe, *small_talk(0, OVERFLOW))
    calls = probe.world.calls
    context = probe.context(CHAT)
    expect_equal(gist(context["messages"])[-2:], small_talk(OVERFLOW - 1, 1), "the last turn")
    expect(context.get("degraded"), "degraded to be set", context.get("degraded"))
    probe.flush()
    expect_equal(probe.world.calls - calls, 0, "model calls before any time has passed:")
