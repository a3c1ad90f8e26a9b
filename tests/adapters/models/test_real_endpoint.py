"""The protocol of a real server. Any model will do, since nothing here depends on its quality.

REFMEM_TEST_CHAT_URL and REFMEM_TEST_EMBEDDINGS_URL are base URLs, and REFMEM_TEST_MODEL names the
model where the server needs that. The chat model's window must be under 50,000 tokens.
"""

import asyncio
import json
import os

import pytest

from properties.contracts import EmbedderContract
from refmem import Memory, Policy, Unavailable, is_context_overflow
from refmem.domain.errors import MalformedReply
from tests.services.memories import texts

openai = pytest.importorskip("openai")

from refmem.adapters.openai import OpenAIChat, OpenAIEmbedder  # noqa: E402

MODEL = os.environ.get("REFMEM_TEST_MODEL", "any")
SCHEMA = {
    "type": "object",
    "properties": {"city": {"type": "string", "enum": ["Oslo", "Rome"]}},
    "required": ["city"],
    "additionalProperties": False,
}


def url_in(variable):
    return os.environ.get(variable) or pytest.skip(f"{variable} is not set")


def chat(max_tokens):
    options = {"temperature": 0, "max_tokens": max_tokens}
    return OpenAIChat(MODEL, base_url=url_in("REFMEM_TEST_CHAT_URL"), timeout=600, options=options)


def said(text):
    return [{"role": "user", "content": text}]


def test_a_reply_follows_its_schema_and_its_tokens_are_counted():
    model = chat(50)
    assert list(json.loads(asyncio.run(model.complete(said("Name a city."), SCHEMA)))) == ["city"]
    assert model.usage["requests"] == 1 and min(model.usage.values()) > 0


def test_a_reply_that_is_cut_short_is_not_used():
    with pytest.raises(MalformedReply):
        asyncio.run(chat(2).complete(said("Name a city."), SCHEMA))


def test_overflow_is_recognised_and_a_smaller_context_is_accepted():
    client = openai.OpenAI(base_url=url_in("REFMEM_TEST_CHAT_URL"), api_key="none")
    with Memory(policy=Policy(max_tokens=200_000), background=False) as memory:
        thread = memory.user("alice").thread("t")
        thread.add(said("word " * 60_000))
        with pytest.raises(Unavailable) as ours:
            asyncio.run(chat(5).complete(thread.context().messages))
        with pytest.raises(openai.APIError) as theirs:
            client.chat.completions.create(model=MODEL, messages=thread.context().messages)
        assert is_context_overflow(ours.value) and is_context_overflow(theirs.value)

        smaller = thread.context(max_tokens=100).messages
        reply = client.chat.completions.create(model=MODEL, messages=smaller, max_tokens=5)
        assert thread.add(reply.choices[0].message).seq == 2


class TestEmbeddings(EmbedderContract):
    @pytest.fixture
    def embedder(self):
        return OpenAIEmbedder(MODEL, base_url=url_in("REFMEM_TEST_EMBEDDINGS_URL"), timeout=60)

    def test_recall_is_by_meaning_and_an_unrelated_query_finds_nothing(self, embedder):
        with Memory(embedder=embedder, background=False) as memory:
            alice = memory.user("alice")
            alice.remember("Owns a grey kitten")
            alice.remember("Works as a plumber")
            assert alice.recall("gray feline") == []
            memory.flush()
            assert texts(alice.recall("gray feline")) == ["Owns a grey kitten"]
            assert alice.recall("quarterly tax deadline") == []
