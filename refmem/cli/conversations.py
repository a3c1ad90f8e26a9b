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

from refmem.cli import dialects
from refmem.cli.dialects import Message, fields_of, first_of, is_message, unwrapped
from refmem.cli.json_files import read_values
from refmem.cli.timestamps import Dates, parse_time
from refmem.domain.errors import InvalidInput

LIST_FIELDS = (
    *("messages", "conversations", "conversation", "chatmessages", "chathistory", "history"),
    *("turns", "dialogue", "chats", "threads", "sessions", "items", "data", "records", "results"),
)


class Conversation(NamedTuple):
    """The four lists are of one length, and never empty."""

    id: str | None
    user: str | None
    messages: list[Message]  # ready for `thread.add`
    times: list[datetime | None]  # a message without one has that of the message before it
    ids: list[str | None]
    places: list[str]  # for errors: "chats.jsonl, line 3, message 2"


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


def _search(path: str | os.PathLike[str], name: str) -> Iterator[_Found]:
    # Messages that stand alone may interleave several conversations. They are sorted out in a
    # temporary database, which spills to disk, so that such a file too can be of any size.
    with closing(sqlite3.connect("")) as loose:
        loose.execute("CREATE TABLE loose (owner, place, message)")
        for line, value in read_values(path, name):
            for place, each in _unpacked(value, f"{name}, line {line}"):
                if isinstance(each, _Found):
                    yield each
                else:
                    row = (_owner(each), json.dumps(place), json.dumps(each))
                    loose.execute("INSERT INTO loose VALUES (?, ?, ?)", row)
        rows = loose.execute(
            "SELECT * FROM loose ORDER BY min(rowid) OVER (PARTITION BY owner), rowid"
        )
        for owner, group in groupby(rows, lambda row: row[0]):
            messages = [(json.loads(place), json.loads(message)) for _, place, message in group]
            yield _Found(messages[0][0], json.loads(owner), messages)


def _unpacked(value: Any, place: str, depth: int = 0) -> Iterator[tuple[str, _Found | Message]]:
    """The conversations in a value, and the messages that belong to none in it."""
    fields = fields_of(value) if isinstance(value, dict) else {}
    lists = [fields[name] for name in LIST_FIELDS if isinstance(fields.get(name), list)]
    items = value if isinstance(value, list) else max(lists, key=bool, default=None)
    if not lists and is_message(value):
        yield place, value
    elif items is None or depth > 2:
        raise InvalidInput(
            f'{place}: expected a conversation, such as {{"messages": [...]}}, '
            'or a message, such as {"role": "user", "content": "..."}'
        )
    elif any(map(_stands_in_list, items)) and len({_owner(item) for item in items}) == 1:
        numbered = [(f"{place}, message {n}", item) for n, item in enumerate(items, 1)]
        owner = {name: id for name, id in json.loads(_owner(items[0])).items() if id is not None}
        yield place, _Found(place, {**owner, **fields}, numbered)
    else:
        for number, item in enumerate(items, 1):
            yield from _unpacked(item, f"{place}, item {number}", depth + 1)


def _stands_in_list(item: Any) -> bool:
    return is_message(item) and not any(
        isinstance(value, list) and name in LIST_FIELDS for name, value in fields_of(item).items()
    )


def _owner(message: Any) -> str:
    """The user and the conversation that a message names, if it does."""
    fields = fields_of(unwrapped(message)) if isinstance(message, dict) else {}
    user, thread = first_of(fields, dialects.USER_FIELDS), first_of(fields, dialects.THREAD_FIELDS)
    return json.dumps({"userid": user, "threadid": thread})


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
