"""What a turn (add, context, add) costs on Redis, against raw redis-py and two other libraries.

The floor is RPUSH, LRANGE of the last 40 with JSON decoding, and RPUSH. Each round gives every
contender the same turns, in a new order, and is compared with the floor's time in that round. The
median over rounds is reported, so that other load on the machine cancels out. The server counts
the round trips. Peers need the packages openai-agents and langchain-community.
"""

import argparse
import asyncio
import json
import os
import random
import statistics
import time
from collections import defaultdict
from importlib.metadata import version
from importlib.util import find_spec

import redis
import redis.asyncio

import refmem
from benchmarks.redis_chat import conversation
from chaos.real import servers

BUDGET_TOKENS = 3000
WINDOW = 40  # messages: about the budget, at the default length
TURNS_PER_ROUND = 10
WARM_TURNS = 2


class Contender:
    """`open` starts a conversation with a history, and `settle` does its untimed work."""

    async def settle(self):
        pass

    async def close(self):
        pass


class Floor(Contender):
    def __init__(self, url):
        self.client = redis.Redis.from_url(url)

    async def open(self, name, history):
        self.key = name
        self.client.rpush(name, *map(json.dumps, history))

    async def turn(self, question, answer):
        self.client.rpush(self.key, json.dumps(question))
        window = [json.loads(each) for each in self.client.lrange(self.key, -WINDOW, -1)]
        self.client.rpush(self.key, json.dumps(answer))
        return window[-1]["content"]


class Refmem(Contender):
    def __init__(self, url, prefix, background=False, **policy):
        policy = refmem.Policy(max_tokens=BUDGET_TOKENS, **policy)
        self.memory = refmem.Memory(f"{url}?prefix={prefix}", policy=policy, background=background)

    async def open(self, name, history):
        self.thread = self.memory.user(name).thread("chat")
        self.thread.add(history)

    async def turn(self, question, answer):
        self.thread.add(question)
        context = self.thread.context()
        self.thread.add(answer)
        return not context.degraded and context.messages[-1]["content"]

    async def settle(self):
        self.memory.flush()

    async def close(self):
        self.memory.close()


class AsyncRefmem(Contender):
    def __init__(self, url):
        policy = refmem.Policy(max_tokens=BUDGET_TOKENS, long_term=False)
        self.memory = refmem.AsyncMemory(f"{url}?prefix=async", policy=policy, background=False)

    async def open(self, name, history):
        self.thread = self.memory.user(name).thread("chat")
        await self.thread.add(history)

    async def turn(self, question, answer):
        await self.thread.add(question)
        context = await self.thread.context()
        await self.thread.add(answer)
        return not context.degraded and context.messages[-1]["content"]

    async def settle(self):
        await self.memory.flush()

    async def close(self):
        await self.memory.close()


class AgentsSession(Contender):
    def __init__(self, url):
        self.client = redis.asyncio.Redis.from_url(url)

    async def open(self, name, history):
        from agents.extensions.memory import RedisSession

        self.session = RedisSession(name, redis_client=self.client)
        await self.session.add_items(history)

    async def turn(self, question, answer):
        await self.session.add_items([question])
        window = await self.session.get_items(WINDOW)
        await self.session.add_items([answer])
        return window[-1]["content"]

    async def close(self):
        await self.client.aclose()


class LangChainHistory(Contender):
    def __init__(self, url):
        from langchain_core import messages

        self.url, self.langchain = url, messages

    async def open(self, name, history):
        from langchain_community.chat_message_histories import RedisChatMessageHistory

        self.history = RedisChatMessageHistory(name, self.url)
        self.history.add_messages(self.langchain.convert_to_messages(history))

    async def turn(self, question, answer):
        self.history.add_user_message(question["content"])
        window = self.langchain.trim_messages(
            self.history.messages,
            max_tokens=BUDGET_TOKENS,
            token_counter="approximate",
            start_on="human",
        )
        self.history.add_ai_message(answer["content"])
        return window[-1].content


def contenders(url, peers):
    found = {
        "raw redis-py (the floor)": Floor(url),
        "refmem, no summaries": Refmem(url, "plain", long_term=False, summarize_at=None),
        "refmem, summaries by a separate worker": Refmem(url, "apart", long_term=False),
        "refmem, summaries in this process": Refmem(url, "here", True, long_term=False),
        "refmem on asyncio, separate worker": AsyncRefmem(url),
        "refmem, default policy, separate worker": Refmem(url, "default"),
    }
    for name, package, kind in (
        ("openai-agents RedisSession", "agents", AgentsSession),
        ("LangChain history, trim_messages", "langchain_community", LangChainHistory),
    ):
        if peers and find_spec(package):
            found[name] = kind(url)
        elif peers:
            print(f"left out, because {package} is not installed: {name}")
    return found


async def take_turns(contender, messages):
    for question, answer in zip(messages[::2], messages[1::2], strict=True):
        if await contender.turn(question, answer) != question["content"]:
            raise SystemExit(f"{type(contender).__name__} did not give back the live turn")


async def measure(server, history_size, args):
    """Seconds and round trips for one turn, by contender and round."""
    rng, racing = random.Random(history_size), contenders(server.url, args.peers)
    seconds, trips = defaultdict(list), defaultdict(list)

    def replies_sent():
        return server.client.info("stats")["total_writes_processed"]

    for number in range(args.rounds):
        # A short history would not stay short, so each round starts a new one.
        fresh = number == 0 or history_size < 1000
        history = conversation(rng, history_size, args.words) if fresh else []
        warm = conversation(rng, 2 * WARM_TURNS, args.words)
        timed = conversation(rng, 2 * TURNS_PER_ROUND, args.words)
        for name, contender in rng.sample(list(racing.items()), len(racing)):
            if len(seconds[name]) >= 3 and sum(seconds[name]) > 0.1 * args.rounds / TURNS_PER_ROUND:
                continue  # So slow that a few rounds tell.
            if fresh:
                await contender.open(f"{history_size}-{number}", history)
                await contender.settle()
            await take_turns(contender, warm)
            sent, started = replies_sent(), time.perf_counter()
            await take_turns(contender, timed)
            seconds[name].append((time.perf_counter() - started) / TURNS_PER_ROUND)
            trips[name].append((replies_sent() - sent - 1) / TURNS_PER_ROUND)
            await contender.settle()
    for contender in racing.values():
        await contender.close()
    return {name: (seconds[name], trips[name]) for name in racing}


def report(history_size, results):
    floor, _ = next(iter(results.values()))
    print(f"\n{f'{history_size:,} messages of history':42} {'µs':>8} {'× floor':>8} round trips")
    for name, (seconds, trips) in results.items():
        ratio = statistics.median(ours / raw for ours, raw in zip(seconds, floor, strict=False))
        micros = statistics.median(seconds) * 1e6
        print(f"{name:42} {micros:8,.0f} {ratio:8.2f} {statistics.median(trips):11.1f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=100)
    parser.add_argument("--words", type=int, default=50, help="in an average message")
    parser.add_argument("--history", type=int, nargs="+", default=[100, 10_000])
    parser.add_argument("--no-peers", dest="peers", action="store_false")
    args = parser.parse_args()
    os.environ.update(OPENAI_AGENTS_DISABLE_TRACING="1", LANGSMITH_TRACING="false")
    with servers.standalone() as server:
        parser_name = "hiredis" if find_spec("hiredis") else "its Python parser"
        print(f"Redis {server.client.info()['redis_version']} on loopback", end="; ")
        print(f"redis-py {version('redis')} with {parser_name}; {args.words} words a message")
        print("long_term=False except in the default policy; summaries are by rule.")
        print("A separate worker's jobs are run between rounds, off the clock.")
        for history_size in args.history:
            report(history_size, asyncio.run(measure(server, history_size, args)))


if __name__ == "__main__":
    main()
