"""Write all that is kept about one user, as JSON Lines that 'refmem import' reads into any store.

  refmem export --store memory.db --user alice --output alice.jsonl
  refmem export --store memory.db --user alice | refmem import - --store redis://localhost

It changes nothing. A file is readable by its owner only, and appears only once it is complete.
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any

from refmem.cli import options
from refmem.cli.output import json_line, warn
from refmem.cli.progress import Progress
from refmem.domain.errors import InvalidInput


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_store_options(parser)
    options.add_user_options(parser)
    parser.add_argument("-o", "--output", metavar="FILE", help="default: standard output")
    parser.add_argument("--json", action="store_true", help="accepted; an export is always JSON")


def run(args: argparse.Namespace) -> int:
    with options.open_memory(args) as memory:
        rows = memory.user(args.user, tenant=args.tenant).export()
        if args.output in (None, "-"):
            count = _write(rows, sys.stdout)
        else:
            count = _replace(rows, Path(args.output), options.settings(args)["store"])
    if count == 1:
        warn(f"nothing is kept about {options.whose(args)}")
    return 0


def _replace(rows: Iterable[Any], path: Path, store: str) -> int:
    """An export that fails halfway must not pass for a backup, nor destroy the last one."""
    if path.exists() and (not path.is_file() or path.resolve() == Path(store).resolve()):
        raise InvalidInput(f"{path} is the store, or is not a file. Choose another --output.")
    if not path.parent.is_dir():
        raise InvalidInput(f"there is no folder {path.parent}")
    handle, draft = tempfile.mkstemp(dir=path.parent, prefix=path.name, suffix=".part")
    try:
        with open(handle, "w", encoding="utf-8") as file:
            count = _write(rows, file)
        os.replace(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)
    return count


def _write(rows: Iterable[Any], file: IO[str]) -> int:
    with Progress("rows exported") as progress:
        for row in rows:
            print(json_line(row), file=file)
            progress.advance()
    return progress.done
