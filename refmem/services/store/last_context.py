"""The last context that this process built for each thread.

The model's reply is added next, and that `add` needs the context which led to it: a tool call
stores its prompt prefix (C6), signed reasoning stores its prefix hash, and an answer reinforces the
facts that it was shown (M4).

A last context is not a copy of anything in the store, and cannot be fetched again. So it survives
the evictions that only doubt a copy, and goes when its own thread or user is deleted.
"""

from dataclasses import dataclass
from typing import NamedTuple

from refmem.domain.context.builder import Built
from refmem.domain.scope import Scope
from refmem.services.store.cache import Cache, Slot


class LastContext(NamedTuple):
    built: Built | None = None  # None once the model has answered it
    incarnation: str = ""  # of the thread that it was built from
    fence: float = 0  # the user's, at that time
    budget: int = 0
    room: int = 0  # the part of the budget that was left for the window
    arguments: int = 0  # a hash of the caller's


NO_CONTEXT = LastContext()


@dataclass(eq=False)
class LastContexts:
    cache: Cache

    def get(self, scope: Scope, thread: str) -> LastContext:
        return self.cache.get((scope, "last context", thread)) or NO_CONTEXT

    def begin(self, scope: Scope, thread: str) -> Slot[LastContext]:
        """Call this before reading the thread, so that a deletion meanwhile voids `keep`."""
        return self.cache.slot((scope, "last context", thread))

    def keep(self, begun: Slot[LastContext], last: LastContext) -> None:
        self.cache.fill(begun, last, 16 * last.built.context.tokens if last.built else 0)

    def answered(self, scope: Scope, thread: str, last: LastContext) -> None:
        if last.built and (slot := self.begin(scope, thread)).value is last:
            self.keep(slot, last._replace(built=None))

    def erased(self, scope: Scope, fence: int) -> None:
        """Another process has erased this user. A context built since then may be in mid-turn."""
        for slot in self.cache.slots_of(scope):
            if isinstance(slot.value, LastContext) and slot.value.fence < fence:
                self.cache.fill(slot, None)
