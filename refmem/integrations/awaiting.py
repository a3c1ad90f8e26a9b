"""An async framework may be given a `Memory` or an `AsyncMemory`. Neither may block its loop."""

import asyncio
import inspect
from collections.abc import Callable
from typing import Any


async def awaited(call: Callable[..., Any], *args: Any, **keywords: Any) -> Any:
    if inspect.iscoroutinefunction(call):
        return await call(*args, **keywords)
    return await asyncio.to_thread(call, *args, **keywords)
