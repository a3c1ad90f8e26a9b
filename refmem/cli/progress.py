"""Progress on long work. It goes to standard error, so that it never mixes with results.

A terminal gets a bar that redraws itself, a log gets a line now and then, and work that ends
quickly shows nothing.
"""

import shutil
import sys
import time
from collections.abc import Callable
from typing import TextIO

from refmem.cli.output import printable

BAR_WIDTH = 20
TERMINAL_SECONDS = 0.2
LOG_SECONDS = 10.0


class Progress:
    """`with Progress("importing", total=120) as progress:`, then `progress.advance()`."""

    def __init__(
        self,
        label: str,
        total: int | None = None,
        *,
        stream: TextIO | None = None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.total = total
        self.done = 0
        self._label = printable(label)
        self._stream = stream or sys.stderr
        self._terminal = self._stream.isatty()
        self._clock = clock
        self._started = self._drawn = clock()
        self._width = 0

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *_: object) -> None:
        if self._width:
            print(f"\r{'':{self._width}}\r", end="", file=self._stream, flush=True)

    def advance(self, steps: int = 1) -> None:
        self.done += steps
        now = self._clock()
        if now - self._drawn < (TERMINAL_SECONDS if self._terminal else LOG_SECONDS):
            return
        self._drawn = now
        line = self._line(now - self._started)
        if self._terminal:
            line = line[
                : shutil.get_terminal_size().columns - 1
            ]  # a wrapped line cannot be redrawn
            self._width = max(self._width, len(line))
            print(f"\r{line:{self._width}}", end="", file=self._stream, flush=True)
        else:
            print(line, file=self._stream, flush=True)

    def _line(self, elapsed_seconds: float) -> str:
        if not self.total or not self.done:
            return f"{self._label} {self.done:,}"
        share = min(1.0, self.done / self.total)
        bar = "#" * int(share * BAR_WIDTH)
        minutes, seconds = divmod(round(elapsed_seconds / share - elapsed_seconds), 60)
        return (
            f"{self._label} [{bar:-<{BAR_WIDTH}}] {self.done:,}/{self.total:,}, "
            f"{minutes}:{seconds:02} left"
        )
