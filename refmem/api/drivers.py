"""Two ways to run the services' coroutines: by stepping them, and on an event loop.

A coroutine that never suspends needs no event loop: one `send` runs it to its end. `Memory` is
that, over adapters that block. `AsyncMemory` awaits the same code, and gives each blocking call
a thread.
"""

import functools
import inspect
import random
import threading
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterator
from contextlib import AbstractContextManager
from typing import Any, TypeVar

from refmem.domain.errors import ConfigError

T = TypeVar("T")


def step(work: Awaitable[T]) -> T:
    """Run to its end a coroutine that never suspends."""
    steps = work.__await__()
    try:
        steps.send(None)
    except StopIteration as done:
        result: T = done.value
        return result
    steps.close()
    raise ConfigError("Memory was given an adapter that needs an event loop; use AsyncMemory")


def iterate(items: AsyncIterator[T]) -> Iterator[T]:
    while True:
        try:
            yield step(anext(items))
        except StopAsyncIteration:
            return


class SystemRuntime:
    """The `Runtime` port on the real machine."""

    def __init__(self, clock: Callable[[], float] | None, blocking: bool) -> None:
        self.now = time.time if clock is None else clock
        self.elapsed = time.monotonic
        self.blocking = blocking
        self.reseed()

    def reseed(self) -> None:
        # A generator of our own, because an application may seed the shared one.
        self._random = random.Random()

    def micros(self) -> int:
        return time.time_ns() // 1000

    def token(self) -> str:
        return f"{self._random.getrandbits(128):032x}"

    def mutex(self) -> AbstractContextManager[Any]:
        return threading.Lock()

    async def sleep(self, seconds: float) -> None:
        if self.blocking:
            time.sleep(seconds)
        else:
            import asyncio

            await asyncio.sleep(seconds)

    async def call(self, function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        """Call an application's function, which may block or may be a coroutine function."""
        if self.blocking or inspect.iscoroutinefunction(function):
            result = function(*args, **kwargs)
        else:
            import asyncio

            result = await asyncio.to_thread(function, *args, **kwargs)
        return await result if inspect.isawaitable(result) else result

    def adapt(self, adapter: Any) -> Any:
        """The adapter itself, or where it would block an event loop, a stand-in that does not."""
        needs_thread = not self.blocking and getattr(adapter, "blocking", False)
        return _InThread(adapter, self) if needs_thread else adapter


class _InThread:
    def __init__(self, adapter: Any, runtime: SystemRuntime) -> None:
        self._adapter = adapter
        self._runtime = runtime

    def __getattr__(self, name: str) -> Any:
        method = getattr(self._adapter, name)
        if not inspect.iscoroutinefunction(method):
            return method

        @functools.wraps(method)
        def call(*args: Any, **kwargs: Any) -> Coroutine[Any, Any, Any]:
            return self._runtime.call(lambda: step(method(*args, **kwargs)))

        return call
