"""Names for the points at which refmem reaches a server.

The race tests, the mutants and the simulator say where something happens by these names, as in
`store.before("commit_records", action)`. Only this file knows how a point is spelled in the ports,
so a change to the ports leaves all of them as they are.
"""

from collections.abc import Sequence
from typing import Any

_RENAMED = {
    "read": "read_log",
    "remove": "pop",
    "changes": "read_changes",
    "commit": "commit_records",
    "jobs": "list_jobs",
    "state": "read_state",
}


def points_of(method: str, arguments: Sequence[Any]) -> tuple[str, ...]:
    """The points that one call of a port passes. Most calls pass exactly one."""
    return (_RENAMED.get(method, method),)
