"""The whole system against a plain model, through the public interface, one call at a time.

The simulator has the races. This has what it leaves out: SQLite, the bounds, exact receipts and
expiry to the second. After every step `export`, which renews nothing, must match the model.
"""

import json
import tempfile
from dataclasses import dataclass, field
from datetime import datetime, timezone
from itertools import count
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

import refmem
from fakes import FakeRedis
from refmem.testing import CuttableStore, ManualClock

TTL, MAX_LOG, MAX_EVENTS, BUDGET = 100, 6, 2, 400
POLICY = refmem.Policy(
    max_tokens=BUDGET,
    max_messages=3,
    ttl=TTL,
    max_log_messages=MAX_LOG,
    max_events=MAX_EVENTS,
    fact_patterns=[refmem.FactPattern(r"my (\w+) is (\w+)", "{0}: {1}", key="{0}")],
)
USERS = [("a:b", "c"), ("a", "b:c")]

users = st.sampled_from(USERS)
places = st.tuples(users, st.sampled_from(["chat", "Chat"]))
facts = st.sampled_from(["drink: tea", "drink: milk", "seat: aisle"])


@dataclass
class Thread:
    expires_at: float
    log: list = field(default_factory=list)  # of (the add's id, the message)
    trimmed: int = 0
    state: dict = field(default_factory=dict)
    events: list = field(default_factory=list)

    @property
    def messages(self):
        return [message for _, message in self.log]


@dataclass
class Said:
    """A message or a `remember`, for as long as records should show it."""

    user: tuple
    thread: str | None
    text: str | None
    fact: str | None
    extracted: bool


class Machine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.clock, self.numbers = ManualClock(), count(1)
        self.threads, self.said, self.forgotten_keys = {}, [], set()
        self.open()

    def open(self):
        self.store = CuttableStore(self.where())
        self.memory = refmem.Memory(self.store, clock=self.clock, policy=POLICY, background=False)

    def teardown(self):
        self.memory.close()

    def user(self, user):
        return self.memory.user(user[1], tenant=user[0])

    def chat(self, place):
        return self.user(place[0]).thread(place[1])

    def use(self, place, creating=False):
        """The model's thread, renewed. One that is missing is kept only for a write."""
        thread = self.threads.get(place) or Thread(0)
        thread.expires_at = self.clock() + TTL
        if creating:
            self.threads[place] = thread
        return thread

    def next_moment(self):
        number = next(self.numbers)
        return number, datetime.fromtimestamp(1_800_000_000 + number, timezone.utc)

    def write(self, place, fact):
        number, at = self.next_moment()
        text = f"note {number}" + (", my {} is {}".format(*fact.split(": ")) if fact else "")
        message, thread = {"role": "user", "content": text}, self.use(place, creating=True)
        thread.log.append((str(number), message))
        if len(thread.log) > MAX_LOG:
            thread.log, thread.trimmed = thread.log[1:], thread.trimmed + 1
        self.said.append(Said(*place, text, fact, extracted=False))
        return self.chat(place).add(message, id=str(number), at=at)

    def unsay(self, gone):
        self.said = [said for said in self.said if not gone(said)]

    def facts_of(self, user):
        return [
            said.fact for said in self.said if said.user == user and said.fact and said.extracted
        ]

    @rule(place=places, stated=st.lists(st.none() | facts, min_size=1, max_size=4))
    def add(self, place, stated):
        for fact in stated:
            receipt, thread = self.write(place, fact), self.threads[place]
            assert receipt == refmem.Receipt(thread.trimmed + len(thread.log))

    @precondition(lambda self: any(thread.log for thread in self.threads.values()))
    @rule(data=st.data(), altered=st.booleans())
    def add_again(self, data, altered):
        place = data.draw(st.sampled_from([p for p, each in self.threads.items() if each.log]))
        id, message = data.draw(st.sampled_from(self.threads[place].log))
        if altered:
            with pytest.raises(refmem.InvalidInput):
                self.chat(place).add(message | {"content": "something else"}, id=id)
        else:
            assert self.chat(place).add(message, id=id).duplicate
            self.use(place)

    @rule(place=places, fact=st.none() | facts)
    def add_during_an_outage(self, place, fact):
        self.store.cut()
        assert self.write(place, fact).pending
        context = self.chat(place).context()
        assert (context.turns[-1], context.degraded) == (self.use(place).messages[-1], ("store",))
        with pytest.raises(refmem.Unavailable):
            self.chat(place).messages()
        self.store.restore()

    @rule(place=places)
    def context(self, place):
        context, thread = self.chat(place).context(), self.use(place)
        log, shown = thread.messages, len(context.turns)
        assert context.tokens <= BUDGET
        assert not context.degraded
        assert context.turns == log[len(log) - shown :]
        assert min(1, len(log)) <= shown <= 3
        if not context.summary:
            assert context.omitted == thread.trimmed + len(log) - shown or not log
        known = {text for s in self.said if s.user == place[0] for text in (s.text, s.fact)}
        assert {record.text for record in context.memories} <= known

    @rule(place=places)
    def read(self, place):
        chat, thread = self.chat(place), self.use(place)
        assert chat.messages() == thread.messages
        assert (chat.state(), chat.events()) == (thread.state, thread.events)

    @rule(place=places, name=st.sampled_from("ab"), value=st.none() | st.integers(0, 3))
    def note(self, place, name, value):
        self.chat(place).update_state({name: value})
        self.chat(place).log_event([name, value])
        thread = self.use(place, creating=True)
        thread.state = {k: v for k, v in (thread.state | {name: value}).items() if v is not None}
        thread.events = [*thread.events, [name, value]][-MAX_EVENTS:]

    @rule(place=places)
    def pop(self, place):
        log = self.use(place).log
        last = log.pop()[1] if log else None
        assert self.chat(place).pop() == last
        self.unsay(lambda said: last and said.text == last["content"])

    @rule(place=places)
    def clear(self, place):
        self.chat(place).clear()
        self.threads.pop(place, None)
        self.unsay(lambda said: (said.user, said.thread) == place)

    @rule(user=users, fact=facts)
    def remember(self, user, fact):
        record = self.user(user).remember(fact, key=fact.split(":")[0], at=self.next_moment()[1])
        assert (record.text, record.status) == (fact, "active")
        self.said.append(Said(user, None, None, fact, extracted=True))

    @precondition(lambda self: any(map(self.facts_of, USERS)))
    @rule(data=st.data())
    def forget(self, data):
        user = data.draw(st.sampled_from([user for user in USERS if self.facts_of(user)]))
        fact = data.draw(st.sampled_from(self.facts_of(user)))
        (record,) = (each for each in self.user(user).memories(status=None) if each.text == fact)
        (stranger,) = set(USERS) - {user}
        assert self.user(stranger).forget(record.id).count == 0
        assert self.user(user).forget(record.id).complete
        self.unsay(lambda said: (said.user, said.fact) == (user, fact))
        self.forgotten_keys.add((user, record.key))

    @rule(user=users)
    def erase(self, user):
        assert self.user(user).erase().complete
        self.threads = {place: each for place, each in self.threads.items() if place[0] != user}
        self.unsay(lambda said: said.user == user)

    @rule()
    def flush(self):
        self.memory.flush()
        assert self.memory.health()["queue"]["waiting"] == 0
        for said in self.said:
            said.extracted = True

    @rule(seconds=st.sampled_from([1, TTL // 2, TTL - 1, TTL]))
    def wait(self, seconds):
        self.clock.advance(seconds)
        self.threads = {
            p: each for p, each in self.threads.items() if self.clock() < each.expires_at
        }

    @rule()
    def restart(self):
        self.memory.close()
        self.open()

    @rule(user=users)
    def copy_to_another_store(self, user):
        rows = json.loads(json.dumps(list(self.user(user).export())))
        with refmem.Memory(clock=self.clock, policy=POLICY, background=False) as other:
            other.load(rows)
            assert other.load(rows) == 0
            # Stamps are a store's own, and only the order of the rows shows them.
            copied = other.user(user[1], tenant=user[0]).export()
            assert sorted(map(json.dumps, copied)) == sorted(map(json.dumps, rows))

    @invariant()
    def each_user_holds_what_the_model_does(self):
        for user in USERS:
            rows = list(self.user(user).export())
            assert {
                row["thread"]: (
                    [m["message"] for m in row["messages"]],
                    row["state"],
                    row["events"],
                )
                for row in rows
                if row["kind"] == "thread"
            } == {
                name: (thread.messages, thread.state, thread.events)
                for (owner, name), thread in self.threads.items()
                if owner == user
            }
            records = [row for row in rows if row["kind"] == "record"]
            episodes = [said.text for said in self.said if said.user == user and said.text]
            stated = self.facts_of(user)
            assert sorted(row["text"] for row in records) == sorted([*episodes, *set(stated)])
            for key, latest in {fact.split(":")[0]: fact for fact in stated}.items():
                active = [r["text"] for r in records if (r["key"], r["status"]) == (key, "active")]
                assert active == [latest] or ((user, key) in self.forgotten_keys and not active[1:])


class OnSqlite(Machine):
    def __init__(self):
        self.folder = tempfile.TemporaryDirectory()
        super().__init__()

    def where(self):
        return Path(self.folder.name) / "memory.db"

    def teardown(self):
        super().teardown()
        self.folder.cleanup()


class OnFakeRedis(Machine):
    def __init__(self):
        self.redis = FakeRedis()
        super().__init__()

    def where(self):
        return self.redis


TestOnSqlite, TestOnFakeRedis = OnSqlite.TestCase, OnFakeRedis.TestCase
TestOnSqlite.settings = TestOnFakeRedis.settings = settings(
    max_examples=settings().max_examples // 3, stateful_step_count=40
)
