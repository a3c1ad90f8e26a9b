from datetime import datetime, timedelta, timezone

import pytest

import refmem
from tests.talk import assistant, texts, user

DAY = 86_400


def test_a_record_comes_back_as_it_was_given(alice):
    said = datetime(2029, 3, 1, 9, tzinfo=timezone(timedelta(hours=8)))
    until = datetime(2031, 1, 1, tzinfo=timezone.utc)
    given = {"key": "tea", "type": "taste", "namespace": "food", "importance": 1.5, "pinned": True}
    record = alice.remember("常喝乌龙茶", **given, valid_until=until, metadata={"n": [1]}, at=said)
    assert {name: getattr(record, name) for name in given} == given
    assert (record.tenant, record.user, record.status) == ("shop", "alice", "active")
    assert (record.created_at, record.valid_until, record.metadata) == (said, until, {"n": [1]})
    assert alice.get(record.id) == record
    assert list(alice.memories()) == [record]


def test_a_listing_is_filtered_and_goes_past_one_page(alice, clock):
    alice.thread("chat").add([assistant(f"Line {n}") for n in range(1200)])
    alice.remember("Lives in Oslo", key="home")
    alice.remember("Lives in Bergen", key="home")
    alice.remember("Has a coupon", valid_until=datetime.fromtimestamp(clock() + 5, timezone.utc))
    alice.remember("Likes tea", namespace="food")
    clock.advance(5)
    assert sorted(texts(alice.memories())) == ["Likes tea", "Lives in Bergen"]
    assert texts(alice.memories(namespace="food")) == ["Likes tea"]
    assert texts(alice.memories(status="superseded")) == ["Lives in Oslo"]
    assert texts(alice.memories(status="expired")) == ["Has a coupon"]
    assert len(list(alice.memories(type="episode"))) == 1200
    assert len(list(alice.memories(type="episode", limit=7))) == 7


def test_restating_and_using_a_fact_strengthen_it_and_recall_does_not(memory, alice):
    id = alice.remember("Prefers oolong tea").id
    alice.remember("Prefers oolong tea")
    alice.recall("oolong")
    assert alice.get(id).importance == pytest.approx(1.1)
    chat = alice.thread("chat")
    chat.add(user("Any oolong?"))
    chat.context()
    chat.context()
    chat.add(assistant("Yes."))
    memory.flush()
    assert alice.get(id).importance == pytest.approx(1.2)


def test_retention_is_by_type(open_memory, clock):
    memory = open_memory(retention={"episode": DAY})
    alice = memory.user("alice")
    alice.thread("chat").add(user("My order is 12345. The teapot is chipped."))
    memory.flush()
    clock.advance(DAY)
    assert list(alice.recall("teapot")) == []
    memory.flush()
    kept = [row["type"] for row in alice.export() if row["kind"] == "record"]
    assert len(kept) == 1 and "episode" not in kept


def test_without_episodes_text_is_kept_only_until_it_is_read(open_memory, clock):
    memory = open_memory(episodes=False, ttl=60)
    alice = memory.user("alice")
    alice.thread("chat").add(user("My order is 12345. The teapot is chipped."))
    assert list(alice.recall("teapot")) == []
    clock.advance(60)
    memory.flush()
    assert "12345" in alice.recall("order")[0].text
    assert "teapot" not in str(list(alice.export()))


def test_a_user_keeps_the_newest_episodes_and_the_facts_of_all(open_memory, clock):
    memory = open_memory(max_episodes=10)
    alice = memory.user("alice")
    alice.thread("chat").add(user("My order is 12345."))
    for n in range(30):
        clock.advance(1)
        alice.thread("chat").add(assistant(f"Line {n}"))
    memory.flush()
    kept = texts(alice.memories(type="episode"))
    assert len(kept) <= 10 and "Line 29" in kept
    assert "12345" in next(alice.memories()).text


def test_a_bound_that_takes_unsummarised_messages_shows_it(open_memory):
    memory = open_memory(max_log_messages=4)
    chat = memory.user("alice").thread("chat")
    chat.add([user(f"Line {n}") for n in range(10)])
    assert chat.context().omitted == 6
    assert memory.health()["dropped_messages"] == 6


def test_a_policy_can_depend_on_the_tenant(open_memory):
    memory = open_memory(policy=lambda tenant, _: refmem.Policy(long_term=tenant == "paid"))
    for tenant in ("paid", "free"):
        memory.user("alice", tenant=tenant).thread("chat").add(user("I like teapots"))
    assert memory.user("alice", tenant="paid").recall("teapot")
    assert not memory.user("alice", tenant="free").recall("teapot")
