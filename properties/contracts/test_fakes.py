"""The fakes keep the contracts, and their faults are the faults that they claim to be."""

import pytest

from fakes import FakeEmbedder, FakeMilvus, FakeRedis
from properties.contracts import EmbedderContract, IndexContract, StoreContract
from properties.contracts.driving import ALICE, CHAT, NOW, OTHER, PEEK, batch_of, driven, fact
from properties.contracts.index import EAST, found, ids
from refmem.domain.errors import Unavailable
from refmem.domain.scope import ThreadKey
from refmem.domain.vectors import nearest, pack
from refmem.ports.store import FailedOver


class TestFakeRedis(StoreContract):
    @pytest.fixture
    def store(self):
        return FakeRedis()

    def test_an_outage_raises_and_loses_nothing(self, s):
        s.add("a")
        s.cut()
        for call in (s.tail, s.records, s.ping, lambda: s.add("b")):
            with pytest.raises(Unavailable):
                call()
        s.restore()
        assert s.texts() == ["a"]

    def test_a_failover_loses_exactly_the_replicas_lag(self, s):
        s.add("a")
        s.lag()
        lost = s.add("b", key=OTHER)
        old = s.token()
        s.fail_over()
        assert (s.texts(), s.texts(OTHER), s.epoch) == (["a"], None, 1)
        with pytest.raises(FailedOver):
            s.append(CHAT, batch_of("c"), old, PEEK)
        assert s.add("b", key=OTHER).incarnation != lost.incarnation

    def test_a_replica_that_caught_up_loses_nothing(self, s):
        s.lag()
        s.add("a")
        s.catch_up()
        s.fail_over()
        assert s.texts() == ["a"]

    def test_eviction_takes_whole_threads_that_would_expire_and_no_record(self, s):
        s.add("a", ttl=90)
        s.add("b", key=OTHER, ttl=60, episodes=True)
        s.add("c", key=ThreadKey(ALICE, "lasting"))
        assert (s.evict(), s.evict(9)) == ([OTHER], [CHAT])
        assert (s.threads(ALICE, NOW), len(s.records())) == (["lasting"], 1)


class TestFakeMilvus(IndexContract):
    @pytest.fixture(params=["python", "faiss"])
    def index(self, request):
        if request.param == "faiss":
            pytest.importorskip("faiss")
        return FakeMilvus(faiss=request.param == "faiss")

    def test_stale_reads_miss_both_writes_and_deletions(self, i):
        i.upsert(ALICE, [fact("old", vector=EAST)])
        i.lag()
        i.upsert(ALICE, [fact("new", vector=EAST)])
        i.delete(ALICE, ids("old"))
        assert found(i) == ids("old")
        i.catch_up()
        assert found(i) == ids("new")

    @pytest.mark.parametrize(
        ("fault", "cure", "left"), [("cut", "restore", 1), ("corrupt", "reset", 0)]
    )
    def test_a_fault_raises_until_it_is_cured(self, i, fault, cure, left):
        i.upsert(ALICE, [fact("a", vector=EAST)])
        getattr(i, fault)()
        with pytest.raises(Unavailable):
            found(i)
        getattr(i, cure)()
        assert len(found(i)) == left


class TestFakeEmbedder(EmbedderContract):
    @pytest.fixture
    def embedder(self):
        return FakeEmbedder()

    @pytest.mark.parametrize(
        ("query", "close", "far"),
        [
            ("Has my order shipped?", "Shipping orders takes days", "I drink oolong tea"),
            ("乌龙茶", "常喝乌龙茶不加糖", "我的订单还没有到"),
        ],
    )
    def test_only_similar_texts_pass_the_threshold(self, e, query, close, far):
        asked, *others = map(pack, e.embed([query, close, far]))
        cosines = dict(nearest(asked, others, 2))
        assert cosines[0] > e.threshold > cosines[1]

    def test_an_outage_raises(self, embedder):
        embedder.cut()
        with driven(embedder) as e, pytest.raises(Unavailable):
            e.embed(["a"])
