"""The published vectors, against refmem. Those of expiry run in the suite."""

import json
from datetime import datetime, timezone

import pytest

import refmem
from refmem.conformance.vectors import load
from refmem.domain.context.builder import Request, build_context
from refmem.domain.errors import InvalidInput
from refmem.domain.jobs import Job, retry_at
from refmem.domain.messages.tokens import estimate
from refmem.domain.policy import Policy
from refmem.domain.recall.decay import retention
from refmem.domain.records import StoredRecord
from refmem.domain.scope import Scope, checked_text
from refmem.domain.threads.log import Entry, Head
from refmem.domain.threads.transcript import Transcript

SCOPE = Scope("shop", "alice")


@pytest.mark.parametrize("case", load("window") + load("formats"), ids=lambda case: case["name"])
def test_windows(case):
    entries = [
        Entry(f"m{seq}", seq, 0.0, json.dumps(message), message.get("role") == "system")
        for seq, message in enumerate(case["log"], 1)
    ]
    request = Request(SCOPE, 0.0, Policy(max_messages=case["max_messages"]), 3000)
    built = build_context(Transcript.of(entries, estimate), Head(), request, None)
    assert built.context.messages == [case["log"][index] for index in case["window"]]


@pytest.mark.parametrize("case", load("budget"), ids=lambda case: case["name"])
def test_budgets(case):
    log = [
        {"role": role, "content": " ".join([f"m{index}"] * words)}
        for index, (role, words) in enumerate(case["log"])
    ]
    policy = Policy(max_tokens=case["max_tokens"], summarize_at=None, long_term=False)
    with refmem.Memory(policy=policy, tokenizer=lambda text: len(text.split())) as memory:
        chat = memory.user("alice").thread("chat")
        chat.add(log)
        context = chat.context()
    assert context.messages == [log[index] for index in case["window"]]
    assert (context.tokens, context.omitted) == (case["tokens"], case["omitted"])


@pytest.mark.parametrize("case", load("block"), ids=lambda case: case["name"])
def test_the_data_block(case):
    with refmem.Memory() as memory:
        alice = memory.user("alice")
        alice.remember(case["text"], pinned=True, at=datetime.fromisoformat(case["at"]))
        alice.thread("chat").add({"role": "user", "content": "Hello"})
        block = alice.thread("chat").context().messages[0]["content"]
    assert f"<records>\n{case['line']}\n</records>" in block


@pytest.mark.parametrize("case", load("facts"), ids=lambda case: case["name"])
def test_facts(case):
    with refmem.Memory() as memory:
        alice = memory.user("alice")
        for said in case["said"]:
            alice.remember(**{**said, "at": datetime.fromtimestamp(said["at"], timezone.utc)})
        assert {record.text: record.importance for record in alice.memories()} == case["active"]


@pytest.mark.parametrize("case", load("decay"))
def test_decay(case):
    record = StoredRecord("f", 0, "fact", "x", 0.0)._replace(
        importance=case["importance"], pinned=case["pinned"]
    )
    assert retention(record, case["age_seconds"], Policy()) == pytest.approx(case["factor"], 1e-6)


@pytest.mark.parametrize("case", load("ids"), ids=lambda case: case["name"])
def test_ids(case):
    id = case["text"] * case["repeat"]
    if case["valid"]:
        assert checked_text(id, "id") == id
    else:
        with pytest.raises(InvalidInput):
            checked_text(id, "id")


@pytest.mark.parametrize("case", load("backoff"))
def test_backoff(case):
    job = Job("j", "summarize", SCOPE, 0, 0.0, attempts=case["attempts"])
    assert retry_at(job, now=0.0) == case["seconds"]
