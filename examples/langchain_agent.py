"""A LangChain agent, whose second thread recalls the first.

pip install ".[langchain]" langchain-openai
OPENAI_API_KEY=… python examples/langchain_agent.py
"""

import os

from langchain.agents import create_agent
from langchain.messages import HumanMessage

import refmem
from refmem.integrations.langchain import RefmemMiddleware

MODEL = os.environ.get("MODEL", "gpt-4.1-mini")


def track(order: str) -> str:
    """Say where an order is."""
    return f"Order {order} left the depot today."


with refmem.Memory() as memory:  # Memory("memory.db") outlives the process
    agent = create_agent(
        f"openai:{MODEL}",
        [track],
        system_prompt="You are the shop's assistant.",
        middleware=[RefmemMiddleware(memory.user("alice"))],
    )
    for thread, question in [
        ("monday", "I ordered a kettle. The order number is 12345."),
        ("tuesday", "Has my kettle shipped?"),
    ]:
        state = agent.invoke(
            {"messages": [HumanMessage(question)]}, {"configurable": {"thread_id": thread}}
        )
        print(state["messages"][-1].text)
