import json

import pytest

import refmem
from refmem.testing import ManualClock


class Customer:
    """One user of a memory of their own, with a clock and a worker that wait to be told."""

    def __init__(self, llm=None, embedder=None, **policy):
        self.clock = ManualClock()
        self.memory = refmem.Memory(
            llm=llm,
            embedder=embedder,
            clock=self.clock,
            policy=refmem.Policy(**policy),
            background=False,
        )
        self.user = self.memory.user("alice")
        self.thread = self.user.thread("chat")

    def says(self, text, at=None, **fields):
        self.clock.advance(1)
        self.thread.add({"role": "user", "content": text, **fields}, at=at)
        self.memory.flush()

    def hears(self, text):
        self.thread.add({"role": "assistant", "content": text})

    def waits(self, seconds):
        self.clock.advance(seconds)
        self.memory.flush()

    def facts(self, status="active"):
        return sorted(record.text for record in self.user.memories(status=status))

    def jobs_waiting(self):
        return self.memory.health()["queue"]["waiting"]


@pytest.fixture
def customer():
    made = []

    def make(*args, **policy):
        made.append(Customer(*args, **policy))
        return made[-1]

    yield make
    for each in made:
        each.memory.close()


def data_of(call):
    """What a model was given to read, apart from its instructions."""
    return json.loads(call[-1]["content"])
