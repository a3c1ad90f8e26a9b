import pytest

from tests.talk import assistant, user

DAY = 86_400
CHATS = {
    "English": (
        "Hi, I'm a platinum member.",
        "platinum",
        "Does lamp number {0} come with a bulb, and how long is its cable? I need a long one.",
        "Lamp {0} comes with one warm white bulb and a braided cable of two metres.",
    ),
    "Chinese": (
        "你好，我是你们的白金会员。",
        "白金",
        "第{0}款台灯带不带灯泡？电线有多长？我想要长一点的。",
        "第{0}款台灯附带一个暖白色灯泡，编织电线长两米。",
    ),
}


def hundred_turns(memory, language):
    greeting, _, question, answer = CHATS[language]
    chat = memory.user("mei").thread("monday")
    for turn in range(100):
        chat.add(user(question.format(turn) if turn else greeting))
        context = chat.context(system="You are the shop's assistant.")
        assert context.tokens <= 3000
        chat.add(assistant(answer.format(turn)))
        memory.flush()
    assert user(greeting) not in context.turns
    return context


@pytest.mark.parametrize("language", CHATS)
def test_the_tier_is_known_at_turn_100_and_after_a_restart_next_day(open_memory, clock, language):
    _, tier, question, _ = CHATS[language]
    memory = open_memory()
    assert tier in hundred_turns(memory, language).system.lower()
    memory.close()

    clock.advance(DAY)
    chat = open_memory().user("mei").thread("tuesday")
    chat.add(user(question.format(200)))
    assert any(tier in r.text.lower() and r.pinned for r in chat.context().memories)


@pytest.mark.parametrize("language", CHATS)
def test_a_summary_alone_keeps_the_tier_for_the_conversation(open_memory, language):
    context = hundred_turns(open_memory(long_term=False), language)
    assert CHATS[language][1] in context.summary.lower()
    assert context.omitted == 0
