import pytest

from refmem import InvalidInput
from tests.domain.context.dialogue import (
    assistant,
    calling,
    result,
    small_talk,
    system,
    text,
    thinking,
    tool_result,
    tool_use,
    user,
    window,
)

QUESTION = user("Where is my order?")
REASONING = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "Zm9v" * 50}


def call_item(id):
    return {"type": "function_call", "call_id": id, "name": "find", "arguments": "{}"}


def output_item(id, output="found"):
    return {"type": "function_call_output", "call_id": id, "output": output}


def test_parallel_responses_calls_stay_together_before_their_outputs():
    log = [QUESTION, REASONING, call_item("a"), call_item("b"), output_item("b"), output_item("a")]
    assert window(log).messages == log


def test_reasoning_and_the_item_it_led_to_are_kept_or_dropped_together_at_every_budget():
    step = [REASONING, call_item("a"), output_item("a", "row " * 30)]
    log = [QUESTION, *step, call_item("b"), output_item("b")]
    for log_now in (log, [*log, *small_talk(2)]):
        seen = set()
        for budget in range(90, 330, 3):
            messages = window(log_now, max_tokens=budget).messages
            seen.add((REASONING in messages, call_item("a") in messages))
        assert seen == {(True, True), (False, False)}


def test_reasoning_goes_with_its_unanswered_call():
    assert window([QUESTION, REASONING, call_item("a")]).messages == [QUESTION]


def test_a_call_that_the_provider_ran_itself_needs_no_result():
    log = [QUESTION, REASONING, {"type": "web_search_call", "id": "ws_1"}, assistant("Here.")]
    assert window(log).messages == log


def test_a_tool_search_pairs_with_its_output_although_that_is_named_differently():
    call = {"type": "tool_search_call", "call_id": "a", "arguments": {}}
    found = {"type": "tool_search_output", "call_id": "a", "tools": []}
    assert window([QUESTION, call, found]).messages == [QUESTION, call, found]
    assert window([QUESTION, found]).messages == [QUESTION]


def test_the_result_of_anthropics_own_tool_goes_whole_and_takes_its_call_along():
    search = {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {}}
    pages = [{"type": "web_search_result", "encrypted_content": "Zm9v" * 5000}]
    found = {"type": "web_search_tool_result", "tool_use_id": "s", "content": pages}
    log = [QUESTION, assistant([search, found, tool_use("a")]), user([tool_result("a")])]
    assert window(log, max_tokens=9000).messages == log
    shortened = assistant([text("[... a tool's result truncated ...]"), tool_use("a")])
    assert window(log).messages == [QUESTION, shortened, log[2]]


SEARCH = {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {}}
FOUND = {"type": "web_search_tool_result", "tool_use_id": "s", "content": []}


@pytest.mark.parametrize("kind", ["server_tool_use", "mcp_tool_use"])
def test_a_server_call_that_never_ran_is_left_out_once_the_user_speaks_again(thread, kind):
    paused = assistant([text("Looking."), {**SEARCH, "type": kind}])
    thread.add([QUESTION, paused])
    assert thread.context().turns == [QUESTION, paused]
    thread.add(user("Never mind"))
    assert thread.context().turns == [QUESTION, assistant([text("Looking.")]), user("Never mind")]


def test_a_server_call_waits_for_the_results_beside_it_and_is_answered_in_the_next_reply():
    log = [QUESTION, assistant([SEARCH, tool_use("a")]), user([tool_result("a")])]
    assert window(log).messages == log
    log += [assistant([FOUND, text("Here.")]), user("Thanks")]
    assert window(log).messages == log


def test_a_server_result_without_its_call_is_left_out():
    log = [QUESTION, assistant([FOUND, text("Here.")])]
    assert window(log).messages == [QUESTION, assistant([text("Here.")])]


def marked(part, **options):
    return {**part, "cache_control": {"type": "ephemeral", **options}}


def marks(context):
    blocks = (block for message in context.messages for block in message["content"])
    return [block["text"] for block in blocks if "cache_control" in block]


def test_only_the_last_four_cache_marks_are_sent_counting_tools_and_instructions():
    log = [user([marked(text(f"Q{n}"))]) for n in range(6)]
    assert marks(window(log)) == ["Q2", "Q3", "Q4", "Q5"]
    rules, tools = system([marked(text("Rules"))]), [marked({"name": "find"})]
    assert marks(window([rules, *log], tools=tools)) == ["Rules", "Q4", "Q5"]


def test_a_short_cache_mark_never_precedes_a_long_one():
    log = [user([marked(text(ttl), ttl=ttl)]) for ttl in ("5m", "1h", "5m")]
    assert marks(window(log)) == ["1h", "5m"]


def test_taking_a_cache_mark_off_does_not_cost_the_reasoning_after_it(thread):
    for n in range(6):
        thread.add(user([marked(text(f"Q{n}"))]))
        thread.context()
        thread.add(assistant([thinking(), text(f"A{n}")]))
    assert str(thread.context().turns).count("signature") == 6


def test_ollamas_calls_and_results_have_no_ids_and_pair_in_order():
    call = {**assistant(""), "tool_calls": [{"function": {"name": "find", "arguments": {}}}] * 2}
    log = [QUESTION, call, *[{"role": "tool", "tool_name": "find", "content": "found"}] * 2]
    assert window(log).messages == log


@pytest.mark.parametrize(
    ("message", "name"),
    [
        ({"role": "user", "parts": [{"text": "Hello"}]}, "Gemini"),
        ({"role": "model", "parts": [{"function_call": {"name": "find"}}]}, "Gemini"),
        ({"kind": "request", "parts": [{"content": "Hello"}]}, "Pydantic AI"),
        ({"role": "user", "content": "", "parts": [text("Hello")]}, "Vercel"),
        (assistant([{"type": "tool-call", "toolCallId": "a"}]), "Vercel"),
        ({"role": "user", "additional_kwargs": {}, "blocks": [{"text": "Hello"}]}, "LlamaIndex"),
        ({"role": "user", "items": [{"text": "Hello"}]}, "Semantic Kernel"),
        (user([{"toolResult": {"toolUseId": "a"}}]), "Bedrock"),
        ({"type": "human", "content": "Hello"}, "LangChain"),
        ({"type": "TextMessage", "source": "user", "content": "Hello"}, "AutoGen"),
        ({**assistant(""), "toolCalls": [{"id": "a"}]}, "toolCalls"),
        ({"role": "user", "utterance": "Hello"}, '"utterance" in place of "content"'),
        (assistant([tool_use("a"), tool_result("a")]), "outside the user's messages"),
        (text("Hello"), "block outside a message"),
    ],
)
def test_a_format_that_is_not_understood_is_refused_by_name(thread, message, name):
    with pytest.raises(InvalidInput, match=f"{name}.*Convert it"):
        thread.add(message)


def test_text_in_a_block_without_a_type_is_sent_as_it_came_and_learned_from(open_memory):
    memory, said = open_memory(), user([{"text": "I live in Paris."}])
    alice = memory.user("alice")
    alice.thread("monday").add(said)
    memory.flush()
    assert alice.thread("monday").context().turns == [said]
    assert [fact.text for fact in alice.memories()] == ["The user lives in Paris"]


def test_an_export_that_holds_a_message_in_such_a_format_still_loads(open_memory):
    alice, stored = open_memory().user("alice"), {"role": "user", "parts": [{"text": "Hello"}]}
    alice.thread("monday").add(QUESTION)
    [row] = [row for row in alice.export() if row["kind"] == "thread"]
    row["messages"][0]["message"] = stored
    open_memory().load([row | {"user": "bob"}])
    assert open_memory().user("bob").thread("monday").messages() == [stored]


def test_anthropic_results_do_not_open_a_turn():
    log = [QUESTION, assistant([tool_use("a")]), user([tool_result("a")])]
    assert window([*small_talk(1), *log], max_messages=1).messages == log


def test_anthropic_results_are_gathered_first_in_the_very_next_message():
    calls = assistant([text(""), tool_use("a"), tool_use("b"), tool_use("lost")])
    log = [QUESTION, calls, user([text("Hurry."), tool_result("a")]), user([tool_result("b")])]
    context = window(log)
    assert context.messages[1:] == [
        assistant([tool_use("a"), tool_use("b")]),
        user([tool_result("a"), tool_result("b"), text("Hurry.")]),
    ]
    assert context.omitted == 0


def test_the_old_function_call_field_pairs_by_name():
    call = {**assistant(None), "function_call": {"name": "find", "arguments": "{}"}}
    answer = {"role": "function", "name": "find", "content": "found"}
    assert window([QUESTION, call, answer, call]).messages == [QUESTION, call, answer]


@pytest.mark.parametrize("budget", [200, 3000])
def test_a_gemini_thought_signature_comes_back_exactly(budget):
    call = calling("c1")
    call["tool_calls"][0]["extra_content"] = {"google": {"thought_signature": "CiQB+/8="}}
    log = [*small_talk(9), QUESTION, call, result("c1", "row " * 500)]
    assert window(log, max_tokens=budget, system="New rules.").messages[-2] == call


def test_unknown_fields_and_blocks_go_out_as_they_came():
    message = {"role": "user", "content": [{"type": "hologram", "depth": 3}], "x-trace": {"a": [1]}}
    assert window([message]).messages == [message]


def test_fields_that_only_a_response_carries_are_not_sent_back():
    noise = {
        "refusal": None,
        "annotations": [],
        "audio": None,
        "tool_calls": [],
        "parsed": {"a": 1},
    }
    assert window([QUESTION, {**assistant("Here."), **noise}]).messages[1] == assistant("Here.")


def test_a_refusal_is_sent_back_as_what_the_assistant_said():
    assert window([QUESTION, {**assistant(None), "refusal": "No."}]).messages[1] == assistant("No.")


def test_openai_sdk_objects_go_back_as_plain_requests(thread):
    types = pytest.importorskip("openai.types.chat")
    reply = types.ChatCompletionMessage(**calling("c1"), refusal=None, annotations=[])
    thread.add([QUESTION, reply, result("c1"), reply.model_dump(), result("c1")])
    assert thread.context().turns == [QUESTION, *[calling("c1"), result("c1")] * 2]


def test_responses_sdk_objects_go_back_without_their_null_fields(thread):
    types = pytest.importorskip("openai.types.responses")
    reasoning = types.ResponseReasoningItem(**REASONING, status=None)
    call = types.ResponseFunctionToolCall(**call_item("a"))
    thread.add([QUESTION, reasoning, call.model_dump(), output_item("a")])
    assert thread.context().turns == [QUESTION, REASONING, call_item("a"), output_item("a")]


def test_an_anthropic_reply_can_be_added_whole_or_by_its_blocks(thread):
    reply = pytest.importorskip("anthropic.types").Message(
        id="msg_1",
        type="message",
        role="assistant",
        model="claude",
        content=[{**text("Here."), "citations": None}],
        stop_reason="end_turn",
        usage={"input_tokens": 1, "output_tokens": 1},
    )
    thread.add([QUESTION, reply, QUESTION, assistant(reply.content)])
    assert thread.context().turns == [QUESTION, assistant([text("Here.")])] * 2


def test_a_parsed_openai_reply_goes_back_without_what_the_sdk_added(thread):
    types = pytest.importorskip("openai.types.chat")
    [call] = calling("c1")["tool_calls"]
    parsed = {**call, "function": {**call["function"], "parsed_arguments": {}}}
    reply = types.ParsedChatCompletionMessage(**assistant(None), tool_calls=[parsed], parsed=None)
    thread.add([QUESTION, reply, result("c1")])
    assert thread.context().turns == [QUESTION, calling("c1"), result("c1")]


def test_a_responses_message_keeps_the_id_and_annotations_that_a_request_needs(thread):
    content = [{"type": "output_text", "text": "Here.", "annotations": []}]
    item = {"type": "message", "id": "msg_1", "status": "completed", **assistant(content)}
    reply = pytest.importorskip("openai.types.responses").ResponseOutputMessage(**item)
    thread.add([QUESTION, REASONING, reply])
    assert thread.context().turns == [QUESTION, REASONING, item]


@pytest.mark.parametrize("field", ["choices", "output"])
def test_a_whole_openai_response_is_refused_with_the_part_to_add(thread, field):
    with pytest.raises(InvalidInput, match=f"whole response. Add its {field}"):
        thread.add({"id": "1", "model": "gpt", field: []})
