"""A tool loop on the Anthropic SDK, in which a second thread recalls the first.

pip install . anthropic
ANTHROPIC_API_KEY=… python examples/anthropic_sdk.py
"""

import os
from typing import Any

from anthropic import Anthropic

import refmem

MODEL = os.environ.get("MODEL", "claude-haiku-4-5")
ORDER = {"type": "object", "properties": {"order": {"type": "string"}}, "required": ["order"]}
TOOLS: Any = [{"name": "track", "description": "Say where an order is.", "input_schema": ORDER}]


def track(order: object) -> str:
    return f"Order {order} left the depot today."


def answer(client: Anthropic, chat: refmem.Thread, question: str) -> str:
    chat.add({"role": "user", "content": question})
    while True:
        context = chat.context(system="You are the shop's assistant.", tools=TOOLS)
        turns: Any = context.turns  # Anthropic takes the system prompt apart from them
        reply = client.messages.create(
            model=MODEL, max_tokens=1024, system=context.system, messages=turns, tools=TOOLS
        )
        chat.add(reply)
        results = [
            {"type": "tool_result", "tool_use_id": block.id, "content": track(**block.input)}
            for block in reply.content
            if block.type == "tool_use"
        ]
        if not results:
            return "".join(block.text for block in reply.content if block.type == "text")
        chat.add({"role": "user", "content": results})


with refmem.Memory() as memory, Anthropic() as client:  # Memory("memory.db") outlives the process
    alice = memory.user("alice")
    print(answer(client, alice.thread("monday"), "I ordered a kettle. The order number is 12345."))
    print(answer(client, alice.thread("tuesday"), "Has my kettle shipped?"))
