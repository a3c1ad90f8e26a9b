import base64
import json
import random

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


def test_of_too_many_parallel_calls_as_many_as_fit_are_shown():
    ids = [f"call_{n}" for n in range(200)]
    context = window([user("Question?"), calling(*ids), *map(result, ids)])
    question, calls, *results = context.turns
    assert question == user("Question?") and context.truncated
    assert [call["id"] for call in calls["tool_calls"]] == [r["tool_call_id"] for r in results]
    assert f"{200 - len(results)} earlier tool results truncated" in results[0]["content"]
    assert 2900 < context.tokens <= 3000


def test_a_question_that_loses_all_its_results_says_so():
    ids = [f"call_{n}" for n in range(400)]
    calls, results = assistant([*map(tool_use, ids)]), user([*map(tool_result, ids)])
    context = window([user("Question?"), calls, results])
    assert context.turns == [user("Question?\n[... tool results truncated ...]")]


def test_bare_base64_does_not_reach_a_summariser():
    picture = base64.b64encode(random.Random(1).randbytes(3000)).decode()
    model, policy = ScriptedModel("Drew a cat."), refmem.Policy(long_term=False)
    with refmem.Memory(llm=model, policy=policy) as memory:
        drawn = [calling("c1"), result("c1", json.dumps({"b64_json": picture}))]
        memory.user("alice").thread("chat").add([user("Draw"), *drawn, user("Thanks")])
        memory.flush()
    assert "b64_json" in str(model.calls) and picture[:40] not in str(model.calls)
