"""Faults on real servers, which each scenario starts and stops itself. See docs/chaos.md."""

import sys
from collections.abc import Sequence
from importlib.util import find_spec


def main(argv: Sequence[str]) -> int:
    """0 if every rule held, 1 if one broke, 2 if something that a scenario needs is missing."""
    if not find_spec("redis"):
        print("The scenarios need redis-py. Run: pip install '.[redis]'", file=sys.stderr)
        return 2
    from chaos.real import command

    return command.main(argv)
