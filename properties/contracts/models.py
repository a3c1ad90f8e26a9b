"""The `Embedder` and `Llm` ports."""

import copy
import math

import pytest

from properties.contracts.driving import AWKWARD, driven
from refmem.domain.errors import Unavailable
from refmem.domain.vectors import nearest, pack

TEXTS = ["my parcel has not arrived", "I drink oolong tea", "the invoice is wrong"]


class EmbedderContract:
    """Needs a fixture `embedder`, which gives different texts different vectors."""

    @pytest.fixture
    def e(self, embedder):
        with driven(embedder) as wrapped:
            yield wrapped

    def test_it_has_a_name_and_a_threshold(self, e):
        assert isinstance(e.name, str)
        assert e.name
        assert -1 <= e.threshold < 1

    def test_each_text_gets_its_own_vector_in_order_whatever_it_is_sent_with(self, e):
        together = [pack(vector) for vector in e.embed(TEXTS)]
        for position, text in enumerate(TEXTS):
            [alone] = e.embed([text])
            assert nearest(pack(alone), together, 1) == [(position, pytest.approx(1, abs=0.02))]

    def test_any_text_gets_a_usable_vector_of_the_one_dimension(self, e):
        vectors = e.embed(["a", "?", AWKWARD, "<|endoftext|>", "word " * 20_000, "茶" * 20_000])
        assert (len(vectors), len({len(vector) for vector in vectors})) == (6, 1)
        assert all(0 < math.hypot(*vector) < math.inf for vector in vectors)

    def test_more_texts_than_a_provider_takes_at_once_are_batched(self, e):
        vectors = e.embed([TEXTS[0]] * 2048 + [TEXTS[1]])
        [last] = e.embed([TEXTS[1]])
        assert len(vectors) == 2049
        assert nearest(pack(last), [pack(vectors[0]), pack(vectors[-1])], 1)[0][0] == 1


class LlmContract:
    """Needs two fixtures: `llm`, which answers "pong", and `broken_llm`, which cannot answer."""

    @pytest.mark.parametrize("schema", [None, {"type": "object", "properties": {}}])
    def test_the_reply_is_text_and_the_request_is_left_alone(self, llm, schema):
        request = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": AWKWARD}]
        before = copy.deepcopy((request, schema))
        with driven(llm) as model:
            assert model.complete(request, schema) == "pong"
        assert (request, schema) == before

    def test_a_model_that_cannot_answer_is_unavailable(self, broken_llm):
        with driven(broken_llm) as model, pytest.raises(Unavailable):
            model.complete([{"role": "user", "content": "ping"}])
