"""Secrets stay in the log and the window, and go no further (M7), and `forget` reaches far (E4)."""

import json
from contextlib import ExitStack

import pytest

import refmem
from refmem.conformance.conversations import assistant, user
from refmem.testing import ScriptedModel

SAID = [
    user("My card is 4111 1111 1111 1111, CVV 737, for order 88120934"),
    assistant("What is your PIN?"),
    user("482913"),
    assistant("Thanks, 482913 is right. And your password?"),
    user("marmalade"),
    assistant("I have signed in with marmalade."),
    user("我的身份证号是11010519491231002X"),
    assistant("好的。"),
]
SECRETS = ("4111 1111", "737", "482913", "marmalade", "11010519491231002X")
EVERYTHING = "card order PIN password signed 身份证 " + " ".join(SECRETS)
CHATTER = [user("Nice weather."), assistant("It is, for the time of year. " * 4)] * 30


class Embedder:
    name, threshold = "listening", 0.5

    def __init__(self):
        self.texts = []

    async def embed(self, texts):
        self.texts += texts
        return [[1.0, 0.0] for _ in texts]


@pytest.fixture
def process(tmp_path):
    """Opens one more memory on the same file."""
    with ExitStack() as stack:
        yield lambda llm=None, embedder=None, **policy: stack.enter_context(
            refmem.Memory(
                str(tmp_path / "memory.db"),
                llm=llm,
                embedder=embedder,
                policy=refmem.Policy(**policy),
                background=False,
            )
        )


def leaked(*things):
    text = json.dumps(things, ensure_ascii=False)
    return [secret for secret in SECRETS if secret in text]


def say(memory, messages, thread="chat"):
    for message in messages:
        memory.user("ann").thread(thread).add(message)


def episodes(memory):
    return [record.text for record in memory.user("ann").memories(type="episode")]


def all_that_is_given_out(memory):
    ann = memory.user("ann")
    recalled = ann.recall(EVERYTHING, k=50)
    assert any("88120934" in record.text for record in recalled)
    say(memory, [user("Which card, PIN and password did I sign in with?")], "later")
    given = [*recalled, *(ann.get(record.id) for record in recalled)]
    rows = [row for row in ann.export() if "messages" not in row]
    context = ann.thread("later").context()
    return [
        [r.text for r in given],
        episodes(memory),
        context.messages,
        [r.get("text") for r in rows],
    ]


@pytest.mark.parametrize("at_once", [False, True])
def test_secrets_stay_in_the_log_and_the_window_and_go_no_further(process, at_once):
    model, embedder = ScriptedModel('{"facts": []}'), Embedder()
    memory = process(model, embedder)
    say(memory, [SAID] if at_once else SAID)
    memory.flush()
    chat = memory.user("ann").thread("chat")
    assert chat.messages() == chat.context().turns == SAID
    assert leaked(episodes(process(redact=()))) == []
    assert model.calls
    assert leaked(model.calls, embedder.texts) == []
    assert leaked(all_that_is_given_out(memory)) == []


@pytest.mark.parametrize("answer", ["482913", "It's 482913", "Ann Lee, 482913"])
def test_an_answer_is_masked_when_another_process_added_the_question(process, answer):
    say(process(), [assistant("Your name and PIN, please.")])
    say(process(), [user(answer)])
    assert answer.replace("482913", "****") in episodes(process())


@pytest.mark.parametrize("keeps_episodes", [True, False])
def test_the_extracting_model_reads_no_answer_to_another_process(process, keeps_episodes):
    model = ScriptedModel('{"facts": []}')
    say(process(episodes=keeps_episodes), [assistant("Your PIN, please.")])
    memory = process(model, episodes=keeps_episodes)
    memory.user("ann").remember("The user's password is marmalade")
    say(memory, [user("482913")])
    memory.flush()
    assert model.calls
    assert leaked(model.calls) == []


def test_the_log_is_masked_when_another_process_added_the_question(process):
    say(process(redact_log=True), [assistant("Your PIN, please.")])
    say(process(redact_log=True), [user("482913")])
    assert process().user("ann").thread("chat").messages()[-1] == user("****")


@pytest.mark.parametrize("answer", ["482913", "Ann Lee, 482913"])
def test_an_answer_is_not_given_out_when_this_process_missed_a_whole_turn(process, answer):
    first, second = process(), process()
    say(first, [user("Hello"), assistant("Hello.")])
    say(second, [user("My balance?"), assistant("Your name and PIN, please.")])
    say(first, [user(answer)])
    assert answer.replace("482913", "****") in episodes(first)


def test_records_that_were_stored_unmasked_are_masked_on_their_way_out(process):
    earlier = process(embedder=Embedder(), redact=())
    say(earlier, SAID)
    assert leaked(episodes(earlier)) == list(SECRETS)
    embedder = Embedder()
    memory = process(embedder=embedder)
    memory.flush()
    assert embedder.texts
    assert leaked(embedder.texts) == []
    assert leaked(all_that_is_given_out(memory)) == []


@pytest.mark.parametrize("by_model", [False, True])
@pytest.mark.parametrize("fold_after", [0, 2, 4])
def test_a_summary_holds_no_secret_wherever_the_fold_falls(process, by_model, fold_after):
    model = ScriptedModel("Signing in")
    memory = process(model if by_model else None, max_tokens=800, max_messages=1, long_term=False)
    for part in (SAID[: fold_after + 1], SAID[fold_after + 1 :] + CHATTER):
        say(memory, part)
        memory.flush()
    summary = memory.user("ann").thread("chat").context().summary
    assert "88120934" in summary
    assert leaked(summary, model.calls) == []


def test_a_summary_and_a_pinned_fact_that_were_stored_unmasked_are_masked_in_a_context(process):
    pin = refmem.FactPattern(r"my pin is (\d+)", "The user's PIN is {0}", pinned=True)
    earlier = process(redact=(), max_tokens=800, fact_patterns=[pin])
    say(earlier, [user("My PIN is 482913"), assistant("Noted."), *CHATTER])
    earlier.flush()
    before, after = (m.user("ann").thread("chat").context() for m in (earlier, process()))
    assert leaked(before.summary) == leaked(before.memories[0].text) == ["482913"]
    assert after.memories[0].text == "The user's PIN is ****"
    assert "The user's PIN is ****" in after.summary
    assert leaked(after.messages) == []


def test_a_bare_answer_is_not_embedded_as_the_query_of_a_context(process):
    embedder = Embedder()
    memory = process(embedder=embedder)
    say(memory, SAID[:3])
    assert memory.user("ann").thread("chat").context().turns == SAID[:3]
    assert embedder.texts == ["****"]


def test_what_the_application_remembers_is_given_back_but_not_embedded(process):
    embedder = Embedder()
    memory = process(embedder=embedder)
    ann = memory.user("ann")
    ann.remember("The door PIN is 482913")
    memory.flush()
    assert [record.text for record in ann.recall("PIN 482913")] == ["The door PIN is 482913"]
    assert embedder.texts == ["The door PIN is ****", "PIN ****"]


def test_the_log_can_be_masked_too_and_a_retry_is_still_a_retry(process):
    memory = process(redact_log=True, long_term=False)
    chat = memory.user("ann").thread("chat")
    for number, messages in enumerate([SAID[:2], SAID[2:4], SAID[4:]]):
        chat.add(messages, id=str(number))
    assert chat.add(SAID[2:4], id="1").duplicate
    assert chat.messages()[1:3] == [SAID[1], user("****")]
    assert leaked(list(memory.user("ann").export())) == []


def test_an_answer_is_masked_while_the_store_is_down():
    store = refmem.testing.CuttableStore(":memory:")
    with refmem.Memory(store, background=False) as memory:
        store.cut()
        say(memory, SAID[1:3])
        store.restore()
        memory.flush()
        assert episodes(memory) == ["What is your PIN?", "****"]


def test_forget_reaches_the_episodes_that_repeat_the_value_in_any_thread(process):
    memory = process()
    ann = memory.user("ann")
    say(memory, [user("My address is 12 Oak Street"), assistant("Noted.")])
    say(memory, [user("Send the oak table"), assistant("It will go to 12 Oak St.")], "later")
    memory.flush()
    (address,) = ann.memories()
    assert ann.forget(address.id).count == 4
    assert [r.text for r in process().user("ann").recall("12 Oak Street")] == ["Send the oak table"]
