"""What the stores that run the domain's rules have in common: SQLite, and the fake."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TypeVar

from refmem.domain.jobs import Job
from refmem.domain.scope import Scope
from refmem.domain.store.fences import WriteToken
from refmem.domain.store.queue import failed
from refmem.domain.store.rows import Decision, Effects, Lookups
from refmem.ports.store import Command, Query

R = TypeVar("R")
Rule = Callable[[Lookups], Decision[R]]


class RuleStore(ABC):
    """Such a store supplies the lookups and applies the effects, and decides nothing itself."""

    blocking = True

    @abstractmethod
    def run(self, scope: Scope, rule: Rule[R], epoch: int | None = None, writes: bool = True) -> R:
        """Run a rule and apply its effects, atomically. `writes=False` hints that it has none."""

    async def read(self, query: Query[R], epoch: int) -> R:
        return self.run(query.scope, query.decide, epoch, writes=False)

    async def write(self, command: Command[R], token: WriteToken) -> R:
        return self.run(command.scope, lambda found: command.decide(found, token), token.epoch)

    async def finish(self, job: Job, epoch: int) -> None:
        self.run(job.scope, lambda found: (None, Effects(drop_jobs=[job.id])), epoch)

    async def fail(self, job: Job, error: str, retry_at: float | None) -> None:
        self.run(job.scope, lambda found: (None, failed(found, job.id, error, retry_at)))
