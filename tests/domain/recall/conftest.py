from datetime import datetime, timezone

import pytest

import refmem
from refmem.testing import ManualClock
from tests.api.conftest import open_memory, store  # noqa: F401 - fixtures, on each kind of store


@pytest.fixture
def clock():
    return ManualClock(datetime(2024, 6, 20, 12, tzinfo=timezone.utc))  # a Thursday


@pytest.fixture
def user(clock):
    with refmem.Memory(clock=clock, background=False) as memory:
        yield memory.user("alice")
