"""Short ways to write a conversation, and to ask for its context."""

import refmem

PICTURE_URL = "data:image/png;base64,"


def system(content):
    return {"role": "system", "content": content}


def user(content):
    return {"role": "user", "content": content}


def assistant(content):
    return {"role": "assistant", "content": content}


def calling(*ids, arguments="{}", content=None):
    function = {"name": "find", "arguments": arguments}
    calls = [{"id": id, "type": "function", "function": function} for id in ids]
    return {"role": "assistant", "content": content, "tool_calls": calls}


def result(id, content="found"):
    return {"role": "tool", "tool_call_id": id, "content": content}


def text(words):
    return {"type": "text", "text": words}


def picture(size=1000, **options):
    return {
        "type": "image_url",
        "image_url": {"url": PICTURE_URL + "QUJD" * (size // 4), **options},
    }


def thinking(signature="c2ln"):
    return {"type": "thinking", "thinking": "Let me see.", "signature": signature}


def tool_use(id):
    return {"type": "tool_use", "id": id, "name": "find", "input": {}}


def tool_result(id, content="found"):
    return {"type": "tool_result", "tool_use_id": id, "content": content}


def small_talk(turns, first=0):
    return [
        message
        for n in range(first, first + turns)
        for message in (user(f"Question {n} about tea?"), assistant(f"Answer {n} about tea."))
    ]


def window(log, *, max_messages=None, tokenizer=None, **arguments):
    """The context of `log` with no summaries and no long-term memory."""
    policy = refmem.Policy(max_messages=max_messages, summarize_at=None, long_term=False)
    with refmem.Memory(policy=policy, tokenizer=tokenizer, background=False) as memory:
        thread = memory.user("alice").thread("monday")
        thread.add(log)
        context = thread.context(**arguments)
        assert thread.messages() == log, "building a context changed the log"
        return context
