"""An application's own functions and objects, fitted to the model ports.

Whatever they raise becomes `Unavailable`. Only the exception's class is named, because its message
may quote a user; the exception itself stays attached as the cause.
"""

from collections.abc import Callable, Sequence
from typing import Any

from refmem.api.drivers import SystemRuntime
from refmem.domain.errors import ConfigError, MalformedReply, RefmemError, Unavailable


class OwnLlm:
    """`f(messages) -> str`, or an object with `complete(messages, schema)`."""

    def __init__(self, llm: Any, runtime: SystemRuntime) -> None:
        if not (callable(llm) or hasattr(llm, "complete")):
            raise ConfigError('llm must be "openai:MODEL", or a function f(messages) -> str')
        self.usage = getattr(llm, "usage", {})
        self._llm = runtime.adapt(llm) if hasattr(llm, "complete") else llm
        self._runtime = runtime

    async def complete(
        self, messages: list[dict[str, Any]], schema: dict[str, Any] | None = None
    ) -> str:
        if hasattr(self._llm, "complete"):
            reply = await _call(self._runtime, "model", self._llm.complete, messages, schema)
        else:
            reply = await _call(self._runtime, "model", self._llm, messages)
        if not isinstance(reply, str):
            raise MalformedReply(f"the model returned {type(reply).__name__}, not text")
        return reply


class OwnEmbedder:
    """An object with `embed(texts)`, which may block or be a coroutine."""

    def __init__(self, embedder: Any, runtime: SystemRuntime) -> None:
        if not (hasattr(embedder, "embed") and isinstance(getattr(embedder, "name", None), str)):
            raise ConfigError(
                'embedder must be "local:MODEL", "openai:MODEL", '
                "or an object with a `name` and `embed(texts)`"
            )
        self.name: str = embedder.name
        self._embedder = embedder
        self.usage = getattr(embedder, "usage", {})
        self._embed = runtime.adapt(embedder).embed
        self._runtime = runtime

    @property
    def threshold(self) -> float:
        return getattr(self._embedder, "threshold", 0.3)

    async def embed(self, texts: Sequence[str]) -> Sequence[Sequence[float]]:
        vectors = await _call(self._runtime, "embedder", self._embed, list(texts))
        return list(vectors)


async def _call(runtime: SystemRuntime, what: str, function: Callable[..., Any], *args: Any) -> Any:
    try:
        return await runtime.call(function, *args)
    except RefmemError:
        raise
    except Exception as error:
        raise Unavailable(f"the {what} raised {type(error).__name__}") from error
