"""A user's change feed: every record, once, at the number of its latest change.

A reader keeps a position in the feed and asks for what follows it. A dropped record stays in the
feed as a mark for a week. When the store forgets such marks it raises the feed's floor, and a
reader with an older position starts again from nothing, as it does after an erasure.
"""

from collections.abc import Sequence
from typing import NamedTuple

from refmem.domain.records import StoredRecord
from refmem.domain.scope import Scope
from refmem.domain.store.rows import NOTHING, Decision, Effects, Lookups


class Position(NamedTuple):
    incarnation: str = ""
    seq: int = 0


class Changes(NamedTuple):
    """One page of the feed."""

    position: Position
    reset: bool  # the reader must discard what it holds, because this page starts from nothing
    put: list[StoredRecord]
    dropped: list[str]
    more: bool
    version: str  # changed by a commit and by an erasure, but not by an append; "" at first
    fence: int  # of the last erasure, or 0


class ReadChanges(NamedTuple):
    scope: Scope
    after: Position
    limit: int = 1000

    def decide(self, found: Lookups) -> Decision[Changes]:
        user = found.user()
        incarnation = user.incarnation and f"{user.incarnation}.{user.floor}"
        reset = self.after.incarnation != incarnation or self.after.seq > user.last_change
        rows = found.changes(0 if reset else self.after.seq, self.limit + 1)
        more, page = len(rows) > self.limit, rows[: self.limit]
        position = Position(incarnation, page[-1][0] if more else user.last_change)
        put = [record for _, _, record in page if record]
        dropped = [id for _, id, record in page if not record]
        return Changes(position, reset, put, dropped, more, user.version, user.fence), NOTHING


def noted(found: Lookups, put: Sequence[StoredRecord], drop: Sequence[str] = ()) -> Effects:
    """The effects that drop and store these records, each at the end of the feed."""
    if not (put or drop):
        return NOTHING
    user = found.user()
    changed = [*((id, None) for id in drop), *((record.id, record) for record in put)]
    rows = [(seq, id, record) for seq, (id, record) in enumerate(changed, user.last_change + 1)]
    incarnation = user.incarnation or found.nonce
    user = user._replace(incarnation=incarnation, last_change=rows[-1][0], named=True)
    return Effects(put_changes=rows, put_user=user)
