"""Masking stored records on their way out (M7).

An episode is masked before it is stored, but it may have been stored by an earlier release, under
another policy, or by a process that had not seen the question which it answers. So a record is
searched for secrets again, with the episodes before it, when it is first shown.
"""

from refmem.domain.records import EPISODE, StoredRecord
from refmem.domain.records.record_set import RecordSet
from refmem.domain.secrets import LOOKBACK, Redact, masked
from refmem.domain.secrets.signs import may_be_answer, may_repeat_password


class RecordMasker:
    """It only looks up single keys, so it can be used while another thread updates `records`."""

    def __init__(self, records: RecordSet) -> None:
        self._records = records
        self._before: dict[str, str] = {}  # by an episode's id, the id of the one before it
        self._without_secrets: dict[str, Redact] = {}  # by id, the rules that found none

    def added(self, record: StoredRecord) -> None:
        self._without_secrets.pop(record.id, None)
        if record.type == EPISODE:
            if earlier := self._records.before(record):
                self._before[record.id] = earlier.id
            if later := next(self._records.after(record), None):
                self._before[later.id] = record.id

    def dropped(self, id: str) -> None:
        self._without_secrets.pop(id, None)
        self._before.pop(id, None)

    def shown(self, record: StoredRecord, redact: Redact) -> StoredRecord:
        """For the application, which gets back what it passed to `remember` as it was."""
        was_said = record.type == EPISODE or any(each.thread is not None for each in record.sources)
        return self.masked(record, redact) if was_said else record

    def masked(self, record: StoredRecord, redact: Redact) -> StoredRecord:
        if not redact or self._without_secrets.get(record.id) == redact:
            return record
        text = masked(record.text, redact, record.role or "user", self._earlier(record))
        if text != record.text:
            return record._replace(text=text)
        self._without_secrets[record.id] = redact
        return record

    def _earlier(self, record: StoredRecord) -> list[tuple[str, str]]:
        lines: list[tuple[str, str]] = []
        id = record.id
        while len(lines) < LOOKBACK and (
            earlier := self._records.by_id.get(id := self._before.get(id, ""))
        ):
            lines.insert(0, (earlier.role, earlier.text))
        matter = lines and (may_be_answer(record.text) or may_repeat_password(t for _, t in lines))
        return lines if matter else []
