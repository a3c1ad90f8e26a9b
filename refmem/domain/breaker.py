"""A circuit breaker (O1): once a server keeps failing, stop waiting for it.

Closed, every call goes through. Open, calls are refused at once, except for one probe after each
pause. A success closes it. Threads may share one without a lock: a race costs one extra probe.
"""

from dataclasses import dataclass
from typing import Literal


@dataclass
class Breaker:
    failures_to_open: int = 2
    pause_seconds: float = 1.0
    _failures: int = 0
    _probe_at: float = 0.0

    @property
    def state(self) -> Literal["closed", "open"]:
        return "open" if self._failures >= self.failures_to_open else "closed"

    def allows(self, now: float) -> bool:
        if self._failures < self.failures_to_open:
            return True
        if now < self._probe_at:
            return False
        self._probe_at = now + self.pause_seconds
        return True

    def succeeded(self) -> None:
        self._failures = 0

    def failed(self, now: float) -> None:
        self._failures += 1
        self._probe_at = now + self.pause_seconds
