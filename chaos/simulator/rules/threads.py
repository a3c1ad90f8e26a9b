"""Logs, contexts, state and expiry."""

import json
from dataclasses import replace
from itertools import combinations, pairwise

from chaos.simulator.history import History, Op, Statement, words_in
from chaos.simulator.plan import SHARED
from chaos.simulator.rules import records
from chaos.simulator.rules.words import Broken, allowed, complete, owned, undone
from refmem.domain.context.builder import Context
from refmem.domain.scope import ThreadKey, shared_scope

_RENEWING = ("add", "context", "messages", "state", "update_state")
_NEVER_REACHED = "O2", "the store was never reached, and the answer does not say so"
_SLACK_SECONDS = 120  # the clock may have been set back meanwhile


def messages(history: History, op: Op) -> Broken:
    log = words_in(json.dumps(op.result))
    if not op.stored:
        yield _NEVER_REACHED
    elif log not in op.stored:
        yield "L3", f"the store held {_listed(op.stored[-1])}"
    yield from _log(history, op, log)


def state(history: History, op: Op) -> Broken:
    if not op.stored:
        yield _NEVER_REACHED
    yield from allowed(history, op, op.result)
    written = (said for said in history.of_thread(op.key) if said.form == "state")
    yield from complete(history, op, op.result, written)


def context(history: History, op: Op) -> Broken:
    built: Context = op.result
    summary, window = words_in(built.summary or ""), words_in(json.dumps(built.turns))
    texts = [record.text for record in built.memories if not record.shared]
    if shared := [record.text for record in built.memories if record.shared]:
        in_shared = replace(op, key=ThreadKey(shared_scope(op.key.scope.tenant, SHARED), ""))
        yield from (owned if "store" in built.degraded else allowed)(history, in_shared, shared)
    if "store" in built.degraded:
        yield from owned(history, op, summary + window + words_in(" ".join(texts)))
        yield from _in_outage(history, op, summary + window)
        return
    if not op.stored:
        yield _NEVER_REACHED
        return
    yield from _log(history, op, op.stored[-1])
    yield from records.allowed_texts(history, op, texts)
    yield from _steady(history, op)

    # A tool call that lacks its result is left out. properties/test_context.py checks that.
    log, summary, window = (
        [word for word in words if history.said[word].form != "tool"]
        for words in (op.stored[-1], summary, window)
    )
    if summary != log[: len(summary)]:
        yield "S3", f"the summary is of {_listed(summary)}, but the log is {_listed(log)}"
    if window != log[len(log) - len(window) :]:
        yield "C1", f"the window is {_listed(window)}, but the log is {_listed(log)}"
    asked = [word for word in log if history.said[word].form == "user"]
    if asked and asked[-1] not in window:
        yield "C4", f"the live turn, {asked[-1]}, is not in the window"
    hidden = [word for word in log if word not in summary and word not in window]
    if len(hidden) > built.omitted:
        yield "S1", f"{_listed(hidden)} are nowhere, but omitted is {built.omitted}"
    in_tool_loop = any(history.said[word].form == "tool" for word in op.stored[-1][-1:])  # see C6
    if op.start > history.healed and set(hidden) & set(asked) and not in_tool_loop:
        yield "S1", f"all work is done, and still nothing stands for {_listed(hidden)}"


def lifetimes(history: History, op: Op) -> Broken:
    ttl = history.setup.ttl or 0.0
    for key, (expires_at, used_at) in op.lifetimes.items():
        if expires_at is None:
            yield "E1", f"thread {key.thread} will never expire"
        elif expires_at > used_at + ttl + _SLACK_SECONDS:
            yield "E1", f"thread {key.thread} was renewed by something other than its own use"
        elif key == op.key and op.clock < expires_at < op.clock + ttl - _SLACK_SECONDS:
            used = op.kind in _RENEWING and op.outcome == "ok" and not history.shaken(op)
            # A call that set out before a leap of the clock renews by the old time.
            slow = any(
                each.overlaps(op.start, op.end) and history.leapt(each.start, op.end)
                for each in history.ops
            )
            if used and not slow and "store" not in getattr(op.result, "degraded", ()):
                yield "E1", f"thread {key.thread} was used but not renewed"


def _log(history: History, op: Op, log: list[str]) -> Broken:
    yield from allowed(history, op, log)
    yield from complete(history, op, log, (s for s in history.of_thread(op.key) if s.batch))
    held = [history.said[word] for word in log]
    for at, said in enumerate(held):
        if said.word in log[:at]:
            yield "L2", f"{said.word} is in the log twice: {_listed(log)}"
        if any(rival.word in log for rival in history.rivals(said)):
            yield "L2", f"the id of {said.word} is in the log with other content too"
        for first, second in pairwise(said.batch):
            if first == said.word and second in log and log[at + 1 : at + 2] != [second]:
                yield "L1", f"{first} and {second} came in one add, but are not side by side"
    for early, late in combinations(held, 2):
        if late.writes[0].end < early.writes[0].start and _must_precede(history, late, early, op):
            rule = "L1" if history.firm(late.writes[0], op) else "O3"
            yield rule, f"{late.word} was added before {early.word}, but comes after it"


def _must_precede(history: History, first: Statement, second: Statement, read: Op) -> bool:
    """Across an outage or a failover, order holds only for each writer."""
    write = first.writes[0]
    if len(first.writes) > 1 or first.lapsed < read.end:  # it can have been stored anew
        return False
    one_writer = all(each.process == write.process for each in second.writes)
    return history.firm(write, read) or (write.outcome in ("ok", "pending") and one_writer)


def _steady(history: History, op: Op) -> Broken:
    """After a tool call, a context opens as the one before it did, unless its window must move."""
    if not op.stored[-1] or history.said[op.stored[-1][-1]].form != "tool":
        return
    mine = [each for each in _beside(history, op) if each.kind in ("add", "context", "messages")]
    *_, first, call = op, op, *mine[: mine.index(op)]
    if (first.kind, first.outcome, call.kind, call.outcome) != ("context", "ok", "add", "ok"):
        return
    extended = [[*log, *call.about.split()] for log in first.stored[-1:]]
    if first.result.degraded or op.stored[-1] not in extended:
        return
    upset = history.failed_over(0, op.end) or any(
        each.overlaps(first.start, op.end)
        for each in (*history.deletions, *mine)
        if each not in (first, call, op)
    )
    may_lose_records = history.setup.episodes == "few" or not all(
        history.finished(each, op) for each in history.deletions if each.start < op.end
    )
    # If `first` had not returned when the call was added, the call follows from the one before.
    returned = [e for e in mine if (e.kind, e.outcome) == ("context", "ok") and e.end < call.start]
    bases = [each.result for each in (first, *returned[-1:])]
    same_window = all(base.turns[:1] == op.result.turns[:1] != [] for base in bases)
    steady = op.result.system in [base.system for base in bases]
    if returned and same_window and not (steady or upset or may_lose_records):
        yield "C6", "what precedes the window has changed in the middle of a tool loop"


def _in_outage(history: History, op: Op, words: list[str]) -> Broken:
    """A copy may be served, with this process's last message and nothing it knows to be gone."""
    mine = _beside(history, op)
    for said in map(history.said.__getitem__, words):
        deletion = history.removal(said, op)
        if deletion and _is_known(history, deletion, said, op, mine):
            yield undone(said.word, deletion)

    *_, last = None, *mine[: mine.index(op)]
    if last is None or last.kind != "add" or not history.holds(last, op):
        return
    said = history.said[last.about.split()[0]]
    raced = any(each not in (op, last) and each.overlaps(last.start, op.end) for each in mine)
    copies_dropped = (
        any(
            each.key.scope.covers(op.key.scope) and each.start < op.end
            for each in history.deletions
        )
        or any(each.lapsed < op.end for each in history.of_user(op.key.scope))
        or history.leapt(0, op.end)
    )
    new = said.form == "user" and len(said.writes) == 1 and not history.rivals(said)
    # The store can fail after the log was read, and that log may have later messages of others.
    later = [word for log in op.stored if said.word in log for word in log[log.index(said.word) :]]
    crowded_out = op.result.omitted and any(word in words for word in later)
    if new and said.word not in words and not (raced or copies_dropped or crowded_out):
        yield "O2", f"this process has just added {said.word}, and the context lacks it"


def _is_known(history: History, deletion: Op, said: Statement, op: Op, mine: list[Op]) -> bool:
    """The process made the deletion, has read the thread since, or holds too old a copy."""
    if len(said.writes) > 1 and any(write.end > deletion.start for write in said.writes):
        return False  # it was sent again, and only the store could say that it is not new
    if deletion.process == op.process:
        return True
    if history.failed_over(deletion.start, op.end) or not history.firm(said.writes[-1], op):
        return False
    return history.leapt(deletion.end, op.start) or any(
        each.kind in ("context", "messages")
        and each.outcome == "ok"
        and "store" not in getattr(each.result, "degraded", ())
        and deletion.end < each.start < each.end < op.start
        for each in mine
    )


def _beside(history: History, op: Op) -> list[Op]:
    """The calls that the same process made on the same thread, in order, with this one."""
    return [each for each in history.ops if (each.process, each.key) == (op.process, op.key)]


def _listed(words: list[str]) -> str:
    return f"[{' '.join(words)}]"
