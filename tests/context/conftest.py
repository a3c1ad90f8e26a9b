import json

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


@pytest.fixture
def thread():
    with refmem.Memory(background=False) as memory:
        yield memory.user("alice").thread("monday")


@pytest.fixture
def chats(tmp_path, monkeypatch):
    """Writes conversations to a file, in a folder where a command finds no other settings."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("REFMEM_CONFIG", raising=False)

    def chats(*conversations):
        (tmp_path / "chats.jsonl").write_text("".join(json.dumps(c) + "\n" for c in conversations))
        return "chats.jsonl"

    return chats
