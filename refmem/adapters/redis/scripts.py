"""Commands as bytes, and the scripts in `lua/`.

A script is the Lua files that it needs, end to end, and then a call of the function that has its
name. Redis runs all of that text on each call, so the busiest functions have files of their own.
"""

import hashlib
from collections.abc import Sequence
from functools import cached_property
from importlib import resources

Argument = str | bytes | int | float


def pack(*values: Argument) -> bytes:
    return b"*%d\r\n%b" % (len(values), _bulk(values))


def _bulk(values: Sequence[Argument]) -> bytes:
    parts = []
    for value in values:
        raw = value if isinstance(value, bytes) else str(value).encode()
        parts.append(b"$%d\r\n%b\r\n" % (len(raw), raw))
    return b"".join(parts)


class Script:
    """`changes_data` is false where doing it twice is as good as once, like renewing a thread."""

    def __init__(self, name: str, files: str, changes_data: bool = True) -> None:
        self.name, self.changes_data = name, changes_data
        self._files = ["keys", *files.split()]

    @cached_property
    def source(self) -> bytes:
        folder = resources.files("refmem.adapters.redis") / "lua"
        texts = [(folder / f"{file}.lua").read_text("utf-8") for file in self._files]
        # No function names more than 10 arguments; the longer lists are read from ARGV.
        return "".join([*texts, f"return ({self.name}(unpack(ARGV, 1, 10)))"]).encode()

    @cached_property
    def _by_digest(self) -> bytes:
        return _bulk(["EVALSHA", hashlib.sha1(self.source, usedforsecurity=False).hexdigest()])

    def request(self, stems: Sequence[bytes], arguments: Sequence[Argument]) -> bytes:
        values = (len(stems), *stems, *arguments)
        return b"*%d\r\n%b%b" % (len(values) + 2, self._by_digest, _bulk(values))


_DELETING = "tombstones job thread log record deletions"

APPEND = Script("append", "tombstones thread log append")
APPEND_WITH_WORK = Script("append_with_work", "tombstones job thread log record append episodes")
READ = Script("read", "thread read", changes_data=False)
REMOVE = Script("remove", _DELETING)
CLEAR = Script("clear", _DELETING)
COMMIT_SUMMARY = Script("commit_summary", "tombstones thread log parts")
STATE = Script("state", "tombstones thread log parts", changes_data=False)
UPDATE_STATE = Script("update_state", "tombstones thread log parts")
EVENTS = Script("events", "tombstones thread log parts", changes_data=False)
LOG_EVENT = Script("log_event", "tombstones thread log parts")
THREADS = Script("threads", "tombstones thread log parts", changes_data=False)

CHANGES = Script("changes", "changes", changes_data=False)
COMMIT = Script("commit", "tombstones job record records")
ERASE = Script("erase", _DELETING)
SCOPES = Script("scopes", "tombstones job record records", changes_data=False)

ENQUEUE = Script("enqueue", "job work")
WITH_WORK = Script("with_work", "job work", changes_data=False)
CLAIM = Script("claim", "job work")
FINISH = Script("finish", "job work")
FAIL = Script("fail", "job work")
JOBS = Script("jobs", "job work", changes_data=False)
SET_ASIDE = Script("set_aside", "job work", changes_data=False)
STATUS = Script("status", "job work", changes_data=False)

ACQUIRE = Script("acquire", "guards")
RELEASE = Script("release", "guards")
SETTING = Script("setting", "guards")

ANSWERS = Script("answers", "answers", changes_data=False)
PUT_ANSWER = Script("put_answer", "answers")
DROP_ANSWERS = Script("drop_answers", "answers")

COLLECT = Script("collect", f"{_DELETING} answers collect")
