"""The index needs a server with the Search and JSON modules: REFMEM_TEST_REDIS_SEARCH_URL."""

import os
import secrets

import pytest

from properties.contracts.driving import ALICE, TIMESTAMP, driven, fact
from properties.contracts.index import EAST, found, ids
from refmem import ConfigError, Memory, Unavailable
from tests.adapters.vectors.indexes import RealIndexContract
from tests.adapters.vectors.through_memory import ThroughMemory
from tests.services.memories import Topics

redis = pytest.importorskip("redis")

from chaos.real import servers  # noqa: E402
from refmem.adapters.vectors.redis_search import RedisSearchIndex  # noqa: E402


class TestServer(RealIndexContract, ThroughMemory):
    @pytest.fixture
    def server(self):
        if not (url := os.environ.get("REFMEM_TEST_REDIS_SEARCH_URL")):
            pytest.skip("REFMEM_TEST_REDIS_SEARCH_URL is not set")
        return url

    @pytest.fixture
    def client(self, server):
        with redis.Redis.from_url(server) as client:
            yield client

    @pytest.fixture
    def prefix(self, client):
        yield (prefix := f"test{secrets.token_hex(8)}")
        for key in client.scan_iter(f"{prefix}:*"):
            client.unlink(key)

    @pytest.fixture
    def url(self, server, prefix):
        return f"{server}{'&' if '?' in server else '?'}timeout=20&prefix={prefix}"

    @pytest.fixture
    def connect(self, url):
        yield lambda: RedisSearchIndex(url)
        with driven(RedisSearchIndex(url)) as index:
            index.reset()

    @pytest.fixture
    def named(self, url, connect):
        return {"store": url, "vectors": "redis-search"}

    def test_rows_are_erased_even_while_the_index_is_dropped(self, i, client, prefix):
        i.upsert(ALICE, [fact("a", vector=EAST)])
        client.execute_command("FT.DROPINDEX", f"{prefix}:vectors:v1")
        i.erase(ALICE, TIMESTAMP)
        assert client.keys(f"{prefix}:*") == [f"{prefix}:vectors:v1:dimension".encode()]

    def test_a_dropped_index_is_an_outage_and_is_then_built_again(self, i, client, prefix):
        i.upsert(ALICE, [fact("a", vector=EAST)])
        client.execute_command("FT.DROPINDEX", f"{prefix}:vectors:v1")
        with pytest.raises(Unavailable):
            found(i)
        servers.wait_until(lambda: found(i) == ids("a"), "the index to be built")


def test_a_server_without_the_modules_is_refused_by_name():
    if not servers.installed():
        pytest.skip("redis-server is not installed")
    with servers.standalone() as server, pytest.raises(ConfigError, match="Search and JSON"):
        Memory(f"{server.url}?timeout=20", vectors="redis-search", embedder=Topics())


@pytest.mark.parametrize(
    ("store", "cause"),
    [
        ("redis+cluster://127.0.0.1:1", "one primary"),
        ("redis://127.0.0.1:1/3", "database 0"),
        (None, "Redis URL"),
    ],
)
def test_a_store_that_cannot_hold_the_index_is_refused(store, cause):
    with pytest.raises(ConfigError, match=cause):
        Memory(store, vectors="redis-search", embedder=Topics())
