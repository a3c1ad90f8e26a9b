"""For an application's own tests: time, a model and a store that do as the test says."""

import inspect
import os
from collections.abc import Callable
from datetime import datetime
from typing import Any

from refmem.api.wiring import open_store
from refmem.domain.arguments import checked_time
from refmem.domain.errors import Unavailable
from refmem.ports import Store

__all__ = ["CuttableStore", "ManualClock", "ScriptedModel"]

_Messages = list[dict[str, Any]]


class ManualClock:
    """A `clock` that moves only when it is told to. By default it starts on 1 January 2030."""

    def __init__(self, start: float | datetime = 1_893_456_000.0) -> None:
        self._now = checked_time(start, "start")[0] if isinstance(start, datetime) else float(start)

    def __call__(self) -> float:
        return self._now

    def advance(self, seconds: float) -> None:
        self._now += seconds


class ScriptedModel:
    """An `llm` that gives these replies in order, and then the last one again.

    A reply is text, an exception to raise, or a function of the messages. `calls` holds what it
    was asked.
    """

    def __init__(self, *replies: str | Exception | Callable[[_Messages], str]) -> None:
        self.calls: list[_Messages] = []
        self._replies = replies or ("",)

    def __call__(self, messages: _Messages) -> str:
        reply = self._replies[min(len(self.calls), len(self._replies) - 1)]
        self.calls.append(messages)
        if isinstance(reply, Exception):
            raise reply
        return reply if isinstance(reply, str) else reply(messages)


class CuttableStore:
    """A `store` that can be cut off, to see what the application does in an outage.

    It wraps any other store, given as `Memory` takes it; by default SQLite in memory.
    """

    def __init__(self, store: str | os.PathLike[str] | Store | None = None) -> None:
        self._store = open_store(store)
        self._cut = False

    def cut(self) -> None:
        """From now on, every call fails without reaching the store."""
        self._cut = True

    def restore(self) -> None:
        self._cut = False

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._store, name)
        if name == "close" or not inspect.iscoroutinefunction(found):
            return found

        async def call(*args: Any, **kwargs: Any) -> Any:
            if self._cut:
                raise Unavailable("the store has been cut off")
            return await found(*args, **kwargs)

        return call
