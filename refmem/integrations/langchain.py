"""Memory for a LangChain agent, as middleware.

    agent = create_agent(model, tools, middleware=[RefmemMiddleware(memory.user("alice"))])
    agent.invoke({"messages": [question]}, {"configurable": {"thread_id": "monday"}})

Before each model call it logs the agent's new messages, and sends the thread's context in their
place. The context never enters the agent's state, so no memory is stored back.

A checkpointer hands the whole history over at each run. So the state keeps the id of the last
message logged: nothing is logged twice, and what was erased or has expired does not come back.
"""

import json
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Annotated, Any

from refmem import AsyncUser, ConfigError, User
from refmem.api.drivers import step
from refmem.domain.errors import missing_extra
from refmem.domain.scope import digest
from refmem.integrations.awaiting import awaited
from refmem.integrations.instructions import newest_instructions

try:
    from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse
    from langchain.agents.middleware.types import ExtendedModelResponse, PrivateStateAttr
    from langchain_core.messages import BaseMessage, SystemMessage
    from langchain_core.utils.function_calling import convert_to_openai_tool
    from langgraph.runtime import Runtime
    from langgraph.types import Command
    from typing_extensions import NotRequired

    from refmem.integrations.langchain_messages import not_yet_logged, restored, stored
except ImportError as error:
    raise missing_extra("langchain", "RefmemMiddleware") from error

__all__ = ["RefmemMiddleware"]

_Call = Callable[..., Awaitable[Any]]  # makes one call on a thread, in the way that the run needs


class _State(AgentState[Any]):
    refmem_logged: NotRequired[Annotated[str, PrivateStateAttr]]


class RefmemMiddleware(AgentMiddleware[_State, Any]):
    """`user` is a user, or for an agent that serves many, a function from the runtime to one."""

    state_schema = _State

    def __init__(self, user: User | AsyncUser | Callable[[Runtime[Any]], User | AsyncUser]) -> None:
        self._user = user if callable(user) else _checked(user)

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ExtendedModelResponse[Any]:
        thread = self._thread(request.runtime, blocking=True)
        request = step(_with_context(_directly, thread, request))
        return ExtendedModelResponse(handler(request), Command(update=_logged(request.state)))

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ExtendedModelResponse[Any]:
        request = await _with_context(awaited, self._thread(request.runtime), request)
        return ExtendedModelResponse(await handler(request), Command(update=_logged(request.state)))

    def after_agent(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any]:
        step(_log(_directly, self._thread(runtime, blocking=True), state))
        return _logged(state)

    async def aafter_agent(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any]:
        await _log(awaited, self._thread(runtime), state)
        return _logged(state)

    def _thread(self, runtime: Runtime[Any], blocking: bool = False) -> Any:
        user = _checked(self._user(runtime)) if callable(self._user) else self._user
        if blocking and isinstance(user, AsyncUser):
            raise ConfigError("an agent with an AsyncMemory must be run by ainvoke or astream")
        id = runtime.execution_info.thread_id if runtime.execution_info else None
        if id is None:
            raise ConfigError(
                'name the thread: pass {"configurable": {"thread_id": ID}} to the run'
            )
        return user.thread(str(id))


def _checked(user: object) -> User | AsyncUser:
    if not isinstance(user, User | AsyncUser):
        raise ConfigError("RefmemMiddleware takes memory.user(ID), or a function that gives it")
    return user


async def _directly(call: Callable[..., Any], *args: Any, **keywords: Any) -> Any:
    return call(*args, **keywords)


def _logged(state: Mapping[str, Any]) -> dict[str, Any]:
    return {"refmem_logged": state["messages"][-1].id} if state["messages"] else {}


async def _log(call: _Call, thread: Any, state: Mapping[str, Any]) -> None:
    messages: Sequence[BaseMessage] = state["messages"]
    ids = [str(message.id) for message in messages]
    if (last := state.get("refmem_logged")) in ids:
        new = messages[ids.index(last) + 1 :]
    elif any(message.type == "ai" for message in messages):  # the application resent a history
        new = not_yet_logged(messages, await call(thread.messages))
    else:
        new = messages
    for n in range(len(messages) - len(new), len(messages)):
        # With an id, a model call that fails and is tried again logs nothing twice. The id before
        # is part of it because a cached reply comes back under the same id.
        entries = stored(messages[n])
        await call(thread.add, entries, id=digest(*ids[max(n - 1, 0) : n + 1], json.dumps(entries)))


async def _with_context(call: _Call, thread: Any, request: ModelRequest[Any]) -> ModelRequest[Any]:
    await _log(call, thread, request.state)
    messages, prompt = request.state["messages"], request.system_message
    told = ({"role": "system", "content": m.text} if m.type == "system" else {} for m in messages)
    newest = newest_instructions(told)
    system = "\n\n".join([prompt.text, *newest]) if prompt else None
    tools = [t if isinstance(t, dict) else convert_to_openai_tool(t) for t in request.tools]
    context = await call(thread.context, system=system, tools=tools or None)
    return request.override(
        messages=restored(context.turns, messages[-len(context.turns) :]),
        system_message=_system_message(prompt, context.system),
    )


def _system_message(prompt: SystemMessage | None, text: str) -> SystemMessage | None:
    if prompt and isinstance(prompt.content, list) and text.startswith(prompt.text):
        # Its blocks may be marked for a provider's cache, so the memory gets a block of its own.
        added = text[len(prompt.text) :]
        return (
            SystemMessage([*prompt.content, {"type": "text", "text": added}]) if added else prompt
        )
    return SystemMessage(text) if text else None
