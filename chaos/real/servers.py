"""Throwaway Redis deployments on the loopback interface.

    with standalone() as server:
        refmem.Memory(server.url)

Each runs the `redis-server` on PATH, so putting another build first tests that one. Every process
is ended by its own id on the way out, even a frozen one.
"""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

HOST = "127.0.0.1"
SERVICE = "refmem"
_SLOTS = 16_384
_ports_given: set[int] = set()


def installed() -> bool:
    return shutil.which("redis-server") is not None


def free_port() -> int:
    """Never the same twice, because a server that is down may come back to its port."""
    while True:
        with socket.create_server((HOST, 0)) as listener:
            port: int = listener.getsockname()[1]
        if port not in _ports_given:
            _ports_given.add(port)
            return port


def wait_until(holds: Callable[[], object], what: str, seconds: float = 30.0) -> None:
    """A server that refuses the question has not got there yet."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(redis.RedisError):
            if holds():
                return
        time.sleep(0.02)
    raise TimeoutError(f"waited {seconds:.0f} s for {what}")


class Server:
    """One process. `config` is lines of redis.conf, and `tls` a folder from `certificates`."""

    def __init__(
        self,
        config: Sequence[str] = (),
        password: str = "",
        tls: Path | None = None,
        sentinel: bool = False,
    ) -> None:
        self.port, self.password, self.tls = free_port(), password, tls
        self.folder = Path(tempfile.mkdtemp(prefix="refmem-redis-"))
        lines = [f"bind {HOST}", f"port {0 if tls else self.port}", f'dir "{self.folder}"']
        if not sentinel:
            lines += ['save ""', "repl-diskless-sync-delay 0"]
        if password:
            lines += [f'requirepass "{password}"', *[f'masterauth "{password}"'] * (not sentinel)]
        if tls:
            lines += [f"tls-port {self.port}", "tls-replication yes", "tls-cluster yes"]
            lines += [f"tls-cert-file {tls}/cert.pem", f"tls-ca-cert-file {tls}/cert.pem"]
            lines += [f"tls-key-file {tls}/key.pem"]
        (self.folder / "redis.conf").write_text("\n".join([*lines, *config, ""]))
        self._command = [
            "redis-server",
            str(self.folder / "redis.conf"),
            *["--sentinel"] * sentinel,
        ]
        self._process: subprocess.Popen[bytes] | None = None
        self.client: Any = redis.Redis(
            HOST,
            self.port,
            password=password or None,
            ssl=bool(tls),
            socket_timeout=5,
            retry=Retry(NoBackoff(), 0),
            protocol=2,
            decode_responses=True,
            **_tls_files(tls),
        )

    @property
    def url(self) -> str:
        return _url("", [self], self.password)

    @property
    def running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def start(self) -> None:
        with (self.folder / "log").open("ab") as log:
            self._process = subprocess.Popen(self._command, stdout=log, stderr=log)
        wait_until(lambda: not self.running or self.client.ping(), "redis-server to start")
        if not self.running:
            raise RuntimeError(f"redis-server did not start:\n{(self.folder / 'log').read_text()}")

    def kill(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()
        self.client.connection_pool.disconnect()

    def freeze(self) -> None:
        self._signal(signal.SIGSTOP)

    def thaw(self) -> None:
        self._signal(signal.SIGCONT)

    def _signal(self, number: int) -> None:
        if self._process and self.running:
            os.kill(self._process.pid, number)

    def is_primary(self) -> bool:
        return self.running and bool(self.client.info("replication")["role"] == "master")

    def is_in_sync(self) -> bool:
        return bool(self.client.info("replication").get("master_link_status") == "up")

    def follows(self, primary: "Server") -> bool:
        return self.is_in_sync() and self.client.info("replication")["master_port"] == primary.port

    def __enter__(self) -> "Server":
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()
        shutil.rmtree(self.folder, ignore_errors=True)


@dataclass
class Deployment:
    url: str
    servers: list[Server]  # those that start as primaries come first
    sentinels: list[Server]

    def primary(self) -> Server:
        """According to the first sentinel."""
        _, port = self.sentinels[0].client.sentinel_get_master_addr_by_name(
            SERVICE, return_responses=True
        )
        return self._at(int(port))

    def holder(self, key: str, asking: Server | None = None) -> Server:
        """The primary that holds a key of a cluster, according to one of its nodes."""
        client = (asking or self.servers[0]).client
        slot = client.execute_command("CLUSTER", "KEYSLOT", key)
        ranges = client.execute_command("CLUSTER", "SLOTS")
        return self._at(next(at[1] for first, last, at, *_ in ranges if first <= slot <= last))

    def _at(self, port: int) -> Server:
        return next(server for server in self.servers if server.port == port)


def standalone(*config: str, password: str = "", tls: Path | None = None) -> Server:
    return Server(config, password, tls)


@contextmanager
def sentinel(password: str = "", tls: Path | None = None) -> Iterator[Deployment]:
    """A primary, two replicas and three sentinels, ready to fail over."""
    with ExitStack() as stack:
        primary = stack.enter_context(Server((), password, tls))
        follow = [f"replicaof {HOST} {primary.port}"]
        replicas = [stack.enter_context(Server(follow, password, tls)) for _ in range(2)]
        wait_until(lambda: all(replica.is_in_sync() for replica in replicas), "the replicas")
        watch = [
            f"sentinel monitor {SERVICE} {HOST} {primary.port} 2",
            f"sentinel down-after-milliseconds {SERVICE} 1000",
            f"sentinel failover-timeout {SERVICE} 3000",
            f"sentinel parallel-syncs {SERVICE} 2",
            *[f'sentinel auth-pass {SERVICE} "{password}"'] * bool(password),
        ]
        sentinels = [stack.enter_context(Server(watch, password, tls, True)) for _ in range(3)]

        def knows_everyone(server: Server) -> bool:
            view = server.client.sentinel_master(SERVICE, return_responses=True)
            return (view["num-slaves"], view["num-other-sentinels"]) == (2, 2)

        wait_until(lambda: all(map(knows_everyone, sentinels)), "the sentinels to meet")
        options = {"sentinel_password": password} if password else {}
        url = _url("+sentinel", sentinels, password, f"/{SERVICE}", options)
        yield Deployment(url, [primary, *replicas], sentinels)


@contextmanager
def cluster(
    replicas: bool = True, password: str = "", tls: Path | None = None
) -> Iterator[Deployment]:
    """Three primaries, and a replica of each if wanted."""
    with ExitStack() as stack:
        servers, buses = [], []
        for _ in range(6 if replicas else 3):
            buses.append(free_port())
            config = ["cluster-enabled yes", "cluster-node-timeout 1000"]
            config += [f"cluster-port {buses[-1]}", "cluster-replica-validity-factor 0"]
            servers.append(stack.enter_context(Server(config, password, tls)))
        for n, server in enumerate(servers):
            if n < 3:
                slots = n * _SLOTS // 3, (n + 1) * _SLOTS // 3 - 1
                server.client.execute_command("CLUSTER", "ADDSLOTSRANGE", *slots)
            server.client.execute_command("CLUSTER", "SET-CONFIG-EPOCH", n + 1)
        for n, server in enumerate(servers):
            for other, bus in zip(servers[:n], buses, strict=False):
                server.client.execute_command("CLUSTER", "MEET", HOST, other.port, bus)

        def follows(replica: Server, primary: Server) -> Callable[[], object]:
            id = primary.client.execute_command("CLUSTER", "MYID")
            return lambda: replica.client.execute_command("CLUSTER", "REPLICATE", id)

        def sees_all(server: Server) -> bool:
            nodes = server.client.execute_command("CLUSTER", "NODES")
            ready = "cluster_state:ok" in server.client.execute_command("CLUSTER", "INFO")
            return ready and nodes.count("slave") == len(servers) - 3

        for primary, replica in zip(servers, servers[3:], strict=False):
            wait_until(follows(replica, primary), "the nodes to meet")
        wait_until(lambda: all(replica.is_in_sync() for replica in servers[3:]), "the replicas")
        wait_until(lambda: all(map(sees_all, servers)), "the cluster to form")
        yield Deployment(_url("+cluster", servers[:3], password), servers, [])


def certificates(folder: Path) -> Path:
    """One self-signed certificate for the loopback address, which servers and clients share."""
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2"
    command += f" -subj /CN=refmem -addext subjectAltName=IP:{HOST} -keyout key.pem -out cert.pem"
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    return folder


def with_options(url: str, **options: object) -> str:
    pairs = [f"{name}={quote(str(value), safe='')}" for name, value in options.items()]
    return url + ("&" if "?" in url else "?") + "&".join(pairs) if pairs else url


def _tls_files(tls: Path | None) -> dict[str, Any]:
    files = {"ssl_ca_certs": "cert.pem", "ssl_certfile": "cert.pem", "ssl_keyfile": "key.pem"}
    return {option: str(tls / name) for option, name in files.items()} if tls else {}


def _url(
    kind: str,
    servers: Sequence[Server],
    password: str,
    path: str = "",
    options: dict[str, str] | None = None,
) -> str:
    tls, login = servers[0].tls, f":{quote(password, safe='')}@" if password else ""
    hosts = ",".join(f"{HOST}:{server.port}" for server in servers)
    url = f"{'rediss' if tls else 'redis'}{kind}://{login}{hosts}{path}"
    return with_options(url, **_tls_files(tls), **(options or {}))
