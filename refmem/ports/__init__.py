"""What the services need from the outside world, as protocols.

The index, the models and the runtime are stable. The store's ports are provisional, and may change
between releases.

A call that cannot be answered raises `Unavailable`. No driver's exception gets out, and an outage
never looks like an empty result.

An adapter whose coroutines block instead of suspending sets `blocking = True`. `Memory` can drive
only such adapters, and `AsyncMemory` gives each of them threads of its own.

`properties/contracts` holds the tests that every implementation must pass.
"""

from typing import Protocol

from refmem.domain.errors import Unavailable
from refmem.domain.records import Filter, StoredRecord
from refmem.domain.scope import Scope
from refmem.ports.answers import Answers
from refmem.ports.directory import Directory
from refmem.ports.index import Match, VectorIndex
from refmem.ports.keys import Keys
from refmem.ports.locks import Locks
from refmem.ports.maintenance import Maintenance
from refmem.ports.meters import Meters
from refmem.ports.models import Embedder, Llm
from refmem.ports.queue import Queue
from refmem.ports.runtime import Runtime
from refmem.ports.store import UserData

__all__ = [
    "Embedder",
    "Filter",
    "Llm",
    "Match",
    "Runtime",
    "Scope",
    "Store",
    "StoredRecord",
    "Unavailable",
    "VectorIndex",
]


class Store(UserData, Queue, Locks, Answers, Directory, Meters, Keys, Maintenance, Protocol):
    """What `Memory` takes as its store: one server behind all of these ports.

    They belong to one server because a message must commit together with the jobs that it causes.
    """
