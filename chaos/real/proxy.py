"""A bad network between the clients and one server, as a TCP proxy on the loopback interface."""

import random
import socket
import threading
import time
from collections import Counter
from contextlib import suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer

from chaos.real.servers import HOST

_DELAY_SECONDS = 0.01
_STALL_SECONDS = 0.7  # longer than a client waits, so a request lands after it was given up
_STALL_CHANCE = 0.005
_CUT_CHANCE = 0.015


class Proxy(ThreadingTCPServer):
    """While `rough`, each packet in either direction is delayed, stalled, or cut off midway."""

    def __init__(self, target_port: int) -> None:
        super().__init__((HOST, 0), _Relay)
        self.target_port = target_port
        self.url = f"redis://{HOST}:{self.server_address[1]}"
        self.rough = False
        self.harm: Counter[str] = Counter()
        self._chance = random.Random(0)

    def __enter__(self) -> "Proxy":
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def carry(self, what: str, source: socket.socket, sink: socket.socket) -> None:
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with suppress(OSError):
            while packet := source.recv(65_536):
                luck = self._chance.random()
                if self.rough and luck < _CUT_CHANCE:
                    self.harm[f"cut {what}"] += 1
                    sink.sendall(packet[: len(packet) // 2])
                    break
                if self.rough and luck < _CUT_CHANCE + _STALL_CHANCE:
                    self.harm[f"stalled {what}"] += 1
                    time.sleep(_STALL_SECONDS)
                elif self.rough:
                    time.sleep(luck * _DELAY_SECONDS)
                sink.sendall(packet)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)


class _Relay(BaseRequestHandler):
    server: Proxy

    def handle(self) -> None:
        with socket.create_connection((HOST, self.server.target_port)) as target:
            back = "replies", target, self.request
            replies = threading.Thread(target=self.server.carry, args=back, daemon=True)
            replies.start()
            self.server.carry("requests", self.request, target)
            replies.join()
