"""A context recalls what its message asks for, and nothing else (C5)."""

from dataclasses import replace

import pytest

from fakes import FakeEmbedder
from refmem import Memory, Policy
from refmem.domain.recall.relevance import CHANCE_RECORDS
from refmem.testing import ManualClock
from tests.talk import assistant, texts, user

TRIP = "The trip to France lasted nine days."
SAID = [
    "Thanks, that was a great help.",
    "Good morning! There are 2 things to do today.",
    "谢谢你的帮助。",
    "The blue capital letters on the sign had faded.",
    "Ticket 48213 is about the broken kettle.",
    TRIP,
]


def opened(**options):
    memory = Memory(background=False, **options)
    ann = memory.user("ann")
    ann.thread("filler").add([assistant(f"Filler w{n}.") for n in range(CHANCE_RECORDS)])
    for number, text in enumerate(SAID):
        ann.thread(f"t{number}").add(user(text))
    memory.flush()
    return memory, ann


@pytest.fixture(scope="module")
def ann():
    memory, ann = opened()
    with memory:
        yield ann


def recalled(ann, *messages):
    chat = ann.thread("now")
    chat.add(list(messages))
    found = texts(chat.context().memories)
    chat.clear()
    return found


@pytest.mark.parametrize(
    "text",
    ["thanks", "Good morning!", "what is 2+2", "谢谢你的帮助！", "What is the capital of Peru?"],
)
def test_an_idle_message_recalls_nothing_though_recall_finds_its_words(ann, text):
    assert ann.recall(text)
    assert recalled(ann, user(text)) == []


@pytest.mark.parametrize(
    "text",
    [
        "What did I do today?",
        "Hi! What did we talk about today?",
        "Did we talk today?",
        "What did we chat about this morning?",
        "How was my day today?",
        "What did I say earlier?",
        "What did we discuss in our last conversation?",
        "我们上次聊了什么？",
        "我们今天聊了什么？",
    ],
)
@pytest.mark.parametrize("earlier", [[], [user("Name a colour."), assistant("Teal.")]])
def test_a_question_about_the_day_recalls_the_day(text, earlier):
    with Memory(background=False, clock=ManualClock()) as memory:
        memory.user("bo").thread("old").add(user(TRIP))
        assert recalled(memory.user("bo"), *earlier, user(text)) == [TRIP]


@pytest.mark.parametrize("text", ["Who did I meet?", "What was my problem?"])
def test_a_question_about_the_past_is_no_small_talk_however_plain_its_words(text):
    said = "I met Jo about the problem."
    with Memory(background=False) as memory:
        memory.user("bo").thread("old").add(user(said))
        assert recalled(memory.user("bo"), user(text)) == [said]


@pytest.mark.parametrize("text", ["What is 12*7?", "what's 12 times 7", "¡Gracias!", "Спасибо"])
def test_sums_and_thanks_recall_nothing_even_for_a_user_who_has_said_little(text):
    with Memory(background=False) as memory:
        memory.user("bo").thread("old").add(user("Gracias, спасибо: 12 cats and 7 dogs."))
        assert memory.user("bo").recall(text)
        assert recalled(memory.user("bo"), user("My cats?"), assistant("Yes."), user(text)) == []


@pytest.mark.parametrize("text", ["How are you today?", "How are we today?", "See you later today"])
def test_a_greeting_that_names_the_day_recalls_nothing(ann, text):
    assert recalled(ann, user(text)) == []


def test_once_a_subject_has_come_up_a_record_need_not_hold_most_of_its_words():
    question, weak = user("Is the Lisbon tram museum shut?"), "The museum takes no cards."
    memory, ann = opened()
    with memory:
        ann.thread("a").add(user(weak))
        assert recalled(ann, question) == []
        ann.thread("b").add(user("The Lisbon tram museum is by the river."))
        assert recalled(ann, question)[1:] == [weak]


def test_a_message_about_the_user_needs_only_one_match(ann):
    assert recalled(ann, user("Which cheeses and wines come from France?")) == []
    assert recalled(ann, user("Which cheeses and wines did I try in France?")) == [TRIP]


def test_any_message_recalls_a_record_that_holds_its_rarest_words(ann):
    assert recalled(ann, user("Is ticket 48213 closed?")) == [SAID[4]]


def test_one_shared_word_is_enough_for_a_user_who_has_said_little():
    with Memory(background=False) as memory:
        memory.user("bo").thread("old").add(user(TRIP))
        assert recalled(memory.user("bo"), user("Which cheeses come from France?")) == [TRIP]


@pytest.mark.parametrize("text", ["Yes please", "How long was it?", "好的"])
def test_a_follow_up_is_searched_with_the_turn_before_it(ann, text):
    before = [user("I'm sorting my photos."), assistant("Shall I start with the France trip?")]
    assert recalled(ann, user(text)) == []
    assert recalled(ann, *before, user(text)) == [TRIP]


@pytest.mark.parametrize("text", ["Thanks!", "What is 2+2?", "Why do cats purr?"])
def test_a_message_that_closes_or_changes_the_subject_is_no_follow_up(ann, text):
    assert recalled(ann, user("My France photos."), assistant("Sorted."), user(text)) == []


def test_the_turn_before_a_follow_up_is_masked_for_the_embedder():
    seen = []

    class Watched(FakeEmbedder):
        async def embed(self, texts):
            seen.extend(texts)
            return await super().embed(texts)

    memory, ann = opened(embedder=Watched())
    with memory:
        asked = [user("Help."), assistant("What is your PIN?"), user("4821")]
        recalled(ann, *asked, assistant("Shall I unlock the card?"), user("Yes please"))
    assert any("Yes please" in text and "unlock" in text for text in seen)
    assert not any("4821" in text.split() for text in seen)


@pytest.mark.parametrize(
    ("policy", "text", "records"),
    [
        (Policy(), "What about my tea?", 20),
        (Policy(), "I made some tea.", 5),
        (Policy(), "What about my tea? " + "Well. " * 40, 5),
        (Policy(top_k=3), "What about my tea?", 3),
        (Policy(top_k=8), "I made some tea.", 8),
        (Policy(top_k=30), "I made some tea.", 20),
        (replace(Policy(), max_tokens=4000), "I made some tea.", 5),
    ],
)
def test_a_question_recalls_more_than_a_remark_unless_top_k_is_set(policy, text, records):
    with Memory(policy=policy, background=False) as memory:
        bo = memory.user("bo")
        bo.thread("old").add([user(f"Tea number {n}.") for n in range(20)])
        assert len(recalled(bo, user(text))) == records


def test_records_leave_most_of_a_long_thread_to_its_recent_turns():
    with Memory(policy=Policy(max_messages=None, summarize_at=None), background=False) as memory:
        bo = memory.user("bo")
        bo.thread("old").add([user(f"Tea note {n}: " + "leaf " * 40) for n in range(40)])
        chat = bo.thread("now")
        chat.add(
            [say(f"Line {n} " + "word " * 20) for n in range(200) for say in (user, assistant)]
        )
        chat.add(user("What about my tea?"))
        context, plain = chat.context(), chat.context(query="")
    assert context.memories
    assert len(context.turns) >= 0.8 * len(plain.turns)
