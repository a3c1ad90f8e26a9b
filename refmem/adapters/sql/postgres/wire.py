"""All that differs between blocking and asyncio: psycopg's classes, and how to wait.

The blocking wire's coroutines never suspend, so they run without an event loop.
"""

import asyncio
import inspect
import os
import select
import sys
import threading
import time
from collections.abc import Callable, Coroutine, Hashable
from contextlib import suppress
from typing import Any, Protocol, TypeVar

import psycopg
import psycopg_pool

from refmem.adapters.sql.postgres.pipeline import Pipeline

T = TypeVar("T")
Steps = Coroutine[Any, Any, T]


class Connection:
    """What refmem adds to psycopg's two classes of connection."""

    line: Pipeline  # psycopg has a method named `pipeline`
    pgconn: psycopg.pq.abc.PGconn
    closed: Any
    close: Callable[[], Any]


Opener = Callable[[], Steps[Connection]]
Closer = Callable[[], Steps[None]]


class Keeper(Protocol):
    """Closes a pool that the application has not closed."""

    def close_soon(self) -> None:
        """Any thread may call this, in any process."""

    def dismiss(self) -> None:
        """The pool is being closed already."""


class Wire(Protocol):
    blocking: bool

    def owner(self) -> Hashable:
        """Connections made under one owner must not be used under another."""

    def has_ended(self, owner: Any) -> bool: ...

    def gate(self, size: int) -> Any:
        """A semaphore. As with the pool and its connections, pass its results to `resolved`."""

    async def pool(self, opener: Opener, **options: Any) -> Any:
        """One of psycopg's pools, which gets its connections from `opener`."""

    def keeper(self, close: Closer) -> Keeper: ...
    async def shielded(self, steps: Steps[T], undo: Callable[[T], Steps[None]] | None = None) -> T:
        """Finish `steps` even if the caller is cancelled. `undo` then gets the unwanted result."""

    async def connect(self, parameters: dict[str, Any]) -> Connection: ...
    async def wait(self, socket: int, writing: bool, seconds: float) -> bool: ...
    async def sleep(self, seconds: float) -> None: ...


async def resolved(result: Any) -> Any:
    """The result of a call to either kind of psycopg's objects."""
    return await result if inspect.iscoroutine(result) else result


def run_blocking(steps: Steps[T]) -> T:
    try:
        steps.send(None)
    except StopIteration as done:
        result: T = done.value
        return result
    raise RuntimeError("a blocking coroutine was suspended")


def is_ready(socket: int, writing: bool = False, seconds: float = 0.0) -> bool:
    # Windows lacks `poll`. Elsewhere it is needed, because `select` fails on high socket numbers.
    if not hasattr(select, "poll"):
        return any(select.select([socket], [socket] * writing, [socket], seconds))
    poll = select.poll()
    poll.register(socket, select.POLLIN | (select.POLLOUT if writing else 0))
    return bool(poll.poll(seconds * 1000))


class _BlockingConnection(psycopg.Connection[Any], Connection):
    @classmethod
    def connect(cls, conninfo: str = "", **options: Any) -> Any:
        """This is what the pool calls."""
        return run_blocking(options["opener"]())

    @classmethod
    def open(cls, parameters: dict[str, Any]) -> Connection:
        return super().connect(**parameters, autocommit=True)


class _BlockingPool(psycopg_pool.ConnectionPool[Any]):
    def __del__(self) -> None:
        """psycopg's would wait for the pool's threads, which a forked or exiting process lacks."""


class _BlockingKeeper:
    def __init__(self, close: Closer) -> None:
        self._close, self._pid = close, os.getpid()

    def close_soon(self) -> None:
        # The collector may call this on a thread of the pool's, which cannot wait for itself.
        if self._pid == os.getpid():
            with suppress(RuntimeError):
                run_blocking(self._close())

    def dismiss(self) -> None:
        pass


class BlockingWire:
    blocking = True

    def owner(self) -> Hashable:
        return os.getpid()

    def has_ended(self, owner: int) -> bool:
        return owner != os.getpid()

    def gate(self, size: int) -> Any:
        return threading.Semaphore(size)

    async def pool(self, opener: Opener, **options: Any) -> Any:
        kind, arguments = _BlockingConnection, {"opener": opener}
        return _BlockingPool(connection_class=kind, kwargs=arguments, open=True, **options)

    def keeper(self, close: Closer) -> Keeper:
        return _BlockingKeeper(close)

    async def shielded(self, steps: Steps[T], undo: Callable[[T], Steps[None]] | None = None) -> T:
        return await steps

    async def connect(self, parameters: dict[str, Any]) -> Connection:
        return _BlockingConnection.open(parameters)

    async def wait(self, socket: int, writing: bool, seconds: float) -> bool:
        return is_ready(socket, writing, seconds)

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)


class _AsyncioConnection(psycopg.AsyncConnection[Any], Connection):
    @classmethod
    async def connect(cls, conninfo: str = "", **options: Any) -> Any:
        """This is what the pool calls."""
        return await options["opener"]()

    @classmethod
    async def open(cls, parameters: dict[str, Any]) -> Connection:
        return await super().connect(**parameters, autocommit=True)


class _AsyncioKeeper:
    """A task that closes the pool when it is cancelled, as it is at the end of `asyncio.run`.

    The pool's own tasks can miss their cancellation, and would then keep the loop from ending.
    """

    def __init__(self, close: Closer) -> None:
        self._dismissed, self._pid = asyncio.Event(), os.getpid()
        self._task = asyncio.create_task(self._keep(close), name="refmem-postgres")

    async def _keep(self, close: Closer) -> None:
        try:
            await self._dismissed.wait()
        except asyncio.CancelledError:
            await close()
            raise

    def close_soon(self) -> None:
        if self._pid == os.getpid():
            with suppress(RuntimeError):  # Its loop has closed.
                self._task.get_loop().call_soon_threadsafe(self._task.cancel)

    def dismiss(self) -> None:
        self._dismissed.set()


async def _undo_when_done(task: asyncio.Task[T], undo: Callable[[T], Steps[None]] | None) -> None:
    await asyncio.wait([task])
    if not (task.cancelled() or task.exception()) and undo:
        await undo(task.result())


class AsyncioWire:
    blocking = False

    def __init__(self) -> None:
        self._tasks: set[asyncio.Task[Any]] = set()  # The event loop holds tasks only weakly.

    def owner(self) -> Hashable:
        return os.getpid(), asyncio.get_running_loop()

    def has_ended(self, owner: tuple[int, asyncio.AbstractEventLoop]) -> bool:
        return owner[0] != os.getpid() or owner[1].is_closed()

    def gate(self, size: int) -> Any:
        return asyncio.Semaphore(size)

    async def pool(self, opener: Opener, **options: Any) -> Any:
        pool = psycopg_pool.AsyncConnectionPool(
            connection_class=_AsyncioConnection, kwargs={"opener": opener}, open=False, **options
        )
        await pool.open()
        return pool

    def keeper(self, close: Closer) -> Keeper:
        return _AsyncioKeeper(close)

    async def shielded(self, steps: Steps[T], undo: Callable[[T], Steps[None]] | None = None) -> T:
        task = self._start(steps)
        try:
            if not task.done():
                await asyncio.wait([task])  # Unlike `await task`, this passes no cancellation on.
        except asyncio.CancelledError:
            self._start(_undo_when_done(task, undo))
            raise
        return task.result()

    def _start(self, steps: Steps[T]) -> asyncio.Task[T]:
        loop = asyncio.get_running_loop()
        if sys.version_info >= (3, 12):  # Steps that need not wait then cost no turn of the loop.
            task = asyncio.Task(steps, loop=loop, eager_start=True)
        else:
            task = loop.create_task(steps)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def connect(self, parameters: dict[str, Any]) -> Connection:
        return await _AsyncioConnection.open(parameters)

    async def wait(self, socket: int, writing: bool, seconds: float) -> bool:
        loop = asyncio.get_running_loop()
        woken: asyncio.Future[bool] = loop.create_future()

        def wake(ready: bool) -> None:
            if not woken.done():
                woken.set_result(ready)

        timer = loop.call_later(seconds, wake, False)
        loop.add_reader(socket, wake, True)
        if writing:
            loop.add_writer(socket, wake, True)
        try:
            # If it was the event loop that stalled, the reply is there already.
            return await woken or is_ready(socket, writing)
        finally:
            timer.cancel()
            loop.remove_reader(socket)
            if writing:
                loop.remove_writer(socket)

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)
