"""What a memory does between calls, in threads or in tasks.

The *worker* runs jobs. The *flusher* delivers buffered writes and watches for a failover; it is
separate so that a slow model cannot hold it up.
"""

import threading
from collections.abc import Awaitable, Callable
from contextlib import suppress

from refmem.api.drivers import step
from refmem.domain.errors import Unavailable
from refmem.services.assembly import Ports, Services

_REST_SECONDS = 0.5
_PAUSE_SECONDS = 0.01
_GIVE_WAY_SECONDS = 1.0


class Calls:
    """How many calls the application has made, roughly: enough to tell a pause."""

    count = 0


class Loop:
    """Something to do again and again. `do` says whether there may be more at once."""

    def __init__(self, name: str, ports: Ports, do: Callable[[], Awaitable[object]]) -> None:
        self.name = name
        self.stop_at: float | None = None  # once set, go on only while there is more, until then
        self._ports, self._do = ports, do
        self._failing = False

    async def run(self, rest: Callable[[], Awaitable[None]]) -> None:
        runtime = self._ports.runtime
        while self.stop_at is None or runtime.elapsed() < self.stop_at:
            stopping = self.stop_at is not None
            if await self.once():
                continue
            if stopping:
                return
            await rest()

    async def once(self) -> bool:
        try:
            more = bool(await self._do())
        except Exception as error:  # noqa: BLE001 - nobody is there to catch it, and it must go on
            if not self._failing and not (isinstance(error, Unavailable) and self.stop_at):
                self._ports.report("worker_paused", 1, None, error)
            self._failing = True
            return False
        self._failing = False
        return more


def resident_loop(services: Services, calls: Calls) -> Loop:
    """A worker that shares its interpreter with the application, and so gives way to it.

    An `add` that queues work is followed at once by a `context`, and then by a long wait for the
    model. So it waits for a pause in the calls, but never once the queue has fallen behind.
    """
    runtime, worker = services.ports.runtime, services.worker
    calls_seen, behind = 0, False

    async def work() -> bool:
        nonlocal calls_seen, behind
        until = runtime.elapsed() + _GIVE_WAY_SECONDS
        while not behind and calls_seen != calls.count and runtime.elapsed() < until:
            calls_seen = calls.count
            await runtime.sleep(_PAUSE_SECONDS)
        job = await worker.step()
        behind = job is not None and runtime.micros() - job.timestamp >= _GIVE_WAY_SECONDS * 1e6
        return job is not None

    return Loop("refmem-worker", services.ports, work)


def flusher_loop(services: Services, calls: Calls) -> Loop:
    return Loop("refmem-flusher", services.ports, services.store.flush_all)


class InThread:
    ended = False

    def __init__(self, loop: Loop) -> None:
        self._loop = loop
        self._woken = threading.Event()
        self._thread = threading.Thread(
            target=lambda: step(loop.run(self._rest)), name=loop.name, daemon=True
        )
        self._thread.start()

    def wake(self) -> None:
        self._woken.set()

    def stop(self, at: float) -> None:
        self._loop.stop_at = at
        self.wake()

    async def wait(self, seconds: float) -> None:
        if self._thread is not threading.current_thread():
            self._thread.join(seconds)

    async def _rest(self) -> None:
        self._woken.wait(_REST_SECONDS)
        self._woken.clear()


class InTask:
    def __init__(self, loop: Loop) -> None:
        import asyncio

        self._loop = loop
        self._woken = asyncio.Event()
        self._task = asyncio.create_task(loop.run(self._rest), name=loop.name)

    def wake(self) -> None:
        self._woken.set()

    def stop(self, at: float) -> None:
        self._loop.stop_at = at
        if not self._task.done():
            with suppress(RuntimeError):  # its loop has closed
                self._task.get_loop().call_soon_threadsafe(self.wake)

    async def wait(self, seconds: float) -> None:
        import asyncio

        if not self._task.done() and self._task.get_loop() is asyncio.get_running_loop():
            await asyncio.wait([self._task], timeout=seconds)
            self._task.cancel()

    @property
    def ended(self) -> bool:
        """True as well when the loop that it ran on has ended, as it does after `asyncio.run`."""
        return self._task.done() or self._task.get_loop().is_closed()

    async def _rest(self) -> None:
        import asyncio

        timer = asyncio.get_running_loop().call_later(_REST_SECONDS, self.wake)
        try:
            await self._woken.wait()
        finally:
            timer.cancel()
        self._woken.clear()
