"""`python -m refmem` is the `refmem` command."""

import sys

from refmem.cli import main

if __name__ == "__main__":
    sys.exit(main())
