"""What the public calls ask of a store."""

import inspect

from chaos.points import points_of
from fakes import FakeRedis
from refmem import Memory, Policy
from tests.talk import assistant, user


class Counted:
    def __init__(self):
        self._store, self.calls = FakeRedis(), []

    def __getattr__(self, name):
        found = getattr(self._store, name)
        if not inspect.iscoroutinefunction(found):
            return found

        async def call(*arguments):
            self.calls.append(points_of(name, arguments))
            return await found(*arguments)

        return call


def test_a_turn_with_recall_takes_three_round_trips():
    with Memory(store := Counted(), background=False) as memory:
        memory.user("alice").remember("Likes mangoes")
        chat = memory.user("alice").thread("chat")
        store.calls.clear()
        chat.add(user("Any mangoes today?"))
        assert "Likes mangoes" in chat.context().system
        chat.add(assistant("Yes."))
        assert store.calls == [("append",), ("read_log", "read_changes"), ("append",)]


def test_listing_a_long_log_does_not_make_the_next_context_fetch_it_again():
    policy = Policy(long_term=False, summarize_at=None)
    with Memory(store := Counted(), policy=policy, background=False) as memory:
        chat = memory.user("alice").thread("chat")
        chat.add([user(f"{n}") for n in range(200)])
        chat.context()
        chat.messages()
        store.calls.clear()
        assert (len(chat.context().turns), store.calls) == (200, [("read_log",)])


def test_a_pop_restores_an_instruction_that_the_logs_bound_has_taken(open_memory):
    chat = open_memory(max_log_messages=4).user("alice").thread("chat")
    chat.add({"role": "system", "content": "rule A"})
    for n in range(3):
        chat.add([user(f"Question {n}"), assistant(f"Answer {n}")])
    chat.add({"role": "system", "content": "rule B"})
    chat.pop()
    cold = open_memory(max_log_messages=4, long_term=False).user("alice").thread("chat")
    assert cold.context().system == "rule A"
