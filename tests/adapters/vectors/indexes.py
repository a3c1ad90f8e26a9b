"""What a real index must do beyond the contract, which the fakes pass as well."""

import random

import pytest

from properties.contracts import IndexContract
from properties.contracts.driving import ALICE, AWKWARD, BOB, NOW, TIMESTAMP, driven, fact
from properties.contracts.index import ANY, EAST, NORTH, found, ids
from refmem.domain.errors import ConfigError
from refmem.domain.records import MAX_TEXT_BYTES, Filter
from refmem.domain.scope import Scope
from refmem.domain.vectors import pack


class RealIndexContract(IndexContract):
    """Needs a fixture `connect`, which opens the same, empty index each time it is called."""

    @pytest.fixture
    def index(self, connect):
        return connect()

    @pytest.fixture
    def other(self, connect):
        """The same index as another process sees it."""
        with driven(connect()) as wrapped:
            yield wrapped

    def test_the_longest_text_is_copied_whole_in_any_language(self, i):
        for text in "茶" * (MAX_TEXT_BYTES // 3), AWKWARD:
            i.upsert(ALICE, [fact("long", text=text, vector=EAST)])
            assert i.search(ALICE, EAST, 1, ANY)[0].copy.text == text

    def test_a_fact_too_large_to_copy_is_still_found(self, i):
        i.upsert(ALICE, [fact("huge", text="茶" * 10_000 + "\x01" * 6000, vector=EAST)])
        assert [(m.id, m.copy) for m in i.search(ALICE, EAST, 1, ANY)] == [(*ids("huge"), None)]

    def test_one_id_twice_in_a_call_is_one_row(self, i):
        i.upsert(ALICE, [fact("a", vector=EAST), fact("a", vector=NORTH)])
        assert [m.similarity for m in i.search(ALICE, EAST, 9, ANY)] == [pytest.approx(0, abs=1e-5)]

    def test_any_k_is_served_and_an_erase_takes_more_than_a_page(self, i):
        i.upsert(ALICE, [fact(str(n), vector=pack([1, n / 999])) for n in range(1200)])
        assert [len(found(i, k=k)) for k in (0, 50, 1_000_000)] == [0, 50, 1200]
        i.erase(ALICE, TIMESTAMP)
        assert found(i) == []

    def test_times_before_1970_and_close_to_it_filter_rightly(self, i):
        i.upsert(ALICE, [fact("moon", created_at=-14182940.5, vector=EAST)])
        assert found(i, only=Filter(0, since=-14182940.5, until=1e-7)) == ids("moon")
        assert found(i, only=Filter(NOW, since=-1e-7)) == []

    def test_a_query_of_another_dimension_says_to_reindex(self, i):
        i.upsert(ALICE, [fact("a", vector=EAST)])
        with pytest.raises(ConfigError, match="reindex"):
            found(i, vector=pack([1, 0, 0]))

    def test_a_rebuild_by_another_process_is_noticed(self, i, other):
        wider = pack([1, 0, 0])
        i.upsert(ALICE, [fact("a", vector=EAST)])
        assert found(other) == ids("a")
        i.reset()
        assert found(other) == []
        i.upsert(ALICE, [fact("a", vector=EAST)])
        assert found(other) == ids("a")
        i.reset()
        i.upsert(ALICE, [fact("b", vector=wider)])
        other.upsert(BOB, [fact("c", vector=wider)])
        assert found(other, vector=wider) == ids("b")
        assert found(i, BOB, vector=wider) == ids("c")

    def settle(self, index):
        """Make the server build its graph over the rows written so far."""

    def test_a_user_with_few_rows_finds_them_all_once_the_graph_is_built(self, i):
        chance = random.Random(0)

        def rows(count):
            vectors = (pack([chance.gauss(0, 1) for _ in range(32)]) for _ in range(count))
            return [fact(str(n), vector=vector) for n, vector in enumerate(vectors)]

        few = [Scope("shop", f"user {n}") for n in range(40)]  # so some share Bob's partition
        i.upsert(BOB, rows(3000))
        for scope in few:
            i.upsert(scope, rows(3))
        self.settle(i.adapter)
        assert [len(found(i, scope, vector=rows(1)[0].vector)) for scope in few] == [3] * 40
