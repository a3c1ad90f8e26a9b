"""A thread as a `Session` of the OpenAI Agents SDK.

    session = RefmemSession(memory.user("alice").thread("monday"))
    await Runner.run(agent, question, session=session, run_config=session.run_config())

The SDK reads a session once, before it shows it the new question. That is enough for a history
within the budget, with the summary and the pinned records. Recall needs the question, and the
budget must hold as tool results come in, so `run_config` builds a context before each model call.

The SDK also saves the question before its guardrails have judged it, and never tells a session of
their verdict. So a question is first logged with `learn=False`. It is logged again in its place
once it has passed: at the model call if no guardrail runs in parallel, and otherwise at the reply.
"""

import dataclasses
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from typing import Any, cast

from refmem import AsyncThread, ConfigError, Conflict, Thread, Unavailable
from refmem.domain.arguments import MAX_PAGE
from refmem.domain.errors import missing_extra
from refmem.domain.messages import formats
from refmem.integrations.arguments import checked_shared, checked_thread
from refmem.integrations.awaiting import awaited
from refmem.integrations.budget import warn_of_budget
from refmem.integrations.instructions import newest_instructions
from refmem.integrations.made_up import without_made_up

try:
    from agents import (
        Agent,
        AgentOutputSchema,
        AgentOutputSchemaBase,
        FunctionTool,
        HostedMCPTool,
        RunConfig,
        RunContextWrapper,
        SessionSettings,
        TResponseInputItem,
        get_current_trace,
        handoff,
    )
    from agents.run_config import CallModelData, ModelInputData
except ImportError as error:
    raise missing_extra("agents", "RefmemSession") from error

__all__ = ["RefmemSession"]

_Mark = tuple[str, str, str]


class RefmemSession:
    """The SDK's `Session` protocol. Use one object for one run at a time.

    `shared` names the tenant's shared stores from which to recall as well.
    """

    session_settings: SessionSettings | None = None

    def __init__(self, thread: Thread | AsyncThread, *, shared: Iterable[str] = ()) -> None:
        checked_thread(thread, "RefmemSession")
        self.session_id = thread.id
        self._thread = thread
        self._context = partial(awaited, thread.context, shared=checked_shared(shared))
        self._seen: Counter[_Mark] = Counter()  # what this run has read and added
        self._starting = False  # the run has read its history and added nothing yet
        self._has_read = False  # so the next user's message is a run's input
        self._has_config = False
        self._is_fitted = True  # the run has come through `run_config`
        self._early: Counter[_Mark] = Counter()  # what was logged before the SDK asked
        self._question: list[Any] = []  # this run's input, until it is known to have passed
        self._question_end: int | None = None  # its last seq; None if an outage has kept it out

    async def get_items(self, limit: int | None = None) -> list[TResponseInputItem]:
        """The context. With a `limit`, the end of the log, which the SDK checks writes against."""
        self._has_read = True
        if limit is not None:
            return (await awaited(self._thread.messages))[-limit:] if limit > 0 else []
        await self._settle(learn=False)
        context = await self._context()
        self._seen, self._starting, self._early = _marks(context.messages), True, Counter()
        self._is_fitted = False
        return list(context.messages)

    async def add_items(self, items: list[TResponseInputItem]) -> None:
        early, self._early = self._early, Counter()
        has_read, self._has_read, self._starting = self._has_read, False, False
        if early and early == _marks(items):
            return
        self._seen += _marks(items)
        if not (new := without_made_up(items)):
            return
        if formats.role_of(new[-1]) == "user" and has_read:
            # Every run has a trace, even with tracing off, so without one this is no run's input.
            if get_current_trace():
                await self._ask(new)
                return
            await self._settle(learn=False)
        if self._question and not self._has_config:
            warn_of_budget("pass run_config=session.run_config() to the run")
        # A model's reply has an id. Bare text is the application's own, such as a refusal.
        await self._settle(learn=not (self._has_config and all(map(formats.is_simple, new))))
        await awaited(self._thread.add, new)

    async def pop_item(self) -> TResponseInputItem | None:
        await self._settle(learn=False)
        return cast("TResponseInputItem | None", await awaited(self._thread.pop))

    async def clear_session(self) -> None:
        self._question = []
        await awaited(self._thread.clear)

    def run_config(self, config: RunConfig | None = None) -> RunConfig:
        """`config`, or the default one, with this session's context before each model call."""
        config = config or RunConfig()
        if config.call_model_input_filter:
            raise ConfigError("run_config needs call_model_input_filter for itself; leave it unset")
        self._has_config = True
        fit = partial(self._with_context, config.input_guardrails or [])
        return dataclasses.replace(config, call_model_input_filter=fit)

    async def _ask(self, question: list[Any]) -> None:
        self._question, self._question_end = question, None
        if any(formats.role_of(item) not in ("user", "instruction") for item in question):
            self._question_end = (await awaited(self._thread.add, question, learn=False)).seq or 0
            return
        with suppress(Unavailable):
            # `sync` adds nothing if the run is a retry, and the log already ends on its question.
            self._question_end = (await awaited(self._thread.sync, question, learn=False)).seq

    async def _settle(self, learn: bool) -> None:
        """Leave the question in the log for good."""
        question, end, self._question = self._question, self._question_end, []
        if question and (end is None or (learn and await self._took_back(question, end))):
            await awaited(self._thread.add, question, learn=learn)

    async def _took_back(self, question: list[Any], end: int) -> bool:
        """Rewind the question, unless the log has gone on since or cannot be reached."""
        with suppress(Unavailable, Conflict):
            last = await awaited(self._thread.entries, min(len(question), MAX_PAGE))
            roles = [formats.role_of(entry.message) for entry in last]
            if roles == list(map(formats.role_of, question)) and last[-1].seq == end:
                await awaited(self._thread.rewind, last[0].seq - 1, expect_last=last[-1].id)
                return True
        return False

    async def _with_context(self, guards: list[Any], call: CallModelData[Any]) -> ModelInputData:
        items: list[Any] = call.model_data.input
        if self._starting and (question := _following(self._seen, items)):
            await self.add_items(question)  # a streamed run adds it only after this filter
            self._early = _marks(question)
        if not self._is_fitted:
            self._is_fitted = True
            is_guarded = any(g.run_in_parallel for g in (*guards, *call.agent.input_guardrails))
            if not is_guarded or self._question_end is None:
                await self._settle(learn=not is_guarded)
        if _marks(items) != self._seen:  # What a handoff's filter has hidden stays hidden.
            warn_of_budget("this call's input is not the session's history, so it is sent as it is")
            return call.model_data
        texts = newest_instructions(without_made_up(items))
        system = "\n\n".join(filter(None, [call.model_data.instructions, *texts]))
        context = await self._context(system=system or None, tools=await _schemas(call) or None)
        return ModelInputData(list(context.turns), context.system or None)


async def _schemas(call: CallModelData[Any]) -> list[Any]:
    """The SDK does not show the filter its tools, so the MCP servers are asked for theirs again."""
    agent = call.agent
    tools = [*agent.tools, *await agent.get_mcp_tools(RunContextWrapper(call.context))]
    if any(isinstance(tool, HostedMCPTool) for tool in tools):
        warn_of_budget("only the provider knows the tools of a HostedMCPTool")
    handoffs = [handoff(each) if isinstance(each, Agent) else each for each in agent.handoffs]
    described = [
        *(
            (t.name, t.description, t.params_json_schema)
            for t in tools
            if isinstance(t, FunctionTool)
        ),
        *((each.tool_name, each.tool_description, each.input_json_schema) for each in handoffs),
    ]
    schemas = [{"name": name, "description": text, **schema} for name, text, schema in described]
    if (answer := agent.output_type) not in (None, str):
        shape = answer if isinstance(answer, AgentOutputSchemaBase) else AgentOutputSchema(answer)
        schemas += [] if shape.is_plain_text() else [shape.json_schema()]
    return schemas


def _following(history: Counter[_Mark], items: list[Any]) -> list[Any]:
    """The items after `history`, if they begin with it."""
    held: Counter[_Mark] = Counter()
    for count, item in enumerate(items):
        if held == history:
            return items[count:]
        held += _marks([item])
    return []


def _marks(items: list[Any]) -> Counter[_Mark]:
    """One for each item, without the fields that the SDK adds and takes away."""
    return Counter(
        (
            formats.role_of(item),
            item.get("call_id") or "",
            formats.text_of(item.get(formats.output_key(item))),
        )
        for item in items
    )
