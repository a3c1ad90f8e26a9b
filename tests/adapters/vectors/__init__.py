import pytest

pytest.register_assert_rewrite(
    "tests.adapters.vectors.indexes", "tests.adapters.vectors.through_memory"
)
