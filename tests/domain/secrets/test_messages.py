"""Masking a whole message keeps its shape, in each provider's format."""

import json

import pytest

from refmem.domain.secrets.masker import Masker
from refmem.domain.secrets.messages import masked_message


def messages(pin, password):
    arguments = {"user": "ann", "pin": pin, "login": {"password": password}, "order": 4822}
    function = {"name": "verify", "arguments": json.dumps(arguments)}
    picture = {"type": "image_url", "image_url": {"url": "https://example.com/pin/4821"}}
    thinking = {"type": "thinking", "thinking": "The PIN is 4821", "signature": "c2ln"}
    result = {"type": "tool_result", "tool_use_id": "c1", "content": f"PIN {pin} accepted"}
    return [
        {"role": "user", "content": [{"type": "text", "text": f"PIN {pin}"}, picture]},
        {"role": "assistant", "content": None, "tool_calls": [{"id": "c1", "function": function}]},
        {"role": "assistant", "content": [thinking, {"type": "tool_use", "input": arguments}]},
        {"role": "user", "content": [result]},
        {"type": "function_call", "call_id": "c1", **function},
        {"type": "function_call", "call_id": "c1", "arguments": f'{{"password": "{password}", '},
        {"type": "function_call_output", "call_id": "c1", "output": f"Your PIN is {pin}"},
    ]


@pytest.mark.parametrize(
    ("message", "masked"),
    list(zip(messages(4821, "open up"), messages("****", "****"), strict=True)),
)
def test_words_arguments_and_results_are_masked_and_all_else_stays(message, masked):
    assert masked_message(message, "assistant", Masker("all")) == masked


def test_an_argument_that_repeats_the_users_secret_is_masked_whatever_its_name():
    masker = Masker("all", [("assistant", "Your PIN?"), ("user", "4821")])
    call = {"type": "function_call", "arguments": '{"digits": "4821"}'}
    assert masked_message(call, "assistant", masker)["arguments"] == '{"digits": "****"}'
