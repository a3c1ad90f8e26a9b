import base64
import json
import random

import pytest

import refmem
from refmem.testing import ScriptedModel
from tests.domain.context.dialogue import (
    assistant,
    calling,
    result,
    tool_result,
    tool_use,
    user,
    window,
)


def test_too_many_parallel_calls_are_all_restated():
    ids = [f"call_{n}" for n in range(200)]
    context = window([user("Question?"), calling(*ids), *map(result, ids)])
    question, told = context.turns
    assert question == user("Question?") and context.truncated
    assert told["content"].count("find({}) returned: found") == 200


def test_results_that_cannot_be_told_at_all_are_refused_until_the_model_has_answered():
    ids = [f"call_{n}" for n in range(1000)]
    log = [user("Question?"), assistant([*map(tool_use, ids)]), user([*map(tool_result, ids)])]
    with pytest.raises(refmem.BudgetTooSmall, match="latest tool calls"):
        window(log)
    assert window([*log, assistant("Done.")]).turns == [user("Question?[... truncated]")]


def test_a_huge_question_leaves_room_for_every_call_and_result():
    steps = [calling("c1"), result("c1", "paid " * 40), calling("c2"), result("c2", "sent " * 40)]
    context = window([user("word " * 7000), *steps])
    assert context.turns[1:] == steps and context.tokens > 2900


@pytest.mark.parametrize("reasoning", [{}, {"reasoning_content": "Hmm. " * 50}])
def test_a_step_of_a_long_loop_counts_no_more_text_than_a_step_of_a_short_one(reasoning):
    counted, work = [], {}
    with refmem.Memory(tokenizer=lambda text: counted.append(text) or len(text) // 4) as memory:
        thread = memory.user("alice").thread("chat")
        thread.add(user("Go"))
        for n in range(1, 1001):
            counted.clear()
            thread.add([calling(f"c{n}") | reasoning, result(f"c{n}", "row " * 200)])
            if n in (99, 100, 999, 1000):
                thread.context()
            work[n] = len(counted)
    assert work[1000] <= 2 * work[100]


def test_bare_base64_does_not_reach_a_summariser():
    picture = base64.b64encode(random.Random(1).randbytes(3000)).decode()
    model, policy = ScriptedModel("Drew a cat."), refmem.Policy(long_term=False)
    with refmem.Memory(llm=model, policy=policy) as memory:
        drawn = [calling("c1"), result("c1", json.dumps({"b64_json": picture}))]
        memory.user("alice").thread("chat").add([user("Draw"), *drawn, user("Thanks")])
        memory.flush()
    assert "b64_json" in str(model.calls) and picture[:40] not in str(model.calls)
