"""The store keeps the port's contract and the specification, on every kind of deployment.

Each deployment is driven one way, blocking or on asyncio. REFMEM_TEST_BOTH_WIRES=1 drives both.
"""

import os

import pytest
from hypothesis import given

pytest.importorskip("redis")

from properties.contracts import StoreContract
from properties.contracts.differential import assert_agrees_with_the_fake, calls
from properties.fresh import fresh
from refmem.adapters.redis import open_store
from refmem.adapters.sql.sqlite import SqliteStore
from refmem.cli import main

USUAL_WIRES = {
    "fakeredis": "blocking",
    "standalone": "asyncio",
    "sentinel": "asyncio",
    "cluster": "blocking",
}
DEPLOYMENTS = [
    f"{kind}-{wire}"
    for kind, usual in USUAL_WIRES.items()
    for wire in ("blocking", "asyncio")
    if wire == usual or os.environ.get("REFMEM_TEST_BOTH_WIRES")
]


class TestRedis(StoreContract):
    @pytest.fixture(params=DEPLOYMENTS)
    def store(self, request, empty_store_url):
        kind, wire = request.param.split("-")
        return open_store(empty_store_url(kind), blocking=wire == "blocking")


@fresh
@given(calls=calls)
def test_any_calls_leave_redis_sqlite_and_the_fake_alike(empty_store_url, standalone_url, calls):
    redis = open_store(empty_store_url("standalone"), blocking=True)
    assert_agrees_with_the_fake(calls, redis, SqliteStore())


@pytest.mark.parametrize("kind", USUAL_WIRES)
def test_refmem_conforms(empty_store_url, kind, capsys):
    assert main(["conform", "--store", empty_store_url(kind)]) == 0, capsys.readouterr().out
