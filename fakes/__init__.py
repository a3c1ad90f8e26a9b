"""Stand-ins at the ports, on the standard library alone. fakes/README.md shows how to use them."""

from fakes.embedder import FakeEmbedder
from fakes.milvus import FakeMilvus
from fakes.redis import FakeRedis

__all__ = ["FakeEmbedder", "FakeMilvus", "FakeRedis"]
