import pytest

from fakes import FakeRedis
from refmem import AsyncMemory, InvalidInput, Memory, Unavailable
from refmem.domain.answers.matching import MAX_ANSWERS
from refmem.testing import CuttableStore, ManualClock
from tests.services.memories import Topics, opened

KEY = {"model": "m", "prompt_version": "1", "knowledge_version": "k", "permissions": ["a", "b"]}
QUESTION = "Where is order 12345?"


class Undiscerning:
    """The worst embedder: to it, all texts are the same. Only the rules keep answers apart."""

    name = "undiscerning"

    def embed(self, texts):
        return [[1.0, 0.0]] * len(texts)


@pytest.fixture
def clock():
    return ManualClock()


@pytest.fixture(params=[None, Undiscerning()], ids=["exact", "semantic"])
def embedder(request):
    return request.param


@pytest.fixture(params=[(Memory, lambda: None), (AsyncMemory, FakeRedis)], ids=["sync", "async"])
def memory(request, embedder, clock):
    kind, store = request.param
    with opened(kind, store(), embedder=embedder, clock=clock) as memory:
        cache(memory).put(QUESTION, "On its way.", ttl=60)
        yield memory


def cache(memory, user="alice", tenant="shop", **changes):
    return memory.user(user, tenant=tenant).cache(**KEY | changes)


def served(embedder, first, second):
    with Memory(embedder=embedder, background=False) as memory:
        cache(memory).put(first, "answer", ttl=60)
        assert cache(memory).get(first) == "answer"
        return cache(memory).get(second) == "answer"


def test_case_spacing_width_and_the_order_of_permissions_make_no_difference(memory):
    same = cache(memory, permissions={"b", "a"}, prompt_version=1)
    for question in QUESTION, "  where IS\norder 12345 ", "Where is order １２３４５？":
        assert same.get(question) == "On its way."


def test_every_part_of_the_key_keeps_answers_apart(memory):
    others = [
        {"user": "Alice"},
        {"tenant": "bank"},
        {"model": "n"},
        {"prompt_version": "2"},
        {"knowledge_version": "l"},
        {"knowledge_version": None},
        {"prompt_version": "k", "knowledge_version": "1"},
        *({"permissions": names} for names in ([], ["a"], ["a", "b", "c"], ["a,b"], ["ab"])),
    ]
    assert [other for other in others if cache(memory, **other).get(QUESTION)] == []


def test_an_answer_expires_and_reading_does_not_renew_it(memory, clock):
    clock.advance(59)
    assert cache(memory).get(QUESTION) == "On its way."
    clock.advance(1)
    assert cache(memory).get(QUESTION) is None


def test_a_second_answer_replaces_the_first(memory):
    cache(memory).put(QUESTION.lower(), "Delivered.", ttl=60)
    assert cache(memory).get(QUESTION) == "Delivered."


@pytest.mark.parametrize("deletion", ["forget", "erase", "clear"])
def test_a_deletion_empties_all_of_that_users_caches_and_no_others(memory, deletion):
    alice = memory.user("alice", tenant="shop")
    record = alice.remember("Lives in Oslo")
    alice.thread("t").add({"role": "user", "content": "Send it to Storgata 1."})
    caches = cache(memory), cache(memory, model="n"), cache(memory, user="bob")
    for each in caches:
        each.put(QUESTION, "In Oslo.", ttl=60)
    if deletion == "forget":
        alice.forget(record.id)
    else:
        (alice.erase if deletion == "erase" else alice.thread("t").clear)()
    assert [each.get(QUESTION) for each in caches] == [None, None, "In Oslo."]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Where is order 12345?", "Where is order 12346?"),
        ("Where is order 12345?", "Where is my order?"),
        ("Is voucher aB3x valid?", "Is voucher Ab3X valid?"),
        ("Status of booking XKQPLM", "Status of booking XKQPLN"),
        ("status of booking xkqplm", "status of booking xkqpln"),
        ("Write to ann@example.com", "Write to ana@example.com"),
        ("What is 2+3?", "What is 2*3?"),
        ("Convert 1.5 kg", "Convert 15 kg"),
        ("Is -5 cold?", "Is 5 cold?"),
        ("A table for two", "A table for three"),
        ("Are you open today?", "Are you open tomorrow?"),
        ("What is the weather in Oslo?", "What is the weather in Rome?"),
        ("Can I return it?", "Can't I return it?"),
        ("Which dishes have nuts?", "Which dishes do not have nuts?"),
        ("Coffee with milk", "Coffee without milk"),
        ("Tea but not coffee", "Coffee but not tea"),
        ("How do I subscribe?", "How do I unsubscribe?"),
        ("How do I enable alerts?", "How do I disable alerts?"),
        ("Is it in stock in blue?", "Is it in stock in red?"),
        ("What is my name?", "What is your name?"),
        ("Turn alerts on", "Turn alerts off"),
        ("Flights from Oslo to Rome", "Flights from Rome to Oslo"),
        ("When did I order it?", "Where did I order it?"),
        ("订单12345到哪了？", "订单12346到哪了？"),
        ("北京天气怎么样", "上海天气怎么样"),
        ("怎么退货", "怎么换货"),
        ("我要两杯茶", "我要三杯茶"),
        ("哪些菜辣？", "哪些菜不辣？"),
        ("北京到上海的航班", "上海到北京的航班"),
        ("Summarise: " + "words " * 100 + "yes", "Summarise: " + "words " * 100 + "maybe"),
    ],
)
def test_questions_that_differ_in_a_detail_never_share_an_answer(embedder, one, other):
    assert (served(embedder, one, other), served(embedder, other, one)) == (False, False)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Where is order 12345?", "Where's my order 12345 now?"),
        ("How do I reset my password?", "How can I reset my password?"),
        ("What is your return policy?", "Tell me the return policy"),
        ("怎么申请退款", "如何申请退款？"),
        ("能不能退货？", "请问可以退货吗？"),
    ],
)
def test_a_paraphrase_is_served_only_with_an_embedder(embedder, one, other):
    assert served(embedder, one, other) == bool(embedder)


def test_a_question_with_a_distant_vector_is_a_miss():
    assert served(Topics(), "Do you sell tea?", "Do you sell oolong?")
    assert not served(Topics(), "Do you sell tea?", "Do you sell a minou?")


def test_another_word_needs_a_closer_vector_than_a_change_of_wording():
    class Close(Undiscerning):
        def embed(self, texts):  # a cosine of 0.95
            return [[1.0, 0.33 * ("can" in text)] for text in texts]

    assert served(Close(), "How do I reach the north gate?", "How can I reach the north gate?")
    assert not served(Close(), "How do I reach the north gate?", "How can I reach the west gate?")
    assert not served(Close(), "How do I reach the gate?", "How can I reach the west gate?")


def test_with_the_embedder_down_the_same_question_is_still_served():
    embedder = Topics()
    with Memory(embedder=embedder, background=False) as memory:
        cache(memory).put("Any tea?", "Yes.", ttl=60)
        embedder.fails_after = 0
        cache(memory).put("Any minou?", "No.", ttl=60)
        answers = [cache(memory).get(f"Any {word}?") for word in ("tea", "minou", "oolong")]
        assert answers == ["Yes.", "No.", None]


def test_with_the_store_down_a_lookup_raises_and_is_no_miss():
    with Memory(store := CuttableStore(), background=False) as memory:
        store.cut()
        with pytest.raises(Unavailable):
            cache(memory).get(QUESTION)


@pytest.mark.parametrize("deletion", ["forget", "erase"])
def test_an_answer_that_a_deletion_overtakes_is_taken_back(deletion):
    class Overtaken(Undiscerning):
        def embed(self, texts):
            alice.erase() if deletion == "erase" else alice.forget(record.id)
            return super().embed(texts)

    with Memory(embedder=Overtaken(), background=False) as memory:
        alice = memory.user("alice", tenant="shop")
        record = alice.remember("Lives in Oslo")
        cache(memory).put(QUESTION, "In Oslo.", ttl=60)
        assert cache(memory).get(QUESTION) is None


def test_a_full_cache_drops_the_answer_that_expires_first(clock):
    with Memory(clock=clock, background=False) as memory:
        for n in range(MAX_ANSWERS + 1):
            cache(memory).put(f"Order {n}?", "Late.", ttl=1000 - n if n < MAX_ANSWERS else 2000)
        missing = [n for n in range(MAX_ANSWERS + 1) if not cache(memory).get(f"Order {n}?")]
        assert missing == [MAX_ANSWERS - 1]


def test_bad_input_is_refused_and_loses_nothing(memory):
    for question, answer, ttl in [
        ("", "a", 1),
        (None, "a", 1),
        ("q" * 40_000, "a", 1),
        (QUESTION, None, 1),
        (QUESTION, "a" * 200_000, 1),
        (QUESTION, "a", 0),
        (QUESTION, "a", float("nan")),
    ]:
        with pytest.raises(InvalidInput):
            cache(memory).put(question, answer, ttl=ttl)
    for wrong in {"permissions": "admin"}, {"permissions": [1]}, {"model": ""}:
        with pytest.raises(InvalidInput):
            cache(memory, **wrong)
    assert cache(memory).get(QUESTION) == "On its way."
