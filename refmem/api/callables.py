"""An application's own functions and objects, fitted to the model ports.

Whatever they raise becomes `Unavailable`. Only the exception's class is named, because its message
may quote a user; the exception itself stays attached as the cause.
"""

import time
from collections.abc import Callable, Sequence
from typing import Any

from refmem.api.drivers import SystemRuntime
from refmem.api.spans import model_span, tokens_of
from refmem.domain.errors import ConfigError, MalformedReply, MustWait, RefmemError, Unavailable
from refmem.domain.policy import is_number
from refmem.domain.pushback import pushback
from refmem.domain.replies import text_in

_MAX_OBJECTS = 64  # A policy function may make a new model for every call.


class _Own:
    """`usage` and `error` are for `health()`."""

    def __init__(self, what: str, own: Any, runtime: SystemRuntime) -> None:
        self.usage = getattr(own, "usage", {})
        self.error: str | None = None  # of the last call
        self._what, self._runtime = what, runtime
        self._operation = "chat" if what == "model" else "embeddings"
        self._model = name if isinstance(name := getattr(own, "name", ""), str) else ""
        self._paused_until = float("-inf")

    async def _call(self, function: Callable[..., Any], *args: Any) -> Any:
        """Once the model has asked for a pause, it is left alone until that is over."""
        if (left := self._paused_until - self._runtime.now()) > 0:
            raise MustWait(f"the {self._what} has asked for a pause", left)
        with model_span(self._operation, self._model) as details:
            result = await self._translating(function, *args)
            details.update(tokens_of(result))
            return result

    async def _translating(self, function: Callable[..., Any], *args: Any) -> Any:
        try:
            result = await self._runtime.call(self._what, function, *args)
        except RefmemError as error:
            self._note(error)
            raise
        except Exception as error:
            ours = pushback(error, f"the {self._what}", time.time())
            ours = ours or Unavailable(f"the {self._what} raised {type(error).__name__}")
            self._note(ours)
            raise ours from error
        self.error = None
        return result

    def _note(self, error: RefmemError) -> None:
        self.error = str(error)
        if isinstance(error, MustWait):
            self._paused_until = self._runtime.now() + error.seconds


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


class ChatModels:
    """The memory's own model and those of `Policy.extraction_llm`, each opened once."""

    def __init__(self, open_model: Callable[[Any], OwnLlm]) -> None:
        self._open = open_model
        self._by_name: dict[str, OwnLlm] = {}
        self._by_id: dict[int, OwnLlm] = {}  # Each holds its object, so no id is used twice.

    def named(self, llm: Any) -> OwnLlm | None:
        if llm is None:
            return None
        if isinstance(llm, str):
            return self._by_name.get(llm) or self._by_name.setdefault(llm, self._open(llm))
        model = self._by_id.get(id(llm)) or self._by_id.setdefault(id(llm), self._open(llm))
        for key in list(self._by_id)[1:-_MAX_OBJECTS]:  # The first may be the memory's own.
            self._by_id.pop(key, None)
        return model

    def __bool__(self) -> bool:
        return bool(self._by_name or self._by_id)

    @property
    def usage(self) -> dict[str, Any]:
        """The sum of the models' counts. Any other entry is that of the first model to have it."""
        totals: dict[str, Any] = {}
        for model in self._all():
            for name, value in dict(model.usage).items():
                if is_number(value) and is_number(totals.get(name)):
                    totals[name] += value
                totals.setdefault(name, value)
        return totals

    @property
    def error(self) -> str | None:
        return next((model.error for model in self._all() if model.error), None)

    def _all(self) -> list[OwnLlm]:
        return [*list(self._by_name.values()), *list(self._by_id.values())]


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
