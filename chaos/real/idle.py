"""An instance that writes just before a failover and then makes no call at all.

The clients under load would notice a new primary at their next call. This one has only its
background work to notice it.
"""

from contextlib import suppress

from chaos.real.app import App
from chaos.real.report import Report
from chaos.real.servers import wait_until
from refmem import Memory

_USERS = [f"idler {number}" for number in range(12)]  # some on each node of a cluster
_MESSAGE = {"role": "assistant", "content": "Goodbye."}


class IdleWriter:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._written: list[str] = []

    def write(self) -> None:
        for user in _USERS:
            self._memory.user(user).thread("last words").add(_MESSAGE)
            self._written.append(user)

    def check(self, report: Report, app: App) -> None:
        if not self._written:
            return
        with app.observer() as memory:

            def lost() -> int:
                logs = (memory.user(user).thread("last words").messages() for user in self._written)
                return sum(log != [_MESSAGE] for log in logs)

            with suppress(TimeoutError):
                wait_until(lambda: not lost(), "the idle writer's replay", 10)
            count = lost()
        claim = f"a writer that then sat idle lost {count} of its {len(self._written)} messages"
        report.expect(not count, claim)
