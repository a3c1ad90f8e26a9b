"""Show a user's threads, summaries and records. It changes nothing, and renews no thread.

refmem show --store memory.db --user alice
refmem show --store memory.db --user alice --thread monday
"""

import argparse
import json
from typing import Any

from refmem.cli import options
from refmem.cli.output import counted, paragraphs, print_json, printable
from refmem.cli.records import record_json, record_lines
from refmem.domain.errors import InvalidInput
from refmem.domain.messages.checking import describe
from refmem.domain.records import EPISODE, local_time
from refmem.domain.threads.log import Entry


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_store_options(parser)
    options.add_user_options(parser)
    parser.add_argument("--thread", metavar="ID", help="one thread, with its messages")
    parser.add_argument("--all", action="store_true", help="superseded and expired records too")
    parser.add_argument("--episodes", action="store_true", help="the records of single messages")
    options.add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    with options.open_memory(args) as memory:
        user = memory.user(args.user, tenant=args.tenant)
        rows = (row for row in user.export() if row["kind"] == "thread")
        if args.thread is not None:
            row = next((row for row in rows if row["thread"] == args.thread), None)
            if row is None:
                raise InvalidInput(f"{options.whose(args)} has no thread {args.thread!r}")
            _show_thread(row, args.json)
            return 0
        threads = [_outline(row) for row in rows]
        status, kind = None if args.all else "active", EPISODE if args.episodes else None
        records = sorted(user.memories(type=kind, status=status), key=lambda r: r.created_at)
    if args.json:
        print_json({"threads": threads, "records": list(map(record_json, records))})
    elif threads or records:
        print(counted(len(threads), "thread"), *map(_outline_lines, threads), sep="\n")
        print(f"\n{counted(len(records), 'record')}", *map(record_lines, records), sep="\n")
    else:
        print(f"There are no threads or records of {options.whose(args)}.")
    return 0


def _outline(row: dict[str, Any]) -> dict[str, Any]:
    messages = row["messages"]
    return {
        "id": row["thread"],
        "messages": len(messages),
        "last_message_at": local_time(messages[-1]["at"]) if messages else None,
        "summary": row["summary"] and row["summary"]["text"],
    }


def _outline_lines(thread: dict[str, Any]) -> str:
    lines = f"  {printable(thread['id'])}: {counted(thread['messages'], 'message')}"
    if at := thread["last_message_at"]:
        lines += f", the last at {at:%Y-%m-%d %H:%M} UTC"
    if thread["summary"]:
        lines += "\n    | " + paragraphs(thread["summary"], "    | ")
    return lines


def _show_thread(row: dict[str, Any], as_json: bool) -> None:
    messages = [each["message"] for each in row["messages"]]
    if as_json:
        print_json(
            _outline(row) | {"messages": messages} | {n: row[n] for n in ("state", "events")}
        )
        return
    print(_outline_lines(_outline(row)), end="\n\n")
    for each in row["messages"]:
        role, text = describe(Entry(each["id"], 0, 0.0, json.dumps(each["message"])))
        print(f"{each['seq']:5} {role:12}{paragraphs(text, ' ' * 18)}")
    if row["state"]:
        print(f"\n  state: {printable(json.dumps(row['state'], ensure_ascii=False))}")
