from tests.domain.extraction.conftest import customer

__all__ = ["customer"]
