"""A thread as a `Session` of the OpenAI Agents SDK.

    session = RefmemSession(memory.user("alice").thread("monday"))
    await Runner.run(agent, question, session=session, run_config=session.run_config())

The SDK reads a session once, before it shows it the new question. That is enough for a history
within the budget, with the summary and the pinned records. Recall needs the question, and the
budget must hold as tool results come in, so `run_config` builds a context before each model call.
"""

import dataclasses
from typing import Any, cast

from refmem import AsyncThread, ConfigError, Thread
from refmem.domain import formats
from refmem.domain.errors import missing_extra
from refmem.integrations.awaiting import awaited

try:
    from agents import FunctionTool, RunConfig, SessionSettings, TResponseInputItem
    from agents.run_config import CallModelData, ModelInputData
except ImportError as error:
    raise missing_extra("agents", "RefmemSession") from error

__all__ = ["RefmemSession"]


class RefmemSession:
    """The SDK's `Session` protocol. Use one object for one run at a time."""

    session_settings: SessionSettings | None = None

    def __init__(self, thread: Thread | AsyncThread) -> None:
        if not isinstance(thread, Thread | AsyncThread):
            raise ConfigError("RefmemSession takes a thread: memory.user(USER).thread(ID)")
        self.session_id = thread.id
        self._thread = thread
        self._first: Any = None  # the system message that this run's history opened with
        self._history: set[tuple[str, ...]] = set()  # the marks of that history and its additions

    async def get_items(self, limit: int | None = None) -> list[TResponseInputItem]:
        """The context. With a `limit`, the end of the log, which the SDK checks writes against."""
        if limit is not None:
            return (await awaited(self._thread.messages))[-limit:] if limit > 0 else []
        context = await awaited(self._thread.context)
        self._first = dict(context.messages[0]) if context.system else None
        self._history = _marks(context.messages)
        return list(context.messages)

    async def add_items(self, items: list[TResponseInputItem]) -> None:
        if new := [item for item in items if item != self._first]:
            await awaited(self._thread.add, new)
            self._history |= _marks(new)

    async def pop_item(self) -> TResponseInputItem | None:
        return cast("TResponseInputItem | None", await awaited(self._thread.pop))

    async def clear_session(self) -> None:
        await awaited(self._thread.clear)

    def run_config(self, config: RunConfig | None = None) -> RunConfig:
        """`config`, or the default one, with this session's context before each model call."""
        if config and config.call_model_input_filter:
            raise ConfigError("run_config needs call_model_input_filter for itself; leave it unset")
        return dataclasses.replace(
            config or RunConfig(), call_model_input_filter=self._with_context
        )

    async def _with_context(self, call: CallModelData[Any]) -> ModelInputData:
        items: list[Any] = call.model_data.input
        if _marks(items) != self._history:
            return call.model_data  # a handoff's filter has hidden something, and it stays hidden
        told = [item for item in items if formats.role_of(item) == "instruction"]
        texts = [formats.said_in(item) for item in told if item != self._first]
        system = "\n\n".join(filter(None, [call.model_data.instructions, *texts]))
        tools = [
            {"name": tool.name, "description": tool.description, **tool.params_json_schema}
            for tool in call.agent.tools
            if isinstance(tool, FunctionTool)
        ]
        context = await awaited(self._thread.context, system=system or None, tools=tools or None)
        return ModelInputData(list(context.turns), context.system or None)


def _marks(items: list[Any]) -> set[tuple[str, ...]]:
    """What was said and what tools did, without the fields that the SDK adds and takes away."""
    return {
        (
            formats.role_of(item),
            item.get("call_id") or "",
            formats.text_of(item.get(formats.output_key(item))),
        )
        for item in items
        if "role" in item or "call_id" in item
    }
