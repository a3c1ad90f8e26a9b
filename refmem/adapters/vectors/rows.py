"""A record as every vector index stores it.

- An index is queried in a language of its own, in which a pasted id can match other users' rows,
  and whose tags may ignore case. So whatever a query names is a digest or a number (I1).
- Only facts carry a copy, for when the store is down (O4). What was said stays in the store.
"""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from refmem.adapters.codecs import decode_record, encode_record
from refmem.domain.errors import ConfigError
from refmem.domain.records import EPISODE, StoredRecord
from refmem.domain.scope import Scope, digest
from refmem.domain.vectors import unpack
from refmem.ports import Match

FORMAT = "v1"
NEVER = 1e300  # the `expires` of a record that is valid for ever
MAX_COPY_BYTES = 65_535  # Milvus's longest text
RETURNED = ("id", "stamp", "copy")  # the fields that `match_of` reads


def key_of(scope: Scope, id: str) -> str:
    """It names the owner too, or one user's write could replace another's row."""
    return digest(*scope, id)


def row_of(scope: Scope, record: StoredRecord) -> dict[str, Any]:
    copy = "" if record.type == EPISODE else encode_record(record)
    return {
        "id": record.id,
        "scope": digest(*scope),
        "stamp": record.stamp,
        "status": record.status,
        "kind": digest(record.type),
        "namespace": digest(record.namespace),
        "created": float(record.created_at),
        "expires": NEVER if record.valid_until is None else float(record.valid_until),
        "copy": copy if len(copy.encode()) <= MAX_COPY_BYTES else "",
        "vector": list(unpack(record.vector or b"")),
    }


def match_of(row: Mapping[str, Any], cosine: float) -> Match:
    values = json.loads(row["copy"] or "[]")
    copy = decode_record(row["id"], int(row["stamp"]), values) if values else None
    return Match(row["id"], max(-1.0, min(1.0, cosine)), copy)


def check_dimension(held: int, vectors: Sequence[bytes | None]) -> None:
    """Redis would store a vector of another length and silently never find it."""
    for vector in vectors:
        if len(vector or b"") != 4 * held:
            raise ConfigError(
                f"the index holds vectors of {held} dimensions, not {len(vector or b'') // 4}: "
                "run `refmem reindex` after changing the embedder"
            )
