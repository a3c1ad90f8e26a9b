"""Read conversations, or the output of 'refmem export', into a store.

  refmem import chats.jsonl --store memory.db --user alice
  refmem import alice.jsonl --store redis://localhost

It reads JSON and JSON Lines: OpenAI's messages, ShareGPT and LangChain's dicts. Every file is
checked before anything is written. Importing again makes no duplicates, so after an interruption
just repeat the command.
"""

import argparse
import os
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, nullcontext
from dataclasses import replace
from functools import lru_cache

from refmem import Memory, Policy
from refmem.cli import options
from refmem.cli.importing.plan import Adds, ExportRow, Plan, Source, is_export
from refmem.cli.importing.timestamps import Dates, add_date_options
from refmem.cli.output import counted, print_json, warn
from refmem.cli.progress import Progress

_FLUSH_EVERY = 200  # messages, so that the progress shown includes the work that they cause


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flag = parser.add_argument
    flag("files", nargs="+", metavar="FILE", help="- is standard input")
    options.add_store_options(parser)
    flag("--tenant", help="default: an export's own, or else 'default'")
    flag("--user", help="whose memory (default: the user_id of each conversation)")
    add_date_options(parser)
    flag("--check", action="store_true", help="only check the files")
    flag("--leave-work", action="store_true", help="leave summaries and facts to a worker")
    options.add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    policy_of = options.policies(args)
    plan = Plan(args.tenant, args.user, Dates(args.date_order, args.timezone), policy_of)

    def undegraded(tenant: str, user: str) -> Policy:
        return replace(policy_of(tenant, user), on_outage="fail")

    with ExitStack() as stack:
        sources = [_rereadable(name, stack) for name in args.files]
        with Progress("checked") as progress:
            totals = plan.check(sources, progress.advance)
        if not args.check:
            memory = stack.enter_context(options.open_memory(args, create=True, policy=undegraded))
            with Progress("importing", totals["messages"] + totals["records"]) as progress:
                totals["new"] = _write(memory, plan, sources, progress, not args.leave_work)
            if not args.leave_work and (waiting := (memory.health()["queue"] or {}).get("waiting")):
                warn(f"{counted(waiting, 'job')} could not be done now. Run 'refmem worker'.")
    _report(totals, args)
    return 0


def _rereadable(name: str, stack: ExitStack) -> Source:
    """There are two passes, and a pipe can be read only once."""
    if name != "-" and os.path.isfile(name):
        return Source(name, name)
    copy = os.path.join(stack.enter_context(tempfile.TemporaryDirectory()), "input")
    pipe = nullcontext(sys.stdin.buffer) if name == "-" else open(name, "rb")  # noqa: SIM115
    with pipe as source, open(copy, "wb") as target:
        shutil.copyfileobj(source, target)
    return Source(copy, "standard input" if name == "-" else name)


def _write(
    memory: Memory, plan: Plan, sources: list[Source], progress: Progress, flush: bool
) -> int:
    def advancing(rows: Iterator[ExportRow]) -> Iterator[dict[str, object]]:
        for each in rows:
            yield each.row
            progress.advance(each.messages + each.records)

    new = flushed = 0
    for source in sources:
        held = lru_cache(1024)(lambda scope: {*memory.user(scope[1], tenant=scope[0]).threads()})
        if is_export(source):
            new += memory.load(advancing(plan.rows(source)))
            continue
        for adds in plan.conversations(source, held):
            new += _add(memory, adds, progress)
            if flush and new - flushed >= _FLUSH_EVERY:
                memory.flush()
                flushed = new
    if flush:
        memory.flush()
    return new


def _add(memory: Memory, adds: Adds, progress: Progress) -> int:
    (tenant, user), name = adds.key
    thread, new = memory.user(user, tenant=tenant).thread(name), 0
    known_seq = None
    for number, (message, id, at) in enumerate(adds.each, 1):
        receipt = thread.add(message, id=id, at=at)
        if known_seq and not receipt.duplicate and receipt.seq != known_seq + 1:
            warn(f"thread {name!r} differs from its message {number} on. The rest goes at its end.")
        known_seq = receipt.seq if receipt.duplicate else None
        new += not receipt.duplicate
        progress.advance()
    return new


def _report(totals: Counter[str], args: argparse.Namespace) -> None:
    names = ["users", "threads", "messages", "records", *([] if args.check else ["new"])]
    if args.json:
        print_json({name: totals[name] for name in names})
        return
    read = f"{counted(totals['messages'], 'message')} in {counted(totals['threads'], 'thread')}"
    read += f" and {counted(totals['records'], 'record')}" if totals["records"] else ""
    read += f", of {totals['users']:,} users" if totals["users"] > 1 else ""
    known = totals["messages"] + totals["records"] - totals["new"]
    if args.check:
        print(f"Checked {read}. Nothing was written.")
    elif not totals["new"]:
        print(f"Nothing is new: the store already has these {read}.")
    else:
        print(f"Imported {read}." + (f" Already there: {known:,}." if known else ""))
