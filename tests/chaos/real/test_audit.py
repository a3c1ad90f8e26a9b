"""The audit passes an honest store, and names each way of being dishonest."""

import pytest

pytest.importorskip("redis")

from chaos.real.audit import audit
from chaos.real.history import Change, History, Mark, Owner, Place, marks_in

ALICE, BOB = Owner("shop", "alice"), Owner("shop", "bob")
CHAT, FACTS = Place(ALICE, "thread", "chat"), Place(ALICE, "facts")
A, B, C = (Mark(ALICE.tag, 0, number) for number in (1, 2, 3))
OTHER = Mark(ALICE.tag, 1, 1)  # by another writer


def add(*marks, outcome="stored", seq=None):
    return Change({CHAT: marks}, outcome, seq)


def breaches(writes, found, deletions=(), **allowances):
    findings = audit(History(list(writes), list(deletions)), found, **allowances)
    return {name: len(lines) for name, lines in findings._asdict().items() if lines}


def test_writers_may_interleave_between_adds():
    writes = add(A, B, seq=2), add(C, seq=4), add(OTHER, seq=3)
    assert breaches(writes, {CHAT: [A, B, OTHER, C]}) == {}


@pytest.mark.parametrize("outcome", ["stored", "buffered"])
def test_an_acknowledged_write_that_is_missing_is_lost(outcome):
    assert breaches([add(A), add(B, outcome=outcome)], {CHAT: [A]}) == {"lost": 1}


def test_a_message_without_its_record_is_lost():
    assert breaches([Change({CHAT: [A], FACTS: [A]})], {CHAT: [A], FACTS: []}) == {"lost": 1}


@pytest.mark.parametrize("held", [[], [A]])
def test_a_call_of_unknown_outcome_may_have_gone_either_way(held):
    assert breaches([add(A, outcome="unknown")], {CHAT: held}) == {}
    assert breaches([add(A)], {CHAT: held}, [add(A, outcome="unknown")]) == {}


def test_a_deletion_that_was_undone_is_lost():
    assert breaches([add(A, B)], {CHAT: [A]}, [add(B)]) == {}
    assert breaches([add(A, B)], {CHAT: [A, B]}, [add(B)]) == {"lost": 1}


def test_a_deletion_excuses_only_what_it_covers():
    assert breaches([add(A, B)], {CHAT: []}, [add(B)]) == {"lost": 1}
    assert breaches([add(A)], {CHAT: []}, [add(A, outcome="refused")]) == {"lost": 1}


def test_a_second_copy_is_doubled():
    assert breaches([add(A), add(B)], {CHAT: [A, B, A]}) == {"doubled": 1}


def test_a_refused_write_that_landed_is_doubled_because_its_caller_may_repeat_it():
    assert breaches([add(A, outcome="refused")], {CHAT: [A]}) == {"doubled": 1}


@pytest.mark.parametrize("place", [CHAT._replace(owner=BOB), CHAT._replace(thread="other")])
def test_a_mark_where_nobody_wrote_it_is_leaked(place):
    assert breaches([add(A)], {CHAT: [A], place: [A]}) == {"leaked": 1}


def test_an_add_whose_messages_are_apart_is_torn():
    assert breaches([add(A, B), add(OTHER)], {CHAT: [A, OTHER, B]}) == {"torn": 1}


def test_a_writer_that_overtakes_itself_is_torn_even_across_a_failover():
    assert breaches([add(A), add(B)], {CHAT: [B, A]}, seq_may_change=True) == {"torn": 1}


def test_only_a_failover_may_renumber_messages():
    writes, found = [add(A, seq=1), add(OTHER, seq=2)], {CHAT: [OTHER, A]}
    assert breaches(writes, found) == {"torn": 2}
    assert breaches(writes, found, seq_may_change=True) == {}


def test_eviction_may_take_a_whole_thread_but_no_part_of_one_and_no_record():
    writes = [Change({CHAT: [A, B], FACTS: [A]})]
    assert breaches(writes, {CHAT: [], FACTS: [A]}, threads_may_go=True) == {}
    assert breaches(writes, {CHAT: [B], FACTS: [A]}, threads_may_go=True) == {"torn": 1}
    assert breaches(writes, {CHAT: [], FACTS: []}, threads_may_go=True) == {"lost": 1}


def test_marks_are_found_in_order_inside_any_answer():
    assert marks_in([{"content": f"parcel {B}."}, {"basket": str(A)}]) == [B, A]


def test_ids_that_would_meet_if_joined_have_different_tags():
    assert Owner("a:b", "c").tag != Owner("a", "b:c").tag
