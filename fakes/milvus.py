"""A stand-in for Milvus: exact search in one partition per user, with a real index's faults.

It searches in plain Python, or with FAISS when asked. Either way the filter comes first (I3).
"""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from refmem.domain.errors import ConfigError, Unavailable
from refmem.domain.records import EPISODE, Filter, StoredRecord
from refmem.domain.scope import Scope
from refmem.domain.vectors import nearest
from refmem.ports import Match

Partitions = dict[Scope, dict[str, StoredRecord]]


class FakeMilvus:
    blocking = True

    def __init__(self, *, faiss: bool = False) -> None:
        self.partitions: Partitions = {}
        self.down = False
        self.corrupted = False
        self._nearest = _nearest_by_faiss if faiss else nearest
        self._stale: Partitions | None = None
        self._vector_bytes = 0
        self._lock = threading.Lock()

    def cut(self) -> None:
        """Start an outage: every call raises `Unavailable` until `restore`."""
        self.down = True

    def restore(self) -> None:
        self.down = False

    def lag(self) -> None:
        """Answer searches as of this moment until `catch_up`. Writes still land."""
        with self._lock:
            self._stale = {scope: dict(held) for scope, held in self.partitions.items()}

    def catch_up(self) -> None:
        self._stale = None

    def corrupt(self) -> None:
        """Damage the index, so that nothing but `reset` works."""
        self.corrupted = True

    async def upsert(self, scope: Scope, records: Sequence[StoredRecord]) -> None:
        with self._command():
            if records:
                self._vector_bytes = self._checked_size([each.vector or b"" for each in records])
                self.partitions.setdefault(scope, {}).update((each.id, each) for each in records)

    async def search(self, scope: Scope, vector: bytes, k: int, only: Filter) -> list[Match]:
        with self._command():
            self._checked_size([vector])
            visible = self.partitions if self._stale is None else self._stale
            accepted = [each for each in visible.get(scope, {}).values() if only.accepts(each)]
        found = self._nearest(vector, [each.vector or b"" for each in accepted], k)
        return [_match(accepted[position], cosine) for position, cosine in found]

    async def delete(self, scope: Scope, ids: Sequence[str]) -> None:
        with self._command():
            for id in ids:
                self.partitions.get(scope, {}).pop(id, None)

    async def erase(self, scope: Scope, stamp: int) -> None:
        with self._command():
            held = self.partitions.get(scope, {})
            self.partitions[scope] = {id: each for id, each in held.items() if each.stamp > stamp}

    async def reset(self) -> None:
        with self._command(repairs=True):
            self.partitions, self._stale, self._vector_bytes = {}, None, 0
            self.corrupted = False

    async def ping(self) -> None:
        with self._command():
            pass

    async def close(self) -> None:
        """The data stays, as on a server, so that another `Memory` can open it."""

    @contextmanager
    def _command(self, repairs: bool = False) -> Iterator[None]:
        with self._lock:
            if self.down:
                raise Unavailable("the fake Milvus is cut off; call restore()")
            if self.corrupted and not repairs:
                raise Unavailable("the fake Milvus index is corrupt; reindex to rebuild it")
            yield

    def _checked_size(self, vectors: Sequence[bytes]) -> int:
        size = self._vector_bytes or len(vectors[0])
        if any(len(vector) != size for vector in vectors):
            raise ConfigError(f"the index holds {size // 4} dimensions; reindex to change that")
        return size


def _match(record: StoredRecord, cosine: float) -> Match:
    copy = None if record.type == EPISODE else record._replace(vector=None)
    return Match(record.id, cosine, copy)


def _nearest_by_faiss(query: bytes, vectors: Sequence[bytes], k: int) -> list[tuple[int, float]]:
    import faiss
    import numpy

    if not (vectors and k):
        return []
    index = faiss.IndexFlatIP(len(query) // 4)
    index.add(numpy.frombuffer(b"".join(vectors), "<f4").reshape(len(vectors), -1))
    cosines, positions = index.search(numpy.frombuffer(query, "<f4")[None], min(k, len(vectors)))
    return list(zip(positions[0].tolist(), cosines[0].tolist(), strict=True))
