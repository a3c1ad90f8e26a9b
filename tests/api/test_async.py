import asyncio
import inspect
import threading

import pytest

import refmem
from fakes import FakeEmbedder
from tests.talk import assistant, contents, texts, user

PATIENCE_SECONDS = 60


def public(kind):
    return {
        name: getattr(kind, name) for name in dir(kind) if not name.startswith(("_", "reindex"))
    }


@pytest.mark.parametrize("name", ["Memory", "User", "Thread"])
def test_both_drivers_offer_the_same_calls(name):
    blocking, awaited = public(getattr(refmem, name)), public(getattr(refmem, f"Async{name}"))
    assert blocking.keys() == awaited.keys()
    for call in filter(lambda call: callable(blocking[call]), blocking):
        ours, theirs = (inspect.signature(kind[call]).parameters for kind in (blocking, awaited))
        assert ours == theirs


def test_a_conversation_is_remembered_with_a_model_that_is_a_coroutine(store):
    async def model(messages):
        await asyncio.sleep(0)
        return '{"facts": [{"text": "The user keeps bees"}]}'

    async def main():
        async with refmem.AsyncMemory(store, llm=model) as memory:
            alice = memory.user("alice")
            async with alice.lock("turn", ttl=30):
                await alice.thread("monday").add([user("I keep bees."), assistant("Nice.")])
            await memory.flush()
            assert texts(await alice.memories()) == ["The user keeps bees"]
            assert [record async for record in alice.memories()] == await alice.memories()
            await alice.thread("tuesday").add(user("What should I feed the bees?"))
            assert "keeps bees" in (await alice.thread("tuesday").context()).system
            async with refmem.AsyncMemory() as other:
                assert await other.load(alice.export()) == 7
            assert (await alice.erase()).complete

    asyncio.run(main())


def test_tasks_that_add_at_once_lose_nothing(store):
    async def main():
        async with refmem.AsyncMemory(store, policy=refmem.Policy(max_tokens=200)) as memory:
            chat = memory.user("alice").thread("chat")
            receipts = await asyncio.gather(*(chat.add(user(f"{n}")) for n in range(50)))
            log = contents(await chat.messages())
            assert [log[receipt.seq - 1] for receipt in receipts] == [f"{n}" for n in range(50)]

    asyncio.run(main())


def test_a_slow_embedder_stops_neither_the_loop_nor_a_cancellation():
    entered, may_return = threading.Event(), threading.Event()

    class Slow:
        name = "slow"

        def embed(self, texts):
            entered.set()
            assert may_return.wait(PATIENCE_SECONDS)
            return asyncio.run(FakeEmbedder().embed(texts))

    async def main():
        async with refmem.AsyncMemory(embedder=Slow(), background=False) as memory:
            alice = memory.user("alice")
            await alice.remember("Likes tea")
            recall = asyncio.create_task(alice.recall("tea"))
            await asyncio.to_thread(entered.wait, PATIENCE_SECONDS)
            assert not recall.done()
            recall.cancel()
            with pytest.raises(asyncio.CancelledError):
                await recall
            may_return.set()
            assert texts(await alice.recall("tea")) == ["Likes tea"]

    asyncio.run(main())


def test_recalls_that_wait_for_a_slow_embedder_do_not_hold_up_the_store():
    entered, may_return = threading.Semaphore(0), threading.Event()

    class Slow:
        name = "slow"

        def embed(self, texts):
            entered.release()
            assert may_return.wait(PATIENCE_SECONDS)
            return [[1.0]] * len(texts)

    async def main():
        async with refmem.AsyncMemory(embedder=Slow(), background=False) as memory:
            await memory.user("alice").remember("Likes tea")
            recalls = [asyncio.create_task(memory.user("alice").recall(f"{n}")) for n in range(50)]
            for _ in range(12):
                assert await asyncio.to_thread(entered.acquire, timeout=PATIENCE_SECONDS)
            assert (await memory.user("bob").thread("chat").add(user("Hello"))).seq == 1
            assert not any(recall.done() for recall in recalls)
            may_return.set()
            await asyncio.gather(*recalls)

    asyncio.run(main())


def test_the_loop_goes_on_while_a_users_records_are_being_searched(store):
    """The filter of a search runs inside it, so a policy can hold a search up at will."""
    entered, may_return = threading.Event(), threading.Event()

    class Waiting(dict):
        def get(self, *arguments):
            if threading.current_thread() is not threading.main_thread() and not entered.is_set():
                entered.set()
                assert may_return.wait(PATIENCE_SECONDS)
            return super().get(*arguments)

    async def main():
        policy = refmem.Policy(retention=Waiting(other=60))
        async with refmem.AsyncMemory(store, policy=policy, background=False) as memory:
            alice = memory.user("alice")
            await alice.thread("monday").add(user("I like mangoes."))
            await alice.thread("tuesday").add(user("Any mangoes?"))
            calls = asyncio.gather(alice.thread("tuesday").context(), alice.recall("mango"))
            assert await asyncio.to_thread(entered.wait, PATIENCE_SECONDS)
            assert (await alice.thread("monday").add(assistant("Noted."))).seq == 2
            assert not calls.done()
            may_return.set()
            context, recalled = await calls
            assert "I like mangoes." in set(texts(context.memories)) & set(texts(recalled))

    asyncio.run(main())


def test_a_model_that_the_policy_names_does_not_get_new_threads_for_each_job():
    used = set()

    def model(messages):
        used.add(threading.current_thread())
        return '{"facts": []}'

    async def main():
        policy = refmem.Policy(extraction_llm=model)
        async with refmem.AsyncMemory(policy=policy, background=False) as memory:
            for n in range(40):
                await memory.user("alice").thread("chat").add(user(f"I have {n} cats."))
                await memory.flush()
            assert len({thread.name for thread in used}) == len(used) > 0

    asyncio.run(main())


def test_one_async_memory_serves_one_event_loop_after_another(store):
    memory = refmem.AsyncMemory(store)
    chat = memory.user("alice").thread("chat")
    asyncio.run(chat.add(user("My order is 12345.")))
    asyncio.run(memory.flush())
    assert len(asyncio.run(chat.messages())) == 1
    asyncio.run(memory.close())


def test_the_blocking_memory_works_inside_an_event_loop(alice):
    async def main():
        alice.thread("chat").add(user("Hello"))
        return alice.thread("chat").context().turns

    assert asyncio.run(main()) == [user("Hello")]
