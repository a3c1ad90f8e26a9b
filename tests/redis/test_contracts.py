"""The store keeps the port's contract on every kind of deployment, blocking and on asyncio."""

import pytest

pytest.importorskip("redis")

from properties.contracts import StoreContract
from refmem.adapters.redis import open_store

DEPLOYMENTS = [
    "fakeredis-blocking",
    "standalone-blocking",
    "standalone-asyncio",
    "secure-blocking",
    "sentinel-asyncio",
    "cluster-blocking",
    "cluster-asyncio",
]


class TestRedis(StoreContract):
    @pytest.fixture(params=DEPLOYMENTS)
    def store(self, request, empty_store_url):
        kind, wire = request.param.split("-")
        return open_store(empty_store_url(kind), blocking=wire == "blocking")
