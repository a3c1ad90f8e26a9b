"""The SQL that both databases run, and the little that each of them fills in.

A statement has "?" for each argument, and no value is ever pasted into one. Where the databases
differ it has one of these names in braces:

- `of_thread` picks a thread's messages or events, and `thread_columns` and `thread_values` insert
  one. The first two arguments are then the owner and the thread's name.
- `for_update` keeps workers from claiming a job while a command decides about it.
- `next_job` ends a statement that picks the oldest of some jobs, and holds it.
- `try_lock` is a whole statement, which says whether it got a named lock without waiting.
- `size` reads the bytes of a message, if possible without reading the message.
- `metadata` reads a message's metadata, and the statement `set_metadata` stores it.
- `created` and `updated` read a thread's times, and `is_old` whether refmem 0.1 left them out.
- `share_lock` is a whole statement, which keeps an owner's rows as they are until the commit.
- `count_dropped` is a whole statement, which takes an owner and a number of messages to add to
  `StoreStatus.dropped`. `dropped` reads that total.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any, Protocol, TypeVar

from refmem.domain.scope import Scope, digest

R = TypeVar("R")
Row = Sequence[Any]
Statement = tuple[str, tuple[Any, ...]]


class Reader(Protocol):
    """The database, as one transaction sees it."""

    def rows(self, sql: str, *arguments: object) -> Sequence[Row]: ...

    def rows_by_key(self, sql: str, owner: str, keys: Sequence[str]) -> Sequence[Row]:
        """The row of each key that has one. `sql` selects the key first, and ends with "= ?"."""


# A transaction reads, and then gives its result and its changes. It must do nothing else, because
# PostgreSQL's store runs it several times to learn what it reads.
Transaction = Callable[[Reader], tuple[R, Iterable[Statement]]]


def owner_of(scope: Scope) -> str:
    """Rows are owned by a digest, so that the mark of an erasure does not name its user."""
    return digest(*scope)


def put(table: str, key: dict[str, str], **columns: object) -> Statement:
    """Insert a row, or update the one that has this key."""
    return _upsert(table, tuple(key), tuple(columns)), (*key.values(), *columns.values())


@cache
def _upsert(table: str, key: tuple[str, ...], columns: tuple[str, ...]) -> str:
    names, updates = key + columns, [f"{name} = excluded.{name}" for name in columns]
    return (
        f"INSERT INTO {table} ({', '.join(names)}) VALUES ({', '.join('?' * len(names))})"
        f" ON CONFLICT ({', '.join(key)}) DO UPDATE SET {', '.join(updates)}"
    )
