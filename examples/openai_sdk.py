"""A tool loop on the OpenAI SDK, in which a second thread recalls the first.

pip install ".[openai]"
OPENAI_API_KEY=… python examples/openai_sdk.py

Set OPENAI_BASE_URL and MODEL for any compatible endpoint.
"""

import json
import os
from typing import Any

from openai import OpenAI

import refmem

MODEL = os.environ.get("MODEL", "gpt-4.1-mini")
ORDER = {"type": "object", "properties": {"order": {"type": "string"}}, "required": ["order"]}
TRACK = {"name": "track", "description": "Say where an order is.", "parameters": ORDER}
TOOLS: Any = [{"type": "function", "function": TRACK}]


def track(order: str) -> str:
    return f"Order {order} left the depot today."


def answer(client: OpenAI, chat: refmem.Thread, question: str) -> str | None:
    chat.add({"role": "user", "content": question})
    while True:
        messages: Any = chat.context(system="You are the shop's assistant.", tools=TOOLS).messages
        reply = client.chat.completions.create(model=MODEL, messages=messages, tools=TOOLS)
        message = reply.choices[0].message
        chat.add(message)
        if not message.tool_calls:
            return message.content
        for call in message.tool_calls:
            if call.type == "function":
                result = track(**json.loads(call.function.arguments))
                chat.add({"role": "tool", "tool_call_id": call.id, "content": result})


with refmem.Memory() as memory, OpenAI() as client:  # Memory("memory.db") outlives the process
    alice = memory.user("alice")
    print(answer(client, alice.thread("monday"), "I ordered a kettle. The order number is 12345."))
    print(answer(client, alice.thread("tuesday"), "Has my kettle shipped?"))
