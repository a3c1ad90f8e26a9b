"""A seed that is new in each run of the tests, so that rare faults are found sooner or later.

Most properties draw the same examples every time. Those marked `@fresh` do not, and every run ends
by printing how to repeat it. `REFMEM_EXAMPLES` says how many examples each of them draws.
"""

import os
import secrets

from hypothesis import seed, settings

# It goes in the environment so that the processes of pytest-xdist share it.
SEED = int(os.environ.setdefault("REFMEM_SEED", str(secrets.randbelow(10**12))))
REPLAY = f"To draw the same fresh examples and seeds again, set REFMEM_SEED={SEED}"


def fresh(test):
    examples = int(os.environ.get("REFMEM_EXAMPLES", settings.default.max_examples))
    return seed(SEED)(settings(max_examples=examples, derandomize=False)(test))
