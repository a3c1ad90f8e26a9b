"""This process's copies of threads and records, bounded in bytes, least recently used out first.

A copy is never trusted: each use asks the store what has changed since. Only an outage serves one
as it is.
"""

from collections import OrderedDict
from contextlib import AbstractContextManager
from typing import Any

from refmem.domain.scope import Scope

Key = tuple[Scope, str | None]  # a thread's id, or None for the user's records

_ENTRY_BYTES = 1024
_MAX_MARKS = 1024


class Cache:
    def __init__(self, max_bytes: int, mutex: AbstractContextManager[Any]) -> None:
        self.size_bytes = 0
        self.deletions = 0  # read this before asking the store, and hand it to `put`
        self._max_bytes = max_bytes
        self._mutex = mutex
        self._copies: OrderedDict[Key, tuple[Any, int]] = OrderedDict()
        self._keys: dict[Scope, set[Key]] = {}
        self._marks: OrderedDict[Scope | Key, int] = OrderedDict()  # `deletions` at each one's last
        self._oldest_mark = 0  # stands in for those who have none

    def get(self, key: Key) -> Any:
        found = self._copies.get(key)
        return found[0] if found else None

    def put(self, key: Key, copy: Any, size_bytes: int, deletions: int) -> None:
        """Keep a copy, unless something of its user's was deleted while it was on its way."""
        size_bytes += _ENTRY_BYTES
        with self._mutex:
            if deletions != self.deletions and self.deleted_since(key, deletions):
                return
            if size_bytes > self._max_bytes:
                self._remove(key)
                return
            if old := self._copies.pop(key, None):
                self.size_bytes -= old[1]
            else:
                self._keys.setdefault(key[0], set()).add(key)
            self._copies[key] = (copy, size_bytes)
            self.size_bytes += size_bytes
            while self.size_bytes > self._max_bytes:
                self._remove(next(iter(self._copies)))

    def deleted_since(self, key: Key, deletions: int) -> bool:
        marks = self._marks
        return max(marks.get(key[0], 0), marks.get(key, 0), self._oldest_mark) > deletions

    def expire(self, key: Key) -> None:
        """Drop one copy. Unlike a deletion, this casts no doubt on others that are on their way."""
        with self._mutex:
            self._mark(key)
            self._remove(key)

    def drop(self, key: Key) -> None:
        with self._mutex:
            self._mark(key[0])
            self._remove(key)

    def drop_user(self, scope: Scope) -> None:
        with self._mutex:
            self._mark(scope)
            for key in list(self._keys.get(scope, ())):
                self._remove(key)

    def supersede(self, key: Key, deletions: int, *, whole_user: bool) -> int:
        """Drop a copy, or all of its user's, and return the `deletions` to keep its successor by.

        They are brought past this drop, unless another deletion has overtaken the caller.
        """
        overtaken = self.deleted_since(key, deletions)
        if whole_user:
            self.drop_user(key[0])
        else:
            self.expire(key)
        return deletions if overtaken else self.deletions

    def _mark(self, what: Scope | Key) -> None:
        self.deletions += 1
        self._marks[what] = self.deletions
        self._marks.move_to_end(what)
        if len(self._marks) > _MAX_MARKS:
            self._oldest_mark = next(iter(self._marks.values()))
            self._marks.popitem(last=False)

    def _remove(self, key: Key) -> None:
        if old := self._copies.pop(key, None):
            self.size_bytes -= old[1]
            self._keys[key[0]].remove(key)
            if not self._keys[key[0]]:
                del self._keys[key[0]]
