"""What the author of an index needs is in `refmem.ports`, under the names that 0.1.0 gave it."""

from fakes import FakeMilvus
from refmem.api.drivers import step
from refmem.domain.vectors import pack
from refmem.ports import Filter, Scope, StoredRecord


def test_an_index_can_be_driven_with_the_types_and_keywords_of_the_port():
    index, scope, vector = FakeMilvus(), Scope("shop", "alice"), pack([1.0, 0.0])
    records = [StoredRecord(f"f{n}", n, "fact", "Likes tea", 0.0, vector=vector) for n in (1, 2)]
    step(index.upsert(scope=scope, records=records))
    step(index.erase(scope=scope, stamp=1))
    matches = step(index.search(scope=scope, vector=vector, k=5, only=Filter(now=0.0)))
    assert [match.id for match in matches] == ["f2"]
