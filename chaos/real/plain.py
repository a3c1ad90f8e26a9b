"""The control: a plain redis-py client, under the same fault. What it loses, the fault took."""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import redis

from chaos.real.report import Report
from chaos.real.servers import wait_until

WRITTEN, DOOMED = "{plain}:written", "{plain}:doomed"
_ROUNDS = 20_000
_PAUSE_SECONDS = 0.01
_ERRORS = redis.RedisError, redis.exceptions.RedisClusterException


class PlainClient:
    """Each round appends a number to a list, and deletes one from a set that was filled before."""

    def __init__(self, connect: Callable[[], Any]) -> None:
        self._connect = connect
        self._written: set[int] = set()
        self._deleted: set[int] = set()
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self) -> "PlainClient":
        self._client = self._connect()
        self._client.sadd(DOOMED, *range(_ROUNDS))
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join(5)  # It may be waiting for a frozen server, and has no timeout.

    def wait_rounds(self, count: int) -> None:
        wanted = len(self._deleted) + count
        wait_until(lambda: len(self._deleted) > wanted, "the plain client")

    def compare(self, report: Report, must_lose: bool = True) -> None:
        """A fault that costs this client nothing proves nothing about replay."""
        with self._connect() as client:
            lost = self._written - set(map(int, client.lrange(WRITTEN, 0, -1)))
            undone = self._deleted & set(map(int, client.smembers(DOOMED)))
        report.expect(
            lost or undone or not must_lose,
            f"a plain client lost {len(lost):,} of {len(self._written):,} acknowledged writes "
            f"and {len(undone):,} of {len(self._deleted):,} deletions",
        )

    def _run(self) -> None:
        with self._client as client:
            for number in range(_ROUNDS):
                with suppress(*_ERRORS):
                    client.rpush(WRITTEN, number)
                    self._written.add(number)
                    client.srem(DOOMED, number)
                    self._deleted.add(number)
                if self._stop.wait(_PAUSE_SECONDS):
                    return
