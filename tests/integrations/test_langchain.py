import asyncio
import json

import pytest

from refmem import AsyncMemory, ConfigError, Memory
from tests.integrations.promises import INSTRUCTIONS, Promises, roles, sent, track
from tests.loopback import Calls, refusal

pytest.importorskip("langchain")
pytest.importorskip("langchain_openai")

from langchain.agents import create_agent, middleware
from langchain.agents.structured_output import ToolStrategy
from langchain_core.messages import SystemMessage
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from refmem.integrations.langchain import RefmemMiddleware


def assistant(user, *before, responses=False, system_prompt=INSTRUCTIONS, **settings):
    model = ChatOpenAI(model="small", max_retries=0, use_responses_api=responses)
    steps = [*before, RefmemMiddleware(user)]
    return create_agent(model, [track], system_prompt=system_prompt, middleware=steps, **settings)


def on(thread):
    return {"configurable": {"thread_id": thread}}


@pytest.fixture
def memory(server):
    with Memory(background=False) as memory:
        yield memory


@pytest.fixture
def alice(memory):
    return memory.user("alice")


class TestPromises(Promises):
    @pytest.fixture(params=["sync", "async", "checkpointed", "async, checkpointed, responses"])
    def ask(self, request, alice, server):
        saver = InMemorySaver() if "checkpointed" in request.param else None
        agent = assistant(alice, checkpointer=saver, responses="responses" in request.param)

        def ask(thread, question):
            if "async" in request.param:
                state = asyncio.run(agent.ainvoke({"messages": [question]}, on(thread)))
            else:
                state = agent.invoke({"messages": [question]}, on(thread))
            assert "<memory>" not in str(state)
            return state["messages"][-1].text

        return ask


def test_an_async_memory_serves_a_streamed_run_and_refuses_a_blocking_one(server):
    async def scenario():
        async with AsyncMemory() as memory:
            alice = memory.user("alice")
            await alice.remember("Ordered kettle 12345")
            agent, question = assistant(alice), {"messages": ["My kettle?"]}
            server.script(Calls("track", {"order": "1"}), "Soon.")
            async for _ in agent.astream(question, on("t"), stream_mode="messages"):
                pass
            assert "12345" in sent(server)[0]
            assert len(await alice.thread("t").messages()) == 4
            with pytest.raises(ConfigError, match="ainvoke"):
                agent.invoke(question, on("t"))

    asyncio.run(scenario())


def test_one_agent_keeps_many_users_apart_on_one_thread_id(memory, server):
    agent = assistant(lambda runtime: memory.user(runtime.context["user"]))
    for user in "alice", "bob":
        agent.invoke({"messages": [f"I am {user}."]}, on("t"), context={"user": user})
    assert "alice" not in json.dumps(server.bodies()[-1])
    assert memory.user("bob").thread("t").messages()[0]["content"] == "I am bob."


def test_a_shared_checkpoint_does_not_carry_one_users_words_to_another(memory, server):
    agent = assistant(lambda runtime: memory.user(runtime.context), checkpointer=InMemorySaver())
    for user in "alice", "bob":
        agent.invoke({"messages": [f"I am {user}."]}, on("t"), context=user)
    assert "alice" not in json.dumps([server.bodies()[-1], list(memory.user("bob").export())])


@pytest.mark.parametrize("as_dicts", [False, True])
def test_a_history_that_the_application_resends_is_logged_once(alice, server, as_dicts):
    agent, history = assistant(alice), []
    server.script(Calls("track", {"order": "1"}))
    for _ in range(3):
        history = agent.invoke({"messages": [*history, "Again"]}, on("t"))["messages"]
        if as_dicts:
            history = [(m.type, m.text) for m in history if m.text and m.type != "tool"]
    first = ["user", "assistant", "tool", "assistant"]
    assert roles(alice.thread("t").messages()) == first + ["user", "assistant"] * 2


def test_a_retried_model_call_logs_nothing_twice(alice, server):
    server.script(refusal(500, "busy"), "Hello.")
    retry = middleware.ModelRetryMiddleware(initial_delay=0, jitter=False)
    assistant(alice, retry).invoke({"messages": ["Hi"]}, on("t"))
    assert [message["content"] for message in alice.thread("t").messages()] == ["Hi", "Hello."]


def test_a_call_that_a_person_approves_is_logged_once(alice, server):
    review = middleware.HumanInTheLoopMiddleware({"track": True})
    agent = assistant(alice, review, checkpointer=InMemorySaver())
    server.script(Calls("track", {"order": "1"}), "Done.")
    agent.invoke({"messages": ["Where is it?"]}, on("t"))
    agent.invoke(Command(resume={"decisions": [{"type": "approve"}]}), on("t"))
    assert roles(alice.thread("t").messages()) == ["user", "assistant", "tool", "assistant"]


def test_what_another_middleware_redacts_is_never_stored(alice, server):
    agent = assistant(alice, middleware.PIIMiddleware("email"))
    agent.invoke({"messages": ["Write to ann@example.com"]}, on("t"))
    stored = json.dumps([server.bodies(), list(alice.export())])
    assert "Write to" in stored and "ann@" not in stored


def test_a_prompt_in_blocks_keeps_them_and_the_memory_follows(alice, server):
    alice.remember("Is a VIP", pinned=True)
    block = {"type": "text", "text": INSTRUCTIONS, "cache_control": {"type": "ephemeral"}}
    assistant(alice, system_prompt=SystemMessage([block])).invoke({"messages": ["Hi"]}, on("t"))
    first, second = server.bodies()[-1]["messages"][0]["content"]
    assert first == block and "Is a VIP" in second["text"]


def test_a_picture_and_a_structured_answer_survive_the_log(alice, server):
    schema = {"title": "Verdict", "type": "object", "properties": {"ok": {"type": "boolean"}}}
    agent = assistant(alice, response_format=ToolStrategy(schema))
    picture = {"type": "image", "base64": "AAAA", "mime_type": "image/png"}
    server.script(*[Calls("Verdict", {"ok": True})] * 2)
    for content in [picture, {"type": "text", "text": "Is it broken?"}], "Sure?":
        state = agent.invoke({"messages": [("user", content)]}, on("t"))
    assert state["structured_response"] == {"ok": True}
    assert roles(sent(server)[1]) == ["user", "assistant", "tool", "user"]
    assert sent(server)[1][0]["content"][0]["image_url"] == {"url": "data:image/png;base64,AAAA"}


def test_a_mistake_in_the_set_up_is_named(alice):
    with pytest.raises(ConfigError, match="thread_id"):
        assistant(alice).invoke({"messages": ["Hi"]})
    for wrong in "alice", alice.thread("t"):
        with pytest.raises(ConfigError, match=r"memory\.user"):
            RefmemMiddleware(wrong)
    with pytest.raises(ConfigError, match=r"memory\.user"):
        assistant(lambda runtime: "alice").invoke({"messages": ["Hi"]}, on("t"))
