"""One test for each bug that the simulator, the contracts or a real server has found.

A seed stops reproducing a bug when the code around it changes, so each race is staged here
instead: `store.before("commit_records", action)` runs the other party's move at exactly that call.
"""

import inspect
import json
import re
import signal
import time
import weakref
from contextlib import ExitStack, suppress
from functools import partial

import pytest

import refmem
from chaos.points import points_of
from fakes import FakeEmbedder, FakeMilvus, FakeRedis
from refmem.api.drivers import step
from refmem.domain.index.catalog import Catalog
from refmem.testing import ManualClock
from tests.talk import assistant, contents, texts, user

DRINK = refmem.FactPattern(r"drink=(\w+)", "Drinks {0}", key="drink")
TOOL_CALL = {
    "role": "assistant",
    "content": None,
    "tool_calls": [{"id": "c", "type": "function", "function": {"name": "f", "arguments": "{}"}}],
}


class Staged:
    """A fake that runs an action, once, before or after the next call that passes a point."""

    def __init__(self, fake):
        self._fake, self.waiting, self.failures = fake, {}, 0

    def before(self, point, *actions):
        self.waiting["before", point] = actions

    def after(self, point, *actions):
        self.waiting["after", point] = actions

    def __getattr__(self, name):
        found = getattr(self._fake, name)
        if not inspect.iscoroutinefunction(found):
            return found

        async def call(*args, **keywords):
            self._run("before", points_of(name, args))
            self.failures += self._fake.down
            answer = await found(*args, **keywords)
            self._run("after", points_of(name, args))
            return answer

        return call

    def _run(self, when, points):
        for point in points:
            for action in self.waiting.pop((when, point), ()):
                action()


@pytest.fixture
def store():
    staged = Staged(FakeRedis())
    yield staged
    assert not staged.waiting, "the race never took place"


@pytest.fixture
def clock():
    return ManualClock()


@pytest.fixture
def process(store, clock):
    """Starts a process, and returns its memory, its handle on Ann, and one on her thread."""
    with ExitStack() as opened:

        def start(vectors=None, llm=None, **policy):
            memory = refmem.Memory(
                store,
                vectors=vectors,
                embedder=vectors and FakeEmbedder(),
                llm=llm,
                clock=clock,
                policy=refmem.Policy(fact_patterns=[DRINK], extraction_llm="rules", **policy),
                background=False,
            )
            ann = opened.enter_context(memory).user("ann")
            return memory, ann, ann.thread("chat")

        yield start
        store.restore()


def indexed(milvus):
    return sorted(each.text for held in milvus.partitions.values() for each in held.values())


# A failover in the middle of a worker's job


def test_a_job_whose_work_a_failover_lost_is_done_again(store, process):
    memory, ann, chat = process()
    chat.add(user("drink=tea"))
    store.lag()
    store.before("finish", store.fail_over)
    memory.flush()
    assert texts(ann.memories()) == ["Drinks tea"]


def test_a_job_does_not_drop_a_message_whose_fact_a_failover_lost(store, process):
    memory, ann, chat = process(episodes=False)
    chat.add(user("drink=tea"))
    store.lag()
    store.after("commit_records", store.fail_over)
    memory.flush()
    assert texts(ann.memories()) == ["Drinks tea"]


def test_tidying_does_not_drop_a_message_whose_fact_a_failover_lost(store, process):
    memory, ann, chat = process(max_episodes=1)
    chat.add([user("drink=tea"), user("Thanks.")])
    store.lag()
    store.after("list_jobs", store.fail_over)
    memory.flush()
    assert texts(ann.memories()) == ["Drinks tea"]


def test_a_job_on_the_new_primary_does_not_let_go_of_a_write_that_is_owed(store, process, clock):
    (memory, _, chat), (_, _, elsewhere) = process(FakeMilvus()), process(FakeMilvus())
    services = memory._life.services
    services.ports.runtime.elapsed = clock
    elsewhere.add(user("Work for whoever comes."))
    store.lag()
    chat.add(user("Where is my order?"))
    store.fail_over()
    clock.advance(61)
    for _ in ("extract", "index"):  # as a worker would, between two rounds of the flusher
        step(services.worker.run_one())
    assert contents(chat.messages()) == ["Work for whoever comes.", "Where is my order?"]


def test_a_pop_whose_sweep_a_failover_lost_is_swept_again(store, process):
    memory, ann, chat = process()
    chat.add(user("drink=tea"))
    memory.flush()
    store.lag()
    store.before("drop_answers", store.fail_over, ann.threads)  # which replays the pop
    chat.pop()
    memory.flush()
    assert texts(ann.memories()) == []


def test_a_fact_planned_on_the_old_primary_does_not_undo_a_clear_on_the_new(store, process):
    (_, _, chat), (worker, ann, _), (_, _, elsewhere) = process(), process(), process()
    store.lag()
    chat.add(user("drink=tea"))
    store.before("commit_records", store.fail_over, elsewhere.clear)
    worker.flush()
    assert texts(ann.memories()) == []


def test_a_summary_of_the_old_primarys_log_hides_no_message_of_the_new(store, process):
    def listing(messages):
        return json.dumps({"decisions": re.findall(r"word-[a-z]", messages[-1]["content"])})

    (worker, _, chat), (_, _, first), (_, _, second), (_, _, third) = (
        process(llm=listing, long_term=False, max_messages=1) for _ in range(4)
    )
    chat.add(user("word-a"))
    store.lag()
    first.add(user("word-b"))
    second.add([user("word-c"), user("word-d")])
    # word-x takes the place of word-b, so word-c is third in the log once more.
    moves = (store.fail_over, lambda: third.add(user("word-x")), second.messages)
    store.before("commit_summary", *moves)
    worker.flush()
    chat.context()
    worker.flush()
    assert "word-x" in json.dumps(chat.context().messages)


def test_the_index_keeps_no_fact_that_a_failover_took_from_the_store(store, process):
    memory, _, chat = process(milvus := FakeMilvus())
    store.lag()
    chat.add(user("drink=tea"))
    memory.flush()
    store.fail_over()
    chat.clear()
    memory.flush()
    assert indexed(milvus) == []


# Deletions that are replayed after a failover


def test_a_replayed_forget_finds_the_fact_under_its_new_id(store, process):
    (memory, ann, chat), (other, _, _) = process(), process()
    chat.add(user("drink=tea"))
    store.lag()
    ann.thread("later").add(user("again, drink=tea"))
    memory.flush()
    forgetter = other.user("ann")
    forgetter.forget(next(iter(ann.memories())).id)
    store.fail_over()
    store.before(
        "read_changes", store.cut
    )  # the first message's job fails, so the second gives the id
    store.before("fail", store.restore)
    memory.flush()
    assert texts(ann.memories()) == ["Drinks tea"]
    assert texts(forgetter.memories()) == []


def test_a_replayed_forget_spares_the_fact_if_it_has_been_stated_since(store, process):
    (_, ann, _), (_, elsewhere, _) = process(), process()
    record = ann.remember("Drinks tea")
    store.lag()
    ann.forget(record.id)
    store.fail_over()
    elsewhere.remember("Drinks tea")
    assert texts(ann.memories()) == ["Drinks tea"]
    assert ann.get(record.id) is None


@pytest.mark.parametrize("forgotten_again", [False, True])
def test_a_remember_that_joined_a_forgotten_fact_survives_a_second_failover(
    store, process, clock, forgotten_again
):
    (_, ann, _), (_, elsewhere, _), (_, forgetter, _) = process(), process(), process()
    record = ann.remember("Drinks tea")
    store.lag()
    ann.forget(record.id)
    store.fail_over()
    store.lag()
    clock.advance(1)
    assert elsewhere.remember("Drinks tea").id == record.id
    store.fail_over()
    if forgotten_again:
        clock.advance(1)
        forgetter.forget(record.id)
    ann.threads()  # the first forget is replayed before the remember
    assert texts(elsewhere.memories()) == ([] if forgotten_again else ["Drinks tea"])


@pytest.mark.parametrize("forget_is_lost", [False, True])
def test_a_forget_stops_a_remember_whose_replay_had_joined_the_record(
    store, process, forget_is_lost
):
    (_, ann, _), (_, elsewhere, _) = process(), process()
    store.lag()
    ann.remember("Drinks tea")
    store.fail_over()
    record = elsewhere.remember("Drinks tea")
    ann.threads()  # The replay joins the other record.
    if forget_is_lost:
        store.lag()
    elsewhere.forget(record.id)
    store.fail_over()
    elsewhere.threads()
    assert texts(ann.memories()) == []


def test_a_forgotten_remember_still_supersedes_the_value_before_it(store, process):
    (_, ann, _), (_, forgetter, _) = process(), process()
    forgetter.remember("Lives in Paris", key="city")
    store.lag()
    forgetter.forget(ann.remember("Lives in Berlin", key="city").id)
    store.fail_over()
    forgetter.threads()  # The forget is replayed first.
    assert texts(ann.memories()) == []


def test_a_replayed_remember_that_was_forgotten_does_not_prop_up_a_restatement(store, process):
    memory, ann, chat = process()
    ann.forget(ann.remember("Drinks tea", key="drink").id)
    chat.add(user("drink=tea"))
    memory.flush()
    store.fail_over()
    chat.clear()
    assert texts(ann.memories()) == []


@pytest.mark.parametrize("deletion", ["pop", "clear"])
@pytest.mark.parametrize("forgotten", [True, False])
def test_a_replayed_remember_joins_a_restatement_unless_it_was_forgotten(
    store, process, deletion, forgotten
):
    (_, rememberer, _), (memory, ann, chat) = process(), process()
    if not forgotten:
        store.lag()
    record = rememberer.remember("Drinks tea", key="drink")
    store.fail_over()
    if forgotten:
        ann.forget(record.id)
    chat.add(user("drink=tea"))
    memory.flush()
    assert texts(rememberer.memories()) == ["Drinks tea"]  # and sends its write again
    getattr(chat, deletion)()
    assert texts(ann.memories()) == ([] if forgotten else ["Drinks tea"])


def test_a_replayed_forget_spares_a_reply_that_came_after_it(store, process):
    (_, ann, chat), (_, _, elsewhere) = process(), process()
    chat.add(user("Hello."))
    store.lag()
    ann.forget(next(iter(ann.memories(type="episode"))).id)
    store.fail_over()
    elsewhere.add(assistant("Welcome."))
    assert texts(ann.memories(type="episode")) == ["Welcome."]


def test_a_replayed_forget_does_not_take_an_undone_statement_for_a_new_one(store, process):
    (memory, ann, chat), (_, forgetter, _) = process(), process()
    chat.add(user("drink=tea"))
    memory.flush()
    record = ann.remember("Drinks tea", key="drink")
    store.lag()
    chat.clear()
    forgetter.forget(record.id)
    store.fail_over()
    forgetter.threads()  # the forget is replayed first
    memory.flush()
    assert texts(ann.memories()) == []


def test_a_replayed_forget_spares_a_record_that_was_made_just_after_it(store, process):
    (_, ann, _), (_, forgetter, _) = process(), process()
    record = ann.remember("Drinks tea")
    store.before("commit_records", lambda: forgetter.forget(record.id))
    ann.remember("Drinks tea")
    store.fail_over()
    assert texts(forgetter.memories()) == ["Drinks tea"]


def test_a_replayed_erase_spares_the_work_of_an_add_that_waited_for_it(store, process):
    (memory, ann, chat), (_, eraser, _) = process(), process()
    store.lag()
    store.before("append", eraser.erase)
    chat.add(user("drink=tea"))
    store.fail_over()
    chat.messages()  # the add is replayed first
    eraser.threads()
    memory.flush()
    assert texts(ann.memories()) == ["Drinks tea"]


@pytest.mark.parametrize("first", ["forget", "erase"])
def test_a_forgotten_fact_is_not_propped_up_by_an_erased_statement(store, process, first):
    (_, ann, _), (_, eraser, _), (_, forgetter, _) = process(), process(), process()
    ann.remember("Drinks tea")
    store.lag()
    eraser.erase()
    forgetter.forget(ann.remember("Drinks tea").id)
    store.fail_over()
    for replaying in [ann, forgetter, eraser] if first == "forget" else [ann, eraser, forgetter]:
        replaying.threads()
    assert texts(ann.memories()) == []


@pytest.mark.parametrize("eraser_is_cut_off", [False, True])
def test_a_replayed_erase_leaves_only_the_new_statement_of_a_fact(
    store, process, eraser_is_cut_off
):
    (memory, ann, chat), (_, eraser, _) = process(), process()
    chat.add(user("drink=tea"))
    memory.flush()
    ann.remember("Drinks tea", key="drink", metadata={"said": "in confidence"})
    store.lag()
    eraser.erase()
    store.fail_over()
    ann.remember("Drinks tea", key="drink")
    if eraser_is_cut_off:
        store.after("erase", store.cut)
        with pytest.raises(refmem.Unavailable):
            eraser.threads()
        store.restore()
        memory.flush()
    else:
        eraser.threads()
    assert [(r.text, r.source_thread, r.metadata) for r in ann.memories()] == [
        ("Drinks tea", None, {})
    ]


def test_an_erase_that_survived_a_failover_leaves_alone_what_was_loaded_since(store, process):
    memory, ann, _ = process()
    ann.remember("Drinks tea")
    rows = list(ann.export())
    ann.erase()
    memory.load(rows)
    store.fail_over()
    memory.flush()
    assert texts(ann.memories()) == ["Drinks tea"]


def test_a_message_that_a_replay_stores_again_does_not_outlast_its_extraction(store, process):
    (_, ann, chat), (worker, _, _) = process(episodes=False), process(episodes=False)
    chat.add(user("Hello."))
    store.fail_over()
    store.before("finish", store.evict, chat.messages)
    worker.flush()
    assert [row for row in ann.export() if row["kind"] == "record"] == []


# Copies, and the deletions that must reach them


def test_a_tool_call_does_not_store_an_erased_summary_with_its_prompt_prefix(process):
    (memory, ann, chat), (_, eraser, _) = process(max_messages=1), process()
    chat.add([user("My order is 12345."), assistant("Noted."), user("Where is it?")])
    memory.flush()
    assert "12345" in chat.context().summary
    eraser.erase()
    chat.add(TOOL_CALL)
    chat.add(TOOL_CALL)  # nor with a second, by which time the process knows the new thread
    assert "12345" not in json.dumps(list(ann.export()))


@pytest.mark.parametrize("fault", ["failover", "outage"])
@pytest.mark.parametrize("deletion", ["erase", "forget"])
def test_an_answer_that_a_deletion_overtook_is_taken_back_despite_a_fault(
    store, process, deletion, fault
):
    (memory, ann, _), (_, deleter, _) = process(), process()
    record = ann.remember("Lives in Oslo")
    cache = ann.cache(model="m", prompt_version="1")
    store.before(
        "put_answer", deleter.erase if deletion == "erase" else partial(deleter.forget, record.id)
    )
    store.after("put_answer", store.lag if fault == "failover" else store.cut)
    with suppress(refmem.Unavailable):
        cache.put("Where do I live?", "In Oslo.", ttl=60)
    store.fail_over() if fault == "failover" else store.restore()
    assert cache.get("Where do I live?") is None
    memory.flush()
    assert cache.get("Where do I live?") is None


def test_a_forget_is_not_complete_while_the_index_holds_a_tidied_episode(store, process):
    memory, ann, chat = process(milvus := FakeMilvus(), max_episodes=1)
    chat.add(user("drink=tea"))
    memory.flush()
    chat.add(user("Hello."))

    def forget_once_tidied():
        if len(list(ann.memories(type="episode"))) == 2:
            store.after("commit_records", forget_once_tidied)
            return
        assert ann.forget(next(iter(ann.memories())).id).complete
        left.extend(indexed(milvus))

    left = []
    store.after("commit_records", forget_once_tidied)
    memory.flush()
    assert left == ["Hello."]


def test_a_forget_takes_an_episode_that_a_retry_has_just_stored_again(store, process):
    memory, ann, chat = process(episodes=False)
    chat.add(user("drink=tea"), id="1")
    memory.flush()
    store.evict()
    store.before("commit_records", lambda: chat.add(user("drink=tea"), id="1"))
    ann.forget(next(iter(ann.memories())).id)
    assert [row for row in ann.export() if row["kind"] == "record"] == []


def test_a_forget_covers_a_restatement_that_is_still_waiting_to_be_read(process):
    memory, ann, chat = process()
    chat.add(user("drink=tea"))
    memory.flush()
    ann.thread("later").add([user("Still drink=tea"), assistant("Tea it is."), user("Thanks.")])
    ann.forget(next(iter(ann.memories())).id)
    memory.flush()
    assert (texts(ann.memories()), texts(ann.memories(type="episode"))) == ([], ["Thanks."])


def test_a_fact_of_a_message_added_again_after_an_erase_keeps_its_vector(store, process, clock):
    memory, ann, chat = process(milvus := FakeMilvus())
    chat.add(user("drink=tea"), id="1")
    again = (milvus.cut, ann.erase, lambda: chat.add(user("drink=tea"), id="1"))
    store.after("read_changes", *again)  # the worker has read the first copy of the message
    store.after("fail", milvus.restore)  # so the erasure reaches the index last
    memory.flush()
    clock.advance(60)
    memory.flush()
    assert indexed(milvus) == ["Drinks tea", "drink=tea"]


def test_a_worker_that_outstayed_its_lease_leaves_no_vector_of_an_erased_user(process, clock):
    milvus = Staged(FakeMilvus())
    (slow, ann, _), (other, eraser, _) = process(milvus), process(milvus)

    ann.remember("Drinks tea")
    meanwhile = (lambda: clock.advance(61), other.flush, eraser.erase)
    milvus.before("upsert", *meanwhile, lambda: milvus.after("upsert", lose_the_reply))
    slow.flush()
    slow.flush()
    assert (indexed(milvus), milvus.waiting) == ([], {})


class Killed(BaseException):
    """The process dies, so nothing that it holds or would do next counts."""


@pytest.mark.parametrize("deletion", ["erase", "forget"])
@pytest.mark.parametrize("unseen_because", ["failover", "lease"])
def test_a_worker_that_dies_after_a_late_write_leaves_no_vector(
    store, process, clock, deletion, unseen_because
):
    milvus = Staged(FakeMilvus())
    (doomed, _, _), (other, ann, _) = process(milvus), process(milvus)
    record = ann.remember("Drinks tea")
    store.lag()

    def die():
        raise Killed

    def delete():
        store.fail_over() if unseen_because == "failover" else clock.advance(61)
        other.flush()
        assert (ann.erase() if deletion == "erase" else ann.forget(record.id)).complete
        milvus.after("upsert", die)

    milvus.before("upsert", delete)
    with pytest.raises(Killed):
        doomed.flush()
    assert indexed(milvus) == ["Drinks tea"]
    clock.advance(60)
    other.flush()
    assert indexed(milvus) == []


def test_a_record_that_is_erased_while_it_is_embedded_never_reaches_the_index(store, clock):
    class Slow(FakeEmbedder):
        async def embed(self, texts):
            if texts == ["Drinks tea"]:
                memory.user("ann").erase()
            return await super().embed(texts)

    milvus = Staged(FakeMilvus())
    with refmem.Memory(
        store, vectors=milvus, embedder=Slow(), clock=clock, background=False
    ) as memory:
        memory.user("ann").remember("Drinks tea")
        milvus.before("upsert")
        memory.flush()
        assert list(milvus.waiting) == [("before", "upsert")]


def test_a_vector_that_lands_seconds_after_its_timeout_is_taken_back(process, clock):
    late = []

    class Slow(FakeMilvus):
        async def upsert(self, scope, records):
            late.append(super().upsert(scope, records))
            raise refmem.Unavailable("timed out", maybe_applied=True)

    memory, ann, _ = process(milvus := Slow())
    record = ann.remember("Drinks tea")
    memory.flush()
    ann.forget(record.id)
    clock.advance(5)
    memory.flush()
    step(late.pop())
    assert indexed(milvus) == ["Drinks tea"]
    clock.advance(60)
    memory.flush()
    assert indexed(milvus) == []


def test_reading_a_threads_log_drops_a_copy_from_before_it_was_cleared(store, process):
    (_, _, chat), (_, _, elsewhere) = process(), process()
    chat.add(user("old"))
    elsewhere.clear()
    elsewhere.add(user("new"))
    chat.messages()
    store.cut()
    assert "old" not in contents(chat.context().turns)


def test_a_buffered_retry_of_a_popped_message_does_not_enter_the_copy(store, process):
    (_, _, chat), (_, _, elsewhere) = process(), process()
    elsewhere.add([user("First."), user("Second.")])
    chat.add(user("Popped."), id="1")
    chat.pop()
    elsewhere.pop()
    store.after("append", lose_the_reply)
    assert chat.add(user("Popped."), id="1").pending
    chat.add(user("Last."))
    assert contents(chat.context().turns) == ["First.", "Last."]


def test_a_pop_is_replayed_though_its_user_has_been_erased_since(store, process):
    (_, ann, chat), (_, _, elsewhere) = process(), process()
    store.lag()
    chat.add(user("Popped."), id="1")
    chat.pop()
    ann.erase()
    assert elsewhere.add(user("Popped."), id="1").duplicate
    store.fail_over()
    ann.threads()
    assert elsewhere.messages() == []


def test_a_replayed_erase_spares_the_cascade_of_a_pop_that_overlapped_it(
    store, process, monkeypatch
):
    (_, ann, chat), (memory, eraser, popper) = process(), process()
    with monkeypatch.context() as ahead:  # The first machine's clock is an hour ahead.
        ahead.setattr(time, "time_ns", partial(int, time.time_ns() + 3600 * 10**9))
        chat.add(user("Earlier."))
    store.lag()
    store.after("erase", lambda: chat.add(user("Popped.")), popper.pop)
    eraser.erase()
    store.fail_over()
    ann.threads()  # the adds are replayed first
    memory.flush()
    assert texts(ann.memories(type="episode")) == []


def test_a_context_does_not_show_the_popped_part_of_an_add_that_is_made_again(process):
    (_, _, chat), (_, _, elsewhere) = process(), process()
    both = [user("Kept."), user("Popped.")]
    chat.add(both, id="1")
    chat.pop()
    chat.clear()
    elsewhere.add(user("First."))
    chat.add(both, id="1")
    chat.add(user("Last."))
    assert contents(chat.context().turns) == ["First.", "Kept.", "Last."]


def test_an_add_that_a_clear_overtook_is_not_served_in_an_outage(store, process):
    (_, _, chat), (_, _, elsewhere) = process(), process()
    chat.add(user("first"))
    elsewhere.clear()
    store.after("append", chat.clear)
    chat.add(user("second"))
    store.cut()
    assert chat.context().turns == []


@pytest.mark.parametrize("upset", ["a pop elsewhere", "a slow model"])
def test_a_tool_loop_is_steady_although_the_copy_had_to_go(process, clock, upset):
    (_, ann, chat), (_, _, elsewhere) = process(), process()
    chat.add([user("Where is my order?"), assistant("A reply to take back.")])
    (elsewhere if upset == "a pop elsewhere" else chat).pop()
    before = chat.context().messages
    clock.advance(301 if upset == "a slow model" else 0)
    chat.add([TOOL_CALL, {"role": "tool", "tool_call_id": "c", "content": "On its way."}])
    ann.remember("Is a VIP", pinned=True)
    assert chat.context().messages[: len(before)] == before


@pytest.mark.parametrize("during_the_context", [False, True])
def test_a_tool_loop_is_steady_although_another_thread_has_expired(
    store, process, clock, during_the_context
):
    _, ann, chat = process(ttl=600)
    ann.thread("old").add(user("Hello."))
    clock.advance(600)
    chat.add(user("Where is my order?"))
    if during_the_context:
        store.after("read_log", ann.thread("old").messages)
    before = chat.context().messages
    ann.thread("old").messages()
    chat.add([TOOL_CALL, {"role": "tool", "tool_call_id": "c", "content": "On its way."}])
    ann.remember("Is a VIP", pinned=True)
    assert chat.context().messages[: len(before)] == before


def test_a_tool_loop_is_steady_in_the_first_turn_after_an_erase_elsewhere(process):
    (_, ann, chat), (_, elsewhere, _) = process(), process()
    ann.remember("Drinks tea")
    ann.memories()
    elsewhere.erase()
    chat.add(user("Where is my order?"))
    before = chat.context().messages
    chat.add([TOOL_CALL, {"role": "tool", "tool_call_id": "c", "content": "On its way."}])
    ann.remember("Is a VIP", pinned=True)
    assert chat.context().messages[: len(before)] == before


@pytest.mark.parametrize("thread_was_held", [False, True])
def test_a_tool_loop_is_steady_when_records_bring_old_news_of_an_erase(
    store, process, thread_was_held
):
    (_, ann, chat), (_, elsewhere, _) = process(), process()
    ann.remember("Drinks tea")
    ann.memories()
    if thread_was_held:
        chat.add(user("Hello."))
    elsewhere.erase()
    before = []
    store.after(
        "read_changes",
        lambda: chat.add(user("Where is my order?")),
        lambda: before.extend(chat.context().messages),
    )
    ann.remember("Is a VIP", pinned=True)
    chat.add([TOOL_CALL, {"role": "tool", "tool_call_id": "c", "content": "On its way."}])
    assert chat.context().messages[: len(before)] == before


@pytest.mark.parametrize("point", ["read_log", "append"])
def test_a_tool_loop_is_steady_when_another_thread_brings_old_news_of_a_clear(
    store, process, point
):
    (_, ann, chat), (_, elsewhere, _) = process(), process()
    other = ann.thread("other")
    other.add(user("Hello."))
    elsewhere.thread("other").clear()
    elsewhere.thread("other").add(user("Hello again."))
    before = []
    store.after(
        point,
        other.context,
        lambda: chat.add(user("Where is my order?")),
        lambda: before.extend(chat.context().messages),
    )
    other.context() if point == "read_log" else other.add(user("Anyone there?"))
    chat.add([TOOL_CALL, {"role": "tool", "tool_call_id": "c", "content": "On its way."}])
    ann.remember("Is a VIP", pinned=True)
    assert chat.context().messages[: len(before)] == before


def test_a_tool_loop_is_steady_when_its_call_overlaps_a_context_and_a_summary(store, process):
    memory, _, chat = process(max_messages=1, long_term=False)
    chat.add(user("My order is 12345."))
    chat.add(user("Where is it?"))
    chat.context()
    chat.add(assistant("One moment."))
    before = []
    store.before("append", lambda: before.extend(chat.context().messages), memory.flush)
    chat.add([TOOL_CALL, {"role": "tool", "tool_call_id": "c", "content": "On its way."}])
    assert chat.context().messages[:2] == before == [user("Where is it?"), assistant("One moment.")]


def test_a_tool_loop_is_steady_when_an_add_to_another_thread_learns_of_a_pop(process):
    (_, ann, chat), (_, elsewhere, _) = process(), process()
    ann.thread("other").add([user("Hello."), assistant("A reply to take back.")])
    elsewhere.thread("other").pop()
    chat.add(user("Where is my order?"))
    before = chat.context().messages
    ann.thread("other").add(user("Anyone there?"))
    chat.add([TOOL_CALL, {"role": "tool", "tool_call_id": "c", "content": "On its way."}])
    ann.remember("Is a VIP", pinned=True)
    assert chat.context().messages[: len(before)] == before
    assert elsewhere.thread("chat").context().messages[: len(before)] == before


def test_a_tool_loop_is_steady_when_another_process_adds_the_call(process):
    (_, ann, chat), (_, _, elsewhere) = process(), process()
    chat.add(user("Where is my order?"))
    before = chat.context().messages
    elsewhere.add([TOOL_CALL, {"role": "tool", "tool_call_id": "c", "content": "On its way."}])
    ann.remember("Is a VIP", pinned=True)
    assert chat.context().messages[: len(before)] == before


@pytest.mark.parametrize("news", ["records", "its thread", "another thread"])
def test_a_process_that_learns_of_an_erasure_lets_go_of_an_unanswered_context(process, news):
    (_, ann, chat), (_, eraser, _) = process(), process()
    chat.add(user("Where is my order?"))
    ann.thread("other").add(user("Hello."))
    context = weakref.ref(chat.context())
    eraser.erase()
    assert context() is not None
    {
        "records": lambda: ann.get("any record"),
        "its thread": chat.messages,
        "another thread": ann.thread("other").context,
    }[news]()
    assert context() is None


def test_an_interrupted_search_does_not_lose_the_news_of_a_forget(process, monkeypatch):
    (_, ann, _), (_, elsewhere, _) = process(), process()
    record = ann.remember("Drinks tea")
    assert texts(ann.recall("tea")) == ["Drinks tea"]
    elsewhere.forget(record.id)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Catalog, "update", lambda *_: signal.default_int_handler(0, None))
        ann.recall("tea")
    assert ann.recall("tea") == []


# Outages


@pytest.mark.parametrize("read", ["context", "messages"])
def test_a_thread_that_a_failover_lost_is_still_served_in_an_outage(store, process, read):
    _, _, chat = process()
    store.lag()
    chat.add(user("Where is my order?"))
    store.before("read_log", store.fail_over)
    store.after("append", store.cut)
    with suppress(refmem.Unavailable):
        getattr(chat, read)()
    assert contents(chat.context().turns) == ["Where is my order?"]


def test_a_thread_that_a_failover_renewed_does_not_cost_another_its_copy(store, process):
    _, ann, chat = process()
    store.lag()
    ann.thread("old").add(user("Hello."))
    store.fail_over()
    store.cut()
    assert ann.thread("old").add(user("Anyone there?")).pending
    store.restore()
    chat.add(user("Where is my order?"))
    store.cut()
    assert contents(chat.context().turns) == ["Where is my order?"]


def test_an_outage_does_not_serve_a_message_whose_pop_a_failover_lost(store, process):
    _, _, chat = process()
    chat.add(user("Take this back."))
    store.lag()
    store.after("finish", lambda: store.after("finish", store.fail_over))
    chat.pop()
    store.cut()
    assert chat.context().turns == []


def test_an_add_that_follows_a_replay_is_served_in_the_next_outage(store, process):
    _, _, chat = process()
    store.lag()
    chat.add(user("Hello."))
    store.fail_over()
    store.cut()
    assert chat.add(user("Anyone there?")).pending
    store.restore()
    chat.add(user("Where is my order?"))
    store.cut()
    assert contents(chat.context().turns)[-1:] == ["Where is my order?"]


def lose_the_reply():
    raise refmem.Unavailable("timed out", maybe_applied=True)


def test_a_popped_message_is_not_served_from_the_buffer(store, process):
    _, _, chat = process()
    store.after("append", chat.pop, store.cut, lose_the_reply)
    assert chat.add(user("Take this back.")).pending
    assert chat.context().turns == []


def test_an_add_that_may_have_landed_is_not_reported_as_a_conflict(store, process):
    _, _, chat = process()

    def rival():
        store.before("append", lose_the_reply)
        assert chat.add(user("Second."), id="1").pending

    store.after("append", rival, lose_the_reply)
    with pytest.raises(refmem.Unavailable) as raised:
        chat.add(user("First."), id="1")
    assert raised.value.maybe_applied
    assert contents(chat.messages()) == ["First."]


def test_a_refused_add_is_not_stored_by_its_first_attempt_after_a_pop(clock):
    late = []

    class Slow(FakeRedis):
        async def write(self, command, token):
            if "Second." in repr(command) and not late:
                late.append(super().write(command, token))
                lose_the_reply()
            return await super().write(command, token)

    with refmem.Memory(Slow(), clock=clock, background=False) as memory:
        chat = memory.user("ann").thread("chat")
        chat.add(user("First."), id="1")
        assert chat.add(user("Second."), id="1").pending
        assert chat.pop() == user("First.")
        chat.add(user("Third."))
        step(late[0])
        assert contents(chat.messages()) == ["Third."]
        assert not chat.add(user("Second."), id="1").duplicate  # A new add may use the id.


def test_a_message_that_has_left_the_buffer_is_shown_if_the_store_fails_again(store, process):
    _, _, chat = process()
    store.cut()
    assert chat.add(user("Where is my order?")).pending
    store.restore()
    store.before("read_log", store.cut)
    assert contents(chat.context().turns) == ["Where is my order?"]


@pytest.mark.parametrize("deletion", ["forget", "forget nothing", "clear another", "pop"])
def test_a_deletion_leaves_an_outage_what_it_did_not_touch(store, process, deletion):
    _, ann, chat = process()
    chat.add([user("Order 555."), assistant("Noted.")])
    {
        "forget": lambda: ann.forget(ann.remember("Drinks tea").id),
        "forget nothing": lambda: ann.forget("no-such-id"),
        "clear another": ann.thread("other").clear,
        "pop": lambda: (chat.add(user("Never mind.")), chat.pop()),
    }[deletion]()
    store.cut()
    assert contents(chat.context().turns) == ["Order 555.", "Noted."]


def test_an_outage_serves_the_adds_of_a_process_that_has_never_read(store, process, clock):
    (_, _, elsewhere), (_, _, chat) = process(), process()
    elsewhere.add(user("Hello."))
    for text, seconds in (("One.", 299), ("Two.", 2)):
        chat.add(user(text))
        clock.advance(seconds)
    store.cut()
    assert contents(chat.context().turns) == ["One.", "Two."]


def test_an_outage_serves_a_log_that_was_only_listed(store, process):
    (_, _, elsewhere), (_, _, chat) = process(), process()
    elsewhere.add(user("Order 555."))
    chat.messages()
    store.cut()
    assert contents(chat.context().turns) == ["Order 555."]


def test_an_erase_does_not_wait_for_the_buffered_writes_that_it_voids(store, process):
    memory, ann, chat = process()
    store.cut()
    assert chat.add(user("Too much for a full store.")).pending
    store.restore()
    store.before("append", store.cut)
    assert ann.erase().complete
    assert (memory.health()["buffered_writes"], chat.messages()) == (0, [])
    assert store.waiting.pop(("before", "append"))


def test_one_users_deletion_does_not_cost_another_their_copy(store, process):
    memory, _, chat = process()
    store.after("append", memory.user("bob").erase)
    chat.add(user("Where is my order?"))
    store.cut()
    assert contents(chat.context().turns) == ["Where is my order?"]


@pytest.mark.parametrize("deletion", ["pop", "clear", "forget", "erase"])
def test_a_deletion_waits_out_one_timeout_at_most(store, process, deletion):
    memory, ann, chat = process()
    chat.add(user("drink=tea"))
    memory.flush()
    (record,) = ann.memories()
    calls = {"pop": chat.pop, "clear": chat.clear, "erase": ann.erase}
    store.before("drop_answers", store.cut)
    calls.get(deletion, lambda: ann.forget(record.id))()
    assert store.failures == 1


@pytest.mark.parametrize("failing", ["read_log", "setting"])
def test_the_first_context_of_a_process_waits_out_one_timeout_at_most(store, process, failing):
    (_, _, elsewhere), (_, ann, chat) = process(), process(FakeMilvus(), max_messages=1)
    elsewhere.add([user("drink=tea"), user("And now?")])
    ann.get("a record")  # so that it holds a copy of her records
    if failing == "read_log":
        chat.add(user("Hello?"))
    store.before(failing, store.cut)
    assert chat.context().degraded
    assert store.failures == 1


def test_the_first_cached_answer_of_a_process_waits_out_one_timeout_at_most(store, process):
    _, ann, _ = process(FakeMilvus())
    store.after("read_changes", store.cut)
    with pytest.raises(refmem.Unavailable):
        ann.cache(model="m", prompt_version="1").put("When do you open?", "At nine.", ttl=60)
    assert store.failures == 1
