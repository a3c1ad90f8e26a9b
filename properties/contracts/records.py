"""Records, less their erasure: the change feed, and commits by compare-and-set."""

import pytest

from properties.contracts.driving import (
    ALICE,
    AWKWARD,
    BOB,
    LOOKALIKES,
    NOW,
    TIMESTAMP,
    NeedsStore,
    change,
    fact,
    job,
)
from refmem.domain.records import Source
from refmem.domain.store.changes import Position
from refmem.domain.store.rows import TOMBSTONE_SECONDS
from refmem.domain.vectors import pack

EVERY_FIELD = fact(
    AWKWARD,
    type=AWKWARD,
    created_at=1_700_000_000.123456,
    thread=AWKWARD,
    seq=3,
    role="user",
    speaker="Mei",
    utc_offset=-3600,
    status="superseded",
    namespace=AWKWARD,
    key="tier",
    importance=1.1,
    pinned=True,
    confidence=0.3,
    valid_until=NOW + 0.1,
    metadata='{"a": [], "b": {}}',
    sources=(Source("e1", NOW, TIMESTAMP, "chat", 3), Source("r1", NOW + 1, TIMESTAMP + 1)),
    used_stamp=TIMESTAMP + 2,
    vector=pack([0.0, -1.0, 0.3]),
)


def follow(s, held, position, limit, scope=ALICE):
    """Bring a reader's copy up to date as the services do, and return its new position."""
    for _ in range(100):
        page = s.changes(scope, position, limit)
        assert len(page.put) + len(page.dropped) <= limit
        if page.reset:
            held.clear()
        held.update((record.id, record) for record in page.put)
        for id in page.dropped:
            held.pop(id, None)
        position = page.position
        if not page.more:
            return position
    raise AssertionError("the pages never end")


def every_scope(s, limit):
    found, after = s.scopes("", limit)
    while after:
        page, after = s.scopes(after, limit)
        found += page
    return sorted(found)


class RecordsContract(NeedsStore):
    def test_an_unknown_user_has_nothing_and_reading_creates_nothing(self, s):
        page = s.changes(ALICE, Position(), 10)
        assert page[2:] == ([], [], False, "", 0, b"")
        assert every_scope(s, 10) == []

    def test_a_record_comes_back_field_for_field(self, s):
        s.edit(put=[EVERY_FIELD, fact("plain")])
        assert s.records() == {EVERY_FIELD.id: EVERY_FIELD, fact("plain").id: fact("plain")}

    def test_a_put_replaces_the_whole_record(self, s):
        s.edit(put=[EVERY_FIELD])
        s.edit(put=[fact(AWKWARD, timestamp=1)])
        assert list(s.records().values()) == [fact(AWKWARD, timestamp=1)]

    def test_an_episode_may_be_rewritten_by_a_commit(self, s):
        s.add("a", "b", episodes=True)
        changed = [each._replace(vector=pack([1.0])) for each in s.records().values()]
        s.edit(put=changed)
        assert s.records() == {each.id: each for each in changed}

    def test_a_reader_is_sent_each_record_once_at_its_latest_change(self, s):
        s.edit(put=[fact("same"), fact("changed"), fact("dropped")])
        position = s.changes(ALICE, Position(), 10).position
        s.edit(put=[fact("changed", importance=2.0), fact("dropped", importance=2.0)])
        s.edit(put=[fact("changed", importance=3.0)], drop=[fact("dropped").id])
        page = s.changes(ALICE, position, 10)
        assert page[1:5] == (False, [fact("changed", importance=3.0)], [fact("dropped").id], False)
        assert s.changes(ALICE, page.position, 10)[:5] == (page.position, False, [], [], False)

    def test_a_dropped_record_may_be_put_again(self, s):
        s.edit(put=[fact("a")])
        position = s.changes(ALICE, Position(), 10).position
        s.edit(drop=[fact("a").id])
        s.edit(put=[fact("a")])
        assert s.changes(ALICE, position, 10)[2:4] == ([fact("a")], [])

    @pytest.mark.parametrize("limit", [1, 2, 7, 100])
    def test_pages_add_up_to_the_users_records_even_while_they_change(self, s, limit):
        s.edit(put=[fact(str(number)) for number in range(7)])
        first = s.changes(ALICE, Position(), limit)
        held = {record.id: record for record in first.put}
        s.edit(put=[fact("0", pinned=True)], drop=[fact("1").id, fact("6").id])
        s.add("a", episodes=True)
        follow(s, held, first.position, limit)
        assert held == s.records()
        assert len(held) == 6

    def test_a_position_past_the_end_or_from_elsewhere_resets(self, s):
        assert s.changes(ALICE, Position("f00d", 1), 10).reset
        s.edit(put=[fact("a")])
        end = s.changes(ALICE, Position(), 10).position
        for wrong in (end._replace(seq=end.seq + 1), end._replace(incarnation="f00d")):
            assert s.changes(ALICE, wrong, 10)[:3] == (end, True, [fact("a")])

    def test_a_reader_learns_of_a_drop_however_long_it_was_away(self, s):
        s.edit(put=[fact(name) for name in "abcd"])
        held = {}
        position = follow(s, held, Position(), 1)
        s.edit(drop=[fact("d").id], tombstones=[fact("d").id])
        s.collect(NOW + 10 * TOMBSTONE_SECONDS)
        follow(s, held, position, 1)
        assert sorted(record.text for record in held.values()) == ["a", "b", "c"]

    def test_a_commit_applies_all_of_its_change(self, s):
        s.edit(put=[fact("old")])
        version = s.changes(ALICE, Position(), 1).version
        both = change(version, "00ff", [fact("new")], [fact("old").id], jobs=[job("j")])
        assert s.commit(ALICE, both, NOW)
        assert (list(s.records().values()), s.jobs(ALICE)) == ([fact("new")], [job("j")])
        assert s.changes(ALICE, Position(), 1).version == "00ff"

    @pytest.mark.parametrize("expected", ["", "0ld"])
    def test_a_commit_from_another_version_applies_none_of_it(self, s, expected):
        s.edit(put=[fact("old")])
        before = s.changes(ALICE, Position(), 9)
        ids = [fact("old").id, fact("new").id]
        assert not s.commit(ALICE, change(expected, "1", [fact("x")], ids, ids, [job("j")]), NOW)
        assert (s.changes(ALICE, Position(), 9), s.jobs(ALICE)) == (before, [])
        s.edit(put=[fact("new")])
        assert len(s.records()) == 2

    def test_an_append_leaves_the_version_alone(self, s):
        s.add("a", episodes=True)
        assert s.commit(ALICE, change("", "01", [fact("x")]), NOW)
        s.add("b", episodes=True)
        assert s.commit(ALICE, change("01", "02"), NOW)

    def test_a_put_with_a_tombstone_is_left_out_and_the_rest_applied(self, s):
        s.edit(put=[fact("a")])
        s.edit(drop=[fact("a").id], tombstones=[fact("a").id])
        s.collect(NOW + TOMBSTONE_SECONDS - 1)
        s.edit(put=[fact("a"), fact("b")])
        assert list(s.records().values()) == [fact("b")]

    def test_the_first_put_can_be_made_to_depend_on_other_ids_tombstones(self, s):
        s.edit(put=[fact("a")], unless_tombstoned=["gone"])
        s.edit(tombstones=["gone"])
        s.edit(put=[fact("b"), fact("c")], unless_tombstoned=["here", "gone", "here too"])
        s.edit(BOB, put=[fact("b")], unless_tombstoned=["gone"])
        assert set(s.records()) == {fact("a").id, fact("c").id}
        assert list(s.records(BOB).values()) == [fact("b")]

    def test_a_deletion_from_before_the_write_does_not_stop_its_put(self, s):
        s.edit(tombstones=["earlier", "twice"], deleted_at=TIMESTAMP - 1)
        s.edit(tombstones=["later", "twice"], deleted_at=TIMESTAMP + 1)
        s.edit(tombstones=["twice"], deleted_at=TIMESTAMP - 2)
        for id in ("earlier", "later", "twice"):
            s.edit(put=[fact("after " + id)], unless_tombstoned=[id])
        assert list(s.records().values()) == [fact("after earlier")]

    def test_a_drop_or_tombstone_reaches_no_other_user(self, s):
        s.edit(put=[fact("a")])
        s.edit(BOB, drop=[fact("a").id], tombstones=[fact("a").id, fact("b").id])
        s.edit(put=[fact("b")])
        assert (len(s.records()), s.records(BOB)) == (2, {})

    @pytest.mark.parametrize("limit", [1, 5, 1000])
    def test_scopes_lists_each_user_who_has_records_once(self, s, limit):
        for scope in (*LOOKALIKES, BOB):
            s.edit(scope, put=[fact(scope.user)])
        s.add("a", episodes=True)
        s.erase_at(5, scope=BOB)
        assert every_scope(s, limit) == sorted([*LOOKALIKES, ALICE])
        assert all(list(s.records(each).values()) == [fact(each.user)] for each in LOOKALIKES)
