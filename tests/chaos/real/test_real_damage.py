"""From the clients to the verdict, on a real server: damage that is done does get reported."""

from dataclasses import replace

import pytest

pytest.importorskip("redis")

from chaos.real import servers
from chaos.real.app import LIMITS, App
from chaos.real.history import Owner, Place
from chaos.real.load import Load
from chaos.real.workloads import shop, turn

pytestmark = pytest.mark.skipif(not servers.installed(), reason="redis-server is not installed")


@pytest.fixture
def server():
    with servers.standalone() as server:
        yield server


async def at_own_desk(client):
    await turn(client, Place(Owner("shop", f"clerk {client.number}"), "thread", "desk"))


async def crashing(client):
    raise KeyError("a driver's exception")


def test_without_replay_an_old_snapshot_loses_writes_and_deletions(server):
    with Load(App(server.url, limits=replace(LIMITS, replay_bytes=0)), shop, 12) as load:
        server.client.save()
        load.wait_rounds(8, healthy=True)
        server.kill()
        server.start()
    report = load.report(seq_may_change=True)
    assert not report.passed
    assert any("was acknowledged, and is missing" in line for line in report.findings.lost)
    assert any("was deleted, and is back" in line for line in report.findings.lost)


def test_a_copied_message_is_doubled_at_home_and_leaked_elsewhere(server):
    with Load(App(server.url), at_own_desk, 2) as load, load.app.observer() as memory:
        home, elsewhere = (memory.user(f"clerk {n}", tenant="shop").thread("desk") for n in (0, 1))
        message = home.messages()[1]
        home.add(message)
        elsewhere.add(message)
    findings = load.report().findings
    assert len(findings.doubled) == 2  # the message, and its episode
    assert any("was never written to thread 'desk' of 'clerk 1'" in x for x in findings.leaked)
    assert any("was in context()" in line for line in findings.leaked)


def test_a_server_that_stays_down_fails_the_run(server):
    with Load(App(server.url, limits=replace(LIMITS, close_seconds=0)), at_own_desk, 1) as load:
        server.kill()
        load.patience_seconds = 0.5
    server.start()
    report = str(load.report())
    assert "FAIL service did not resume" in report
    assert "close() raised" in report


def test_a_client_that_crashes_fails_the_run(server):
    with pytest.raises(RuntimeError, match="a driver's exception"), Load(App(server.url), crashing):
        pass
