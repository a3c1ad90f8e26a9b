"""What the calls of a turn will read, so that one round trip fetches all of it.

Some lookups depend on the result of another: which messages a reader lacks depends on the thread's
row. The statements here work that out on the server, for the usual cases. In any other case the
rule asks for something else, and `prefetch` fetches that as well.
"""

from refmem.adapters.sql.lookups import (
    BLOCK,
    CHANGES,
    FEED,
    MESSAGES,
    MESSAGES_BETWEEN,
    SIZES,
    SqlLookups,
)
from refmem.adapters.sql.postgres.prefetch import Prefetch
from refmem.adapters.sql.statements import Row
from refmem.domain.store.append import Append
from refmem.domain.store.blocks import Fetch
from refmem.domain.store.changes import HEAD, ReadChanges, position_of
from refmem.domain.store.queue import summary_work
from refmem.domain.store.reading import ReadLog, ReadTurn
from refmem.domain.threads.log import add_of

_NO_END = 2**62

# The newest messages from a seq on, unless the log ends at that seq.
_TAIL = (
    f"{MESSAGES} AND seq >= ? AND seq < ?"
    " AND ? < (SELECT last_seq FROM threads WHERE owner = ? AND name = ?) ORDER BY seq DESC LIMIT ?"
)
# The same for a reader with no cursor, who stops at so many bytes.
_WITHIN = (
    f"{MESSAGES} AND seq < ? ORDER BY seq DESC LIMIT least(?, 1 + (SELECT count(*) FROM"
    f" (SELECT sum(size) OVER (ORDER BY seq DESC) AS total FROM ({SIZES}) AS sizes) AS totals"
    " WHERE total < ?))"
)
# One row if the reader has no position or is far behind, with the index's head or with NULL.
_HEAD_IF_BEHIND = (
    f"SELECT (SELECT body FROM index_blocks WHERE owner = ? AND name = '{HEAD}') AS head"
    " WHERE ? OR (SELECT change FROM users WHERE owner = ?) > ?"
)
_INDEXED_SEQ = (
    "SELECT split_part(encode(substring(head FOR position(decode('0a', 'hex') IN head) - 1),"
    f" 'escape'), ' ', 2)::bigint FROM ({_HEAD_IF_BEHIND}) AS behind"
)
_CHANGES_AFTER_INDEX = f"{FEED} AND change > greatest(?, ({_INDEXED_SEQ})) ORDER BY change LIMIT ?"


def guess(db: Prefetch, call: object) -> bool:
    """Ask for what this call will read. False means that its rule has more to ask for."""
    match call:
        case ReadLog():
            _log(db, SqlLookups(db, call.scope), call)
        case ReadChanges():
            _changes(db, SqlLookups(db, call.scope), call)
        case ReadTurn():
            found = SqlLookups(db, call.scope)
            _log(db, found, call.log)
            _changes(db, found, call.changes)
        case Fetch():
            found = SqlLookups(db, call.scope)
            found.index_blocks(call.blocks)
            found.records_with(call.ids)
            _changes(db, found, call.changes)
        case Append():  # Its rule looks for a duplicate only once it has seen the thread.
            found = SqlLookups(db, call.scope)
            found.messages_of_add(call.thread, add_of(call.entries[0].id))
            return False
        case _:
            return False
    return True


def will_renew(call: object) -> bool:
    """Whether a query is all but sure to move its thread's expiry on, which takes the lock."""
    expiry = getattr(call.log if isinstance(call, ReadTurn) else call, "expiry", None)
    return expiry is not None and expiry.renew and expiry.ttl_seconds is not None


def _log(db: Prefetch, found: SqlLookups, query: ReadLog) -> None:
    found.thread(query.thread)
    summary_work(found, query.thread)
    if will_renew(query):
        found.user()
    thread, after = (found.owner, query.thread), query.after.seq if query.after else 0

    def keep(newest_first: list[Row]) -> None:
        rows = newest_first[::-1]
        # If the reader has a cursor, the first row is the message that it holds already.
        for part in (rows, rows[:1], rows[1:]):
            if part:
                db.know((MESSAGES_BETWEEN, (*thread, part[0][1], part[-1][1])), part)

    before = _NO_END if query.before_seq is None else query.before_seq
    limit = min(query.limit + bool(query.after), _NO_END)
    if query.max_bytes and not query.after:
        found.newest_sizes(query.thread, query.before_seq, limit)
        db.want((_WITHIN, (*(*thread, before, limit) * 2, query.max_bytes)), keep)
    else:
        db.want((_TAIL, (*thread, after, before, after, *thread, limit)), keep)


def _changes(db: Prefetch, found: SqlLookups, query: ReadChanges) -> None:
    found.user()
    owner, after, limit = found.owner, query.after.seq, query.limit + 1
    if not query.from_index:
        found.changes(after, limit)
        return
    start = after

    def keep_head(rows: list[Row]) -> None:
        nonlocal start
        head = rows[0][0] if rows else None
        start = max(after, position_of(head).seq) if head else after
        if rows:
            db.know_keys(BLOCK, owner, [HEAD], [(HEAD, head)] if head else [])

    def keep_changes(rows: list[Row]) -> None:
        db.know((CHANGES, (owner, start, limit)), rows)

    behind = owner, not query.after.incarnation, owner, after + query.limit
    db.want((_HEAD_IF_BEHIND, behind), keep_head)
    db.want((_CHANGES_AFTER_INDEX, (owner, after, *behind, limit)), keep_changes)
