"""The connections of one process or event loop, and their circuit breaker (O1).

psycopg's pool keeps the connections, and opens new ones in the background. This file adds what a
caller needs in an outage:

- A failed attempt to connect reaches the callers at once, with its cause.
- The breaker opens when the server is silent past a deadline, or refuses a connection while this
  pool has no other. Calls then fail without waiting.
- While the breaker is open, the pool tries to connect ten times a second. Success closes it.
- A server that has run out of connections is no outage, as long as this pool has one to share.

No caller's cancellation may reach psycopg's pool, so connections are taken and returned through
`Wire.shielded`. A cancellation there can lose a connection for good. Before Python 3.12, the pool
can also lose the cancellation itself, and the caller would then keep its event loop from ending.
"""

import logging
from time import monotonic
from typing import Any

import psycopg
from psycopg_pool import PoolClosed, PoolTimeout

from refmem.adapters.sql.postgres.session import open_connection
from refmem.adapters.sql.postgres.trouble import Lost, Refused, Trouble, timed_out
from refmem.adapters.sql.postgres.url import Settings
from refmem.adapters.sql.postgres.wire import Connection, Wire, is_ready, resolved

_NAME = "refmem-postgres"
_GLANCE_SECONDS = 0.001  # between a caller's looks at how the attempt to connect is going
_QUEUE_SECONDS = 0.1  # the same, when another caller will return a connection anyway
_PROBE_SECONDS = 0.1
_GROW_AGAIN_SECONDS = 0.5
_ABANDONED_SECONDS = 60.0  # without a call, after which nobody is waiting for the server


class Pool:
    def __init__(self, settings: Settings, wire: Wire, has_connected: bool) -> None:
        self.has_connected = has_connected
        self.outage: Trouble | None = None  # set while the breaker is open
        self._settings, self._wire = settings, wire
        # Callers queue here, with no deadline, so that a busy process is not taken for an outage.
        self._gate = wire.gate(settings.pool_size)
        self._inner: Any = None
        self._opened: list[Connection] = []  # some of which may have been closed since
        self._lent: set[Connection] = set()
        self._waiting: set[object] = set()
        self._refusal: Trouble | None = None  # of the latest attempt to connect
        self._refused_at = self._called_at = self._look_at = 0.0
        self.closed = False
        self.keeper = wire.keeper(self.close)

    async def start(self) -> None:
        self._inner = await self._wire.pool(
            self._connect, name=_NAME, min_size=0, max_size=self._settings.pool_size,
            num_workers=1, reconnect_timeout=0,
        )  # fmt: skip

    async def take(self, patient: bool = False) -> Connection:
        """A `patient` caller sees the next attempt to connect through, unless that may be slow."""
        await resolved(self._gate.acquire())
        caller, started = object(), monotonic()
        self._waiting.add(caller)
        self._called_at = started
        try:
            if outage := self.outage:
                # Now and then a caller looks anyway, which gives a busy event loop time to connect.
                if started < self._look_at and not patient:
                    raise _breaker_is_open(outage)
                self._look_at = started + _PROBE_SECONDS
            while not (connection := await self._wire.shielded(self._look(), undo=self._put)):
                self._give_up_if_hopeless(started, patient)
        except BaseException:
            self._gate.release()
            raise
        finally:
            self._waiting.discard(caller)
        self.outage = None
        self._lent.add(connection)
        return connection

    async def give_back(self, connection: Connection, trouble: Trouble | None, moved: bool) -> None:
        """`moved` says that this call has found a new primary."""
        self._lent.discard(connection)
        if trouble and trouble.silent:
            self.outage = trouble.again()
        # The other connections would meet the same trouble, or still lead to the old primary.
        all_are_stale = moved or isinstance(trouble, Lost) or bool(trouble and trouble.mistake)
        try:
            await self._wire.shielded(self._put(connection, drain=all_are_stale))
        finally:
            self._gate.release()

    async def close(self) -> None:
        self.closed = True
        self.keeper.dismiss()
        await resolved(self._inner.close(timeout=2 * _PROBE_SECONDS))
        if not self._wire.blocking:  # A cancelled task of the pool's may have held a connection.
            for connection in set(self._opened) - self._lent:
                await connection.close()

    async def _look(self) -> Connection | None:
        """Wait briefly for a connection that works."""
        seconds = _QUEUE_SECONDS if not self.outage and self._is_connected() else _GLANCE_SECONDS
        try:
            connection: Connection = await resolved(self._inner.getconn(seconds))
        except PoolTimeout:
            return None
        except PoolClosed:
            raise Trouble("was not asked, because this store has been closed") from None
        # A server speaks to an idle connection only to hang up.
        if not (connection.closed or is_ready(connection.pgconn.socket)):
            return connection
        await resolved(connection.close())
        await resolved(self._inner.putconn(connection))
        return None

    async def _put(self, connection: Connection | None, drain: bool = False) -> None:
        if not connection:
            return
        try:
            if connection.line.is_busy or connection.line.in_transaction:
                await resolved(connection.close())
            if drain:
                await resolved(self._inner.drain())
        finally:
            await resolved(self._inner.putconn(connection))

    def _give_up_if_hopeless(self, started: float, patient: bool) -> None:
        refusal, connected = self._refusal, self._is_connected()
        if refusal and self._refused_at >= started and not connected:
            raise refusal.again()
        if (outage := self.outage) and (outage.silent or not patient):
            raise _breaker_is_open(outage)
        if monotonic() - started > self._settings.timeout_seconds:
            trouble = refusal.again() if refusal else timed_out(self._settings.timeout_seconds)
            if not connected:
                self.outage = trouble.again()
            raise trouble

    def _is_connected(self) -> bool:
        return any(not each.closed for each in self._opened)

    async def _connect(self) -> Connection:
        """The pool runs this in the background whenever it wants another connection."""
        while not self.closed and self._is_needed():
            try:
                connection = await open_connection(self._settings, self._wire)
            except Trouble as trouble:
                wrong = isinstance(trouble, Refused) or (trouble.mistake and not self.has_connected)
                if not self._is_connected():
                    self.outage = None if wrong else trouble
                self._refusal, self._refused_at = trouble, monotonic()
                await self._wire.sleep(_PROBE_SECONDS)
                continue
            live = [each for each in self._opened if not each.closed]
            self._opened, self.has_connected = [*live, connection], True
            self.outage = self._refusal = None
            return connection
        self.outage = None  # so that the next caller finds out afresh
        raise psycopg.OperationalError("no further connection is needed now")

    def _is_needed(self) -> bool:
        """Whether to try to connect now.

        The pool's one worker makes the attempts. It also puts back a connection that arrived just
        after its caller stopped waiting, so it must not keep trying a server that is merely full.
        """
        if self.outage:
            return bool(self._waiting) or monotonic() < self._called_at + _ABANDONED_SECONDS
        was_just_refused = self._refusal and monotonic() < self._refused_at + _GROW_AGAIN_SECONDS
        return bool(self._waiting) and not (was_just_refused and self._is_connected())


def _breaker_is_open(outage: Trouble) -> Trouble:
    return Trouble(f"{outage.text}; the breaker is open")


def _is_about_another_pool(record: logging.LogRecord) -> bool:
    """refmem reports its own outages, once each. The pool would warn of every connection."""
    about = record.args if isinstance(record.args, tuple) else ()
    return record.levelno != logging.WARNING or not any(
        isinstance(each, Connection) or (isinstance(each, str) and each.startswith(_NAME))
        for each in about
    )


logging.getLogger("psycopg.pool").addFilter(_is_about_another_pool)
