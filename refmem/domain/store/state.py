"""A thread's working state and its events, which live and expire with the thread (E2).

Values and events are JSON text. Writing either creates the thread if there is none.
"""

import json
from collections.abc import Mapping
from typing import NamedTuple

from refmem.domain.scope import Scope
from refmem.domain.store.expiry import Expiry, live_thread, renewal
from refmem.domain.store.fences import WriteToken, thread_for_writing
from refmem.domain.store.rows import NOTHING, Decision, Effects, Lookups
from refmem.domain.values import compact_json


class ReadState(NamedTuple):
    scope: Scope
    thread: str
    expiry: Expiry

    def decide(self, found: Lookups) -> Decision[dict[str, str]]:
        if not (thread := live_thread(found, self.thread, self.expiry.now)):
            return {}, NOTHING
        return json.loads(thread.state), renewal(thread, self.expiry)


class UpdateState(NamedTuple):
    scope: Scope
    thread: str
    expiry: Expiry
    changes: Mapping[str, str | None]  # None removes a name

    def decide(self, found: Lookups, token: WriteToken) -> Decision[None]:
        thread, expired = thread_for_writing(found, self.thread, self.expiry, token)
        merged = {**json.loads(thread.state), **self.changes}
        state = compact_json({name: value for name, value in merged.items() if value is not None})
        return None, Effects(expired, [(thread._replace(state=state), ())])


class ReadEvents(NamedTuple):
    """The newest `limit` events, oldest first."""

    scope: Scope
    thread: str
    expiry: Expiry
    limit: int

    def decide(self, found: Lookups) -> Decision[list[str]]:
        if not (thread := live_thread(found, self.thread, self.expiry.now)):
            return [], NOTHING
        return found.newest_events(self.thread, self.limit), renewal(thread, self.expiry)


class LogEvent(NamedTuple):
    scope: Scope
    thread: str
    expiry: Expiry
    event: str
    max_events: int

    def decide(self, found: Lookups, token: WriteToken) -> Decision[None]:
        thread, expired = thread_for_writing(found, self.thread, self.expiry, token)
        return None, Effects(expired, [(thread, ())], (self.thread, self.event, self.max_events))
