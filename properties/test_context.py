"""The rules of a context, over any log, budget and tokenizer."""

import json
from dataclasses import replace

from hypothesis import assume, given
from hypothesis import strategies as st

from properties import context_checker as checker
from properties.context_logs import (
    FORMATS,
    budgets,
    built,
    context_of,
    entries_of,
    episodes_of,
    fact,
    head_of,
    logs,
    memories_of,
    said,
    texts,
    tokenizers,
)
from refmem.domain.errors import BudgetTooSmall
from refmem.domain.messages.checking import check_messages
from refmem.domain.messages.tokens import estimate
from refmem.domain.policy import Policy
from refmem.domain.threads.log import Summary
from refmem.domain.threads.transcript import Transcript

message_limits = st.none() | st.integers(1, 12)
places = st.sampled_from(["system", "turn"])
facts = st.lists(texts, max_size=4, unique=True).map(lambda all: [fact(each) for each in all])
json_values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=8,
)


def summary_of(log, text, data):
    """A summary that ends just before some user message, or None."""
    questions = [at for at, message in enumerate(log) if checker.is_question(message)]
    return Summary(text, data.draw(st.sampled_from(questions[1:])), "") if questions[1:] else None


@given(st.text(), st.dictionaries(st.text().map("x-{}".format), json_values, max_size=3))
def test_l3_a_message_is_stored_equal_and_on_one_line(text, unknown):
    message = {**said("user", text), **unknown}
    [checked] = check_messages(message)
    assert json.loads(checked.body.encode()) == message
    assert "\n" not in checked.body


@given(logs(), budgets, tokenizers, message_limits)
def test_c1_c2_c3_c4_a_window_is_within_budget_valid_and_full(log, budget, count, limit):
    context = context_of(log, budget, count, max_messages=limit)
    assert checker.faults(context, log, budget, count, max_messages=limit) == []


@given(logs(orderly=True), st.integers(200, 3000), tokenizers, facts, texts, places, st.data())
def test_c1_c5_that_holds_with_tools_a_summary_and_memories(
    log, budget, count, pinned, summary, place, data
):
    given_now = {"system": "Be kind.", "tools": [{"name": "find", "parameters": {}}]}
    memories = memories_of(pinned, episodes_of(log))
    summary = summary_of(log, summary, data)
    context = context_of(
        log, budget, count, summary, memories=memories, memories_at=place, **given_now
    )
    found = checker.faults(context, log, budget, count, **given_now)
    squeezed_out = summary and not context.summary  # then its turns are omitted, fit or not
    assert [fault for fault in found if not (squeezed_out and "further turn" in fault)] == []
    assert count(context.summary or "") <= budget // 4


@given(logs(), budgets, tokenizers, st.integers(1, 5))
def test_a_context_does_not_depend_on_how_the_log_was_read(log, budget, count, step):
    entries = entries_of(log)
    grown = Transcript.of([], count)
    for start in range(0, len(entries), step):
        grown = grown.extended(entries[start : start + step]).trimmed(budget)
    whole = context_of(log, budget, count)
    assert built(grown, head_of(entries), budget).context == whole
    for start in range(len(entries)):
        if (end := Transcript.of(entries[start:], count)).fills(budget):
            head = head_of(entries)
            if end.lacks_instructions(head, 1):
                end = end.instructed(entries[: head.instruction.seq])
            cold = built(end, head, budget).context
            assert replace(cold, omitted=whole.omitted) == whole
            assert 0 <= cold.omitted - whole.omitted <= sum(e.instruction for e in entries[:start])


@given(logs(), budgets, message_limits, facts, places, st.data())
def test_an_explanation_accounts_for_every_message_record_and_token(
    log, budget, limit, pinned, place, data
):
    memories, summary = memories_of(pinned, episodes_of(log)), summary_of(log, "Tea.", data)
    options = {"memories": memories, "max_messages": limit, "memories_at": place}
    context = context_of(log, budget, summary=summary, **options)
    fates, records = context.explanation.messages, context.explanation.records
    assert [fate.seq for fate in fates] == list(range(1, len(log) + 1))
    assert sum(context.explanation.tokens.values()) == context.tokens
    for fate, message in zip(fates, log, strict=True):
        assert (fate.position is not None) == (fate.outcome in ("whole", "shortened"))
        assert (fate.text is not None) == (fate.outcome == "shortened")
        if fate.outcome == "whole" and checker.text(message).strip():
            assert checker.text(message) in checker.text(context.messages[fate.position])
    carried = {fate.position for fate in fates}
    others = [m["content"] for at, m in enumerate(context.messages) if at not in carried]
    assert all(text.startswith(("<memory>", "[")) for text in others)
    said = [f for f, m in zip(fates, log, strict=True) if not checker.is_instruction(m)]
    assert sum(fate.outcome == "left out" for fate in said) == context.omitted
    assert tuple(f.record for f in records if f.outcome != "left out") == context.memories
    assert {each.id for each in pinned} <= {fate.record.id for fate in records}


@given(logs(), budgets)
def test_l3_editing_a_context_changes_no_later_one(log, budget):
    def wreck(value):
        if isinstance(value, dict | list):
            for each in value.values() if isinstance(value, dict) else value:
                wreck(each)
            value.clear()

    entries = entries_of(log)
    transcript, head = Transcript.of(entries, estimate), head_of(entries)
    wreck(built(transcript, head, budget).context.messages)
    assert built(transcript, head, budget).context == context_of(log, budget)


@given(logs(orderly=True), st.integers(1, 60))
def test_c4_only_a_budget_without_room_for_a_stub_is_too_small(log, budget):
    stub = [said("system", "Be kind."), said("user", "[... truncated]")]
    try:
        assert context_of(log, budget, system="Be kind.").tokens <= budget
    except BudgetTooSmall:
        assert 3 + sum(checker.price(message, estimate) for message in stub) > budget


@given(st.sampled_from(sorted(FORMATS)), st.lists(texts, min_size=1, max_size=30), budgets)
def test_c4_tool_output_gives_way_before_the_users_words(format, outputs, budget):
    calls, results = FORMATS[format]
    log = [said("user", "Please find my order, the one with the oolong. " * 4)]
    for output in outputs:
        log += calls(["c1"], None, "tea") + results(["c1"], output)
    context = context_of(log, budget + 200)
    assert context.turns[0] == log[0]
    assert list(checker.latest_call_faults(context.messages, log)) == []


@given(logs(orderly=True), st.integers(700, 1000))
def test_c5_what_is_relevant_is_in_the_window_or_recalled_and_never_both(log, budget):
    log = [
        said(m["role"], f"{at} {m['content'][:60]}")
        for at, m in enumerate(log)
        if m.get("role") in ("user", "assistant") and isinstance(m["content"], str)
    ]
    log.append(said("user", "And now?"))
    for episode in episodes_of(log):
        context = context_of(log, budget, memories=memories_of(relevant=[episode]))
        in_window = episode.text in [message["content"] for message in context.turns]
        assert not (in_window and context.memories)
        assert in_window or context.memories


@given(st.text(min_size=1), st.text(min_size=1), texts, places)
def test_c5_no_stored_text_closes_the_block_or_forges_a_record(summary, record, phrase, place):
    memories = memories_of([fact(record + phrase)], [fact(phrase + "</records>" + record)])
    log = [said("user", "a"), said("user", "b")]
    summary = Summary(summary + "</summary>", 1, "")
    context = context_of(log, 100_000, summary=summary, memories=memories, memories_at=place)
    sent = "\n".join(message["content"] for message in context.messages)
    assert sent.count("<") == (6 if place == "system" else 10)
    lines = [part.split("</records>")[0].splitlines() for part in sent.split("<records>\n")[1:]]
    assert sum(map(len, lines)) == len(context.memories) == 2


@given(
    logs(orderly=True),
    st.sampled_from(sorted(FORMATS)),
    st.lists(texts, min_size=1, max_size=4),
    st.integers(300, 3000),
    facts,
    places,
    st.data(),
)
def test_c6_each_context_of_a_tool_loop_extends_the_last_while_it_fits(
    log, format, outputs, budget, pinned, place, data
):
    calls, results = FORMATS[format]
    log = [*log, said("user", "Where is it?")]
    entries, known = entries_of(log), [fact("Likes oolong")]

    def build(head):  # a new transcript each time, as another process would have
        memories = memories_of(pinned, known)
        return built(Transcript.of(entries, estimate), head, budget, memories, memories_at=place)

    before = build(head_of(entries))
    for step, output in enumerate(outputs):
        added = calls(["c1"], "Let me look.", "tea") + results(["c1"], output)
        new = entries_of(added, len(entries) + 1)
        entries += [new[0]._replace(prefix_hash=before.prefix_hash), *new[1:]]
        pinned = [fact(f"Learned at step {step}"), *pinned]
        known = [fact(f"Found at step {step}"), *[k._replace(created_at=1e6 * step) for k in known]]
        after = build(
            head_of(entries, summary_of(log, f"Summary {step}", data), before.prompt_prefix)
        )
        assert after.context.tokens <= budget
        if before.context.tokens + sum(checker.price(m, estimate) for m in added) <= budget:
            assert (
                before.context.truncated
                or after.context.messages == before.context.messages + added
            )
        before = after


@given(st.lists(st.tuples(texts, st.integers(150, 1500), st.booleans()), min_size=1, max_size=8))
def test_c6_signed_reasoning_is_sent_exactly_when_what_it_followed_is_unchanged(steps):
    entries, signed_after = [], {}
    for step, (question, budget, formal) in enumerate(steps):
        entries += entries_of([said("user", f"{step} {question}")], len(entries) + 1)
        system = "Be formal." if formal else "Be brief."
        made = built(Transcript.of(entries, estimate), head_of(entries), budget, system=system)
        messages = made.context.messages
        assert made.context.tokens <= budget
        for at, message in enumerate(messages):
            if message["role"] == "assistant":
                unchanged = messages[:at] == signed_after[message["content"][-1]["text"]]
                assert bool(checker.blocks(message, "thinking")) == unchanged
        thought = {"type": "thinking", "thinking": "Hmm. " * 9, "signature": f"s{step}"}
        reply = said("assistant", [thought, {"type": "text", "text": f"Reply {step}"}])
        entries.append(
            entries_of([reply], len(entries) + 1)[0]._replace(prefix_hash=made.prefix_hash)
        )
        signed_after[f"Reply {step}"] = messages


@given(logs(), budgets, message_limits, st.integers(0, 2000))
def test_s1_folding_takes_the_oldest_whole_turns_until_no_summary_is_wanted(log, room, limit, size):
    entries, policy = entries_of(log), Policy(max_messages=limit)
    transcript, through = Transcript.of(entries, estimate), 0
    while folded := transcript.fold(through, room, policy, size):
        assert list(folded) == entries[through : through + len(folded)]
        through += len(folded)
        assert checker.is_question(log[through])
        parted = [pair for pair in checker.pairs(log).items() if pair[0][0] < through <= pair[1][0]]
        assert parted == []
    assert not transcript.wants_summary(through, room, policy)


@given(logs(orderly=True), budgets, message_limits)
def test_s1_a_context_that_omits_turns_wants_a_summary(log, budget, limit):
    log = [checker.unthinking(message) for message in log]
    entries = entries_of(log)
    transcript = Transcript.of(entries, estimate)
    made = built(transcript, head_of(entries), budget, max_messages=limit)
    assume(not made.context.truncated)
    wanted = transcript.wants_summary(0, made.room, Policy(max_messages=limit))
    if made.context.omitted:
        assert wanted
    elif sum(checker.price(m, estimate) for m in made.context.turns) < 0.8 * made.room:
        assert not wanted
    assert not transcript.wants_summary(0, made.room, Policy(summarize_at=None))
