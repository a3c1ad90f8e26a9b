"""Entries that have no LangChain id: the application's own, and those of refmem 0.1."""

import pytest

from refmem import Memory
from tests.integrations.promises import sent

pytest.importorskip("langchain")
pytest.importorskip("langchain_openai")

from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage
from langgraph.checkpoint.memory import InMemorySaver

from tests.integrations.test_langchain import assistant, on

OWN = ["I live in Oslo.", "Nice."]


def exchanges(texts):
    return [{"role": ("user", "assistant")[n % 2], "content": t} for n, t in enumerate(texts)]


def texts_of(messages):
    return [message["content"] for message in messages]


class Chat:
    """A conversation whose start was logged as 0.1 did, and whose history is kept in one way."""

    def __init__(self, memory, server, kept_as):
        self.memory, self.server, self.kept_as = memory, server, kept_as
        self.user = memory.user("alice")
        self.thread, self.history = self.user.thread("t"), []
        saver = InMemorySaver() if kept_as == "checkpoint" else None
        self.agent = assistant(self.user, checkpointer=saver)

    def began(self, history, log):
        kinds = HumanMessage, AIMessage
        self.history = [kinds[n % 2](said, id=f"old-{n}") for n, said in enumerate(history)]
        self.thread.add(exchanges(log))
        self.memory.flush()
        if self.kept_as == "checkpoint":
            self.update(messages=self.history, refmem_logged=self.history[-1].id)

    def update(self, **state):
        self.agent.update_state(on("t"), state, as_node="RefmemMiddleware.after_agent")

    def ask(self, question, answer):
        resent = {
            "checkpoint": [],
            "objects": self.history,
            "pairs": [(message.type, message.content) for message in self.history],
        }
        self.server.script(answer)
        given = {"messages": [*resent[self.kept_as], question]}
        self.history = self.agent.invoke(given, on("t"))["messages"]
        self.memory.flush()

    @property
    def log(self):
        return texts_of(self.thread.messages())

    @property
    def facts(self):
        return [fact.text for fact in self.user.memories()]


@pytest.fixture(params=["checkpoint", "objects", "pairs"])
def chat(request, server):
    with Memory(background=False) as memory:
        yield Chat(memory, server, request.param)


@pytest.mark.parametrize("at", [2, 4], ids=["in the middle", "at the end"])
def test_what_the_application_added_stays_and_is_sent(chat, server, at):
    history = ["q1", "a1", "q2", "a2"]
    log = [*history[:at], *OWN, *history[at:]]
    chat.began(history, log)
    for n in 3, 4:
        chat.ask(f"q{n}", f"a{n}")
        log += f"q{n}", f"a{n}"
        assert chat.log == log and texts_of(sent(server)[1]) == log[:-1]
    assert chat.facts == ["The user lives in Oslo"]


def test_what_the_application_adds_between_two_runs_stays(chat):
    chat.ask("q1", "a1")
    chat.thread.add(exchanges(OWN))
    chat.ask("q2", "a2")
    chat.ask("q3", "a3")
    assert chat.log == ["q1", "a1", *OWN, "q2", "a2", "q3", "a3"]


def test_a_forgotten_fact_is_not_learned_again(chat):
    history = ["q1", "a1", "My name is Ann.", "a2"]
    chat.began(history, [*history[:2], "Ticket closed", "Noted.", *history[2:]])
    [fact] = chat.user.memories()
    chat.user.forget(fact.id)
    chat.ask("q3", "a3")
    assert chat.facts == []


def test_a_new_question_that_repeats_an_added_one_takes_nothing_away(chat):
    log = ["q1", "a1", *OWN, "yes", "Done."]
    chat.began(log[:2], log)
    chat.ask("yes", "a2")
    assert chat.log == [*log, "yes", "a2"]


def test_a_reply_of_several_blocks_is_known_by_its_joined_text(chat):
    blocks = [{"type": "text", "text": "Hel"}, {"type": "text", "text": "lo."}]
    chat.began(["q1", blocks, "q2", blocks], ["q1", "Hello.", "q2", "Hello."])
    chat.ask("q3", "a3")
    assert chat.log == ["q1", "Hello.", "q2", "Hello.", "q3", "a3"]


@pytest.mark.parametrize("chat", ["checkpoint"], indirect=True)
@pytest.mark.parametrize("at", [2, 4], ids=["in the middle", "at the end"])
def test_a_checkpoint_does_not_bring_back_a_turn_that_was_popped(chat, server, at):
    log = ["q1", "a1", "q2", "a2"]
    chat.began([*log[:at], *OWN, *log[at:]], log)
    chat.ask("q3", "a3")
    chat.ask("q4", "a4")
    assert chat.log == [*log, "q3", "a3", "q4", "a4"]
    assert chat.facts == [] and "Oslo" not in str(server.bodies())


@pytest.mark.parametrize("chat", ["objects", "pairs"], indirect=True)
def test_an_unmarked_reply_can_be_regenerated(chat):
    chat.began(["q1", "a1"], ["q1", "a1", "q2", "a2"])
    chat.ask("q2", "better")
    assert chat.log == ["q1", "a1", "q2", "better"]


@pytest.mark.parametrize("chat", ["objects", "pairs"], indirect=True)
def test_scattered_matches_are_no_reason_to_rewind(chat):
    history, log = ["hi", "Hello", "q9", "a9"], ["hi", "Welcome", "hey", "Hello", *OWN]
    chat.began(history, log)
    chat.ask("q10", "a10")
    assert chat.log == [*log, *history, "q10", "a10"]


@pytest.mark.parametrize("chat", ["checkpoint"], indirect=True)
def test_removing_a_later_turn_spares_what_the_application_added_before_it(chat):
    log = ["q1", "a1", *OWN]
    chat.began(log[:2], log)
    chat.ask("q2", "a2")
    chat.ask("q3", "a3")
    chat.update(messages=[RemoveMessage(message.id) for message in chat.history[2:4]])
    chat.ask("q4", "a4")
    assert chat.log == [*log, "q3", "a3", "q4", "a4"]
