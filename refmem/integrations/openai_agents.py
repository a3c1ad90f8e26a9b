"""A thread as a `Session` of the OpenAI Agents SDK.

    session = RefmemSession(memory.user("alice").thread("monday"))
    await Runner.run(agent, question, session=session, run_config=session.run_config())

The SDK reads a session once, before it shows it the new question. That is enough for a history
within the budget, with the summary and the pinned records. Recall needs the question, and the
budget must hold as tool results come in, so `run_config` builds a context before each model call.
"""

import dataclasses
import re
from collections import Counter
from typing import Any, cast

from refmem import AsyncThread, ConfigError, Thread
from refmem.domain.errors import missing_extra
from refmem.domain.messages import formats
from refmem.domain.messages.labels import CHINESE, ENGLISH
from refmem.integrations.awaiting import awaited
from refmem.integrations.instructions import newest_instructions

try:
    from agents import FunctionTool, RunConfig, SessionSettings, TResponseInputItem
    from agents.run_config import CallModelData, ModelInputData
except ImportError as error:
    raise missing_extra("agents", "RefmemSession") from error

__all__ = ["RefmemSession"]

_Mark = tuple[str, str, str]
_BLOCKS = "|".join(
    f"<{tag}>\n{re.escape(preface)}\n(?:(?!<{tag}>).)*?</{tag}>"
    for labels in (ENGLISH, CHINESE)
    for tag, preface in (("memory", labels.memory_preface), ("tool_calls", labels.calls_preface))
)
_OPENERS = "|".join(re.escape(labels.opener) for labels in (ENGLISH, CHINESE))
_MADE_UP = re.compile(f"(?:\n\n)?(?:{_BLOCKS})|^(?:{_OPENERS})$", re.DOTALL)


class RefmemSession:
    """The SDK's `Session` protocol. Use one object for one run at a time."""

    session_settings: SessionSettings | None = None

    def __init__(self, thread: Thread | AsyncThread) -> None:
        if not isinstance(thread, Thread | AsyncThread):
            raise ConfigError("RefmemSession takes a thread: memory.user(USER).thread(ID)")
        self.session_id = thread.id
        self._thread = thread
        self._seen: Counter[_Mark] = Counter()  # what this run has read and added
        self._starting = False  # the run has read its history and added nothing yet
        self._early: Counter[_Mark] = Counter()  # what was logged before the SDK asked

    async def get_items(self, limit: int | None = None) -> list[TResponseInputItem]:
        """The context. With a `limit`, the end of the log, which the SDK checks writes against."""
        if limit is not None:
            return (await awaited(self._thread.messages))[-limit:] if limit > 0 else []
        context = await awaited(self._thread.context)
        self._seen, self._starting, self._early = _marks(context.messages), True, Counter()
        return list(context.messages)

    async def add_items(self, items: list[TResponseInputItem]) -> None:
        early, self._early, self._starting = self._early, Counter(), False
        if early and early == _marks(items):
            return
        if new := _without_made_up(items):
            await awaited(self._thread.add, new)
        self._seen += _marks(items)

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
        if self._starting and (question := _following(self._seen, items)):
            await self.add_items(question)  # a streamed run adds it only after this filter
            self._early = _marks(question)
        if _marks(items) != self._seen:
            return call.model_data  # a handoff's filter has hidden something, and it stays hidden
        texts = newest_instructions(_without_made_up(items))
        system = "\n\n".join(filter(None, [call.model_data.instructions, *texts]))
        tools = [
            {"name": tool.name, "description": tool.description, **tool.params_json_schema}
            for tool in call.agent.tools
            if isinstance(tool, FunctionTool)
        ]
        context = await awaited(self._thread.context, system=system or None, tools=tools or None)
        return ModelInputData(list(context.turns), context.system or None)


def _without_made_up(items: list[Any]) -> list[Any]:
    """Less what refmem wrote into a context, which can come back in a `to_input_list()`."""
    kept = []
    for item in items:
        content = item.get("content")
        if isinstance(content, str):
            content = _MADE_UP.sub("", content)
        elif isinstance(content, list):
            content = [part for part in content if not _MADE_UP.fullmatch(formats.text_of([part]))]
        if content == item.get("content"):
            kept.append(item)
        elif content:
            kept.append({**item, "content": content})
    return kept


def _following(history: Counter[_Mark], items: list[Any]) -> list[Any]:
    """The items after `history`, if they begin with it."""
    held: Counter[_Mark] = Counter()
    for count, item in enumerate(items):
        if held == history and _marks([item]):
            return items[count:]
        held += _marks([item])
    return []


def _marks(items: list[Any]) -> Counter[_Mark]:
    """What was said and what tools did, without the fields that the SDK adds and takes away."""
    return Counter(
        (
            formats.role_of(item),
            item.get("call_id") or "",
            formats.text_of(item.get(formats.output_key(item))),
        )
        for item in items
        if "role" in item or "call_id" in item
    )
