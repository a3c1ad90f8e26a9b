"""What a turn (add, context, add) costs on Redis, against raw redis-py and two other libraries.

The floor is RPUSH, LRANGE of the last 40 with JSON decoding, and RPUSH. Each round gives every
contender the same turns, in a new order, and is compared with the floor's time in that round. The
median over rounds is reported, so that other load on the machine cancels out. The server counts
the round trips. The peers need the packages openai-agents and langchain-community.
"""

import argparse
import asyncio
import json
import os
import time
from dataclasses import dataclass, field
from importlib import import_module
from importlib.metadata import version
from importlib.util import find_spec
from random import Random
from statistics import fmean, median
from typing import Any

import redis
import redis.asyncio

import refmem
from benchmarks.redis_chat import Message, conversation
from chaos.real import servers

BUDGET_TOKENS = 3000
WINDOW = 40  # messages: about the budget, at the default length
TURNS_PER_ROUND = 10
WARM_TURNS = 2
ENOUGH_SECONDS = 5  # of timed turns, after which a slow contender sits out the other rounds


class Contender:
    async def open(self, name: str, history: list[Message]) -> None:
        """Start a conversation that has this history."""
        raise NotImplementedError

    async def turn(self, question: Message, answer: Message) -> object:
        """Gives the text of the last message that the model would have been sent."""
        raise NotImplementedError

    async def settle(self) -> None:
        """Do the work that a separate worker would, off the clock."""

    async def close(self) -> None:
        """Let go of what needs the event loop."""


class Floor(Contender):
    def __init__(self, url: str) -> None:
        self.client: Any = redis.Redis.from_url(url)

    async def open(self, name: str, history: list[Message]) -> None:
        self.key = name
        self.client.rpush(name, *map(json.dumps, history))

    async def turn(self, question: Message, answer: Message) -> object:
        self.client.rpush(self.key, json.dumps(question))
        window = [json.loads(each) for each in self.client.lrange(self.key, -WINDOW, -1)]
        self.client.rpush(self.key, json.dumps(answer))
        return window[-1]["content"]


class Refmem(Contender):
    def __init__(self, url: str, background: bool = False, **policy: Any) -> None:
        chosen = refmem.Policy(max_tokens=BUDGET_TOKENS, **policy)
        self.memory = refmem.Memory(url, policy=chosen, background=background)

    async def open(self, name: str, history: list[Message]) -> None:
        self.thread = self.memory.user(name).thread("chat")
        self.thread.add(history)

    async def turn(self, question: Message, answer: Message) -> object:
        self.thread.add(question)
        context = self.thread.context()
        self.thread.add(answer)
        return not context.degraded and context.messages[-1]["content"]

    async def settle(self) -> None:
        self.memory.flush()

    async def close(self) -> None:
        self.memory.close()


class AsyncRefmem(Contender):
    def __init__(self, url: str) -> None:
        policy = refmem.Policy(max_tokens=BUDGET_TOKENS, long_term=False)
        self.memory = refmem.AsyncMemory(url, policy=policy, background=False)

    async def open(self, name: str, history: list[Message]) -> None:
        self.thread = self.memory.user(name).thread("chat")
        await self.thread.add(history)

    async def turn(self, question: Message, answer: Message) -> object:
        await self.thread.add(question)
        context = await self.thread.context()
        await self.thread.add(answer)
        return not context.degraded and context.messages[-1]["content"]

    async def settle(self) -> None:
        await self.memory.flush()

    async def close(self) -> None:
        await self.memory.close()


class AgentsSession(Contender):
    def __init__(self, url: str) -> None:
        self.client = redis.asyncio.Redis.from_url(url)
        self.kind = import_module("agents.extensions.memory").RedisSession

    async def open(self, name: str, history: list[Message]) -> None:
        self.session = self.kind(name, redis_client=self.client)
        await self.session.add_items(history)

    async def turn(self, question: Message, answer: Message) -> object:
        await self.session.add_items([question])
        window = await self.session.get_items(WINDOW)
        await self.session.add_items([answer])
        return window[-1]["content"]

    async def close(self) -> None:
        await self.client.aclose()


class LangChainHistory(Contender):
    def __init__(self, url: str) -> None:
        self.url, self.messages = url, import_module("langchain_core.messages")
        self.histories = import_module("langchain_community.chat_message_histories")

    async def open(self, name: str, history: list[Message]) -> None:
        self.history = self.histories.RedisChatMessageHistory(name, self.url)
        self.history.add_messages(self.messages.convert_to_messages(history))

    async def turn(self, question: Message, answer: Message) -> object:
        self.history.add_user_message(question["content"])
        window = self.messages.trim_messages(
            self.history.messages,
            max_tokens=BUDGET_TOKENS,
            token_counter="approximate",
            start_on="human",
        )
        self.history.add_ai_message(answer["content"])
        return window[-1].content


def contenders(url: str, args: argparse.Namespace) -> dict[str, Contender]:
    own = f"{url}?timeout=60&prefix="
    found: dict[str, Contender] = {
        "raw redis-py (the floor)": Floor(url),
        "refmem": Refmem(own + "usual", background=True, long_term=False),
        "refmem, separate worker": Refmem(own + "apart", long_term=False),
        "refmem, no summaries": Refmem(own + "plain", True, long_term=False, summarize_at=None),
        "refmem on asyncio, separate worker": AsyncRefmem(own + "async"),
    }
    if args.long_term:
        found["refmem with recall, separate worker"] = Refmem(own + "recall")
    for name, package, kind in (
        ("openai-agents RedisSession", "agents", AgentsSession),
        ("LangChain history, trim_messages", "langchain_community", LangChainHistory),
    ):
        if args.peers and find_spec(package):
            found[name] = kind(url)
        elif args.peers:
            print(f"left out, because {package} is not installed: {name}")
    return found


@dataclass
class Rounds:
    seconds: list[list[float]] = field(default_factory=list)  # of each turn
    trips: list[float] = field(default_factory=list)  # of an average turn


async def take_turns(contender: Contender, messages: list[Message]) -> list[float]:
    seconds = []
    for question, answer in zip(messages[::2], messages[1::2], strict=True):
        started = time.perf_counter()
        live = await contender.turn(question, answer)
        seconds.append(time.perf_counter() - started)
        if live != question["content"]:
            raise SystemExit(f"{type(contender).__name__} did not give back the live turn")
    return seconds


async def measure(server: servers.Server, size: int, args: argparse.Namespace) -> dict[str, Rounds]:
    rng, racing = Random(size), contenders(server.url, args)
    results = {name: Rounds() for name in racing}

    def replies_sent() -> int:
        return int(server.client.info("stats")["total_writes_processed"])

    for number in range(args.rounds):
        # A short history would not stay short, so each round starts a new one.
        history = conversation(rng, size, args.words) if number == 0 or size < 1000 else []
        warm = conversation(rng, 2 * WARM_TURNS, args.words)
        timed = conversation(rng, 2 * TURNS_PER_ROUND, args.words)
        for name in rng.sample(list(racing), len(racing)):
            contender, rounds = racing[name], results[name]
            if sum(map(sum, rounds.seconds)) > ENOUGH_SECONDS and not isinstance(contender, Floor):
                continue
            if history:
                await contender.open(f"{size}-{number}", history)
                await contender.settle()
            await take_turns(contender, warm)
            sent = replies_sent()
            rounds.seconds.append(await take_turns(contender, timed))
            rounds.trips.append((replies_sent() - sent - 1) / TURNS_PER_ROUND)
            await contender.settle()
    for contender in racing.values():
        await contender.close()
    return results


def report(size: int, results: dict[str, Rounds]) -> None:
    """The ratio is given twice: of a round's median turn, and of its mean, which hides no spike."""
    floor = next(iter(results.values())).seconds
    print(f"\n{f'{size:,} messages of history':36}       µs  × floor  by mean  round trips")
    for name, rounds in results.items():
        pairs = list(zip(rounds.seconds, floor, strict=False))
        usual = median(median(ours) / median(raw) for ours, raw in pairs)
        mean = median(fmean(ours) / fmean(raw) for ours, raw in pairs)
        micros = median(map(median, rounds.seconds)) * 1e6
        print(f"{name:36} {micros:8,.0f} {usual:8.2f} {mean:8.2f} {median(rounds.trips):12.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=100)
    parser.add_argument("--words", type=int, default=50, help="in an average message")
    parser.add_argument("--history", type=int, nargs="+", default=[100, 10_000])
    parser.add_argument("--long-term", action="store_true", help="add the default policy")
    parser.add_argument("--no-peers", dest="peers", action="store_false")
    args = parser.parse_args()
    os.environ.update(OPENAI_AGENTS_DISABLE_TRACING="1", LANGSMITH_TRACING="false")
    with servers.standalone() as server:
        reader = "hiredis" if find_spec("hiredis") else "its Python parser"
        print(f"Redis {server.client.info()['redis_version']} on loopback", end="; ")
        print(f"redis-py {version('redis')} with {reader}; {args.words} words a message")
        print("Summaries are by rule. A separate worker's jobs run between rounds, off the clock.")
        for size in args.history:
            report(size, asyncio.run(measure(server, size, args)))


if __name__ == "__main__":
    main()
