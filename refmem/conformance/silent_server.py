"""A server on the loopback interface that accepts, listens and never answers: a frozen store.

It speaks no protocol, so it serves for any. It hangs up in the end, to free a client that has no
deadline of its own.
"""

import math
import selectors
import socket
import threading
import time
from contextlib import ExitStack

POLL_SECONDS = 0.005


class SilentServer:
    def __init__(self, patience_seconds: float) -> None:
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self.received = 0  # connections plus reads, so it rises whenever a client is heard
        self.hung_up = False
        self._patience_seconds = patience_seconds
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._serve, daemon=True)

    def __enter__(self) -> "SilentServer":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._thread.join()

    def _serve(self) -> None:
        give_up_at = math.inf  # it counts from the first connection: a client may be slow to load
        with selectors.DefaultSelector() as selector, ExitStack() as sockets:
            selector.register(sockets.enter_context(self._listener), selectors.EVENT_READ)
            while (ready := selector.select(POLL_SECONDS)) or not self._done.is_set():
                if time.monotonic() > give_up_at:
                    self.hung_up = True
                    return
                for key, _ in ready:
                    if key.data is None:
                        give_up_at = min(give_up_at, time.monotonic() + self._patience_seconds)
                        client = sockets.enter_context(self._listener.accept()[0])
                        selector.register(client, selectors.EVENT_READ, client)
                        self.received += 1
                    elif _heard(key.data):
                        self.received += 1
                    else:
                        selector.unregister(key.data)


def _heard(client: socket.socket) -> bool:
    try:
        return bool(client.recv(65_536))
    except ConnectionError:
        return False
