"""Masking what `add` derives from its messages, and what `context` passes on (M7).

The messages of an `add` may answer or repeat earlier ones, so they are read with the end of this
process's copy of the thread. That copy may lack a question that another process added. The answer's
episode is then masked when it is read, by `domain/records/masking.py`. With `redact_log`, or with
episodes off, masking cannot be done later. In those cases `add` refreshes the copy before it stores
a possible answer, which costs a round trip.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from refmem.domain.messages.checking import Checked, check_messages, describe
from refmem.domain.messages.items import Item
from refmem.domain.policy import Policy
from refmem.domain.recall.follow_up import query_of
from refmem.domain.recall.query import clip_query
from refmem.domain.records import MAX_TEXT_BYTES
from refmem.domain.scope import Scope
from refmem.domain.secrets import LOOKBACK, Redact, has_nothing_to_mask, masked, masked_lines
from refmem.domain.secrets.signs import may_be_answer, may_repeat_password
from refmem.domain.store.expiry import Expiry
from refmem.domain.threads.log import Entry, Head
from refmem.domain.threads.transcript import Transcript
from refmem.services.store.cached import ReadSnapshot
from refmem.services.store.outage import Degrading

_READ_CHARS = MAX_TEXT_BYTES + 1000  # past an episode's end, so that the cut halves no secret
_MAX_SUMMARIES = 10_000


@dataclass(eq=False, repr=False, slots=True)
class Masking:
    """Masks the messages of one `add`."""

    store: Degrading
    scope: Scope
    thread: str
    expiry: Expiry
    policy: Policy
    store_is_down: bool = False  # what the read of the thread found, if there was one

    def is_needed(self, messages: list[Checked]) -> bool:
        policy = self.policy
        if not policy.redact or policy.redact_log or not policy.long_term:
            return bool(policy.redact and policy.redact_log)
        are_plain = all(has_nothing_to_mask(each.text, policy.redact) for each in messages)
        return not are_plain or self._depend_on_earlier(messages)

    async def masked(self, messages: list[Checked]) -> list[Checked]:
        return masked_after(await self._earlier(messages), messages, self.policy)

    async def _earlier(self, messages: list[Checked]) -> tuple[Entry, ...]:
        policy, first = self.policy, messages[0]
        is_last_chance = policy.redact_log or not policy.episodes
        if is_last_chance and first.role == "user" and may_be_answer(first.text):
            peek = self.expiry._replace(renew=False)
            query = ReadSnapshot(self.scope, self.thread, peek, policy.max_tokens)
            snapshot = await self.store.read(query, policy)
            self.store_is_down = snapshot.store_is_down
            return snapshot.transcript.entries[-LOOKBACK:]
        return self._last_seen() if policy.redact_log or self._depend_on_earlier(messages) else ()

    def _depend_on_earlier(self, messages: list[Checked]) -> bool:
        if any(each.text and may_be_answer(each.text) for each in messages):
            return True
        is_reply = messages[0].role == "assistant"
        return is_reply and may_repeat_password([each.body for each in self._last_seen()[-2:]])

    def _last_seen(self) -> tuple[Entry, ...]:
        copy = self.store.cached.threads.last_seen(self.scope, self.thread, self.expiry)
        entries = copy.transcript.entries[-LOOKBACK:] + copy.unread
        if self.store.outbox.has_pending:
            entries += tuple(self.store.outbox.buffered_messages(self.scope, self.thread))
        return entries[-LOOKBACK:]


def masked_after(
    earlier: Sequence[Entry], messages: list[Checked], policy: Policy
) -> list[Checked]:
    """The messages with their `text` masked, and with `redact_log` their `body` too."""
    if not policy.redact:
        return messages
    from refmem.domain.secrets.masker import Masker
    from refmem.domain.secrets.messages import masked_message

    said = map(describe, earlier[-LOOKBACK:])
    masker = Masker(policy.redact, [(role, text[-_READ_CHARS:]) for role, text in said])

    def mask(message: Checked) -> Checked:
        if message.role == "instruction":  # These are the application's own words.
            return message
        if not policy.redact_log:
            return message._replace(text=masker.mask(message.role, message.text[:_READ_CHARS]))
        return check_messages(masked_message(json.loads(message.body), message.role, masker))[0]

    return list(map(mask, messages))


class SummaryMasker:
    """Masks summaries that were stored unmasked. Each is searched once, not in every context."""

    def __init__(self) -> None:
        # By the hash of a summary, so that no text outlives its deletion here.
        self._without_secrets: dict[int, Redact] = {}

    def masked(self, head: Head, policy: Policy) -> Head:
        summary, checked = head.summary, self._without_secrets
        if not (summary and policy.redact) or checked.get(hash(summary.text)) == policy.redact:
            return head
        if (text := masked_lines(summary.text, policy.redact)) != summary.text:
            return head._replace(summary=summary._replace(text=text))
        if len(checked) >= _MAX_SUMMARIES:
            checked.clear()
        checked[hash(text)] = policy.redact
        return head


def masked_query(transcript: Transcript, policy: Policy) -> str:
    """What a context searches by, for an embedder. A bare answer is read with its question."""

    def mask(item: Item) -> str:
        text = clip_query(item.text)
        turns = transcript.turns[-LOOKBACK - 1 :] if may_be_answer(text) else ()
        items = [each for turn in turns for each in turn.items if each.entry.seq < item.entry.seq]
        said = [(each.role, each.text[-_READ_CHARS:]) for each in items[-LOOKBACK:]]
        return masked(item.text[:_READ_CHARS], policy.redact, item.role, said)

    return query_of(transcript, mask)
