"""What this release adds to the schema of refmem 0.1, in a new file and in an old one alike.

That release ignores all of it, so the format is the same and the two can share a file. It inserts
messages without naming their columns, which is why their metadata has a table of its own.
"""

import json
from sqlite3 import Connection

from refmem.domain.scope import tenant_digest

_COLUMNS = {
    "threads": {
        "trimmed_instruction": "TEXT",  # the newest that the log's bound has taken
        "created": "INTEGER",  # microseconds, which are NULL in a thread of refmem 0.1
        "updated": "INTEGER",
        "title": "TEXT NOT NULL DEFAULT 'null'",  # JSON, as is the metadata
        "metadata": "TEXT NOT NULL DEFAULT '{}'",
    },
    "users": {"tenant": "TEXT"},  # a digest
    "jobs": {"tenant": "TEXT NOT NULL DEFAULT ''"},  # The jobs of refmem 0.1 share one turn.
}
_OBJECTS = (
    "TABLE IF NOT EXISTS index_blocks"
    " (owner TEXT NOT NULL, name TEXT NOT NULL, body BLOB NOT NULL, UNIQUE (owner, name))",
    # An erasure starts a new incarnation. With this, one by refmem 0.1 takes the index too.
    "TRIGGER IF NOT EXISTS erase_index AFTER UPDATE OF incarnation ON users"
    " WHEN old.incarnation != new.incarnation"
    " BEGIN DELETE FROM index_blocks WHERE owner = new.owner; END",
    "TABLE IF NOT EXISTS message_metadata"
    " (thread INTEGER NOT NULL, id TEXT NOT NULL, body TEXT NOT NULL, UNIQUE (thread, id),"
    " FOREIGN KEY (thread, id) REFERENCES messages (thread, id) ON DELETE CASCADE)",
    "INDEX IF NOT EXISTS threads_by_update ON threads (owner, coalesce(updated, stamp), name)",
    "INDEX IF NOT EXISTS old_threads ON threads (owner) WHERE created IS NULL",
    "INDEX IF NOT EXISTS users_by_tenant ON users (tenant, owner) WHERE scope IS NOT NULL",
    "INDEX IF NOT EXISTS jobs_by_tenant ON jobs (tenant, free_at)",
    "INDEX IF NOT EXISTS leased_jobs ON jobs (free_at, owner) WHERE holder IS NOT NULL",
    "TABLE IF NOT EXISTS usage (owner TEXT, day TEXT, name TEXT, part TEXT,"
    " amount INTEGER NOT NULL, PRIMARY KEY (owner, day, name, part)) WITHOUT ROWID",
    "TABLE IF NOT EXISTS api_keys (id TEXT PRIMARY KEY, tenant TEXT NOT NULL, body TEXT NOT NULL)",
    "INDEX IF NOT EXISTS api_keys_by_tenant ON api_keys (tenant)",
)
_BATCH = 1000


def add_to_schema(db: Connection) -> None:
    for table, columns in _COLUMNS.items():
        held = {row["name"] for row in db.execute(f"PRAGMA table_info({table})")}
        for name, definition in columns.items():
            if name not in held:
                db.execute(f"ALTER TABLE {table} ADD COLUMN {name} {definition}")
    for definition in _OBJECTS:
        db.execute(f"CREATE {definition}")


def list_old_users(db: Connection) -> bool:
    """Give a tenant to some users that refmem 0.1 named. False once there is none left."""
    sql = "SELECT owner, scope FROM users WHERE tenant IS NULL AND scope IS NOT NULL LIMIT ?"
    rows = [
        (tenant_digest(json.loads(scope)[0]), owner) for owner, scope in db.execute(sql, [_BATCH])
    ]
    db.executemany("UPDATE users SET tenant = ? WHERE owner = ?", rows)
    return bool(rows)


def count_unnamed(db: Connection) -> int:
    sql = (
        "SELECT count(*) FROM"
        " (SELECT owner FROM threads WHERE created IS NULL UNION SELECT owner FROM answers) AS held"
        " WHERE NOT EXISTS (SELECT 1 FROM users WHERE owner = held.owner AND scope IS NOT NULL)"
    )
    return int(db.execute(sql).fetchone()[0])
