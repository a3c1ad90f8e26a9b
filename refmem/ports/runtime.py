"""The machine that the services run on."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, Protocol, TypeVar

T = TypeVar("T")


class Runtime(Protocol):
    """Time, sleep, randomness and locks: all that would make a service unrepeatable."""

    def now(self) -> float:
        """Epoch seconds. It governs expiry, decay and back-off, and may jump."""

    def micros(self) -> int:
        """The machine's own epoch microseconds, which order writes against deletions."""

    def elapsed(self) -> float:
        """Seconds that only ever rise, for deadlines."""

    def token(self) -> str:
        """32 random hex digits."""

    def mutex(self) -> AbstractContextManager[Any]:
        """A new lock for state that threads share. It is never held across an `await`."""

    async def sleep(self, seconds: float) -> None: ...

    async def compute(self, work: Callable[[], T]) -> T:
        """Do work that grows with the data, or that waits for a mutex, off any event loop."""
