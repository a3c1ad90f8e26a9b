from concurrent.futures import ThreadPoolExecutor

import pytest

from refmem import Unavailable
from tests.talk import user


def test_state_is_merged_by_name_and_none_removes(alice):
    chat = alice.thread("chat")
    chat.update_state({"step": 1, "cart": ["tea"]})
    chat.update_state({"step": 2, "coupon": "乌龙"})
    chat.update_state({"cart": None})
    assert chat.state() == {"step": 2, "coupon": "乌龙"}
    assert alice.thread("other").state() == {}


def test_the_event_log_keeps_its_newest(open_memory):
    chat = open_memory(max_events=3).user("alice").thread("chat")
    for step in range(5):
        chat.log_event({"step": step})
    assert chat.events() == [{"step": 2}, {"step": 3}, {"step": 4}]
    assert chat.events(limit=1) == [{"step": 4}]


@pytest.mark.parametrize("end", ["expiry", "clear", "erase"])
def test_state_and_events_end_with_their_thread(open_memory, clock, end):
    alice = open_memory(ttl=60).user("alice")
    chat = alice.thread("chat")
    chat.add(user("Hello"))
    chat.update_state({"step": 1})
    chat.log_event("searched")
    {"expiry": lambda: clock.advance(60), "clear": chat.clear, "erase": alice.erase}[end]()
    assert (chat.state(), chat.events(), chat.messages(), alice.threads()) == ({}, [], [], [])


def test_a_lock_has_one_holder_across_instances(open_memory):
    one, two = open_memory().user("alice"), open_memory().user("alice")
    with one.lock("checkout", ttl=30):
        with pytest.raises(Unavailable, match="held"), two.lock("checkout", ttl=30, wait=0):
            pass
        with open_memory().user("bob").lock("checkout", ttl=30, wait=0):
            pass
    with two.lock("checkout", ttl=30, wait=0):
        pass


def test_a_holder_that_overran_cannot_release_the_next_holders_lock(alice, clock):
    slow = alice.lock("checkout", ttl=30)
    slow.__enter__()
    clock.advance(30)
    with alice.lock("checkout", ttl=30, wait=0):
        slow.__exit__(None, None, None)
        with pytest.raises(Unavailable), alice.lock("checkout", ttl=30, wait=0):
            pass


def test_a_lock_is_released_when_its_block_raises(alice):
    with pytest.raises(KeyError), alice.lock("checkout", ttl=30):
        raise KeyError
    with alice.lock("checkout", ttl=30, wait=0):
        pass


def test_a_lock_keeps_updates_of_state_apart(alice):
    chat = alice.thread("chat")

    def count(_):
        with alice.lock("counter", ttl=300):
            chat.update_state({"n": chat.state().get("n", 0) + 1})

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(count, range(20)))
    assert chat.state() == {"n": 20}


def test_one_caller_is_first_until_the_ttl_has_passed(alice, clock):
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda _: alice.first_time("refund-7", ttl=60), range(8)))
    assert sum(answers) == 1
    clock.advance(60)
    assert alice.first_time("refund-7", ttl=60)
