"""What lies between a process and a server: delay, and the ways in which one call can fail.

A call waits, lands as one atomic step, and waits again. Other tasks run during both waits.
"""

from __future__ import annotations

from collections.abc import Callable, Coroutine
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from chaos.simulator.history import Op
from chaos.simulator.model import NONSENSE
from chaos.simulator.scheduler import MS, SECOND, pause
from refmem.domain.errors import RefmemError, Unavailable

if TYPE_CHECKING:
    from chaos.simulator.world import Actor, World

_SLOW_MODEL = 3 * SECOND  # longer than a lease
_MODEL_FAULTS = ("slow_model", "nonsense")


class Cancelled(BaseException):
    """Stands in for `asyncio.CancelledError`."""


class Client:
    """One process's connection to a server. It has every call that the server has."""

    def __init__(self, world: World, name: str, server: Any) -> None:
        self._world, self._name, self._server = world, name, server

    def __getattr__(self, method: str) -> Callable[..., Coroutine[Any, Any, Any]]:
        call = self.__dict__[method] = partial(self._call, method)
        return call

    async def _call(self, method: str, *args: Any, **keywords: Any) -> Any:
        world, actor = self._world, self._world.actor
        op, slowness = actor.op, 50 if self._name == "model" else 1
        if not (fault := self._fault(actor)):
            await pause(slowness * actor.delay())
            answer = await self._land(op, method, args, keywords)
            await pause(slowness * actor.delay())
            return answer

        def strike() -> None:
            world.note(fault, f"{self._name}.{method}", op)

        async def land_anyway() -> None:
            with suppress(RefmemError):
                await self._land(op, method, args, keywords)

        await pause(actor.delay())
        lands_first = fault == "lost_reply" or actor.chance.random() < 0.5
        if fault == "nonsense":
            strike()
            return actor.chance.choice(NONSENSE)
        if fault in ("stall", "slow_model"):
            answer = await self._land(op, method, args, keywords) if lands_first else None
            strike()
            await pause(actor.step.ms * MS if fault == "stall" else _SLOW_MODEL)
            return answer if lands_first else await self._land(op, method, args, keywords)
        if fault == "late":
            op.last_landing = world.scheduler.time + actor.step.ms * MS + MS
            world.scheduler.start(land_anyway(), actor.step.ms * MS)
        elif fault != "refused" and lands_first:
            await land_anyway()
            await pause(actor.delay())
        strike()
        if fault == "killed":
            world.crash(actor.process)
            await pause(0)
        if fault == "cancelled":
            raise Cancelled
        raise Unavailable(f"the {self._name} did not answer", maybe_applied=fault != "refused")

    def _fault(self, actor: Actor) -> str:
        if actor.fault in _MODEL_FAULTS:
            due = self._name == "model"
        else:
            due = actor.calls == actor.step.fault_at
        actor.calls += 1
        if not due:
            return ""
        fault, actor.fault = actor.fault, ""
        return fault

    async def _land(
        self, op: Op, method: str, args: tuple[Any, ...], keywords: dict[str, Any]
    ) -> Any:
        answer = await getattr(self._server, method)(*args, **keywords)
        self._world.note("call", (self._name, method, args, answer), op)
        return answer


class StoreClient(Client):
    """Like a real client, it learns of a failover only when it next reaches the server."""

    default_ttl_seconds = None
    may_fail_over = True
    breaker = "closed"

    def __init__(self, world: World) -> None:
        super().__init__(world, "store", world.redis)
        self.generation = world.redis.generation

    async def _land(
        self, op: Op, method: str, args: tuple[Any, ...], keywords: dict[str, Any]
    ) -> Any:
        if not self._server.down:
            self.generation = self._server.generation
            self._world.observe(op, method, args)
        return await super()._land(op, method, args, keywords)


class EmbedderClient(Client):
    def __init__(self, world: World) -> None:
        super().__init__(world, "embedder", world.embedder)
        self.name, self.threshold = world.embedder.name, world.embedder.threshold
