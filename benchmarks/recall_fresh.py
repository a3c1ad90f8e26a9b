"""The fresh process of `benchmarks.recall_speed`: URL, the key of the records, and a question.

It prints the seconds that a raw read takes, and those of the first recall. Both clients
have connected before the clock starts.
"""

import json
import sys
import time
from collections.abc import Callable

import redis

import refmem


def seconds_for(call: Callable[[], object]) -> float:
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


def main(url: str, key: str, question: str) -> None:
    client = redis.Redis.from_url(url)
    client.ping()
    with refmem.Memory(url, background=False) as memory:
        user = memory.user("fresh")
        user.threads()
        raw = seconds_for(lambda: [json.loads(each) for each in client.hgetall(key).values()])
        first = seconds_for(lambda: user.recall(question))
    print(json.dumps([raw, first]))


if __name__ == "__main__":
    main(*sys.argv[1:])
