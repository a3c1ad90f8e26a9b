import json
from datetime import date

import pytest

from refmem import InvalidInput
from refmem.domain.messages.checking import MAX_MESSAGE_BYTES, check_messages, describe
from refmem.domain.threads.log import Entry
from tests.domain.context.dialogue import (
    PICTURE_URL,
    assistant,
    calling,
    picture,
    result,
    text,
    thinking,
    tool_result,
    tool_use,
    user,
)


def holding(value):
    return {**user("Hello"), "extra": value}


def nested(depth, copies=1):
    value = 1
    for _ in range(depth):
        value = [value] * copies
    return value


def cycle():
    value = []
    value.append(value)
    return value


REFUSED = {
    "text alone": (lambda: "Hello", "must be a dict"),
    "no role": (lambda: {"content": "Hello"}, 'needs a "role"'),
    "unknown role": (lambda: {"role": "robot", "content": "Hello"}, "Use one of"),
    "role not text": (lambda: {"role": ["user"], "content": "Hello"}, "Use one of"),
    "content a number": (lambda: user(7), "content"),
    "blocks not dicts": (lambda: user(["Hello"]), "content"),
    "calls not a list": (lambda: {**assistant(None), "tool_calls": "find"}, "tool_calls"),
    "key not text": (lambda: holding({1: "a"}), "key that is not text"),
    "tuple": (lambda: holding((1, 2)), "tuple"),
    "date": (lambda: holding(date(2030, 1, 1)), "date"),
    "bytes": (lambda: holding(b"a"), "bytes"),
    "NaN": (lambda: holding(float("nan")), "nan"),
    "huge number": (lambda: holding(10**5000), "number too long"),
    "surrogate": (lambda: user("\ud800"), "surrogate"),
    "surrogate in a key": (lambda: holding({"\udc00": 1}), "surrogate"),
    "cycle": (lambda: holding(cycle()), "contains itself"),
    "too deep": (lambda: holding(nested(64)), "64 deep"),
    "2**60 values": (lambda: holding(nested(60, copies=2)), "larger than"),
    "too many bytes": (lambda: user("茶" * (MAX_MESSAGE_BYTES // 3)), "larger than"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_batch_with_a_bad_message_names_it_and_writes_nothing(thread, case):
    make, reason = REFUSED[case]
    with pytest.raises(InvalidInput, match=f"Message 2 .*{reason}"):
        thread.add([user("Fine"), make()])
    assert thread.messages() == []


@pytest.mark.parametrize("count", [0, 10_001])
def test_an_add_takes_from_one_to_ten_thousand_messages(count):
    with pytest.raises(InvalidInput, match="10,000"):
        check_messages([user("Hello")] * count)


def test_what_is_just_within_the_limits_is_taken():
    largest = user("a" * (MAX_MESSAGE_BYTES - len('{"role":"user","content":""}')))
    assert len(check_messages([holding(nested(63)), largest, *[user("a")] * 9998])) == 10_000


def test_null_content_and_unknown_fields_are_equal_after_a_reload(open_memory):
    call = calling("c1")
    call["tool_calls"][0]["vendor"] = {"score": 0.1, "note": None, "text": "\0\u2028🙂"}
    open_memory().user("alice").thread("monday").add([user("Hello"), call])
    assert open_memory().user("alice").thread("monday").messages() == [user("Hello"), call]


def test_nothing_stored_aliases_what_was_given_or_returned(thread):
    message = user([text("Hello")])
    thread.add(message)
    message["content"][0]["text"] = "changed"
    thread.context().turns[0]["content"][0]["text"] = "changed"
    assert thread.context().turns == thread.messages() == [user([text("Hello")])]


@pytest.mark.parametrize(
    ("message", "role", "said", "described"),
    [
        (user([text("Look"), picture()]), "user", "Look", "Look\n[image_url]"),
        (user(f"See {PICTURE_URL}QUJD== now"), "user", "See [media] now", "See [media] now"),
        (calling("c1", content="Wait"), "assistant", "Wait", "Wait\n[called find({})]"),
        (assistant([thinking(), tool_use("a")]), "assistant", "", "[called find({})]"),
        (result("c1", f"{PICTURE_URL}QUJD"), "tool", "", "[media]"),
        (user([tool_result("a", [text("x"), picture()])]), "tool", "", "x\n[image_url]"),
        ({"type": "function_call_output", "call_id": "a", "output": "x"}, "tool", "", "x"),
        ({"type": "reasoning", "encrypted_content": "QUJD"}, "other", "", ""),
    ],
)
def test_only_words_reach_an_embedder_or_a_summariser(message, role, said, described):
    [checked] = check_messages(message)
    assert (checked.role, checked.text) == (role, said)
    assert describe(Entry("id", 1, 0.0, json.dumps(message))) == (role, described)
