"""One instance of the application. It times each call and notes what it was promised.

It holds a `Memory` or an `AsyncMemory`, and awaits whatever can be awaited, so that one workload
drives both.
"""

import inspect
import itertools
import random
from collections.abc import Callable
from multiprocessing.queues import SimpleQueue
from typing import Any

from chaos.real.app import REQUEST
from chaos.real.history import Call, Change, Contents, History, Mark, Owner, Place, marks_in
from chaos.real.stopwatch import Stopwatch
from refmem import Unavailable


class Client:
    def __init__(
        self, number: int, memory: Any, inbox: "SimpleQueue[Any]", neighbour: "SimpleQueue[Any]"
    ) -> None:
        self.number, self.memory = number, memory
        self.inbox, self.neighbour = inbox, neighbour
        self.history = History()
        self.round = 0
        self.chance = random.Random(number)
        self.stock: list[Any] = []  # whatever a workload keeps from one round to the next
        self._numbers = itertools.count(1)
        self._breaker_open = False

    def user(self, owner: Owner) -> Any:
        return self.memory.user(owner.user, tenant=owner.tenant)

    def thread(self, place: Place) -> Any:
        return self.user(place.owner).thread(place.thread)

    def mark(self, owner: Owner) -> Mark:
        return Mark(owner.tag, self.number, next(self._numbers))

    def expect(self, holds: object, complaint: str) -> None:
        if not holds:
            self.history.complaints.append(complaint)

    async def call(self, method: Callable[..., Any], *args: Any, **options: Any) -> Any:
        """The answer, or the `Unavailable` that was raised in its place."""
        watch = Stopwatch()
        try:
            answer = method(*args, **options)
            answer = await answer if inspect.isawaitable(answer) else answer
        except Unavailable as outage:
            answer = outage.with_traceback(None)
        seconds, queued = watch.stop()
        call = Call(
            method.__name__, watch.started, seconds, queued, _trouble(answer), self._breaker_open
        )
        self.history.calls.append(call)
        return answer

    async def watch_breaker(self, healthy: bool) -> None:
        """Between rounds, learn whether the next one starts with the breaker open."""
        report = None if healthy else self.memory.health()
        report = await report if inspect.isawaitable(report) else report
        self._breaker_open = report is not None and report["store"]["breaker"] == "open"

    async def read(self, owner: Owner, method: Callable[..., Any], *args: Any) -> Any:
        """A call whose answer must hold nothing of another user's. None in an outage."""
        answer = await self.call(method, *args)
        for mark in {mark for mark in marks_in(answer) if mark.tag != owner.tag}:
            self.history.leaks.append(f"{mark} was in {method.__name__}() of {owner}")
        return None if isinstance(answer, Unavailable) else answer

    async def write(
        self, contents: Contents, method: Callable[..., Any], *args: Any, **options: Any
    ) -> Any:
        answer = await self.call(method, *args, **options)
        self.history.writes.append(_change(contents, answer))
        return answer

    async def delete(self, contents: Contents, method: Callable[..., Any], *args: Any) -> Any:
        answer = await self.call(method, *args)
        self.history.deletions.append(_change(contents, answer))
        return answer

    async def say(self, place: Place, *turns: tuple[str, Mark], id: str | None = None) -> Any:
        """One `add`, of a message for each role and mark."""
        messages = [
            {"role": role, "content": (REQUEST if role == "user" else "Here is {}").format(mark)}
            for role, mark in turns
        ]
        return await self.write(traces(place, *turns), self.thread(place).add, messages, id=id)

    async def remember(self, owner: Owner, mark: Mark) -> Any:
        facts = {Place(owner, "facts"): [mark]}
        return await self.write(facts, self.user(owner).remember, f"Collects parcel {mark}")


def traces(place: Place, *turns: tuple[str, Mark]) -> dict[Place, list[Mark]]:
    """All that messages leave behind: themselves, their episodes, and a fact if the user spoke."""
    return {
        place: [mark for _, mark in turns],
        Place(place.owner, "episodes"): [mark for _, mark in turns],
        Place(place.owner, "facts"): [mark for role, mark in turns if role == "user"],
    }


def _trouble(answer: Any) -> str:
    if isinstance(answer, Unavailable):
        return str(answer)
    if getattr(answer, "pending", False):
        return "buffered"
    return ", ".join(f"degraded {part}" for part in getattr(answer, "degraded", ()))


def _change(contents: Contents, answer: Any) -> Change:
    if isinstance(answer, Unavailable):
        return Change(contents, "unknown" if answer.maybe_applied else "refused")
    if getattr(answer, "pending", False):
        return Change(contents, "buffered")
    return Change(contents, "stored", getattr(answer, "seq", None))
