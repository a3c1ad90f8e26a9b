"""Any sequence of calls leaves a store as it leaves the fake, which the simulator runs on.

The contract pins one sentence at a time, and this finds what the sentences do in combination.
It compares only what the port promises: no incarnation, version, or order among jobs.
"""

from contextlib import ExitStack

from hypothesis import strategies as st

from fakes import FakeRedis
from properties.contracts.driving import (
    ALICE,
    CHAT,
    NOW,
    OTHER,
    DrivenStore,
    batch_of,
    driven,
    fact,
    id_of,
    job,
)
from properties.contracts.records import follow
from refmem.domain.store.changes import Position, ReadChanges
from refmem.domain.store.expiry import Expiry
from refmem.domain.store.fences import Fenced
from refmem.domain.store.reading import ReadLog, ReadTurn
from refmem.domain.threads.log import Summary, episode_of

one_of = st.sampled_from
keys = one_of([CHAT] * 5 + [OTHER])
texts = one_of(["a", "b", "c", "!d", "!e", "!f"])
timestamps = st.integers(0, 9)
ttls = one_of([None, 60])
record_ids = st.lists(
    texts.map(id_of).map(episode_of) | texts.map(lambda t: fact(t).id), max_size=2
)


class Session:
    """One store, with the clock, cursors and record cache that a process would keep for it."""

    def __init__(self, store):
        self.s, self.now, self.rewinds = store, NOW, 0
        self.cursors, self.records, self.position = {}, {}, Position()

    def append(self, key, said, timestamp, ttl, bound, prompt_prefix):
        batch = batch_of(*said, episodes=True, key=key)._replace(
            max_messages=bound,
            prompt_prefix=prompt_prefix,
            summarised=True,
            jobs=(job(f"j-{timestamp}", timestamp=timestamp),),
        )
        if timestamp % 3 == 0:
            batch = batch._replace(
                entries=tuple(e._replace(metadata='{"a":1}') for e in batch.entries)
            )
        token = self.s.token(timestamp)._replace(buffered=timestamp % 2 == 1)
        outcome, seq, _ = self.s.append(key, batch, token, Expiry(self.now, ttl))
        return outcome, outcome != "conflict" and seq

    def read(self, key, limit, ttl, as_turn):
        query = ReadLog(*key, Expiry(self.now, ttl), limit, self.cursors.get(key))
        turn = ReadTurn(ALICE, query, ReadChanges(ALICE, self.position))
        tail = self.s.ask(turn)[0] if as_turn else self.s.ask(query)
        self.cursors[key] = tail.cursor if tail else None
        return tail and (tail.entries, tail.continues, tail.summary_work)

    def remove(self, key, back, timestamp, replayed):
        tail = self.s.tail(key, self.now)
        id = tail.entries[-back:][0].id if tail and tail.entries else id_of("a")
        sweep, token = (
            job(f"pop-{timestamp}", "sweep", timestamp=timestamp),
            self.s.token(timestamp, replayed),
        )
        return self.s.remove(key, id, sweep, token, Expiry(self.now, renew=False))

    def rewind(self, key, count, is_stale, said, timestamp, ttl, bound):
        tail = self.s.tail(key, self.now)
        ids = [entry.id for entry in tail.entries][: -1 if is_stale else None] if tail else []
        self.rewinds += 1
        then = said and batch_of(*said, add=f"rewind {self.rewinds}", episodes=True, key=key)
        then = then._replace(max_messages=bound, summarised=True) if then else None
        removed, expiry = ids[max(len(ids) - count, 0) :], Expiry(self.now, ttl)
        return self.s.rewind("".join(ids[-1:]), removed, then, key, timestamp, expiry=expiry)[:2]

    def describe(self, key, title, timestamp, ttl):
        self.s.describe(key, timestamp, Expiry(self.now, ttl), title=title)

    def erase_tenant(self, timestamp):
        self.s.erase_tenant(timestamp)

    def note_answer(self, seconds, timestamp):
        return self.s.note_answer(self.now + seconds, timestamp)

    def clear(self, key, timestamp, replayed):
        sweep = job(f"sweep-{timestamp}", "sweep", thread=key.thread)
        return self.s.clear(key, sweep, self.s.token(timestamp, replayed), self.now)

    def erase(self, timestamp, replayed):
        purge = job(f"purge-{timestamp}", "purge")
        return self.s.erase(ALICE, purge, self.s.token(timestamp, replayed), self.now)

    def summarise(self, key, back):
        if (tail := self.s.tail(key, self.now)) and tail.entries:
            last, previous = tail.entries[-back:][0], tail.head.summary
            summary, after = Summary("s", last.seq, last.id), previous and previous.through_id
            return self.s.commit_summary(key, tail.cursor[0], after or "", summary, self.now)
        return None

    def update_state(self, key, value, timestamp, ttl):
        self.s.update_state(key, {"name": value}, self.s.token(timestamp), Expiry(self.now, ttl))

    def log_event(self, key, event, timestamp, ttl):
        self.s.log_event(key, event, 2, self.s.token(timestamp), Expiry(self.now, ttl))

    def commit(self, said, timestamp, gone, tombstone, guards):
        put = [fact(text, timestamp) for text in dict.fromkeys(said)]
        gone = [id for id in gone if id not in [record.id for record in put]]
        self.s.edit(
            put=put, drop=gone, tombstones=gone if tombstone else (), unless_tombstoned=guards
        )

    def index(self, name, block, afresh):
        stored = bool(self.records) and self.s.index({name: block}, afresh=afresh)
        page = self.s.ask(ReadChanges(ALICE, Position(), from_index=True))
        return stored, bool(page.head)

    def work(self, succeeds):
        claimed = []
        while each := self.s.claim(self.now, 100):
            claimed.append(each)
            self.s.finish(each) if succeeds else self.s.fail(each, "Unavailable", self.now + 45)
        return sorted((each.id, each.attempts, each.error) for each in claimed)

    def wait(self):
        self.now += 30
        self.s.collect(self.now)

    def do(self, name, arguments):
        try:
            result = getattr(self, name)(*arguments)
        except Fenced as refusal:
            result = refusal.timestamp
        self.position = follow(self.s, self.records, self.position, 3)
        named = [each for each in arguments[:1] if each in (CHAT, OTHER)]
        return {
            "result": result,
            "threads": [self.thread(key) for key in named or (CHAT, OTHER)],
            "listed": sorted(self.s.page(now=self.now)),
            "owners": self.s.owners(ALICE.tenant, "", 9),
            "records": self.records,
            "blocks": self.s.fetch(["x", "y"]).blocks,
            "jobs": sorted((each.id, each.timestamp) for each in self.s.jobs(ALICE)),
        }

    def status(self):
        status = self.s.status(self.now)
        return status.queued, status.dropped, self.s.usage(ALICE.tenant)

    def thread(self, key):
        tail, peek = self.s.tail(key, self.now), Expiry(self.now, renew=False)
        beside = self.s.state(key, peek), self.s.events(key, 9, peek)
        return tail and (tail.cursor[2:], tail.first_seq, tail.entries, tail.head, beside)


def _call(name, *arguments):
    return st.tuples(st.just(name), st.tuples(*arguments))


# The stores have drifted apart where the log's bound, a pop and a replay meet, so those are common.
_said, _bounds = st.lists(texts, min_size=1, max_size=3), one_of([1, 2, 3, 3, 99])
_append = _call("append", keys, _said, timestamps, ttls, _bounds, one_of([None, "f"]))
_pop = _call("remove", keys, one_of([1, 1, 2, 3]), timestamps, st.booleans())
_rewind = _call(
    "rewind",
    keys,
    st.integers(0, 3),
    one_of([False] * 4 + [True]),
    st.lists(texts, max_size=2),
    timestamps,
    ttls,
    _bounds,
)
_other = st.one_of(
    _call("read", keys, st.integers(1, 3), ttls, st.booleans()),
    _call("clear", keys, timestamps, one_of([True, True, False])),
    _call("erase", timestamps, one_of([True, True, False])),
    _call("summarise", keys, st.integers(1, 3)),
    _call("update_state", keys, one_of([None, "1"]), timestamps, ttls),
    _call("log_event", keys, texts, timestamps, ttls),
    _call("commit", _said, timestamps, record_ids, st.booleans(), record_ids),
    _call("index", one_of("xy"), one_of([None, b"1", b"2"]), st.booleans()),
    _call("work", st.booleans()),
    _call("wait"),
    _call("describe", keys, one_of([None, '"t"']), timestamps, ttls),
    _call("erase_tenant", timestamps),
    _call("note_answer", one_of([30, 90]), timestamps),
)
_rounds = st.tuples(
    st.lists(_other, max_size=1),
    st.lists(_append, min_size=1, max_size=3),
    st.lists(_pop | _rewind, max_size=2),
    st.lists(_other, max_size=2),
)
calls = st.lists(_rounds, min_size=2, max_size=4).map(
    lambda rounds: [call for each in rounds for group in each for call in group]
)


def assert_agrees_with_the_fake(calls, *stores):
    """For a test with `@given(calls)` that makes empty stores for each example."""
    with ExitStack() as opened:
        fake, *real = (opened.enter_context(driven(s, DrivenStore)) for s in (FakeRedis(), *stores))
        for store in real:
            store.ping()
        expected, sessions = Session(fake), [Session(store) for store in real]
        for call in [*calls, ("status", ())]:
            wanted = expected.do(*call)
            for session in sessions:
                assert session.do(*call) == wanted, (type(session.s.adapter).__name__, call)
