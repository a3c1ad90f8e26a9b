"""Filters, decay and ties, on each kind of store (I3, M4, M5)."""

from datetime import datetime, timezone

import pytest

from tests.domain.recall.saying import day, found, say

DAY = 86_400


def test_a_filter_applies_before_the_best_are_chosen(open_memory):
    user = open_memory().user("alice")
    weak = "A long note that comes round to the mango only at its very end"
    user.remember(weak, namespace="notes", at=day(1, 1))
    say(user, "a", *(f"mango {n}" for n in range(300)))
    for only in ({"type": "fact"}, {"namespace": "notes"}, {"until": day(2, 1)}):
        assert found(user, "mango", k=1, **only) == [weak]


def test_a_large_k_returns_every_match(user):
    say(user, "a", *(f"mango {n}" for n in range(300)))
    assert len(user.recall("mango", k=10**30)) == 300


def test_what_is_in_the_window_does_not_crowd_out_a_memory(open_memory):
    user = open_memory().user("alice")
    say(user, "old", "A long note that comes round to the mango only at its very end")
    say(user, "new", *(f"mango {n}" for n in range(60)), "mango")
    assert [record.source_thread for record in user.thread("new").context().memories] == ["old"]


def test_expired_and_superseded_records_are_not_recalled(open_memory, clock):
    user = open_memory().user("alice")
    user.remember("Mango coupon", valid_until=datetime.fromtimestamp(clock() + 5, timezone.utc))
    user.remember("Likes mango", key="fruit")
    assert len(found(user, "mango")) == len(found(user, "mango")) == 2
    user.remember("Likes kiwi", key="fruit")
    clock.advance(5)
    assert found(user, "mango") == []


def test_decay_follows_the_formula_and_recall_changes_nothing(open_memory, clock):
    user = open_memory(decay_floor=0.5, decay_scale={"fact": 2 * DAY}).user("alice")
    user.remember("Likes mango")
    (fresh,) = user.recall("mango")
    clock.advance(6 * DAY)
    for _ in range(2):
        (aged,) = user.recall("mango")
        assert aged.score == pytest.approx(fresh.score * (0.5 + 0.5 / 4))
        assert aged.why["decay"] == pytest.approx(aged.score - fresh.score)


@pytest.mark.parametrize(("floor", "first"), [(0.9, "old"), (0.0, "new")])
def test_only_a_steep_decay_lifts_a_weak_new_match_over_many_old_ones(open_memory, floor, first):
    user = open_memory(decay_floor=floor).user("alice")
    say(user, "old", *(f"green mango {n}" for n in range(200)), at=day(1, 1))
    say(user, "new", "A long note that comes round to the mango only at its very end")
    assert user.recall("green mango")[0].source_thread == first


def test_among_many_equal_matches_the_newest_come_first(open_memory):
    user = open_memory().user("alice")
    say(user, "new", "mango 999", at=day(6, 1))
    say(user, "old", *(f"mango {n}" for n in range(100, 400)), at=day(5, 1))
    assert found(user, "mango", k=1) == ["mango 999"]


def test_a_fresh_process_ranks_as_one_that_saw_every_change(open_memory):
    old = open_memory().user("alice")
    for n in range(30):
        lines = (f"{'Ann' if m % 2 else 'Bo'}: mango {'tea ' * (m % 4)}{n * m}?" for m in range(9))
        say(old, f"t{n % 4}", *lines, at=day(5, 1 + n * 7 % 5))
        old.forget(old.recall("mango tea")[n % 3].id)
    fresh = open_memory().user("alice")
    ranked = [
        [(r.id, r.score) for r in each.recall("Bo's mango tea", k=30)] for each in (old, fresh)
    ]
    assert ranked[0] == ranked[1]
    assert len(ranked[0]) == 30
