"""An agent of the OpenAI Agents SDK, whose second thread recalls the first.

pip install ".[agents]"
OPENAI_API_KEY=… python examples/openai_agents.py
"""

import asyncio
import os

from agents import Agent, Runner, function_tool

import refmem
from refmem.integrations.openai_agents import RefmemSession

MODEL = os.environ.get("MODEL", "gpt-4.1-mini")


@function_tool
def track(order: str) -> str:
    """Say where an order is."""
    return f"Order {order} left the depot today."


async def main() -> None:
    agent = Agent("Shop", instructions="You are the shop's assistant.", model=MODEL, tools=[track])
    async with refmem.AsyncMemory() as memory:  # AsyncMemory("memory.db") outlives the process
        for thread, question in [
            ("monday", "I ordered a kettle. The order number is 12345."),
            ("tuesday", "Has my kettle shipped?"),
        ]:
            session = RefmemSession(memory.user("alice").thread(thread))
            run = await Runner.run(
                agent, question, session=session, run_config=session.run_config()
            )
            print(run.final_output)


asyncio.run(main())
