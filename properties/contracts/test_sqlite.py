"""The SQLite store keeps the contract, in memory and in a file."""

import pytest
from hypothesis import given

from properties.contracts import StoreContract
from properties.contracts.differential import assert_agrees_with_the_fake, calls
from properties.fresh import fresh
from refmem.adapters.sql.sqlite import SqliteStore


class TestSqliteStore(StoreContract):
    @pytest.fixture(params=["memory", "file"])
    def store(self, request, tmp_path):
        return SqliteStore(str(tmp_path / "memory.db") if request.param == "file" else ":memory:")


@fresh
@given(calls)
def test_any_calls_leave_sqlite_as_they_leave_the_fake(calls):
    assert_agrees_with_the_fake(calls, SqliteStore())
