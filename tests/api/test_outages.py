"""O2 and O3 where the conformance suite leaves them to refmem: bounds, staleness and reports."""

import json
import logging

import pytest

from refmem import Limits, Unavailable
from refmem.testing import CuttableStore, ScriptedModel
from tests.talk import assistant, contents, user

SECRET = "my-secret-words"


@pytest.fixture
def cable(store):
    return CuttableStore(store)


def test_a_full_buffer_refuses_and_keeps_what_it_took(open_memory, cable):
    memory = open_memory(store=cable, limits=Limits(buffer_bytes=10_000))
    chat, taken = memory.user("alice").thread("chat"), []
    cable.cut()
    with pytest.raises(Unavailable, match="buffer is full"):
        for n in range(100):
            assert chat.add(user(f"Line {n}")).pending
            taken.append(f"Line {n}")
    assert memory.health()["buffered_writes"] == len(taken) > 0
    cable.restore()
    assert contents(chat.messages()) == taken
    assert memory.health()["ok"]


def test_an_outage_serves_no_copy_past_the_stated_age(open_memory, cable, clock):
    chat = open_memory(store=cable, limits=Limits(stale_seconds=300)).user("alice").thread("chat")
    chat.add(user("Hello"))
    chat.context()
    cable.cut()
    clock.advance(299)
    assert contents(chat.context().turns) == ["Hello"]
    clock.advance(1)
    assert (chat.context().turns, chat.context().degraded) == ([], ("store",))
    cable.restore()


def test_every_call_but_add_and_context_raises(open_memory, cable):
    memory = open_memory(store=cable)
    alice = memory.user("alice")
    chat = alice.thread("chat")
    cable.cut()
    for call in (
        *(chat.messages, chat.pop, chat.clear, chat.state, chat.events),
        *(alice.threads, alice.erase, alice.pending_deletions, memory.flush),
        lambda: alice.remember("a"),
        lambda: alice.recall("a"),
        lambda: alice.get("a"),
        lambda: alice.forget("a"),
        lambda: alice.first_time("a", ttl=1),
        lambda: list(alice.memories()),
        lambda: list(alice.export()),
    ):
        with pytest.raises(Unavailable):
            call()
    cable.restore()


def test_a_close_that_cannot_deliver_can_be_tried_again(open_memory, cable, store):
    memory = open_memory(store=cable, limits=Limits(close_seconds=0))
    cable.cut()
    memory.user("alice").thread("chat").add(user("Hello"))
    with pytest.raises(Unavailable, match="1 write"):
        memory.close()
    cable.restore()
    memory.close()
    assert contents(open_memory().user("alice").thread("chat").messages()) == ["Hello"]


def test_a_job_that_keeps_failing_is_set_aside_seen_and_retried(open_memory, clock):
    model = ScriptedModel(*[RuntimeError(SECRET)] * 10, '{"facts": []}')
    memory = open_memory(llm=model)
    memory.user("alice").thread("chat").add(user("I keep bees."))
    for _ in range(12):
        memory.flush()
        clock.advance(3600)
    (job,) = memory.failed_jobs()
    assert (job["kind"], job["user"], job["attempts"]) == ("extract", "alice", 10)
    assert memory.health()["queue"]["set_aside"] == 1
    assert memory.retry_failed() == 1
    memory.flush()
    assert memory.health()["queue"] == {"waiting": 0, "set_aside": 0, "lag_seconds": 0}


def test_health_shows_how_long_work_has_waited(memory, alice, clock):
    alice.thread("chat").add(user("Hello"))
    clock.advance(42)
    assert memory.health()["queue"] == {"waiting": 1, "set_aside": 0, "lag_seconds": 42}


def eventful(memory, cable):
    chat = memory.user("alice").thread("chat")
    chat.add([user(SECRET), assistant("Noted.")] * 20)
    memory.flush()
    cable.cut()
    chat.add(user(SECRET))
    chat.context()
    health = memory.health()
    cable.restore()
    return health


def test_logs_and_health_tell_of_faults_and_hold_no_text(open_memory, cable, caplog):
    caplog.set_level(logging.DEBUG, "refmem")
    memory = open_memory(store=cable, llm=ScriptedModel(RuntimeError(SECRET)), max_tokens=200)
    health = eventful(memory, cable)
    assert (health["ok"], health["store"]["reachable"]) == (False, False)
    assert health["llm"]["error"] == "the model raised RuntimeError"
    assert "a job failed" in caplog.text and "being buffered" in caplog.text
    assert SECRET not in caplog.text + json.dumps(health)
