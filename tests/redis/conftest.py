"""Servers for these tests. One that no test harms is shared, with a prefix for each test."""

import shutil
import threading
from contextlib import ExitStack
from uuid import uuid4

import pytest

PASSWORD = "p@ss/w:rd+?&1"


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
    with servers.standalone() as server:
        yield server.url


@pytest.fixture(scope="package")
def secure_url(servers, tls):
    with servers.standalone(password=PASSWORD, tls=tls) as server:
        yield server.url.replace("?", "/3?")


@pytest.fixture(scope="package")
def sentinel_url(servers, tls):
    with servers.sentinel(password=PASSWORD, tls=tls) as deployment:
        yield deployment.url


@pytest.fixture(scope="package")
def cluster_url(servers, tls):
    with servers.cluster(replicas=False, password=PASSWORD, tls=tls) as deployment:
        yield deployment.url


@pytest.fixture
def empty_store_url(request):
    """Gives a URL of a shared deployment, with a deadline that a busy machine will not miss."""

    def url_of(kind):
        url = request.getfixturevalue(f"{kind}_url")
        return f"{url}{'&' if '?' in url else '?'}timeout=20&prefix={uuid4().hex}"

    return url_of


@pytest.fixture(params=["blocking", "asyncio"])
def connect(request):
    """Opens stores whose coroutines run as they are called."""
    pytest.importorskip("redis")
    from properties.contracts.driving import DrivenStore, driven
    from refmem.adapters.redis import open_store

    with ExitStack() as stack:
        yield lambda url: stack.enter_context(
            driven(open_store(url, blocking=request.param == "blocking"), DrivenStore)
        )
