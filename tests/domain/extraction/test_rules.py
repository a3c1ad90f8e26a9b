"""What becomes of the facts that the rules extract (M1, M2, M3)."""

from datetime import datetime, timezone

import pytest

from refmem import ConfigError, FactPattern

SHOE = FactPattern(r"my shoe size is (\d+)", "The user's shoe size is {0}", key="shoe_size")


@pytest.mark.parametrize(
    ("said", "fact"),
    [
        ("hi im sarah", "The user's name is Sarah"),
        ("I'm a vip", "The user's membership tier is VIP"),
        ("I live at 12 Elm Street.", "The user's address is 12 Elm Street"),
        ("I live in Lisbon.", "The user lives in Lisbon"),
        ("i always pay with paypal", "The user's preferred payment method is PayPal"),
        ("Reply in french please", "The user's preferred language is French"),
        ("Where is order 12345?", "The user has an order with the number 12345"),
        ("I'm severely allergic to peanuts", "The user is allergic to peanuts"),
        ("I'm a vegan", "The user's diet is vegan"),
        ("I don't eat pork", "The user's diet excludes pork"),
        ("I'm diabetic", "The user lives with diabetes"),
        ("I use a wheelchair", "The user gets around in a wheelchair"),
        ("我对花生过敏", "用户对花生过敏"),
        ("我坐轮椅", "用户出行使用轮椅"),
        ("我叫林梅", "用户的名字是林梅"),
        ("免贵姓刘", "用户姓刘"),
        ("我是ＶＩＰ", "用户的会员等级是VIP"),
        ("我住在杭州", "用户住在杭州"),
        ("请用英文回复", "用户偏好的语言是英文"),
    ],
)
def test_a_fact_is_a_plain_sentence_in_the_users_language(customer, said, fact):
    alice = customer()
    alice.says(said)
    assert alice.facts() == [fact]


@pytest.mark.parametrize(
    ("question", "key"),
    [
        ("where do I live", "address"),
        ("where should you deliver?", "address"),
        ("我住哪", "address"),
        ("what am I called?", "name"),
        ("我叫什么", "name"),
        ("how do I pay?", "payment_method"),
        ("what do I speak?", "language"),
        ("what is my status?", "membership_tier"),
    ],
)
@pytest.mark.parametrize(
    "said",
    [
        "I'm Ann, a Gold member. My address is 48 Harbour Road. I prefer PayPal. "
        "Please reply in French.",
        "我叫林梅，是金卡会员。我的地址是上海市衡山路48号。我习惯用支付宝。请用中文回复。",
    ],
)
def test_keyword_recall_finds_a_fact_by_the_words_that_people_ask_with(
    customer, said, question, key
):
    alice = customer()
    alice.says(said)
    assert alice.user.recall(question, type="fact")[0].key == key


def test_the_same_fact_in_other_words_is_one_record_reinforced(customer):
    alice = customer()
    alice.says("I'm a gold member")
    alice.says("As I said, I have GOLD status.")
    [record] = alice.user.memories()
    assert record.importance == pytest.approx(1.1)


def test_two_orders_that_differ_in_one_digit_are_two_records(customer):
    alice = customer()
    alice.says("order 12345 is late")
    alice.says("order 12346 is late")
    assert [fact[-5:] for fact in alice.facts()] == ["12345", "12346"]


@pytest.mark.parametrize("days", [(1, 2), (2, 1)])
def test_the_address_said_last_wins_whichever_arrives_first(customer, days):
    alice = customer()
    for day in days:
        alice.says(f"I live at {day} Elm Street", datetime(2029, 5, day, tzinfo=timezone.utc))
    assert alice.facts() == ["The user's address is 2 Elm Street"]
    assert alice.facts("superseded") == ["The user's address is 1 Elm Street"]


def test_who_the_user_is_reaches_a_new_thread_unasked(customer):
    alice = customer()
    alice.says("I'm Ann, a VIP. I prefer PayPal. I live at 12 Elm Street. My order is 12345.")
    later = alice.user.thread("later")
    later.add({"role": "user", "content": "Any teapots?"})
    assert {r.key for r in later.context().memories} == {
        "name",
        "membership_tier",
        "payment_method",
    }


@pytest.mark.parametrize(
    ("said", "request_", "constraint"),
    [
        ("I'm severely allergic to peanuts", "Suggest a cake", "allergic to peanuts"),
        ("I'm vegan", "Where shall I have lunch?", "diet is vegan"),
        ("I use a wheelchair", "Plan a day in Rome", "wheelchair"),
        ("我对花生严重过敏", "推荐一款蛋糕", "对花生过敏"),
        ("我不吃猪肉", "晚饭做什么好", "忌口：猪肉"),
    ],
)
def test_a_standing_constraint_reaches_a_new_thread_unasked(customer, said, request_, constraint):
    alice = customer()
    alice.says(said)
    later = alice.user.thread("later")
    later.add({"role": "user", "content": request_})
    assert constraint in str(later.context().messages)


def test_allergies_add_up_and_end_one_at_a_time(customer):
    alice = customer()
    alice.says("I'm allergic to peanuts and eggs")
    alice.says("I'm also allergic to latex")
    alice.says("I'm no longer allergic to eggs")
    assert alice.facts() == ["The user is allergic to latex", "The user is allergic to peanuts"]


def test_a_meatless_diet_replaces_only_another(customer):
    alice = customer()
    alice.says("I'm vegetarian and gluten-free")
    alice.says("I'm vegan now")
    assert alice.facts() == ["The user's diet is gluten-free", "The user's diet is vegan"]


@pytest.mark.parametrize(
    "said", ["My name is Tom. Sorry, my name is Tim.", "My name is Tom. 不对，my name is Tim"]
)
def test_a_value_that_is_corrected_in_the_same_message_is_never_stored(customer, said):
    alice = customer()
    alice.says(said)
    assert (alice.facts(), alice.facts("superseded")) == (["The user's name is Tim"], [])


def test_a_surname_stands_beside_a_name(customer):
    alice = customer()
    alice.says("My name is Grace")
    alice.says("My last name is Okonkwo")
    assert alice.facts() == ["The user's name is Grace", "The user's surname is Okonkwo"]


def test_a_guess_is_not_pinned(customer):
    alice = customer()
    alice.says("I think I'm a Gold member")
    [record] = alice.user.memories()
    assert record.confidence < 0.6
    assert not record.pinned


@pytest.mark.parametrize(
    ("plain", "guess"),
    [
        ("I'm a Silver member", "I might be a Gold member"),
        ("I live at 12 Elm Street", "Please ship it to 9 Oak Road"),
        ("I always pay with PayPal", "I'll pay with my gift card"),
        ("我是银卡会员", "我好像是金卡会员"),
    ],
)
def test_a_guess_or_a_choice_for_this_once_supersedes_nothing(customer, plain, guess):
    alice = customer()
    alice.says(plain)
    before = alice.facts()
    alice.says(guess)
    assert alice.facts() == before
    assert len(before) == len(alice.facts("superseded")) == 1


@pytest.mark.parametrize(
    ("said", "unsaid"),
    [
        ("I'm a VIP", "I'm no longer a VIP"),
        ("I'm a Gold member", "My Gold membership expired"),
        ("I live in Leeds", "I don't live in Leeds anymore"),
        ("I prefer PayPal", "I stopped using PayPal"),
        ("I have a peanut allergy", "I'm no longer allergic to peanuts"),
        ("I'm vegan", "I'm not vegan anymore"),
        ("I don't eat meat", "I eat meat again"),
        ("我对花生过敏", "我对花生不过敏了"),
        ("我吃素", "我不吃素了"),
        ("我是VIP", "我已经不是VIP了"),
    ],
)
def test_a_fact_that_has_ended_leaves_nothing_active(customer, said, unsaid):
    alice = customer()
    alice.says(said)
    assert len(alice.facts()) == 1
    alice.says(unsaid)
    assert alice.facts() == []


def test_only_the_users_own_messages_are_read(customer):
    alice = customer()
    call = {"id": "c1", "type": "function", "function": {"name": "look", "arguments": "{}"}}
    alice.thread.add(
        [
            {"role": "system", "content": "My name is Max."},
            {"role": "user", "content": "Suggest a hobby"},
            {"role": "assistant", "content": "I'm a VIP. Try pottery.", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "c1", "content": "I live at 1 Mill Lane"},
        ]
    )
    alice.says("my cousin hates clay")
    assert alice.facts() == []


def test_a_fact_that_the_assistant_repeats_is_not_extracted_again(customer):
    alice = customer()
    alice.says("I'm a VIP")
    [record] = alice.user.memories()
    alice.hears("You told me: I'm a VIP. The user's membership tier is VIP. Anything else?")
    alice.user.forget(record.id)
    alice.says("yes")
    assert alice.facts() == []


def test_a_card_number_is_cut_to_its_last_four_digits(customer):
    alice = customer()
    alice.says("I always pay with my Visa 4111 1111 1111 1111")
    assert alice.facts() == ["The user's preferred payment method is Visa ending in 1111"]


def test_the_middle_of_a_long_paste_does_not_name_the_user(customer):
    alice = customer()
    filler = "The council met again and decided nothing. " * 30
    alice.says(f"Summarise this. {filler} I'm David Cruz, for the evening news. {filler}")
    assert alice.facts() == []


@pytest.mark.parametrize(
    "unit", ["-", "(", "1-", "1111 ", "i am ", "order ", "?\n", "\u0301", "我是", "ﷺ"]
)
def test_the_start_of_a_huge_and_hostile_message_is_read(customer, unit):
    """A pattern that took quadratic time would not finish."""
    alice = customer(summarize_at=None)
    alice.says("My name is Ann Lee. 我是金卡会员。\n" + unit * (2**20 // len(unit.encode())))
    assert alice.facts() == ["The user's name is Ann Lee", "用户的会员等级是金卡"]


def test_a_key_has_no_article(customer):
    alice = customer()
    alice.says("I use a wheelchair")
    assert [record.key for record in alice.user.memories()] == ["condition:wheelchair"]


def test_an_own_pattern_gives_a_fact_that_supersedes_by_its_key(customer):
    alice = customer(fact_patterns=[SHOE])
    alice.says("My shoe size is 38")
    alice.says("Sorry, my shoe size is 39, and I'm a VIP")
    assert alice.facts() == ["The user's membership tier is VIP", "The user's shoe size is 39"]


@pytest.mark.parametrize(
    "said",
    [
        "If my shoe size is 38, will these fit?",
        "My shoe size is 38?",
        'She said "my shoe size is 38"',
        "Suppose my shoe size is 38",
        "I never said my shoe size is 38",
        "Is this review fair?\n\nThey pinch. My shoe size is 38.",
    ],
)
def test_an_own_pattern_is_held_to_the_rules_of_mood(customer, said):
    alice = customer(fact_patterns=[SHOE])
    alice.says(said)
    assert alice.facts() == []


def test_an_own_pattern_may_name_its_groups_pin_and_be_chinese(customer):
    allergy = FactPattern(
        r"对(?P<food>\w+?)过敏", "用户对{food}过敏", key="过敏:{food}", type="health", pinned=True
    )
    alice = customer(fact_patterns=[allergy])
    alice.says("我对花生过敏")
    alice.says("我儿子对牛奶过敏")
    alice.says("我不对鸡蛋过敏")
    [record] = alice.user.memories()
    assert (record.text, record.key, record.type) == ("用户对花生过敏", "过敏:花生", "health")
    assert record.pinned


def test_braces_in_a_match_stay_text(customer):
    alice = customer(fact_patterns=[FactPattern(r"my motto is (\S+)", "Motto: {0}")])
    alice.says("my motto is {0.__class__}")
    assert alice.facts() == ["Motto: {0.__class__}"]


@pytest.mark.parametrize("bad", [("(", "x"), (r"(\d)", "{1}"), (r"(\d)", "{size}")])
def test_a_pattern_that_cannot_work_is_refused_at_once(bad):
    with pytest.raises(ConfigError, match="FactPattern"):
        FactPattern(*bad)
