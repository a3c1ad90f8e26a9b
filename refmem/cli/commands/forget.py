"""Remove records, with their vectors and the episodes that they came from. The log stays.

  refmem forget ID --store memory.db --user alice

'refmem show' and 'refmem recall' print the ids. The exit status is 1 if the user has no such
record, or if a copy remains for a worker to remove.
"""

import argparse

from refmem.cli import options
from refmem.cli.output import counted, print_json, warn


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("ids", nargs="+", metavar="ID", help="a record's id")
    options.add_store_options(parser)
    options.add_user_options(parser)
    options.add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    with options.open_memory(args) as memory:
        user = memory.user(args.user, tenant=args.tenant)
        # Looked up first, because forgetting one record may take a later one with it.
        missing = [id for id in args.ids if user.get(id) is None]
        receipts = [user.forget(id) for id in args.ids if id not in missing]
    count = sum(receipt.count for receipt in receipts)
    complete = all(receipt.complete for receipt in receipts)
    if args.json:
        print_json({"count": count, "complete": complete, "missing": missing})
    else:
        print(f"Forgot {counted(count, 'record')}.")
    for id in missing:
        warn(f"{options.whose(args)} has no record {id!r}. 'refmem show' lists the ids.")
    if not complete:
        warn("a copy remains for now. 'refmem worker' will keep trying to remove it.")
    return 0 if complete and not missing else 1
