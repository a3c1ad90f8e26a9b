import base64
import hashlib
import inspect
import json
import uuid

import pytest

import refmem
from refmem.domain.messages.tokens import estimate
from tests.domain.context.dialogue import assistant, calling, picture, result, text, user, window

DIGESTS = [hashlib.sha256(bytes([n])).digest() for n in range(20)]
SAMPLES = {
    "English": "Could you tell me where my order is? I placed it last week and it hasn't come.",
    "Chinese": "今天想喝乌龙茶。" * 100,
    "rare Chinese": "饕餮魑魅魍魉龘靐齉",
    "Japanese": "先週注文した烏龍茶がまだ届いていません。確認していただけますか。",
    "Korean": "지난주에 주문한 우롱차가 아직 도착하지 않았습니다.",
    "Russian": "Подскажите, пожалуйста, где мой заказ? Я оформил его на прошлой неделе.",
    "Arabic": "أين طلبي؟ لقد طلبته الأسبوع الماضي ولم يصل بعد.",
    "Hindi": "मेरा ऑर्डर कहाँ है? मैंने इसे पिछले हफ्ते मंगाया था।",
    "German": "Können Sie mir die Sendungsverfolgungsnummer meiner Bestellung mitteilen?",
    "emoji": "👨‍👩‍👧 🫖🍵❤️" * 20,
    "digits": " ".join(str(7**n) for n in range(40)),
    "single digits": "1 2 3 4 5 6 7 8 9 " * 20,
    "short words": "a b c, to be or not " * 50,
    "indented JSON": json.dumps([{"id": n, "a": [1, 2]} for n in range(30)], indent=2),
    "spaced Chinese": " ".join("我们在这个中国大地上" * 20),
    "hex": b"".join(DIGESTS).hex(),
    "ids": " ".join(str(uuid.UUID(bytes=digest[:16])) for digest in DIGESTS),
    "base64": base64.b64encode(b"".join(DIGESTS)).decode(),
    "JSON": json.dumps([{"sku": f"TEA-{n}", "price": n * 1.25, "tags": []} for n in range(30)]),
    "escaped JSON": json.dumps({"name": "今天想喝乌龙茶" * 20}),
    "code": inspect.getsource(json.decoder),
}


@pytest.fixture(params=["cl100k_base", "o200k_base"])
def exact(request):
    pytest.importorskip("tiktoken")
    from refmem.adapters.models.tiktoken import tokenizer

    try:
        return tokenizer(request.param)
    except refmem.ConfigError as error:
        pytest.skip(str(error))


@pytest.mark.parametrize("kind", SAMPLES)
def test_the_estimate_is_not_below_tiktoken(exact, kind):
    assert estimate(SAMPLES[kind]) >= exact(SAMPLES[kind])


@pytest.mark.parametrize(("kind", "cl100k"), [("English", 20), ("Chinese", 1300)])
def test_the_estimate_is_within_half_as_much_again(kind, cl100k):
    assert cl100k <= estimate(SAMPLES[kind]) <= 1.5 * cl100k


def test_tiktoken_reads_special_tokens_as_text_and_survives_an_endless_word(exact):
    assert exact("<|endoftext|>") > 1
    assert exact("a" * 400_000) == 50_000


def test_an_unknown_encoding_is_refused_with_the_known_ones():
    pytest.importorskip("tiktoken")
    with pytest.raises(refmem.ConfigError, match="cl100k_base"):
        refmem.Memory(tokenizer="tiktoken:cl100")


def test_a_request_and_each_message_have_an_overhead():
    assert window([user("ab"), assistant("cde")], tokenizer=len).tokens == 3 + (4 + 2) + (4 + 3)


def test_a_picture_costs_the_same_whatever_the_size_of_its_file():
    small, large = (window([user([text("Look"), picture(n)])]) for n in (1000, 300_000))
    assert small.tokens == large.tokens > 765
    assert not large.truncated
    assert window([user([picture(detail="low")])]).tokens < 100


@pytest.mark.parametrize(
    "heavy",
    [
        [calling("c1", arguments="word " * 3000), result("c1")],
        [assistant([{"type": "hologram", "frames": ["word " * 3000]}])],
        [{**assistant("Hello"), "reasoning_content": "word " * 3000}],
        [user([{"type": "document", "source": {"type": "text", "data": "word " * 3000}}])],
    ],
)
def test_arguments_unknown_blocks_and_unknown_fields_are_counted(heavy):
    assert window([user("Hello"), *heavy], max_tokens=100_000).tokens > 3000


def test_tool_schemas_take_room_from_the_window():
    tools = [{"name": "find", "description": "word " * 2000}]
    log = [user("word " * 1000), user("Hello")]
    assert window(log).messages == log
    assert window(log, tools=tools).messages == log[1:]
