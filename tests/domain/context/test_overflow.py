import pytest

from refmem.domain.messages.overflow import is_context_overflow
from tests.loopback import KEY, Loopback, Raw, refusal

ASK = [{"role": "user", "content": "hello"}]


def error_of(sdk, reply):
    module = pytest.importorskip(sdk)
    with Loopback() as server, pytest.raises(module.APIStatusError) as caught:
        server.script(reply)
        if sdk == "openai":
            client = module.OpenAI(base_url=server.url, api_key=KEY, max_retries=0)
            client.chat.completions.create(model="small", messages=ASK)
        else:
            client = module.Anthropic(base_url=server.root, api_key=KEY, max_retries=0)
            client.messages.create(model="small", max_tokens=9, messages=ASK)
    return caught.value


@pytest.mark.parametrize(
    ("sdk", "reply"),
    [
        ("openai", refusal(400, "Too much.", "context_length_exceeded")),
        ("openai", refusal(400, "This model's maximum context length is 2048 tokens.", 400)),
        ("openai", Raw(400, {"error": {"code": 400, "type": "exceed_context_size_error"}})),
        ("anthropic", refusal(400, "prompt is too long: 200758 tokens > 200000 maximum")),
        ("anthropic", refusal(400, "input length and `max_tokens` exceed context limit: 9 > 8")),
        ("openai", refusal(400, "Count (9) exceeds the maximum number of tokens allowed (8).")),
        ("openai", refusal(400, "InvalidParameter: Range of input length should be [1, 30720]")),
        ("anthropic", refusal(400, "Input is too long for requested model.")),
    ],
    ids=["openai", "vllm", "llama", "anthropic", "anthropic-reply", "gemini", "qwen", "bedrock"],
)
def test_each_providers_overflow_is_recognised_also_as_a_cause(sdk, reply):
    wrapper = RuntimeError("the agent failed")
    wrapper.__cause__ = error_of(sdk, reply)
    assert is_context_overflow(wrapper.__cause__)
    assert is_context_overflow(wrapper)


@pytest.mark.parametrize(
    "reply",
    [
        refusal(429, "Request too large on tokens per min (TPM)", "rate_limit_exceeded"),
        refusal(400, "max_tokens: 64000 > 32000, the maximum allowed number of output tokens"),
        refusal(400, "Range of max_tokens should be [1, 8192]"),
        refusal(429, "Too many tokens, please wait before trying again."),
        refusal(401, "Incorrect API key provided"),
    ],
    ids=["rate-limit", "reply-limit", "qwen-reply-limit", "bedrock-rate-limit", "key"],
)
def test_an_error_that_a_smaller_context_cannot_cure_is_no_overflow(reply):
    assert not is_context_overflow(error_of("openai", reply))


def test_langchains_overflow_is_known_by_its_class_whatever_it_says():
    overflow = pytest.importorskip("langchain_core.exceptions").ContextOverflowError
    assert is_context_overflow(overflow("No."))
    assert is_context_overflow(type("ProviderError", (overflow,), {})("No."))


def test_an_error_that_caused_itself_ends_the_search():
    error = ValueError("no")
    error.__cause__ = error
    assert not is_context_overflow(error)
