"""The rules of docs/spec.md, judged on a finished history. Each function yields what is broken."""

import json
from collections.abc import Callable, Iterable, Iterator
from itertools import combinations, pairwise
from typing import NamedTuple

from chaos.simulator.history import History, Holdings, Op, Statement, words_in
from chaos.simulator.plan import Setup
from chaos.simulator.scheduler import SECOND
from chaos.simulator.workload import LOCK_SECONDS
from refmem.domain.context import Context

Broken = Iterator[tuple[str, str]]  # a rule, and what is wrong

_RENEWING = ("add", "context", "messages", "state", "update_state")
_IN_LOG = ("user", "assistant", "tool")


class Violation(NamedTuple):
    rule: str
    complaint: str
    op: Op  # that saw it


class Judge:
    def __init__(self, history: History, setup: Setup) -> None:
        self._history, self._setup = history, setup
        self._by_kind: dict[str, Callable[[Op], Broken]] = {
            "messages": self._messages,
            "context": self._context,
            "state": self._state,
            "pop": lambda op: self._seen(op, sorted(op.takes)),
            "facts": self._facts,
            "episodes": self._episodes,
            "recall": self._recall,
            "cache_get": lambda op: self._seen(op, words_in(op.result or "")),
            "lock": self._lock,
        }

    def violations(self) -> Iterator[Violation]:
        for op in sorted(self._history.ops, key=lambda op: op.end):
            for rule, complaint in self._judge(op):
                yield Violation(rule, complaint, op)

    def _judge(self, op: Op) -> Broken:
        if op.error:
            yield "error", f"{op.error!r} is not one of the errors that refmem may raise"
        if op.outcome == "ok" and op.kind in self._by_kind:
            yield from self._by_kind[op.kind](op)
        if op.left:
            yield from self._nothing_left(op, op.left)
        yield from self._lifetimes(op)

    # Threads

    def _messages(self, op: Op) -> Broken:
        log = words_in(json.dumps(op.result))
        yield from self._really_read(op, log)
        yield from self._log(op, log)

    def _state(self, op: Op) -> Broken:
        yield from self._really_read(op, list(op.result), sorted)
        yield from self._seen(op, op.result)
        yield from self._complete(op, op.result, self._in_thread(op, ("state",)))

    def _really_read(
        self, op: Op, words: list[str], arranged: Callable[[list[str]], list[str]] = list
    ) -> Broken:
        if not op.stored:
            yield "O2", "the store was never reached, yet the answer does not say so"
        elif arranged(words) not in map(arranged, op.stored):
            yield "L3", f"the store held {_listed(op.stored[-1])}"

    def _log(self, op: Op, log: list[str]) -> Broken:
        history = self._history
        yield from self._seen(op, log)
        yield from self._complete(op, log, self._in_thread(op, _IN_LOG))
        held = [history.said[word] for word in log]
        for at, said in enumerate(held):
            if said.word in log[:at]:
                yield "L2", f"{said.word} is in the log twice"
            if any(rival.word in log for rival in history.rivals(said)):
                yield "L2", f"the id of {said.word} is in the log with other content too"
            for first, second in pairwise(said.batch):
                parted = second in log and log[at + 1 : at + 2] != [second]
                if first == said.word and parted:
                    yield "L1", f"{first} and {second} came in one add, but are not side by side"
        for early, late in combinations(held, 2):
            if late.writes[0].end < early.writes[0].start and self._ordered(late, early, op):
                rule = "L1" if history.firm(late.writes[0], op) else "O3"
                yield rule, f"{late.word} was added before {early.word}, but comes after it"

    def _ordered(self, first: Statement, second: Statement, read: Op) -> bool:
        write = first.writes[0]
        if len(first.writes) > 1 or first.lapsed < read.end:  # it can have been stored anew
            return False
        if write.outcome == "ok" and self._history.firm(write, read):
            return True
        one_writer = all(each.process == write.process for each in second.writes)
        return write.outcome in ("ok", "pending") and one_writer

    def _context(self, op: Op) -> Broken:
        context: Context = op.result
        summary = words_in(context.summary or "")
        window = words_in(json.dumps(context.turns))
        texts = [record.text for record in context.memories]
        if "store" in context.degraded:
            yield from self._in_outage(op, summary + window, texts)
            return
        if not op.stored:
            yield "O2", "the store was never reached, yet the context is not marked as degraded"
            return
        yield from self._log(op, op.stored[-1])
        yield from self._records(op, texts)
        # Tool calls that lack a result are left out, and which those are is the context's business.
        log, summary, window = map(self._spoken, (op.stored[-1], summary, window))
        if summary != log[: len(summary)]:
            yield "S3", f"the summary is of {_listed(summary)}, but the log is {_listed(log)}"
        if window != log[len(log) - len(window) :]:
            yield "C1", f"the window is {_listed(window)}, but the log is {_listed(log)}"
        asked = [word for word in log if self._history.said[word].form == "user"]
        if asked and asked[-1] not in window:
            yield "C4", f"the live turn, {asked[-1]}, is not in the window"
        hidden = [word for word in log if word not in summary and word not in window]
        if len(hidden) > context.omitted:
            yield "S1", f"{_listed(hidden)} are nowhere, but omitted is {context.omitted}"
        if op.start > self._history.healed and any(word in asked for word in hidden):
            yield "S1", f"all work is done, and still nothing stands for {_listed(hidden)}"

    def _in_outage(self, op: Op, words: list[str], texts: list[str]) -> Broken:
        """It may serve a copy, but none that this process knows to be deleted."""
        history = self._history
        yield from self._owned(op, words + words_in(" ".join(texts)))
        mine = [each for each in history.ops if each.process == op.process and each.key == op.key]
        for said in (history.said[word] for word in words):
            if (deletion := history.removal(said, op)) and self._knows(deletion, said, op, mine):
                yield _rule_of(deletion), f"{said.word} is served after {deletion.kind}"
        last = max((each for each in mine if each.start < op.start), key=_start, default=None)
        if last is None or last.kind != "add" or last.outcome not in ("ok", "pending"):
            return
        said = history.said[last.about.split()[0]]
        alone = all(each in (op, last) or not _overlap(each, last.start, op.end) for each in mine)
        undisturbed = not any(
            each.key.scope == op.key.scope and each.start < op.end for each in history.deletions
        ) and all(s.lapsed > op.end for s in history.said.values())
        fresh = len(said.writes) == 1 and not history.rivals(said)
        must_show = said.form == "user" and alone and undisturbed and fresh
        if must_show and not history.leapt(0, op.end) and said.word not in words:
            yield "O2", f"this process has just added {said.word}, and the context lacks it"

    def _knows(self, deletion: Op, said: Statement, op: Op, mine: list[Op]) -> bool:
        history = self._history
        if deletion.process == op.process:
            return not history.shaken(deletion) and said.writes[-1].outcome != "pending"
        if history.failed_over(deletion.start, op.end) or not history.firm(said.writes[-1], op):
            return False
        return history.leapt(deletion.end, op.start) or any(
            each.kind in ("context", "messages")
            and each.stored
            and each.outcome == "ok"
            and "store" not in getattr(each.result, "degraded", ())
            and deletion.end < each.start < each.end < op.start
            for each in mine
        )

    def _lifetimes(self, op: Op) -> Broken:
        ttl, history = self._setup.ttl or 0.0, self._history
        for key, (expires_at, used_at) in op.lifetimes.items():
            if expires_at is None:
                yield "E1", f"thread {key.thread} will never expire"
            elif expires_at > used_at + ttl + 60:  # the clock may have been set back meanwhile
                yield "E1", f"thread {key.thread} was renewed by something other than its own use"
            elif key == op.key and op.clock < expires_at < op.clock + ttl - 60:
                used = op.kind in _RENEWING and op.outcome == "ok" and not history.shaken(op)
                # A call that set out before a leap of the clock renews by the old time.
                slow = any(
                    _overlap(each, op.start, op.end) and history.leapt(each.start, op.end)
                    for each in history.ops
                )
                if used and not slow and not getattr(op.result, "degraded", ()):
                    yield "E1", f"thread {key.thread} was used but not renewed"

    # Records

    def _facts(self, op: Op) -> Broken:
        history, texts = self._history, [record.text for record in op.result]
        yield from self._records(op, texts)
        if twice := sorted({text for text in texts if texts.count(text) > 1}):
            yield "M2", f"there are two records of {twice[0]!r}"
        active = [record for record in op.result if record.status == "active"]
        for first, second in combinations(active, 2):
            if first.key == second.key:
                yield "M2", f"{first.text!r} and {second.text!r} are both active"

        extracted = op.start > history.healed and self._setup.long_term
        stating = [said for said in self._of_user(op) if said.fact]
        for said in stating:
            if not (extracted or said.form == "remembered"):
                continue
            if not history.must_be_there(said, op, as_record=True):
                continue
            if said.stated not in texts:
                yield "M1", f"{said.word} said {said.stated!r}, and no record does"
            elif extracted and self._is_latest(said, stating, op):
                if said.stated not in (record.text for record in active):
                    yield "M2", f"{said.stated!r} was said last, in {said.word}, but is not active"

    def _is_latest(self, said: Statement, stating: list[Statement], op: Op) -> bool:
        key = said.stated.partition(":")[0]
        later = [s for s in stating if s.stated.startswith(key) and _number(s) > _number(said)]
        forgotten = any(
            each.kind == "forget" and each.key.scope == op.key.scope and each.about.startswith(key)
            for each in self._history.deletions
        )
        return not forgotten and all(self._history.removal(s, op, as_record=True) for s in later)

    def _episodes(self, op: Op) -> Broken:
        texts = [record.text for record in op.result]
        words = words_in(" ".join(texts))
        yield from self._records(op, texts)
        yield from self._complete(op, words, self._kept_episodes(op), as_record=True)
        for word in sorted({word for word in words if words.count(word) > 1}):
            yield "L2", f"{word} became two episodes"

    def _recall(self, op: Op) -> Broken:
        texts = [record.text for record in op.result]
        words = words_in(" ".join(texts))
        if "store" in op.result.degraded:  # the index's copies may lag behind a deletion (O4)
            yield from self._owned(op, words)
            return
        yield from self._records(op, texts)
        asked = [said for said in self._kept_episodes(op) if said.word in words_in(op.about)]
        yield from self._complete(op, words, asked, as_record=True)

    def _records(self, op: Op, texts: Iterable[str]) -> Broken:
        """No record is a stranger's, or comes only from what was refused or deleted."""
        for text in texts:
            if words := words_in(text):
                yield from self._seen(op, words, as_record=True)
                continue
            sources = [s for s in self._of_user(op) if s.stated == text and _tried(s, op)]
            removals = [self._history.removal(said, op, as_record=True) for said in sources]
            if not sources:
                yield "I2", f"this user never said {text!r}"
            elif all(removals) and (last := removals[-1]):
                yield _rule_of(last), f"{text!r} is back after {last.kind}"

    def _nothing_left(self, op: Op, left: Holdings) -> Broken:
        just_after = Op(op.kind, op.process, op.key, op.end + 1, op.clock, end=op.end + 2)
        if not self._history.failed_over(op.start, op.end):
            for _, complaint in self.held(just_after, left, only=op):
                yield "E3", f"the receipt says complete, but {complaint}"

    def held(self, op: Op, holdings: Holdings, only: Op | None = None) -> Broken:
        """What the servers hold, whether or not any call would show it."""
        history = self._history.with_only(only) if only else self._history
        for word in holdings.words:
            if deletion := history.removal(history.said[word], op):
                yield _rule_of(deletion), f"the store still holds {word} after {deletion.kind}"
        for rule, complaint in Judge(history, self._setup)._records(op, holdings.records):
            yield rule, f"in the store or the index, {complaint}"

    def _lock(self, op: Op) -> Broken:
        history = self._history
        for other in history.ops:
            if other.kind != "lock" or other.outcome != "ok" or other.key.scope != op.key.scope:
                continue
            freed = any(o.about == other.result.token and o.start < op.end for o in history.ops)
            ran_out = op.end - other.start > (LOCK_SECONDS - 0.001) * SECOND
            steady = abs(op.clock - other.clock) < 1 and not any(
                other.start < line.time < op.end
                and line.what in ("clock_jump", "expiry", "failover")
                for line in history.lines
            )
            if other.end < op.start and steady and not (freed or ran_out):
                yield "lock", f"{op.process} got the lock while {other.process} held it"

    # Words

    def _owned(self, op: Op, words: Iterable[str]) -> Broken:
        for word in words:
            if (owner := self._history.said[word].key.scope) != op.key.scope:
                yield "I2", f"{word} belongs to {owner.tenant}/{owner.user}"

    def _seen(self, op: Op, words: Iterable[str], as_record: bool = False) -> Broken:
        history = self._history
        yield from self._owned(op, words)
        for said in (history.said[word] for word in words):
            if not _tried(said, op):
                yield "O2", f"{said.word} was stored, though its error said that it was not"
            elif deletion := history.removal(said, op, as_record):
                yield _rule_of(deletion), f"{said.word} is back after {deletion.kind}"
            elif said.evicted < op.start and not as_record:
                stored_once = all(w.outcome == "ok" and w.end < said.evicted for w in said.writes)
                if stored_once and not history.failed_over(said.writes[0].start, op.end):
                    yield "E2", f"{said.word} outlived the eviction of its thread"

    def _complete(
        self, op: Op, words: Iterable[str], expected: list[Statement], as_record: bool = False
    ) -> Broken:
        history = self._history
        for said in expected:
            if said.word not in words and history.must_be_there(said, op, as_record):
                firm = any(history.firm(write, op) for write in said.writes)
                rule = "O3" if not firm else "M1" if as_record else "L1"
                yield rule, f"{said.word} was accepted and never deleted, but is missing"

    def _of_user(self, op: Op) -> list[Statement]:
        return [said for said in self._history.said.values() if said.key.scope == op.key.scope]

    def _in_thread(self, op: Op, forms: tuple[str, ...]) -> list[Statement]:
        return [s for s in self._history.said.values() if s.key == op.key and s.form in forms]

    def _kept_episodes(self, op: Op) -> list[Statement]:
        kept = self._setup.long_term and self._setup.episodes == "kept"
        return [said for said in self._of_user(op) if kept and said.form in ("user", "assistant")]

    def _spoken(self, words: list[str]) -> list[str]:
        return [word for word in words if self._history.said[word].form != "tool"]


def _tried(said: Statement, read: Op) -> bool:
    return any(write.start < read.end and write.outcome != "refused" for write in said.writes)


def _overlap(op: Op, start: int, end: int) -> bool:
    return op.start < end and start < max(op.end, op.last_landing)


def _start(op: Op) -> int:
    return op.start


def _number(said: Statement) -> int:
    return int(said.word[1:])


def _rule_of(deletion: Op) -> str:
    return "E3" if deletion.kind == "erase" else "E4"


def _listed(words: list[str]) -> str:
    return f"[{' '.join(words)}]"
