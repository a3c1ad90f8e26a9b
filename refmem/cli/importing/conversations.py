"""The one reader of conversation files. docs/cli.md lists the shapes that it takes.

It holds one conversation at a time. Whatever it cannot read is an error that names the place;
nothing is skipped.
"""

import json
import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import datetime
from itertools import groupby
from typing import Any, NamedTuple

from refmem.cli.importing import dialects
from refmem.cli.importing.dialects import Message, fields_of, first_of, is_message, unwrapped
from refmem.cli.importing.json_files import read_values
from refmem.cli.importing.timestamps import Dates, parse_time
from refmem.domain.errors import InvalidInput

LIST_FIELDS = (
    *("messages", "conversations", "conversation", "chatmessages", "chathistory", "history"),
    *("turns", "dialogue", "chats", "threads", "sessions", "items", "data", "records", "results"),
)
MAX_WRAPPERS = 2  # as in {"data": [[message]]}


class Conversation(NamedTuple):
    """The four lists are of one length, and never empty."""

    id: str | None
    user: str | None
    messages: list[Message]  # ready for `thread.add`
    times: list[datetime | None]  # a message without one has that of the message before it
    ids: list[str | None]
    places: list[str]  # for errors: "chats.jsonl, line 3, message 2"


class _Owner(NamedTuple):
    """What a message says of itself. The names are those that `fields_of` gives."""

    threadid: str | None
    userid: str | None


class _Found(NamedTuple):
    place: str
    fields: dict[str, Any]  # of the conversation
    messages: Sequence[tuple[str, Any]]


def read_conversations(
    path: str | os.PathLike[str], dates: Dates | None = None, name: str | None = None
) -> Iterator[Conversation]:
    """Raises `InvalidInput` on reaching a broken line. `name` is what errors call the file."""
    for found in _search(path, name or os.fspath(path)):
        if found.messages:
            yield _conversation(found, dates or Dates())


@contextmanager
def naming(place: str) -> Iterator[None]:
    """Puts the place in front of any `InvalidInput`."""
    try:
        yield
    except InvalidInput as error:
        raise InvalidInput(f"{place}: {error}") from None


class _Loose:
    """Messages that stand alone, which may interleave several conversations.

    They wait in a temporary database, which spills to disk, so such a file too can be of any size.
    """

    def __init__(self) -> None:
        self._database = sqlite3.connect("")
        self._database.execute("CREATE TABLE loose (conversation, message)")
        self._owners: list[_Owner] = []
        self._by_owner: dict[_Owner, int] = {}
        self._latest: dict[str | None, int] = {}  # by thread: replies often name no user

    def add(self, place: str, message: Message) -> None:
        owner = _owner(message, place)
        number = self._latest.get(owner.threadid)
        if number is not None and owner.userid and not self._owners[number].userid:
            self._owners[number], self._by_owner[owner] = owner, number
        elif number is None or owner.userid:
            number = self._by_owner.setdefault(owner, len(self._owners))
            if number == len(self._owners):
                self._owners.append(owner)
        self._latest[owner.threadid] = number
        row = (number, json.dumps((place, message)))
        self._database.execute("INSERT INTO loose VALUES (?, ?)", row)

    def conversations(self) -> Iterator[_Found]:
        rows = self._database.execute("SELECT * FROM loose ORDER BY conversation, rowid")
        for number, group in groupby(rows, lambda row: row[0]):
            messages = [json.loads(message) for _, message in group]
            yield _Found(messages[0][0], self._owners[number]._asdict(), messages)

    def close(self) -> None:
        self._database.close()


def _search(path: str | os.PathLike[str], name: str) -> Iterator[_Found]:
    with closing(_Loose()) as loose:
        for line, value in read_values(path, name):
            yield from _unpacked(value, f"{name}, line {line}", loose)
        yield from loose.conversations()


def _unpacked(value: Any, place: str, loose: _Loose, depth: int = 0) -> Iterator[_Found]:
    fields = fields_of(value) if isinstance(value, dict) else {}
    items = value if isinstance(value, list) else _list_in(fields)
    if items is None and is_message(value):
        loose.add(place, value)
        return
    if items is None or depth > MAX_WRAPPERS:
        raise InvalidInput(
            f'{place}: expected a conversation, such as {{"messages": [...]}}, '
            'or a message, such as {"role": "user", "content": "..."}'
        )
    owners = {_owner(m, place) for m in items if is_message(m) and _list_in(fields_of(m)) is None}
    threads = {owner.threadid for owner in owners} - {None}
    users = {owner.userid for owner in owners} - {None}
    if owners and len(threads) < 2 and (fields or len(users) < 2):
        owner = _Owner(next(iter(threads), None), users.pop() if len(users) == 1 else None)
        numbered = [(f"{place}, message {n}", item) for n, item in enumerate(items, 1)]
        yield _Found(place, {**owner._asdict(), **fields}, numbered)
    else:
        for number, item in enumerate(items, 1):
            yield from _unpacked(item, f"{place}, item {number}", loose, depth + 1)


def _list_in(fields: dict[str, Any]) -> list[Any] | None:
    lists = [fields[name] for name in LIST_FIELDS if isinstance(fields.get(name), list)]
    return max(lists, key=bool) if lists else None  # the first that holds anything


def _owner(message: Message, place: str) -> _Owner:
    fields = fields_of(unwrapped(message))
    with naming(place):
        thread = _id(first_of(fields, dialects.THREAD_FIELDS))
        return _Owner(thread, _id(first_of(fields, dialects.USER_FIELDS)))


def _conversation(found: _Found, dates: Dates) -> Conversation:
    raws = list(found.messages)
    system = found.fields.get("system")
    if system and isinstance(system, str | list):
        raws.insert(0, (found.place, {"role": "system", "content": system}))
    with naming(found.place):
        at = _time(found.fields, dates)
        id = _id(first_of(found.fields, (*dialects.THREAD_FIELDS, "id", "uuid")))
        user = _id(first_of(found.fields, dialects.USER_FIELDS))
    conversation = Conversation(id, user, [], [], [], [])
    unanswered: list[str] = []
    for position, (place, raw) in enumerate(raws):
        with naming(place):
            if not is_message(raw):
                raise InvalidInput('expected a message, such as {"role": "user", "content": "..."}')
            message = unwrapped(raw)
            fields = fields_of(message)
            at = _time(fields, dates) or at
            conversation.messages.append(dialects.to_message(message, position, unanswered))
            conversation.times.append(at)
            conversation.ids.append(_id(first_of(fields, dialects.ID_FIELDS)))
            conversation.places.append(place)
    return conversation


def _time(fields: dict[str, Any], dates: Dates) -> datetime | None:
    value = first_of(fields, dialects.TIME_FIELDS)
    if value and value == fields.get("date") and isinstance(fields.get("time"), str):
        value = f"{value} {fields['time']}"
    return parse_time(value, dates) if value else None


def _id(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, int) or (isinstance(value, float) and value.is_integer()):
        return str(int(value))
    raise InvalidInput(f"an id must be text or a whole number, not {json.dumps(value)[:40]}")
