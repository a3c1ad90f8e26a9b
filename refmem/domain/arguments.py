"""Checks on the small arguments of public calls. Each runs before anything is touched."""

from datetime import datetime
from typing import Any

from refmem.domain.errors import InvalidInput
from refmem.domain.policy import is_count, is_number


def checked_time(value: object, what: str) -> tuple[float, int]:
    """An aware datetime, as epoch seconds and its offset from UTC."""
    offset = value.utcoffset() if isinstance(value, datetime) else None
    if not isinstance(value, datetime) or offset is None:
        raise InvalidInput(
            f"{what} must be a datetime with a time zone, such as datetime.now(timezone.utc)"
        )
    if not 1 < value.year < 9999:  # so that it can be shown in any zone
        raise InvalidInput(f"{what} must lie between the years 2 and 9998")
    return value.timestamp(), int(offset.total_seconds())


def optional_time(value: object, what: str) -> float | None:
    return None if value is None else checked_time(value, what)[0]


def checked_count(value: Any, what: str, least: int = 1) -> int:
    if not is_count(value, least):
        raise InvalidInput(f"{what} must be a whole number from {least} up, not {value!r}")
    return int(value)


def checked_seconds(value: Any, what: str) -> float:
    if not (is_number(value) and value > 0):
        raise InvalidInput(f"{what} must be a number of seconds above 0, not {value!r}")
    return float(value)


def checked_query(value: object, what: str = "query") -> str:
    if not isinstance(value, str):
        raise InvalidInput(f"{what} must be text, not {type(value).__name__}")
    return value
