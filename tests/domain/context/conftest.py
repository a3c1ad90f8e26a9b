import pytest

import refmem
from refmem.testing import ManualClock


@pytest.fixture
def clock():
    return ManualClock()


@pytest.fixture
def open_memory(tmp_path, clock):
    """Each call opens another instance on the same file."""
    opened = []

    def open_memory(llm=None, **policy):
        settings = {"llm": llm, "clock": clock, "policy": refmem.Policy(**policy)}
        opened.append(refmem.Memory(tmp_path / "memory.db", background=False, **settings))
        return opened[-1]

    yield open_memory
    for memory in opened:
        memory.close()
