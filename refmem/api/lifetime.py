"""A memory from its first use to `close`: what its handles share, and what a fork must not."""

import os
import weakref
from collections.abc import Callable, Sequence

from refmem.api.background import InTask, InThread, Loop, resident_loop
from refmem.api.drivers import SystemRuntime
from refmem.domain.errors import Unavailable
from refmem.services import health
from refmem.services.engine import Engine


class Lifetime:
    def __init__(
        self, engine: Engine, runtime: SystemRuntime, loops: Sequence[Callable[[Engine], Loop]]
    ) -> None:
        self.idle_engine = engine
        self._runtime, self._chores = runtime, loops
        self._running: list[InThread | InTask] = []
        self._started = self._closed = False
        _open.add(self)
        # The threads hold only the engine, so a memory that is dropped unclosed can stop them.
        weakref.finalize(self, _stop, self._running, 0.0)

    @property
    def engine(self) -> Engine:
        """The engine, with its background work running. Every call comes through here."""
        if not self._started or (self._running and self._running[0].ended):
            self._start()
        self.idle_engine.calls += 1
        return self.idle_engine

    async def close(self) -> None:
        if self._closed:
            return
        engine = self.idle_engine
        deadline = engine.runtime.elapsed() + engine.limits.close_seconds
        with engine.mutex:
            self._closed, self._started = True, False
            running, self._running[:] = list(self._running), []
        try:
            _stop(running, deadline)
            for each in running:
                await each.wait(max(deadline - engine.runtime.elapsed(), 0.0))
            await health.close(engine, deadline)
        except BaseException:
            self._closed = False  # it still holds writes, so it stays usable
            raise

    def _start(self) -> None:
        engine = self.idle_engine
        with engine.mutex:
            if self._closed:
                raise Unavailable("this memory has been closed")
            if self._started and not any(each.ended for each in self._running):
                return
            _stop(self._running, 0.0)
            runner = InThread if self._runtime.blocking else InTask
            self._running[:] = [runner(loop(engine)) for loop in self._chores]
            if resident_loop in self._chores:
                engine.wake = self._running[self._chores.index(resident_loop)].wake
            self._started = True

    def _after_fork(self) -> None:
        self._runtime.reseed()
        self.idle_engine.start_afresh()
        self._running.clear()
        self._started = False


def _stop(running: list[InThread | InTask], deadline: float) -> None:
    for each in running:
        each.stop(deadline)


def _after_fork() -> None:
    for lifetime in list(_open):
        lifetime._after_fork()


_open: weakref.WeakSet[Lifetime] = weakref.WeakSet()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
