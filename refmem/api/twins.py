"""Each public call is written once, as a coroutine. These make its blocking twin."""

import functools
from collections.abc import AsyncIterator, Awaitable, Callable, Generator, Iterator
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

from refmem.api.drivers import iterate, step

P = ParamSpec("P")
T = TypeVar("T")


def blocking(
    method: Callable[Concatenate[Any, P], Awaitable[T]],
) -> Callable[Concatenate[Any, P], T]:
    """The same method, run to its end before it returns."""

    @functools.wraps(method)
    def call(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return step(method(self, *args, **kwargs))

    return call


def iterating(
    method: Callable[Concatenate[Any, P], "Pages[T]"],
) -> Callable[Concatenate[Any, P], Iterator[T]]:
    """The same method, as an ordinary iterator."""

    @functools.wraps(method)
    def call(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> Iterator[T]:
        return iterate(aiter(method(self, *args, **kwargs)))

    return call


class Pages(Generic[T]):
    """Items that are fetched as they are needed: use `async for`, or `await` it for a list."""

    def __init__(self, items: AsyncIterator[T]) -> None:
        self._items = items

    def __aiter__(self) -> AsyncIterator[T]:
        return self._items

    def __await__(self) -> Generator[Any, None, list[T]]:
        async def gather() -> list[T]:
            return [item async for item in self._items]

        return gather().__await__()
