import json

import pytest

from fakes import FakeMilvus, FakeRedis
from refmem import ConfigError, Memory, Unavailable
from refmem.cli import main
from refmem.services.reindex import BATCH
from tests.loopback import Loopback, refusal
from tests.services.memories import Topics, texts

USERS = ("alice", "bob", "carol")
EACH = BATCH + 6


@pytest.fixture(params=["sqlite", "redis"])
def store(request, tmp_path):
    store = FakeRedis() if request.param == "redis" else tmp_path / "memory.db"
    with Memory(store, embedder=Topics(), background=False) as memory:
        for user in USERS:
            said = [{"role": "assistant", "content": f"Oolong {n}"} for n in range(EACH)]
            memory.user(user).thread("t").add(said)
        memory.flush()
    return store


def found_by_meaning(store, **settings):
    with Memory(store, background=False, **settings) as memory:
        return [len(memory.user(user).recall("boisson", k=999)) for user in USERS]


def test_progress_counts_up_to_the_total(store):
    seen = []
    count = Memory.reindex(store, embedder=Topics(1), progress=lambda *now: seen.append(now))
    assert seen[0] == (BATCH, count) and seen[-1] == (count, count) == (3 * EACH, 3 * EACH)
    assert found_by_meaning(store, embedder=Topics(1)) == [EACH] * 3


@pytest.mark.parametrize("done", [0, BATCH, EACH, 2 * EACH + BATCH])
def test_an_interrupted_run_carries_on_and_embeds_nothing_twice(store, done):
    failing = Topics(1)
    failing.fails_after = 1 + done  # the first text only tries the embedder
    with pytest.raises(Unavailable):
        Memory.reindex(store, embedder=failing)
    with Memory(store, embedder=Topics(1), background=False) as memory:
        assert "reindex" in memory.health()["warnings"][0]
    assert Memory.reindex(store, embedder=Topics(1)) == 3 * EACH - done
    assert found_by_meaning(store, embedder=Topics(1)) == [EACH] * 3
    assert Memory.reindex(store, embedder=Topics(1)) == 3 * EACH


def test_a_run_with_yet_another_embedder_starts_again(store):
    failing = Topics(1)
    failing.fails_after = EACH
    with pytest.raises(Unavailable):
        Memory.reindex(store, embedder=failing)
    assert Memory.reindex(store, embedder=Topics(2)) == 3 * EACH
    assert found_by_meaning(store, embedder=Topics(2)) == [EACH] * 3


def test_an_embedder_or_an_index_that_does_not_work_costs_nothing(store):
    broken, index = Topics(1), FakeMilvus()
    broken.fails_after = 0
    index.cut()
    for settings in {"embedder": broken}, {"embedder": Topics(1), "vectors": index}:
        with pytest.raises(Unavailable):
            Memory.reindex(store, **settings)
    assert found_by_meaning(store, embedder=Topics()) == [EACH] * 3
    with Memory(store, embedder=Topics(), background=False) as memory:
        assert memory.health()["warnings"] == []


def test_vectors_move_into_an_index_and_back(store):
    index = FakeMilvus()
    with pytest.raises(ConfigError, match="reindex"):
        Memory(store, embedder=Topics(), vectors=index)
    Memory.reindex(store, embedder=Topics(), vectors=index)
    assert found_by_meaning(store, embedder=Topics(), vectors=index) == [EACH] * 3
    Memory.reindex(store, embedder=Topics())
    assert found_by_meaning(store, embedder=Topics()) == [EACH] * 3


def test_a_user_erased_while_the_vectors_are_made_stays_erased(store):
    index, receipts = FakeMilvus(), []

    class Overtaken(Topics):
        def embed(self, texts):
            if len(texts) > 1 and not receipts:
                with Memory(store, embedder=Topics(), vectors=index, background=False) as memory:
                    receipts.extend(memory.user(user).erase() for user in USERS)
            return super().embed(texts)

    Memory.reindex(store, embedder=Overtaken(), vectors=index)
    assert sorted(receipt.complete for receipt in receipts) == [False, True, True]
    assert not any(index.partitions.values())


class TestCommand:
    @pytest.fixture
    def server(self, monkeypatch, tmp_path):
        pytest.importorskip("openai")
        monkeypatch.chdir(tmp_path)
        with Memory("memory.db") as memory:
            memory.user("alice").remember("Drinks oolong")
        with Loopback() as server:
            for name, value in server.environment.items():
                monkeypatch.setenv(name, value)
            yield server

    def test_it_embeds_a_store_that_had_no_embedder(self, server, capsys):
        assert main(["reindex", "--store", "memory.db", "--embedder", "openai:small"]) == 0
        assert capsys.readouterr().out == "Embedded 1 record.\n"
        assert "oolong" in server.bodies()[-1]["input"][0]
        with Memory("memory.db", embedder="openai:small") as memory:
            assert texts(memory.user("alice").recall("oolong")) == ["Drinks oolong"]

    def test_it_takes_the_embedder_from_the_settings(self, server, tmp_path, capsys):
        Memory("memory.db", embedder="openai:small").close()
        (tmp_path / "refmem.toml").write_text('store = "memory.db"\nembedder = "openai:large"\n')
        assert main(["reindex", "--json"]) == 0
        assert json.loads(capsys.readouterr().out) == {"count": 1}
        with pytest.raises(ConfigError, match="openai:large"):
            Memory("memory.db", embedder="openai:small")

    @pytest.mark.parametrize(
        ("flags", "cause"),
        [
            ("--store memory.db", "--embedder"),
            ("--store memroy.db --embedder openai:small", "no store at memroy.db"),
            ("--store memory.db --embedder openai:small", "OPENAI_API_KEY"),
        ],
    )
    def test_a_mistake_is_one_line_that_names_it(self, server, capsys, flags, cause):
        server.script(refusal(401, "bad key"))
        assert main(["reindex", *flags.split()]) == 2
        (line,) = capsys.readouterr().err.splitlines()
        assert cause in line
