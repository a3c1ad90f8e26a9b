"""A replica takes over. Redis replicates asynchronously, so it may lack acknowledged writes."""

import time
from collections.abc import Callable, Sequence
from typing import Any

import redis

from chaos.real import servers
from chaos.real.app import App
from chaos.real.idle import IdleWriter
from chaos.real.load import Load
from chaos.real.plain import WRITTEN, PlainClient
from chaos.real.report import FROZEN_LIMIT_SECONDS, Report
from chaos.real.servers import HOST, SERVICE, Deployment, Server, wait_until
from chaos.real.workloads import shop
from refmem import Memory

_PATIENCE_SECONDS = 50.0  # A sentinel that was starved of CPU does nothing for the next 30.


class _Stage:
    """A deployment under load, at the moment of the fault."""

    def __init__(
        self, deployment: Deployment, load: Load, plain: PlainClient, idle: IdleWriter
    ) -> None:
        self.deployment, self.load, self.plain, self.idle = deployment, load, plain, idle
        self.frozen: tuple[float, float] | None = None
        # A busy machine can cause a failover of its own, so ask who the primary is now.
        wait_until(self._settled, "a primary with all of its replicas", _PATIENCE_SECONDS)

    def _settled(self) -> bool:
        self.old = self.primary()
        self.replicas = [each for each in self.deployment.servers if each.follows(self.old)]
        return len(self.replicas) == (2 if self.deployment.sentinels else 1)

    def primary(self, but: Server | None = None) -> Server:
        """In a cluster, the one that holds the plain client's keys."""
        if self.deployment.sentinels:
            return self.deployment.primary()
        return self.deployment.holder(WRITTEN, asking=self.replicas[0] if but else None)

    def wait_for_successor(self) -> None:
        wait_until(lambda: self.primary(self.old) is not self.old, "a failover", _PATIENCE_SECONDS)

    def wait_for_demotion(self) -> None:
        """Until then the old primary accepts writes, and then it drops them all."""
        wait_until(lambda: not self.old.is_primary(), "a demotion", _PATIENCE_SECONDS)


def sentinel_kill() -> Report:
    """The primary is killed while its replicas are up to date."""
    with servers.sentinel() as deployment:
        return _fail_over(deployment, _kill, must_lose=False)


def sentinel_lag() -> Report:
    """The replicas are cut off from the primary, which is then killed."""
    with servers.sentinel() as deployment:
        return _fail_over(deployment, _lag)


def sentinel_freeze() -> Report:
    """The primary is frozen until it is replaced, and wakes up believing that it still leads."""
    with servers.sentinel() as deployment:
        return _fail_over(deployment, _freeze)


def sentinel_manual() -> Report:
    """SENTINEL FAILOVER, after which the old primary accepts writes for several seconds."""
    with servers.sentinel() as deployment:
        return _fail_over(deployment, _manual)


def cluster_lag() -> Report:
    """One of three primaries is cut off from its replica, and then killed."""
    with servers.cluster() as deployment:
        return _fail_over(deployment, _lag)


def cluster_freeze() -> Report:
    """One of three primaries is frozen until it is replaced, and then wakes up."""
    with servers.cluster() as deployment:
        return _fail_over(deployment, _freeze, must_lose=False)


def cluster_reshard() -> Report:
    """Busy slots move to another primary, a few keys at a time."""
    with servers.cluster(replicas=False) as deployment:
        source, target, _ = deployment.servers
        with Load(App(deployment.url), shop) as load:
            moved = [_move_slot(deployment, load, source, target) for _ in range(3)]
        report = load.report(seq_may_change=True)
    report.expect(all(moved), f"{sum(moved):,} keys in {len(moved)} slots moved under load")
    return report


def _move_slot(deployment: Deployment, load: Load, source: Server, target: Server) -> int:
    def ask(server: Server, *words: object) -> Any:
        return server.client.execute_command("CLUSTER", *words)

    slot, moved = ask(source, "KEYSLOT", source.client.randomkey()), 0
    ask(target, "SETSLOT", slot, "IMPORTING", ask(source, "MYID"))
    ask(source, "SETSLOT", slot, "MIGRATING", ask(target, "MYID"))
    while keys := ask(source, "GETKEYSINSLOT", slot, 10):
        source.client.migrate(HOST, target.port, keys, 0, 5000)
        moved += len(keys)
        load.wait_rounds(0)
    for server in dict.fromkeys([target, *deployment.servers]):
        ask(server, "SETSLOT", slot, "NODE", ask(target, "MYID"))
    return moved


def _kill(stage: _Stage) -> None:
    stage.old.kill()
    stage.wait_for_successor()


def _lag(stage: _Stage) -> None:
    # A replica with the wrong password cannot reconnect, and still answers everyone else.
    _set_replica_password(stage.replicas, "wrong")
    stage.old.client.client_kill_filter(_type="replica")
    stage.idle.write()
    stage.load.wait_rounds(12)
    stage.plain.wait_rounds(1)
    stage.old.kill()
    _set_replica_password(stage.replicas, "")
    stage.wait_for_successor()


def _freeze(stage: _Stage) -> None:
    frozen_at = time.monotonic()
    stage.old.freeze()
    stage.wait_for_successor()
    stage.load.wait_rounds(3)
    stage.frozen = frozen_at, time.monotonic()
    stage.old.thaw()
    stage.wait_for_demotion()


def _manual(stage: _Stage) -> None:
    sentinel = stage.deployment.sentinels[0].client
    wait_until(lambda: sentinel.execute_command("SENTINEL", "FAILOVER", SERVICE), "a good replica")
    stage.wait_for_successor()
    stage.wait_for_demotion()


def _fail_over(
    deployment: Deployment, fault: Callable[[_Stage], None], must_lose: bool = True
) -> Report:
    plain = PlainClient(lambda: _plain_connection(deployment))
    app = App(deployment.url)
    with Memory(**app.arguments) as memory:
        idle = IdleWriter(memory)
        with plain, Load(app, shop) as load:
            stage = _Stage(deployment, load, plain, idle)
            fault(stage)
        report = load.report(seq_may_change=True)
        idle.check(report, app)
    plain.compare(report, must_lose)
    if stage.frozen:
        calls = report.calls_between(*stage.frozen)
        report.limit("with the primary frozen", calls, FROZEN_LIMIT_SECONDS)
    return report


def _plain_connection(deployment: Deployment) -> Any:
    if deployment.sentinels:
        sentinels: Any = redis.Sentinel([(HOST, each.port) for each in deployment.sentinels])
        return sentinels.master_for(SERVICE, socket_timeout=None)
    running = [each for each in deployment.servers if each.running]
    return redis.RedisCluster(HOST, running[-1].port)


def _set_replica_password(replicas: Sequence[Server], password: str) -> None:
    for replica in replicas:
        replica.client.config_set("masterauth", password)
