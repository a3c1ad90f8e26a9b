"""Remove all that is kept about one user: threads, records, vectors, caches and queued work.

  refmem erase --store memory.db --user alice

It asks first, unless --yes is given. The exit status is 1 if you decline, or if a copy remains
for a worker to remove.
"""

import argparse
import sys

from refmem.cli import options
from refmem.cli.output import counted, print_json, printable, warn, without_passwords
from refmem.domain.errors import InvalidInput


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_store_options(parser)
    options.add_user_options(parser)
    parser.add_argument("--yes", action="store_true", help="do not ask")
    options.add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    with options.open_memory(args) as memory:
        user = memory.user(args.user, tenant=args.tenant)
        if not (args.yes or _confirmed(args, len(user.threads()))):
            warn("nothing was erased")
            return 1
        receipt = user.erase()
    if args.json:
        print_json({"count": receipt.count, "complete": receipt.complete})
    elif receipt.count:
        print(f"Erased {options.whose(args)}: {counted(receipt.count, 'item')}.")
    else:
        print(f"Nothing was kept about {options.whose(args)}.")
    if not receipt.complete:
        warn("a copy remains for now. 'refmem worker' will keep trying to remove it.")
    return 0 if receipt.complete else 1


def _confirmed(args: argparse.Namespace, threads: int) -> bool:
    if not sys.stdin.isatty():
        raise InvalidInput("there is no terminal to ask on. Pass --yes to erase without asking.")
    store = printable(without_passwords(options.settings(args)["store"]))
    question = (
        f"Erase {options.whose(args)} from {store}, with {counted(threads, 'thread')} "
        "and all records? This cannot be undone. [y/N] "
    )
    print(question, end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
