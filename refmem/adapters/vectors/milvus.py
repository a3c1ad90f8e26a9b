"""The vector index on Milvus: one collection, partitioned by user.

- Every read is Strong. By default a server misses fresh rows and returns deleted ones.
- A row is deleted and then inserted. A second insert alone leaves two rows, and Milvus 2.3's
  upsert ignores the partition key, which puts the row where no search for its user looks.
- `erase` reads keys, deletes them and reads again until none is left, so it returns only once
  the rows are seen to be gone (E3).
- A server gets HNSW. Lite gets exact search: its HNSW walks everyone's graph and gives up early,
  and so loses the rows of a user who has few (I3).
- Another process may drop or rebuild the collection, and a restart unloads it. So what this one
  knows of it is forgotten at any failure.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from refmem.adapters.vectors.milvus_connection import Connection, parse_url
from refmem.adapters.vectors.milvus_sdk import DataType, MilvusException
from refmem.adapters.vectors.rows import (
    FORMAT,
    MAX_COPY_BYTES,
    RETURNED,
    check_dimension,
    key_of,
    match_of,
    row_of,
)
from refmem.domain.errors import ConfigError
from refmem.domain.records import Filter, StoredRecord
from refmem.domain.scope import MAX_ID_BYTES, Scope, digest
from refmem.domain.vectors import unpack
from refmem.ports import Match

ROWS_PER_CALL = 256  # with the longest copies, a quarter of the 64 MB that a server takes
MAX_LIMIT = 16_384  # a server refuses more
BUILD_SECONDS = 60.0  # to create or drop the collection, which no turn waits for

T = TypeVar("T")


class MilvusIndex:
    blocking = True

    def __init__(self, url: str) -> None:
        address = parse_url(url)
        self._connection = Connection(address)
        self._name = f"{address.prefix}_{FORMAT}"
        self._seconds = address.timeout_seconds
        self._dimension = 0  # of the collection, once it is known to be loaded

    async def upsert(self, scope: Scope, records: Sequence[StoredRecord]) -> None:
        vectors = [record.vector for record in records]
        newest = {record.id: record for record in records}
        rows = [{"key": key_of(scope, id), **row_of(scope, each)} for id, each in newest.items()]

        def write(client: Any, dimension: int) -> None:
            check_dimension(dimension, vectors)
            for page in _pages(rows):
                self._delete(client, [row["key"] for row in page])
                client.insert(self._name, page, timeout=self._seconds)

        if rows:
            self._on_collection(write, writes=True, creates=len(rows[0]["vector"]))

    async def search(self, scope: Scope, vector: bytes, k: int, only: Filter) -> list[Match]:
        limit = min(k, MAX_LIMIT)

        def read(client: Any, dimension: int) -> list[Match]:
            check_dimension(dimension, [vector])
            (hits,) = client.search(
                self._name,
                [list(unpack(vector))],
                filter=_expression(scope, only),
                limit=limit,
                output_fields=list(RETURNED),
                search_params={"metric_type": "COSINE", "params": {"ef": max(limit, 128)}},
                consistency_level="Strong",
                timeout=self._seconds,
            )
            # With COSINE, Milvus's "distance" is the similarity.
            return [match_of(hit["entity"], hit["distance"]) for hit in hits]

        return (self._on_collection(read) or []) if k > 0 else []

    async def delete(self, scope: Scope, ids: Sequence[str]) -> None:
        keys = [key_of(scope, id) for id in ids]
        if keys:
            self._on_collection(lambda client, _: self._delete(client, keys), writes=True)

    async def erase(self, scope: Scope, stamp: int) -> None:
        def drain(client: Any, _: int) -> None:
            while rows := client.query(
                self._name,
                filter=f'scope == "{digest(*scope)}" and stamp <= {stamp:d}',
                output_fields=["key"],
                limit=4 * ROWS_PER_CALL,
                consistency_level="Strong",
                timeout=self._seconds,
            ):
                self._delete(client, [row["key"] for row in rows])

        self._on_collection(drain, writes=True)

    async def reset(self) -> None:
        self._dimension = 0
        with self._connection.client(writes=True, insists=True) as client:
            client.drop_collection(self._name, timeout=BUILD_SECONDS)

    async def ping(self) -> None:
        self._dimension = 0
        self._on_collection(lambda client, _: None)

    async def close(self) -> None:
        self._dimension = 0
        self._connection.close()

    def _delete(self, client: Any, keys: list[str]) -> None:
        for page in _pages(keys):
            client.delete(self._name, ids=page, timeout=self._seconds)

    def _on_collection(
        self, act: Callable[[Any, int], T], writes: bool = False, creates: int = 0
    ) -> T | None:
        """None where there is no collection, unless `creates` gives the dimension of a new one."""
        with self._connection.client(writes=writes) as client:
            if known := self._dimension:
                try:
                    return act(client, known)
                except Exception as error:
                    self._dimension = 0
                    if not _may_be_out_of_date(error):
                        raise
            self._dimension = known = self._load(client, creates)
            return act(client, known) if known else None

    def _load(self, client: Any, creates: int) -> int:
        if not client.has_collection(self._name, timeout=self._seconds):
            if not creates:
                return 0
            self._create(client, creates)
        # Apart from `_create`, so that a process that died between the two is made up for.
        if not client.list_indexes(self._name, timeout=self._seconds):
            self._create_index(client)
        client.load_collection(self._name, timeout=BUILD_SECONDS if creates else self._seconds)
        fields = client.describe_collection(self._name, timeout=self._seconds)["fields"]
        return next(int(each["params"]["dim"]) for each in fields if each["name"] == "vector")

    def _create(self, client: Any, dimension: int) -> None:
        schema = client.create_schema()
        schema.add_field("key", DataType.VARCHAR, max_length=32, is_primary=True)
        schema.add_field("scope", DataType.VARCHAR, max_length=32, is_partition_key=True)
        schema.add_field("id", DataType.VARCHAR, max_length=MAX_ID_BYTES)
        schema.add_field("stamp", DataType.INT64)
        for name in "status", "kind", "namespace":
            schema.add_field(name, DataType.VARCHAR, max_length=32)
        for name in "created", "expires":
            schema.add_field(name, DataType.DOUBLE)
        schema.add_field("copy", DataType.VARCHAR, max_length=MAX_COPY_BYTES)
        schema.add_field("vector", DataType.FLOAT_VECTOR, dim=dimension)
        try:
            client.create_collection(
                self._name, schema=schema, consistency_level="Strong", timeout=BUILD_SECONDS
            )
        except MilvusException:
            if not client.has_collection(self._name, timeout=self._seconds):
                raise  # otherwise another writer was first

    def _create_index(self, client: Any) -> None:
        index = client.prepare_index_params()
        if "lite" in client.get_server_version(timeout=self._seconds):
            index.add_index("vector", "FLAT", metric_type="COSINE")
        else:
            graph = {"M": 16, "efConstruction": 200}
            index.add_index("vector", "HNSW", metric_type="COSINE", params=graph)
        try:
            client.create_index(self._name, index, timeout=BUILD_SECONDS)
        except MilvusException:
            if not client.list_indexes(self._name, timeout=self._seconds):
                raise


def _may_be_out_of_date(error: Exception) -> bool:
    """Whether Milvus answered and disagreed. gRPC's own codes, for no answer, are not numbers."""
    answered = isinstance(error, MilvusException) and isinstance(error.code, int)
    return answered or isinstance(error, ConfigError)


def _expression(scope: Scope, only: Filter) -> str:
    terms = [f'scope == "{digest(*scope)}"', 'status == "active"', f"expires > {float(only.now)}"]
    if only.type is not None:
        terms.append(f'kind == "{digest(only.type)}"')
    if only.namespace is not None:
        terms.append(f'namespace == "{digest(only.namespace)}"')
    if only.since is not None:
        terms.append(f"created >= {float(only.since)}")
    if only.until is not None:
        terms.append(f"created <= {float(only.until)}")
    return " and ".join(terms)


def _pages(items: list[T]) -> list[list[T]]:
    return [items[start : start + ROWS_PER_CALL] for start in range(0, len(items), ROWS_PER_CALL)]
