"""An application's own functions and objects, fitted to the model ports.

Whatever they raise becomes `Unavailable`. Only the exception's class is named, because its message
may quote a user; the exception itself stays attached as the cause.
"""

from collections.abc import Callable, Sequence
from typing import Any

from refmem.api.drivers import SystemRuntime
from refmem.domain.errors import ConfigError, MalformedReply, RefmemError, Unavailable
from refmem.domain.replies import text_in


class _Own:
    """`usage` and `error` are for `health()`."""

    def __init__(self, what: str, own: Any, runtime: SystemRuntime) -> None:
        self.usage = getattr(own, "usage", {})
        self.error: str | None = None  # of the last call
        self._what, self._runtime = what, runtime

    async def _call(self, function: Callable[..., Any], *args: Any) -> Any:
        try:
            result = await self._runtime.call(self._what, function, *args)
        except RefmemError as error:
            self.error = str(error)
            raise
        except Exception as error:
            self.error = f"the {self._what} raised {type(error).__name__}"
            raise Unavailable(self.error) from error
        self.error = None
        return result


class OwnLlm(_Own):
    """`f(messages) -> str`, or an object with `complete(messages, schema)`."""

    def __init__(self, llm: Any, runtime: SystemRuntime) -> None:
        if not (callable(llm) or hasattr(llm, "complete")):
            raise ConfigError('llm must be "openai:MODEL", or a function f(messages) -> str')
        super().__init__("model", llm, runtime)
        self._llm = runtime.adapt("model", llm) if hasattr(llm, "complete") else llm

    async def complete(
        self, messages: list[dict[str, Any]], schema: dict[str, Any] | None = None
    ) -> str:
        if hasattr(self._llm, "complete"):
            reply = await self._call(self._llm.complete, messages, schema)
        else:
            reply = await self._call(self._llm, messages)
        reply = text_in(reply) if isinstance(reply, list) else reply
        if not isinstance(reply, str):
            raise MalformedReply(f"the model returned {type(reply).__name__}, not text")
        return reply


class OwnEmbedder(_Own):
    """An object with `embed(texts)`, which may block or be a coroutine."""

    def __init__(self, embedder: Any, runtime: SystemRuntime) -> None:
        if not (hasattr(embedder, "embed") and isinstance(getattr(embedder, "name", None), str)):
            raise ConfigError(
                'embedder must be "local:MODEL", "openai:MODEL", '
                "or an object with a `name` and `embed(texts)`"
            )
        self.name: str = embedder.name
        self._embedder = embedder
        super().__init__("embedder", embedder, runtime)
        self._embed = runtime.adapt("embedder", embedder).embed

    @property
    def threshold(self) -> float:
        return getattr(self._embedder, "threshold", 0.3)

    async def embed(self, texts: Sequence[str]) -> Sequence[Sequence[float]]:
        vectors = await self._call(self._embed, list(texts))
        return list(vectors)
