"""Search a user's long-term memory, best match first. It changes nothing.

  refmem recall "where does she live" --store memory.db --user alice

The exit status is 1 if a part was down, so that the answer may be incomplete.
"""

import argparse
from datetime import datetime

from refmem.cli import options
from refmem.cli.importing.timestamps import Dates, parse_time
from refmem.cli.output import print_json, warn
from refmem.cli.records import record_json, record_lines
from refmem.domain.errors import InvalidInput


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("query", nargs="+", metavar="QUERY", help="a question, or some words")
    options.add_store_options(parser)
    options.add_user_options(parser)
    parser.add_argument("-k", type=options.positive, default=5, help="how many (default: 5)")
    parser.add_argument("--type", help="only records of this type, such as fact or episode")
    parser.add_argument("--namespace", help="only records in this namespace")
    parser.add_argument("--since", metavar="TIME", type=_time, help="said from then on")
    parser.add_argument("--until", metavar="TIME", type=_time, help="said up to then")
    options.add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    only = {name: getattr(args, name) for name in ("type", "namespace", "since", "until")}
    with options.open_memory(args) as memory:
        user = memory.user(args.user, tenant=args.tenant)
        found = user.recall(" ".join(args.query), k=args.k, **only)
    if args.json:
        print_json({"records": [record_json(each) for each in found], "degraded": found.degraded})
    else:
        print("\n".join(map(record_lines, found)) or "Nothing matches.")
    if found.degraded:
        warn(f"the answer may be incomplete. Not available: {', '.join(found.degraded)}.")
    return 1 if found.degraded else 0


def _time(text: str) -> datetime:
    try:
        return parse_time(text, Dates())
    except InvalidInput:
        raise argparse.ArgumentTypeError("write it as 2024-03-01 or 2024-03-01T09:00Z") from None
