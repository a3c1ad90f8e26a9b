"""Any sequence of calls leaves a store as it leaves the fake, which the simulator runs on.

The contract pins one sentence at a time, and this finds what the sentences do in combination.
It compares only what the port promises: no incarnation, version, or order among jobs.
"""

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
from refmem.domain.threads.log import Expiry, Summary, episode_of
from refmem.ports import Fenced, Position

one_of = st.sampled_from
keys = one_of([CHAT, CHAT, CHAT, OTHER])
texts = one_of(["a", "b", "c", "d", "!e", "!f"])
timestamps = st.integers(0, 9)
ttls = one_of([None, 60])
record_ids = st.lists(
    texts.map(id_of).map(episode_of) | texts.map(lambda t: fact(t).id), max_size=2
)


class Session:
    """One store, with the clock, cursors and record cache that a process would keep for it."""

    def __init__(self, store):
        self.s, self.now = store, NOW
        self.cursors, self.records, self.position = {}, {}, Position()

    def append(self, key, said, timestamp, ttl, bound, prompt_prefix):
        batch = batch_of(*said, episodes=True, key=key)._replace(
            max_messages=bound,
            prompt_prefix=prompt_prefix,
            summarised=True,
            jobs=(job(f"j-{timestamp}", timestamp=timestamp),),
        )
        outcome, seq, _ = self.s.append(key, batch, self.s.token(timestamp), Expiry(self.now, ttl))
        return outcome, outcome != "conflict" and seq

    def read(self, key, limit, ttl):
        tail = self.s.read(key, Expiry(self.now, ttl), limit, self.cursors.get(key))
        self.cursors[key] = tail.cursor if tail and tail.cursor.id else None
        return tail and (tail.entries, tail.continues)

    def remove(self, key, back, timestamp, replayed):
        tail = self.s.tail(key, self.now)
        id = tail.entries[-back:][0].id if tail and tail.entries else id_of("a")
        sweep, token = (
            job(f"pop-{timestamp}", "sweep", timestamp=timestamp),
            self.s.token(timestamp, replayed),
        )
        return self.s.remove(key, id, sweep, token, Expiry(self.now, renew=False))

    def clear(self, key, timestamp, replayed):
        sweep = job(f"sweep-{timestamp}", "sweep", thread=key.thread)
        self.s.clear(key, sweep, self.s.token(timestamp, replayed), self.now)

    def erase(self, timestamp, replayed):
        purge = job(f"purge-{timestamp}", "purge")
        erased = self.s.erase(ALICE, purge, self.s.token(timestamp, replayed), self.now)
        return None if replayed else erased  # nobody reads a replay's answer

    def summarise(self, key, back):
        if (tail := self.s.tail(key, self.now)) and tail.entries:
            last, previous = tail.entries[-back:][0], tail.head.summary
            summary, after = Summary("s", last.seq, last.id), previous and previous.through_id
            return self.s.commit_summary(key, tail.cursor[0], after or "", summary, self.now)
        return None

    def update_state(self, key, value, timestamp, ttl):
        self.s.update_state(key, {"name": value}, self.s.token(timestamp), Expiry(self.now, ttl))

    def commit(self, text, timestamp, gone, tombstone):
        gone = [id for id in gone if id != fact(text).id]
        self.s.edit(put=[fact(text, timestamp)], drop=gone, tombstones=gone if tombstone else ())

    def work(self, succeeds):
        claimed = list(iter(lambda: self.s.claim(self.now, 100), None))
        for each in claimed:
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
        status = self.s.status(self.now)
        return {
            "result": result,
            "threads": [self.thread(key) for key in (CHAT, OTHER)],
            "records": self.records,
            "jobs": sorted((each.id, each.timestamp) for each in self.s.jobs(ALICE)),
            "status": (status.queued, status.dropped),
        }

    def thread(self, key):
        tail, state = self.s.tail(key, self.now), self.s.state(key, Expiry(self.now, renew=False))
        return tail and (tail.cursor[2:], tail.first_seq, tail.entries, tail.head, state)


def _call(name, *arguments):
    return st.tuples(st.just(name), st.tuples(*arguments))


_said = st.lists(texts, min_size=1, max_size=2)
_append = _call("append", keys, _said, timestamps, ttls, one_of([99, 3]), one_of([None, "f"]))
calls = st.lists(
    st.one_of(
        _append,
        _call("read", keys, st.integers(1, 3), ttls),
        _call("remove", keys, st.integers(1, 2), timestamps, st.booleans()),
        _call("clear", keys, timestamps, st.booleans()),
        _call("erase", timestamps, st.booleans()),
        _call("summarise", keys, st.integers(1, 3)),
        _call("update_state", keys, one_of([None, "1"]), timestamps, ttls),
        _call("commit", texts, timestamps, record_ids, st.booleans()),
        _call("work", st.booleans()),
        _call("wait"),
    ).flatmap(lambda call: one_of([[call]]) | _append.map(lambda first: [first, call])),
    min_size=4,
    max_size=20,
).map(lambda groups: [call for group in groups for call in group])


def assert_agrees_with_the_fake(store, calls):
    """For a test with `@given(calls)` that makes an empty store for each example."""
    with driven(store, DrivenStore) as real, driven(FakeRedis(), DrivenStore) as fake:
        real.ping()
        ours, theirs = Session(real), Session(fake)
        for call in calls:
            assert ours.do(*call) == theirs.do(*call), call
