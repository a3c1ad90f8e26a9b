import json

import pytest

import refmem
from refmem import InvalidInput
from tests.talk import assistant, texts, user

POLICY = {"max_tokens": 400, "ttl": None}


def populated(clock):
    memory = refmem.Memory(clock=clock, policy=refmem.Policy(**POLICY), background=False)
    alice = memory.user("alice", tenant="shop")
    chat = alice.thread("monday")
    chat.add([{"role": "system", "content": "Be brief."}, user("I'm a VIP. I live at 1 Elm St.")])
    for n in range(30):
        clock.advance(60)
        chat.add([assistant(f"Teapot {n} is in stock."), user(f"And teapot {n + 1}?")], id=f"t{n}")
        chat.context()
        memory.flush()
    chat.update_state({"cart": ["teapot"]})
    chat.log_event({"searched": "teapot"})
    alice.remember("Pays by card", key="pay", metadata={"from": "crm"})
    alice.remember("Pays in cash", key="pay")
    alice.thread("tuesday").add(user("My order is 12345."))  # not read by a worker yet
    return memory, alice


def observed(alice):
    chat = alice.thread("monday")
    return (
        [(name, alice.thread(name).messages()) for name in alice.threads()],
        (chat.context(), chat.state(), chat.events()),
        [(hit, hit.score) for hit in alice.recall("teapot 7 in stock", k=10)],
        sorted(alice.memories(status=None), key=lambda record: record.id),
    )


def test_an_export_loads_into_any_store_as_the_same_memory(open_memory, clock):
    source, original = populated(clock)
    rows = json.loads(json.dumps(list(original.export())))
    memory = open_memory(**POLICY)
    assert memory.load(rows) > 0
    copy = memory.user("alice", tenant="shop")
    assert observed(copy) == observed(original)
    assert copy.thread("monday").context().summary

    assert memory.load(rows) == 0
    assert observed(copy) == observed(original)
    retry = [assistant("Teapot 3 is in stock."), user("And teapot 4?")]
    assert copy.thread("monday").add(retry, id="t3").duplicate
    memory.flush()
    assert any("12345" in text for text in texts(copy.memories()))
    source.close()


def test_an_export_restores_an_erased_user(open_memory, clock):
    source, original = populated(clock)
    memory, rows = open_memory(**POLICY), list(original.export())
    memory.load(rows)
    memory.user("alice", tenant="shop").erase()
    memory.load(rows)
    assert observed(memory.user("alice", tenant="shop")) == observed(original)
    source.close()


@pytest.mark.parametrize(
    ("at", "damage", "named"),
    [(0, {"format": 2}, "format 2"), (-1, {"text": 5}, "text"), (-1, {"kind": "x"}, "kind")],
)
def test_a_damaged_export_is_refused_before_anything_is_written(memory, clock, at, damage, named):
    source, original = populated(clock)
    rows = list(original.export())
    rows[at] |= damage
    with pytest.raises(InvalidInput, match=named):
        memory.load(rows)
    assert len(list(memory.user("alice", tenant="shop").export())) == 1
    source.close()


def test_an_export_renews_nothing(open_memory, clock):
    alice = open_memory(ttl=100).user("alice")
    alice.thread("chat").add(user("Hello"))
    clock.advance(60)
    list(alice.export())
    clock.advance(60)
    assert alice.threads() == []
