"""What an application sees of a vector index (M6, O4, E3)."""

import pytest

from properties.contracts.driving import driven
from refmem import AsyncMemory, ConfigError, Memory, Unavailable
from refmem.domain.records import Filter
from refmem.domain.scope import Scope
from refmem.domain.vectors import pack
from refmem.testing import CuttableStore, ManualClock
from tests.services.memories import CuttableIndex, Topics, opened, texts

TEA, CAT = "Drinks oolong daily", "Has a grey kitten"


class ThroughMemory:
    """Needs the fixtures `connect`, and `named`: the `store` and `vectors` of the same index."""

    @pytest.fixture(params=[Memory, AsyncMemory])
    def kind(self, request):
        return request.param

    @pytest.fixture
    def rows(self, connect):
        """Counts a user's rows in the index itself."""
        with driven(connect()) as index:
            yield lambda user: len(
                index.search(Scope("default", user), pack([1, 1, 1, 1]), 99, Filter(0))
            )

    @pytest.fixture
    def parts(self, connect):
        return {
            "store": CuttableStore(),
            "vectors": CuttableIndex(connect()),
            "embedder": Topics(),
            "clock": ManualClock(),
        }

    @pytest.fixture
    def memory(self, kind, parts):
        with opened(kind, **parts) as memory:
            for user in "alice", "bob":
                memory.user(user).remember(TEA)
                memory.user(user).remember(CAT)
            memory.flush()
            yield memory

    def test_what_was_said_is_recalled_by_meaning_for_its_own_user(self, kind, named):
        with opened(kind, **named, embedder=Topics()) as memory:
            alice = memory.user("alice")
            alice.thread("monday").add({"role": "user", "content": "Oolong, please."})
            alice.remember(CAT)
            memory.flush()
            alice.thread("tuesday").add({"role": "user", "content": "Which boisson?"})
            context = alice.thread("tuesday").context()
            assert (texts(context.memories), context.degraded) == (["Oolong, please."], ())
            assert texts(alice.recall("minou")) == [CAT]
            assert memory.user("bob").recall("minou") == []
            assert memory.health()["vectors"] == {"reachable": True}

    def test_with_the_index_down_recall_is_by_keyword_and_says_so(self, memory, parts):
        alice, parts["vectors"].down = memory.user("alice"), True
        alice.remember("Comes from Oslo")
        memory.flush()
        found = alice.recall("oolong")
        assert (texts(found), found.degraded) == ([TEA], ("vectors",))

        parts["vectors"].down = False
        parts["clock"].advance(60)
        memory.flush()
        found = alice.recall("patrie")
        assert (texts(found), found.degraded) == (["Comes from Oslo"], ())

    def test_with_the_store_down_recall_is_from_the_index_and_says_so(self, memory, parts):
        parts["store"].cut()
        found = memory.user("alice").recall("boisson")
        assert (texts(found), found.degraded) == ([TEA], ("store",))
        parts["vectors"].down = True
        with pytest.raises(Unavailable):
            memory.user("alice").recall("boisson")
        parts["store"].restore()

    def test_forget_and_erase_reach_the_index(self, memory, rows):
        alice = memory.user("alice")
        assert alice.forget(alice.recall("minou")[0].id).complete
        assert (rows("alice"), rows("bob")) == (1, 2)
        assert alice.erase().complete
        assert (rows("alice"), rows("bob")) == (0, 2)

    def test_an_erasure_is_incomplete_until_the_index_is_back(self, memory, parts, rows):
        alice, parts["vectors"].down = memory.user("alice"), True
        assert not alice.erase().complete
        parts["vectors"].down = False
        assert (rows("alice"), alice.pending_deletions(), alice.recall("minou")) == (2, 1, [])
        memory.flush()
        assert (rows("alice"), alice.pending_deletions()) == (0, 0)

    def test_another_embedder_is_refused_until_a_reindex(self, kind, named):
        with opened(kind, **named, embedder=Topics()) as memory:
            memory.user("alice").remember(TEA)
            memory.flush()
        with pytest.raises(ConfigError, match="reindex"), opened(kind, **named, embedder=Topics(3)):
            pass
        assert Memory.reindex(**named, embedder=Topics(3)) == 1
        with opened(kind, **named, embedder=Topics(3)) as memory:
            assert texts(memory.user("alice").recall("boisson")) == [TEA]

    def test_a_reindex_restores_a_lost_index_under_a_running_application(self, named, connect):
        with opened(Memory, **named, embedder=Topics()) as memory:
            memory.user("alice").remember(TEA)
            memory.flush()
            with driven(connect()) as index:
                index.reset()
            assert memory.user("alice").recall("boisson") == []
            Memory.reindex(**named, embedder=Topics())
            assert texts(memory.user("alice").recall("boisson")) == [TEA]

    def test_an_interrupted_reindex_keeps_what_it_wrote(self, named, rows):
        with Memory(named["store"], background=False) as memory:
            for user in "alice", "bob":
                memory.user(user).remember(TEA)
        failing = Topics()
        failing.fails_after = 2  # the probe and one user
        with pytest.raises(Unavailable):
            Memory.reindex(**named, embedder=failing)
        assert Memory.reindex(**named, embedder=Topics()) == 1
        assert (rows("alice"), rows("bob")) == (1, 1)
