"""Two ways to run the services' coroutines: by stepping them, and on an event loop.

A coroutine that never suspends needs no event loop: one `send` runs it to its end. `Memory` is
that, over adapters that block. `AsyncMemory` awaits the same code, and gives each blocking adapter
threads of its own, so that a slow model cannot keep the store waiting.
"""

import functools
import inspect
import random
import threading
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import AbstractContextManager
from contextvars import copy_context
from typing import TYPE_CHECKING, Any, TypeVar

from refmem.domain.errors import ConfigError

if TYPE_CHECKING:
    from concurrent.futures import ThreadPoolExecutor

T = TypeVar("T")

_WAITING_THREADS = 32  # at most, for each port; they start only as they are needed
_COMPUTING, _COMPUTING_THREADS = "compute", 4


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
        self.start_afresh()

    def start_afresh(self) -> None:
        """A forked child has none of its parent's threads, and must not repeat its tokens."""
        self._pools: dict[str, ThreadPoolExecutor] = {}  # by port: "store", "embedder" and so on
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

    async def compute(self, work: Callable[[], T]) -> T:
        return work() if self.blocking else await self._in_thread(_COMPUTING, work)

    async def call(self, port: str, function: Callable[..., Any], *args: Any) -> Any:
        """Call an application's function, which may block or may be a coroutine function."""
        if self.blocking or inspect.iscoroutinefunction(function):
            result = function(*args)
        else:
            result = await self._in_thread(port, lambda: function(*args))
        return await result if inspect.isawaitable(result) else result

    def adapt(self, port: str, adapter: Any) -> Any:
        """The adapter itself, or where it would block an event loop, a stand-in that does not."""
        needs_thread = not self.blocking and getattr(adapter, "blocking", False)
        return _InThread(port, adapter, self) if needs_thread else adapter

    def stop_threads(self) -> None:
        while self._pools:
            self._pools.popitem()[1].shutdown(wait=False)

    async def _in_thread(self, port: str, work: Callable[[], T]) -> T:
        import asyncio
        from concurrent.futures import ThreadPoolExecutor

        if not (pool := self._pools.get(port)):
            # Computing holds the interpreter's lock, so more threads would only slow the loop down.
            threads = _COMPUTING_THREADS if port == _COMPUTING else _WAITING_THREADS
            pool = self._pools.setdefault(port, ThreadPoolExecutor(threads, f"refmem-{port}"))
        return await asyncio.get_running_loop().run_in_executor(pool, copy_context().run, work)


class _InThread:
    def __init__(self, port: str, adapter: Any, runtime: SystemRuntime) -> None:
        self._port, self._adapter, self._runtime = port, adapter, runtime

    def __getattr__(self, name: str) -> Any:
        method = getattr(self._adapter, name)
        if not inspect.iscoroutinefunction(method):
            return method

        @functools.wraps(method)
        async def call(*args: Any, **kwargs: Any) -> Any:
            return await self._runtime.call(self._port, lambda: step(method(*args, **kwargs)))

        return call
