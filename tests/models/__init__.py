import pytest

pytest.register_assert_rewrite("tests.models.indexes", "tests.models.through_memory")
