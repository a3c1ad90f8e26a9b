"""Data in every released format keeps opening. The Redis tests do the same for its keys."""

import json
import shutil

import pytest

from tests.fixtures import story


@pytest.mark.parametrize("format", range(1, story.SQLITE_FORMAT + 1))
def test_a_sqlite_file_opens(format, tmp_path):
    copy = shutil.copy(story.FOLDER / f"sqlite-{format}.db", tmp_path)
    with story.open_memory(copy) as memory:
        story.check(memory)


@pytest.mark.parametrize("format", range(1, story.EXPORT_FORMAT + 1))
def test_an_export_loads(format):
    lines = (story.FOLDER / f"export-{format}.jsonl").read_bytes().splitlines()
    with story.open_memory(None) as memory:
        memory.load(map(json.loads, lines))
        story.check(memory, exported=True)
