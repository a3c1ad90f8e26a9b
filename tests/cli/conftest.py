import io
import json
from typing import NamedTuple

import pytest

from refmem.cli import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    """Runs a command line in an empty folder."""
    monkeypatch.chdir(tmp_path)
    for name in ("REFMEM_STORE", "REFMEM_CONFIG", "REFMEM_DEBUG"):
        monkeypatch.delenv(name, raising=False)

    def cli(line, *more, stdin=""):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(stdin.encode()), "utf-8"))
        try:
            status = main([*line.split(), *more])
        except SystemExit as exit:
            status = exit.code
        return Outcome(status, *capsys.readouterr())

    return cli


@pytest.fixture
def chats(tmp_path, monkeypatch):
    """Writes conversations to a file, in a folder where a command finds no other settings."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("REFMEM_CONFIG", raising=False)

    def chats(*conversations):
        (tmp_path / "chats.jsonl").write_text("".join(json.dumps(c) + "\n" for c in conversations))
        return "chats.jsonl"

    return chats
