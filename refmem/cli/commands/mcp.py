"""Serve one user's memory to an MCP client, over standard input and output.

The tools are remember, recall, list and forget. The tenant and the user are fixed here, and no
tool can name another. Give your client this command:

  refmem mcp --store /path/to/memory.db --user alice
"""

import argparse

from refmem.cli.options import add_store_options, add_user_options, open_memory


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_store_options(parser)
    add_user_options(parser)


def run(args: argparse.Namespace) -> int:
    from refmem.integrations.mcp import server_for

    with open_memory(args, create=True, background=True) as memory:
        server_for(memory.user(args.user, tenant=args.tenant)).run("stdio")
    return 0
