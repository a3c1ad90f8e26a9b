"""The store notices a server that may lack acknowledged writes, before any write reaches it.

`python -m chaos` puts the same under load. Here each step is staged.
"""

import pytest

from properties.contracts.driving import CHAT, NOW, PEEK, batch_of
from refmem import Unavailable
from refmem.ports.store import FailedOver
from tests.adapters.redis.conftest import as_app, eventually, said


@pytest.mark.parametrize("rule", ["~* +@all", "~* +@all -info"])
def test_a_restart_raises_the_epoch_and_refuses_older_tickets(connect, server, rule):
    server.client.execute_command("ACL", "SETUSER", "default", *rule.split())
    server.client.config_rewrite()
    store = connect(server.url)
    store.add("lost")
    stale = store.token()
    server.kill()
    server.start()

    eventually(store, lambda: store.ping() or True, "the new server")
    assert store.epoch > stale.epoch
    with pytest.raises(FailedOver):
        store.append(CHAT, batch_of("too soon"), stale, PEEK)
    assert store.texts() is None


def test_a_new_connection_to_the_same_server_is_no_failover(connect, server):
    store = connect(as_app(server))
    store.add("a")
    server.client.client_kill_filter(_type="normal")
    eventually(store, store.texts, "a new connection")
    assert store.epoch == 0


def test_what_a_restart_lost_is_written_again_deletions_too(remember, server):
    memory = remember(server.url)
    alice, bob = memory.user("alice"), memory.user("bob")
    bob.thread("chat").add(said("erase me"))
    server.client.save()
    alice.thread("chat").add([said("one"), said("two")])
    alice.thread("chat").pop()
    bob.erase()
    server.kill()
    server.start()

    eventually_flushed(memory)
    reader = remember(server.url)
    assert reader.user("alice").thread("chat").messages() == [said("one")]
    assert (reader.user("bob").threads(), list(reader.user("bob").export())[1:]) == ([], [])


def test_a_manual_failover_is_noticed_though_the_old_primary_still_takes_writes(servers, remember):
    with servers.sentinel() as deployment:
        memory, old = remember(deployment.url), deployment.primary()
        chat = memory.user("alice").thread("chat")
        chat.add(said("before"))
        fail_over = ("SENTINEL", "FAILOVER", servers.SERVICE)
        servers.wait_until(
            lambda: deployment.sentinels[0].client.execute_command(*fail_over), "a fit replica"
        )
        servers.wait_until(lambda: deployment.primary() is not old, "the promotion")
        chat.add(said("after"))

        eventually_flushed(memory)
        on_the_new_primary = remember(deployment.primary().url).user("alice").thread("chat")
        assert on_the_new_primary.messages() == [said("before"), said("after")]


def test_the_last_primary_is_used_while_the_sentinels_are_down_with_a_warning(servers, connect):
    with servers.sentinel() as deployment:
        store = connect(deployment.url)
        store.add("a")
        for sentinel in deployment.sentinels:
            sentinel.kill()
        store.ping()
        store.add("b")
        assert store.texts() == ["a", "b"]
        assert "a failover would be missed" in store.status(NOW).warnings[0]


def test_a_replica_is_never_read_as_if_it_were_the_primary(servers, connect, server):
    with servers.standalone(f"replicaof 127.0.0.1 {server.port}") as replica:
        store = connect(replica.url)
        with pytest.raises(Unavailable, match="is a replica"):
            store.texts()


def test_a_write_waits_for_replicas_if_asked_and_a_read_never_does(servers, connect, server):
    with servers.standalone(f"replicaof 127.0.0.1 {server.port}") as replica:
        servers.wait_until(replica.is_in_sync, "the replica")
        connect(server.url, wait_replicas=1).add("a")
        assert len(replica.client.keys("*:log")) == 1

    store = connect(server.url, wait_replicas=1, timeout=2)
    with pytest.raises(Unavailable, match="reached 0 of the 1 replicas") as outage:
        store.add("b")
    assert outage.value.maybe_applied
    assert store.texts() == ["a", "b"]


def test_a_user_is_unavailable_while_a_cluster_moves_them_and_whole_afterwards(servers, connect):
    with servers.cluster(replicas=False) as deployment:
        store = connect(deployment.url)
        store.add("a", episodes=True)
        source = next(server for server in deployment.servers if server.client.dbsize())
        target = next(server for server in deployment.servers if server is not source)
        keys = source.client.keys()

        def cluster(server, *words):
            return server.client.execute_command("CLUSTER", *words)

        def migrate(*keys):
            source.client.migrate("127.0.0.1", target.port, keys, 0, 20_000)

        slot = cluster(source, "KEYSLOT", keys[0])
        cluster(target, "SETSLOT", slot, "IMPORTING", cluster(source, "MYID"))
        cluster(source, "SETSLOT", slot, "MIGRATING", cluster(target, "MYID"))
        migrate(keys[0])
        with pytest.raises(Unavailable, match="is moving this user's data"):
            store.texts()

        migrate(*keys[1:])
        for server in (target, source):
            cluster(server, "SETSLOT", slot, "NODE", cluster(target, "MYID"))
        eventually(store, store.texts, "the new owner")
        assert store.texts() == ["a"]


def eventually_flushed(memory):
    from chaos.real.servers import wait_until

    def flushed():
        try:
            memory.flush()
        except Unavailable:
            return False
        return True

    wait_until(flushed, "a flush to succeed")
