"""The server behind the fake, and the things that can go wrong with it.

Like Redis, it runs one command at a time, and its replica is a copy that may be behind.
"""

import pickle
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from fakes.redis.keyspace import Keyspace
from refmem.domain.errors import Unavailable
from refmem.domain.scope import ThreadKey
from refmem.ports.store import FailedOver


class Server:
    def __init__(self) -> None:
        self.data = Keyspace()
        self.epoch = 0
        self.down = False
        self._replica: bytes | None = None  # None while it keeps up
        self._nonces = 0  # not replicated, so that a failover cannot repeat a name
        self._lock = threading.Lock()

    @property
    def generation(self) -> int:
        """The failover epoch, under its documented name."""
        return self.epoch

    def cut(self) -> None:
        """Start an outage: every call raises `Unavailable` until `restore`."""
        self.down = True

    def restore(self) -> None:
        self.down = False

    def lag(self) -> None:
        """Hold the replica at this moment. Later writes reach only the primary."""
        with self._lock:
            self._replica = pickle.dumps(self.data)

    def catch_up(self) -> None:
        self._replica = None

    def fail_over(self) -> None:
        """Promote the replica. Whatever it had not received is lost, though acknowledged."""
        with self._lock:
            if self._replica is not None:
                self.data, self._replica = pickle.loads(self._replica), None
            self.epoch += 1

    def evict(self, count: int = 1) -> list[ThreadKey]:
        """Run out of memory under `volatile-ttl`: the threads nearest to expiry go, each whole."""
        with self._lock:
            volatile = sorted(
                (thread.row.expires_at, ThreadKey(scope, name))
                for scope, user in self.data.users.items()
                for name, thread in user.by_name.items()
                if thread.row.expires_at is not None
            )
            evicted = [key for _, key in volatile[:count]]
            for key in evicted:
                del self.data.users[key.scope].by_name[key.thread]
            return evicted

    @contextmanager
    def _command(self, epoch: int | None = None) -> Iterator[Keyspace]:
        with self._lock:
            if self.down:
                raise Unavailable("the fake Redis is cut off; call restore()")
            if epoch not in (None, self.epoch):
                raise FailedOver
            yield self.data

    def _nonce(self) -> str:
        self._nonces += 1
        return f"{self._nonces:016x}"
