"""The store as a whole: its health, its settings and its upkeep."""

from typing import NamedTuple, Protocol


class StoreStatus(NamedTuple):
    queued: int  # unfinished jobs, less the dead letters
    dead_letters: int
    lag_seconds: float  # how long the oldest due job has been due
    dropped: int  # messages that a log's bound took before they were summarised
    warnings: tuple[str, ...] = ()


class Maintenance(Protocol):
    @property
    def breaker(self) -> str:
        """Either "closed", or "open" while calls are refused without being tried."""

    async def ping(self) -> None:
        """Reach the current primary, so that the failover epoch is up to date."""

    async def status(self, now: float) -> StoreStatus: ...

    async def collect(self, now: float) -> None:
        """Physically remove expired threads, answers, locks and tombstones."""

    async def scrub(self, thoroughly: bool) -> None:
        """Overwrite what deleted rows left in the store's files, where it has any."""

    async def setting(self, name: str, value: str | None = None, replace: bool = False) -> str:
        """A store-wide setting, or "". `value` is stored first if there is none, or to replace."""

    async def close(self) -> None: ...
