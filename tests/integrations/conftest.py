import pytest

from tests.loopback import Loopback


@pytest.fixture
def server(monkeypatch):
    """A model on loopback, which every SDK finds through the environment."""
    with Loopback() as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        yield server
