"""Names for the points at which refmem reaches a server.

The race tests, the mutants and the simulator say where something happens by these names, as in
`store.before("commit_records", action)`. Only this file knows how a point is spelled in the ports,
so a change to the ports leaves all of them as they are.
"""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any

from refmem.domain.scope import ThreadKey
from refmem.domain.store.reading import ReadTurn


def points_of(method: str, arguments: Sequence[Any]) -> tuple[str, ...]:
    """The points that one call of a port passes. Most calls pass exactly one.

    A query or a command is a point of its own, named after its class: `ReadLog` is "read_log".
    """
    return _points(type(arguments[0]).__name__) if method in ("read", "write") else (method,)


def thread_of(method: str, arguments: Sequence[Any]) -> ThreadKey | None:
    """The thread that a call is about, if it is about one."""
    if method not in ("read", "write"):
        return None
    call = arguments[0].log if isinstance(arguments[0], ReadTurn) else arguments[0]
    return ThreadKey(call.scope, call.thread) if hasattr(call, "thread") else None


@cache
def _points(kind: str) -> tuple[str, ...]:
    if kind == ReadTurn.__name__:
        return "read_log", "read_changes"
    return (re.sub("(?<!^)(?=[A-Z])", "_", kind).lower(),)
