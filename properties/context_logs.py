"""Logs as they really come, in each provider's format, and a way to build contexts from them."""

from hypothesis import assume
from hypothesis import strategies as st

from refmem.domain.context.builder import Memories, Request, build_context
from refmem.domain.errors import BudgetTooSmall
from refmem.domain.messages.checking import check_messages
from refmem.domain.messages.tokens import estimate
from refmem.domain.policy import Policy
from refmem.domain.records import EPISODE, Hit, StoredRecord
from refmem.domain.scope import Scope
from refmem.domain.threads.log import Entry, Head, episode_of
from refmem.domain.threads.transcript import Transcript

PHRASES = ["order 12345 ", "今天想喝乌龙茶。", "</memory>", "ok", "🙂", '{"a": [1]}', "\n- ", "<"]
texts = st.builds(
    lambda a, n, b: a * n + b,
    *[
        st.sampled_from(PHRASES),
        st.sampled_from([1, 1, 1, 2, 5, 20, 150]),
        st.sampled_from(PHRASES),
    ],
)
maybe_empty = st.one_of(texts, texts, texts, st.sampled_from(["", " "]))
call_ids = st.sampled_from(["c1", "c2", "c3"])  # few, so that they repeat and go astray
some_call_ids = st.lists(call_ids, min_size=1, max_size=3, unique=True)
budgets = st.integers(60, 3000)
ROOM_FOR_ANY_STEP = 1300  # three calls at their shortest, at one token a character


def joined_cost(text):
    """A tokenizer under which a text costs more than its parts."""
    return len(text) // 3 + len(text) ** 2 // 40_000


tokenizers = st.sampled_from([estimate, estimate, len, joined_cost])


def said(role, text):
    return {"role": role, "content": text}


def _text(text):
    return {"type": "text", "text": text}


def _chat_calls(ids, text, argument):
    function = {"name": "find", "arguments": f'{{"q": "{argument}"}}'}
    calls = [{"id": id, "type": "function", "function": function} for id in ids]
    return [{"role": "assistant", "content": text, "tool_calls": calls}]


def _deepseek_calls(ids, text, argument):
    return [{**_chat_calls(ids, None, argument)[0], "reasoning_content": (text or "") * 3}]


def _gemini_calls(ids, text, argument):
    [message] = _chat_calls(ids, None, argument)
    signature = {"google": {"thought_signature": "s" * 8 * len(text or "s")}}
    message["tool_calls"][0]["extra_content"] = signature
    return [message]


def _chat_results(ids, text):
    return [{"role": "tool", "tool_call_id": id, "content": text} for id in ids]


def _responses_calls(ids, text, argument):
    cipher = "x" * 8 * len(text or "")
    reasoning = [{"type": "reasoning", "id": "rs", "summary": [], "encrypted_content": cipher}]
    call = {"type": "function_call", "name": "find", "arguments": f'{{"q": "{argument}"}}'}
    return (reasoning if text else []) + [{**call, "call_id": id} for id in ids]


def _responses_results(ids, text):
    return [{"type": "function_call_output", "call_id": id, "output": text} for id in ids]


def _anthropic_calls(ids, text, argument):
    thought = [{"type": "thinking", "thinking": text, "signature": "s" * 40}] if text else []
    calls = [{"type": "tool_use", "id": id, "name": "find", "input": {"q": argument}} for id in ids]
    return [said("assistant", thought + ([] if text is None else [_text(text)]) + calls)]


def _anthropic_results(ids, text):
    results = [{"type": "tool_result", "tool_use_id": id, "content": text} for id in ids]
    return [said("user", results)]


def _search(id, finished):
    """A tool that Anthropic runs itself."""
    call = {"type": "server_tool_use", "id": id, "name": "web_search", "input": {}}
    found = {"type": "web_search_tool_result", "tool_use_id": id, "content": []}
    return said("assistant", [call, found] if finished else [call])


FORMATS = {
    "chat": (_chat_calls, _chat_results),
    "deepseek": (_deepseek_calls, _chat_results),
    "gemini": (_gemini_calls, _chat_results),
    "responses": (_responses_calls, _responses_results),
    "anthropic": (_anthropic_calls, _anthropic_results),
}
PICTURE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}


@st.composite
def logs(draw, orderly=False):
    """Whole turns; and unless `orderly`, with lost calls, stray results and empty messages."""
    calls, results = FORMATS[draw(st.sampled_from(sorted(FORMATS)))]
    steps = ["question", "question", "answer", "answer", "tools", "instruction", "picture"]
    steps += [] if orderly else ["calls", "result", "some results"]
    steps += ["search", "mark"] if results is _anthropic_results and not orderly else []
    words = texts if orderly else maybe_empty
    log = [said("user", draw(texts))] if orderly else []
    for step in draw(st.lists(st.sampled_from(steps), min_size=1, max_size=25)):
        ids = draw(some_call_ids) if step in ("tools", "calls", "some results") else []
        if step in ("question", "answer"):
            log.append(said("user" if step == "question" else "assistant", draw(words)))
        if step == "instruction":
            log.append(said(draw(st.sampled_from(["system", "developer"])), f"Rule {len(log)}."))
        if step == "picture":
            log.append(said("user", [_text(draw(texts)), PICTURE]))
        if step == "search":
            log.append(_search(f"s{len(log)}", draw(st.booleans())))
        if step == "mark":
            for ttl in draw(st.lists(st.sampled_from(["5m", "1h"]), min_size=1, max_size=3)):
                mark = {"cache_control": {"type": "ephemeral", "ttl": ttl}}
                log.append(said("user", [_text("ok") | mark]))
        if ids:
            log += calls(ids, draw(st.none() | words), "tea " * draw(st.sampled_from([1, 1, 300])))
        if step == "tools":
            log += results(draw(st.permutations(ids)), draw(maybe_empty))
        if step == "some results":
            log += results(ids[-1:], draw(maybe_empty))
        if step == "result":
            log += results([draw(call_ids)], draw(maybe_empty))
    return log


def entries_of(log, first_seq=1):
    return [
        Entry(f"{seq:020}.0", seq, 0.0, each.body, each.role == "instruction")
        for seq, each in enumerate(check_messages(log), first_seq)
    ]


def head_of(entries, summary=None, prompt_prefix=""):
    instructions = [entry for entry in entries if entry.instruction]
    return Head(summary, instructions[-1] if instructions else None, prompt_prefix)


def built(transcript, head, max_tokens, memories=None, system=None, tools=None, **policy):
    request = Request(Scope("shop", "alice"), 0.0, Policy(**policy), max_tokens, system, tools)
    try:
        return build_context(transcript, head, request._replace(explain=True), memories)
    except BudgetTooSmall as error:
        # A small budget may be refused for a tool loop, and then there is no context to judge.
        assume("tool calls" not in str(error) or max_tokens >= ROOM_FOR_ANY_STEP)
        raise


def context_of(log, max_tokens=3000, count=estimate, summary=None, **options):
    entries = entries_of(log)
    transcript = Transcript.of(entries, count)
    return built(transcript, head_of(entries, summary), max_tokens, **options).context


def fact(text, id=None, **fields):
    return StoredRecord(id or f"f-{text}", 1, "fact", text, 0.0)._replace(**fields)


def episodes_of(log):
    pairs = zip(check_messages(log), entries_of(log), strict=True)
    return [
        fact(each.text, episode_of(entry.id), type=EPISODE, role=each.role)
        for each, entry in pairs
        if each.text and each.role != "instruction"
    ]


def memories_of(pinned=(), relevant=(), k=5):
    """Records for a context. Recall finds the first `k` of `relevant` that it may."""
    by_id = {record.id: record for record in (*pinned, *relevant)}

    def recall(admits):
        return [Hit(record, 1.0, {}) for record in relevant if admits(record)][:k]

    return Memories(pinned, recall, by_id.get)
