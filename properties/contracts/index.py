"""The `VectorIndex` port. Every write must show in the very next search: there are no sleeps."""

import pytest

from properties.contracts.driving import (
    ALICE,
    AWKWARD,
    BOB,
    LOOKALIKES,
    NOW,
    TIMESTAMP,
    driven,
    fact,
)
from properties.contracts.records import EVERY_FIELD
from refmem.domain.errors import RefmemError
from refmem.domain.records import EPISODE, Filter
from refmem.domain.vectors import pack

EAST, NORTH, WEST = pack([1, 0]), pack([0, 1]), pack([-1, 0])
ANY = Filter(NOW)


def found(i, scope=ALICE, only=ANY, k=10, vector=EAST):
    return [match.id for match in i.search(scope, vector, k, only)]


def ids(*names):
    return [fact(name).id for name in names]


def crowd(**fields):
    return [fact(f"near {n}", vector=pack([1, n / 1000]), **fields) for n in range(200)]


class IndexContract:
    """Needs a fixture `index`: an empty index, which the contract closes."""

    @pytest.fixture
    def i(self, index):
        with driven(index) as wrapped:
            yield wrapped

    def test_an_empty_index_answers_every_call(self, i):
        i.ping()
        i.upsert(ALICE, [])
        i.delete(ALICE, ids("a"))
        i.erase(ALICE, TIMESTAMP)
        assert found(i) == []

    def test_similarity_is_the_cosine_closest_first(self, i):
        i.upsert(ALICE, [fact("n", vector=NORTH), fact("w", vector=WEST), fact("e", vector=EAST)])
        matches = i.search(ALICE, EAST, 10, ANY)
        assert [match.id for match in matches] == ids("e", "n", "w")
        assert [match.similarity for match in matches] == pytest.approx([1, 0, -1], abs=1e-5)
        assert found(i, k=2) == ids("e", "n")

    def test_a_fact_comes_with_its_copy_and_an_episode_without(self, i):
        record = EVERY_FIELD._replace(status="active", vector=EAST)
        i.upsert(ALICE, [record, fact("said", type=EPISODE, vector=NORTH)])
        of_fact, of_episode = i.search(ALICE, EAST, 10, ANY)
        assert of_fact.copy._replace(vector=None) == record._replace(vector=None)
        assert of_episode.copy is None

    def test_an_upsert_replaces_the_record_with_its_id(self, i):
        i.upsert(ALICE, [fact("a", vector=EAST)])
        i.upsert(ALICE, [fact("a", vector=WEST, pinned=True)])
        [match] = i.search(ALICE, EAST, 10, ANY)
        assert (match.similarity, match.copy.pinned) == (pytest.approx(-1, abs=1e-5), True)

    def test_lookalike_users_hold_the_same_id_apart(self, i):
        for scope in LOOKALIKES:
            i.upsert(scope, [fact("same", text=repr(scope), vector=EAST)])
        for scope in LOOKALIKES:
            assert [match.copy.text for match in i.search(scope, EAST, 10, ANY)] == [repr(scope)]
            i.erase(scope, TIMESTAMP)

    def test_a_crowd_of_another_user_hides_nothing(self, i):
        i.upsert(BOB, crowd())
        i.upsert(ALICE, [fact("far", vector=WEST)])
        assert found(i, k=1) == ids("far")

    @pytest.mark.parametrize(
        ("unwanted", "wanted", "only"),
        [
            ({"valid_until": NOW}, {"valid_until": NOW + 0.5}, {}),
            ({"status": "superseded"}, {}, {}),
            ({"status": "pending"}, {}, {}),
            ({"type": "Fact"}, {}, {"type": "fact"}),
            ({}, {"type": AWKWARD}, {"type": AWKWARD}),
            ({"namespace": "work-2"}, {"namespace": "work"}, {"namespace": "work"}),
            ({}, {"namespace": '*" or "'}, {"namespace": '*" or "'}),
            ({"created_at": NOW - 0.5}, {}, {"since": NOW}),
            ({"created_at": NOW + 0.5}, {}, {"until": NOW}),
        ],
    )
    def test_the_filter_applies_before_the_top_k(self, i, unwanted, wanted, only):
        i.upsert(ALICE, [*crowd(**unwanted), fact("far", vector=WEST, **wanted)])
        assert found(i, only=Filter(NOW, **only), k=1) == ids("far")

    def test_a_delete_takes_only_the_named_records_of_this_user(self, i):
        for scope in (ALICE, BOB):
            i.upsert(scope, [fact("a", vector=EAST), fact("b", vector=NORTH)])
        assert found(i) == ids("a", "b")
        i.delete(ALICE, ids("a", "never there"))
        i.delete(ALICE, [])
        assert (found(i), found(i, BOB)) == (ids("b"), ids("a", "b"))

    def test_erase_takes_this_users_records_up_to_the_timestamp(self, i):
        records = [fact("old", 4, vector=EAST), fact("at", 5, vector=NORTH)]
        for scope in (ALICE, BOB):
            i.upsert(scope, [*records, fact("new", 6, vector=WEST)])
        i.erase(ALICE, TIMESTAMP + 5)
        assert (found(i), found(i, BOB)) == (ids("new"), ids("old", "at", "new"))

    def test_the_first_vector_sets_the_dimension_until_a_reset(self, i):
        wider = fact("wider", vector=pack([1, 0, 0]))
        i.upsert(ALICE, [fact("a", vector=EAST)])
        with pytest.raises(RefmemError):
            i.upsert(BOB, [wider])
        assert found(i) == ids("a")
        i.reset()
        i.upsert(BOB, [wider])
        assert found(i, BOB, vector=wider.vector) == ids("wider")
        assert found(i, ALICE, vector=wider.vector) == []
