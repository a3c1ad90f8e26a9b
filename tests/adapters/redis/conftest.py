"""Servers for these tests. One that no test harms is shared, with a prefix for each test.

They run the `redis-server` on PATH, so putting another build first tests that one.
"""

import asyncio
import shutil
import threading
from contextlib import ExitStack, suppress
from urllib.parse import quote
from uuid import uuid4

import pytest

import refmem
from properties.contracts.driving import DrivenStore, driven

PASSWORD = "p@ss/w:rd+?&1"
PATIENT = 120  # seconds: a deadline that a busy machine will not miss

# The rule that docs/deployment.md gives.
ACL_RULE = (
    "~refmem:* +@read +@write -@dangerous +evalsha +script|load +time +select +wait +info "
    "+cluster|info +cluster|slots"
)


def said(text, role="user"):
    return {"role": role, "content": text}


def as_app(server, rule=ACL_RULE):
    """The URL of a server for a new user who may do only what `rule` allows."""
    name = f"app-{uuid4().hex}"
    server.client.execute_command("ACL", "SETUSER", name, "on", f">{PASSWORD}", *rule.split())
    scheme, _, rest = server.url.partition("://")
    return f"{scheme}://{name}:{quote(PASSWORD, safe='')}@{rest.rpartition('@')[2]}"


@pytest.fixture(scope="session")
def servers():
    pytest.importorskip("redis")
    from chaos.real import servers

    if not servers.installed():
        pytest.skip("redis-server is not installed")
    return servers


@pytest.fixture(scope="session")
def tls(servers, tmp_path_factory):
    if not shutil.which("openssl"):
        pytest.skip("openssl is not installed")
    return servers.certificates(tmp_path_factory.mktemp("tls"))


@pytest.fixture
def server(servers):
    """One of its own, for a test that harms it."""
    with servers.standalone() as server:
        yield server


@pytest.fixture(scope="package")
def fakeredis_url():
    pytest.importorskip("lupa")
    server = pytest.importorskip("fakeredis").TcpFakeServer(("127.0.0.1", 0))
    server.daemon_threads = True
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield f"redis://127.0.0.1:{server.server_address[1]}"
    server.shutdown()
    server.server_close()


@pytest.fixture(scope="package")
def standalone_url(servers):
    """With all that a URL can say short of TLS: an ACL user, a database and a cache server."""
    with servers.standalone(password="admin") as store, servers.standalone() as cache:
        yield servers.with_options(f"{as_app(store)}/3", cache=f"{cache.url}?timeout={PATIENT}")


@pytest.fixture(scope="package")
def sentinel_url(servers):
    with servers.sentinel(password=PASSWORD) as deployment:
        yield deployment.url


@pytest.fixture(scope="package")
def cluster_url(servers):
    with servers.cluster(replicas=False, password=PASSWORD) as deployment:
        yield deployment.url


@pytest.fixture(scope="package")
def empty_store_url(request):
    def url_of(kind):
        url = request.getfixturevalue(f"{kind}_url")
        return f"{url}{'&' if '?' in url else '?'}timeout={PATIENT}&prefix=refmem:{uuid4().hex}"

    return url_of


@pytest.fixture(params=["blocking", "asyncio"])
def connect(request):
    """Opens stores whose coroutines run as they are called. Keywords are the URL's options."""
    pytest.importorskip("redis")
    from chaos.real.servers import with_options
    from refmem.adapters.redis import open_store

    def opened(url, **options):
        url = with_options(url, **{"timeout": PATIENT} | options)
        store = open_store(url, blocking=request.param == "blocking")
        return stack.enter_context(driven(store, DrivenStore))

    with ExitStack() as stack:
        yield opened


@pytest.fixture
def remember(servers):
    """Opens memories that work only when flushed, and that do not linger when they close."""

    def opened(url, policy=None, clock=None, **options):
        url = servers.with_options(url, **{"timeout": PATIENT} | options)
        limits = refmem.Limits(close_seconds=0)
        memories.append(
            refmem.Memory(url, policy=policy, clock=clock, background=False, limits=limits)
        )
        return memories[-1]

    memories = []
    yield opened
    for memory in memories:
        with suppress(refmem.RefmemError):
            memory.close()


def eventually(store, holds, what):
    """Waits for a refresher of the store's, which on asyncio runs only while its loop does."""
    from chaos.real.servers import wait_until

    def settled():
        store.loop.run_until_complete(asyncio.sleep(0.02))
        with suppress(refmem.Unavailable):
            return holds()

    wait_until(settled, what)
