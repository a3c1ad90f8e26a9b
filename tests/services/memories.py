"""One test body for `Memory` and `AsyncMemory`, and an embedder whose matches share no word."""

import asyncio
import inspect
from contextlib import contextmanager

from refmem import AsyncMemory, Memory
from refmem.domain.errors import Unavailable

_TOPICS = (("tea", "oolong", "boisson"), ("cat", "kitten", "minou"), ("oslo", "patrie"))


class Topics:
    """It knows French words, which no keyword search links. `padding` makes another model."""

    def __init__(self, padding=0):
        self.name = f"topics-{padding}"
        self.padding = padding
        self.texts = []
        self.fails_after = float("inf")  # this many texts

    def embed(self, texts):
        if len(self.texts) >= self.fails_after:
            raise ConnectionError
        self.texts += texts
        rows = [[sum(w in text.lower() for w in words) for words in _TOPICS] for text in texts]
        return [[*[0] * self.padding, *row, not any(row)] for row in rows]


class CuttableIndex:
    blocking = True

    def __init__(self, index):
        self.index, self.down = index, False

    def __getattr__(self, name):
        method = getattr(self.index, name)

        async def call(*args):
            if self.down and name != "close":
                raise Unavailable("the index has been cut off")
            return await method(*args)

        return call


class _Awaiting:
    """An `AsyncMemory` or one of its handles, whose calls are run as they are made."""

    def __init__(self, handle, loop):
        self._handle, self._loop = handle, loop

    def __getattr__(self, name):
        def call(*args, **keywords):
            result = getattr(self._handle, name)(*args, **keywords)
            if inspect.isawaitable(result):
                return self._loop.run_until_complete(result)
            return _Awaiting(result, self._loop)

        return call


@contextmanager
def opened(kind, store=None, **settings):
    if kind is Memory:
        with Memory(store, background=False, **settings) as memory:
            yield memory
        return
    memory, loop = AsyncMemory(store, background=False, **settings), asyncio.new_event_loop()
    try:
        yield _Awaiting(loop.run_until_complete(memory.__aenter__()), loop)
    finally:
        loop.run_until_complete(memory.close())
        loop.close()


def texts(records):
    return [record.text for record in records]
