"""Times a call, and says how much of that the machine's other work is to blame for."""

import threading
import time
from contextlib import suppress


class Stopwatch:
    def __init__(self) -> None:
        self._queued = _queued_seconds()
        self.started, self._computed = time.monotonic(), time.thread_time()

    def stop(self) -> tuple[float, float]:
        """The seconds that have passed, and those of them that went on waiting for a CPU.

        Every thread's wait counts, because a background thread may hold the GIL through its own.
        Waits can overlap, so they never excuse the time that this thread spent computing.
        """
        computed, seconds = time.thread_time() - self._computed, time.monotonic() - self.started
        queued = sum(now - self._queued.get(id, now) for id, now in _queued_seconds().items())
        return seconds, min(queued, max(seconds - computed, 0.0))


def _queued_seconds() -> dict[int | None, float]:
    """How long each thread has been ready to run without a CPU. Only Linux says."""
    queued = {}
    for thread in threading.enumerate():
        path = f"/proc/self/task/{thread.native_id}/schedstat"
        with suppress(OSError), open(path, "rb", buffering=0) as counts:
            queued[thread.native_id] = int(counts.read(100).split()[1]) / 1e9
    return queued
