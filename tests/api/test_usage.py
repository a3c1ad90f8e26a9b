"""What each tenant has used, and its quota (U1, U2)."""

import pytest

import refmem
from fakes import FakeEmbedder
from refmem.testing import CuttableStore, ScriptedModel
from tests.api.test_workers import NOTHING, echo, likes, said, say

DAY_SECONDS = 86_400


def calls_of(tenant):
    return {(row["day"], row["purpose"]): row["calls"] for row in tenant.usage()["models"]}


def test_usage_is_stored_by_tenant_day_and_purpose(open_memory, clock):
    memory = open_memory(
        llm=ScriptedModel("Talked of tea."),
        extraction_llm=ScriptedModel(NOTHING),
        embedder=FakeEmbedder(8),
        max_messages=2,
        ttl=None,
    )
    chat = memory.user("alice", tenant="shop").thread("chat")
    chat.add([said("topic tea"), said("Noted.", "assistant"), said("ok")], id="first")
    chat.add([said("topic tea"), said("Noted.", "assistant"), said("ok")], id="first")
    memory.flush()
    clock.advance(DAY_SECONDS)
    memory.user("alice", tenant="shop").recall("tea")
    memory.close()

    shop, bank = (open_memory().tenant(id) for id in ("shop", "bank"))
    assert calls_of(shop) == {
        ("2030-01-01", "embedding"): 2,  # the episodes, and the search for facts to show the model
        ("2030-01-01", "extraction"): 1,
        ("2030-01-01", "summary"): 1,
        ("2030-01-02", "embedding"): 1,
    }
    assert shop.usage()["messages"] == 3
    assert all(row["input_tokens"] > 0 for row in shop.usage()["models"])
    assert bank.usage() == {"messages": 0, "models": []}


def test_an_endpoints_own_counts_are_used_and_a_separate_extraction_model_shows(monkeypatch):
    pytest.importorskip("openai")
    from tests.loopback import Loopback

    with Loopback() as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        policy = refmem.Policy(extraction_llm="openai:small")
        with refmem.Memory(llm="openai:large", policy=policy, background=False) as memory:
            say(memory, "alice", "topic tea")
            memory.flush()
            (row,), reported = memory.tenant("shop").usage()["models"], memory.health()["llm"]
    tokens = {name: row[name] for name in ("input_tokens", "output_tokens")}
    assert reported["usage"] == {"requests": 1, **tokens}


def test_health_adds_up_the_counts_of_own_models_and_keeps_their_other_entries(open_memory):
    large, small = ScriptedModel("Talked of tea."), ScriptedModel(NOTHING)
    large.usage, small.usage = {"requests": 2, "region": "eu"}, {"requests": 3, "by_day": {"1": 3}}
    memory = open_memory(llm=large, extraction_llm=small)
    say(memory, "alice", "topic tea")
    memory.flush()
    assert memory.health()["llm"]["usage"] == {"requests": 5, "region": "eu", "by_day": {"1": 3}}


def test_past_its_quota_a_tenants_model_work_waits_for_the_next_day(open_memory, clock):
    def policy(tenant, user):
        return refmem.Policy(daily_model_tokens=1 if tenant == "shop" else None)

    def warned():
        return any("daily_model_tokens" in each for each in observer.health()["warnings"])

    memory, observer = open_memory(llm=echo, policy=policy), open_memory()
    for text in ("topic tea", "topic golf"):
        for tenant in ("shop", "bank"):
            say(memory, "alice", text, tenant=tenant)
        memory.flush()
    for _ in range(12):
        clock.advance(3600)
        memory.flush()
    assert (likes(memory, "alice"), likes(memory, "alice", "bank")) == (["tea"], ["golf", "tea"])
    assert warned() and memory.failed_jobs() == []
    clock.advance(DAY_SECONDS / 2)
    memory.flush()
    assert (likes(memory, "alice"), warned()) == (["golf", "tea"], False)


def test_a_tenants_erasure_takes_its_usage_even_of_a_call_in_flight(open_memory):
    def model(messages):
        if "golf" in messages[-1]["content"]:
            open_memory().tenant("shop").erase()
        return NOTHING

    memory = open_memory(llm=model)
    say(memory, "alice", "topic tea", "topic golf")
    memory.flush()
    assert memory.tenant("shop").usage() == {"messages": 0, "models": []}


def test_a_call_that_ends_in_an_outage_is_counted_afterwards():
    store = CuttableStore()
    model = ScriptedModel(lambda messages: store.cut() or NOTHING)
    with refmem.Memory(store, llm=model, background=False) as memory:
        say(memory, "alice", "topic tea")
        with pytest.raises(refmem.Unavailable):
            memory.flush()
        store.restore()
        assert list(calls_of(memory.tenant("shop")).values()) == [1]


@pytest.mark.parametrize("quota", [-1, 1.5, "many"])
def test_a_quota_is_a_count(quota):
    with pytest.raises(refmem.ConfigError, match="daily_model_tokens"):
        refmem.Policy(daily_model_tokens=quota)
