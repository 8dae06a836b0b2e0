"""A SOCKS5 proxy on loopback (RFC 1928) that puts the guard before a client whose sockets we do not hold.

Every connection of that client, whatever made it, arrives here as a host and a port. So redirects, subresources,
workers and WebSockets need no rules of their own, and the client never looks a name up.
"""

import selectors
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from ipaddress import ip_address

from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal
from agentic_workspace.features.web import urls
from agentic_workspace.features.web.guard import Guard

MAX_CONNECTIONS = 256
MAX_REFUSALS = 200
CONNECT_SECONDS = 5
_GRANTED, _DENIED = (bytes([5, code, 0, 1, 0, 0, 0, 0, 0, 0]) for code in (0, 2))


class Proxy:
    """Without a guard it refuses everything. `sites` are made-up hosts that are answered in this process."""

    def __init__(self, guard: Guard | None = None) -> None:
        self.sites: dict[str, Callable[[socket.socket], object]] = {}
        self.refusals: dict[tuple[str, int], Refusal] = {}
        """Why the last connection to each place failed, which SOCKS has no way to say."""
        self._guard = guard
        self._open: set[socket.socket] = set()
        self._lock = threading.Lock()
        self._closed = False
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, name="proxy", daemon=True).start()

    def use(self, guard: Guard) -> None:
        """Connections that were let through under other rules are cut."""
        changed, self._guard = guard != self._guard, guard
        if changed:
            self._cut()

    def close(self) -> None:
        self._closed = True
        # Closing a socket does not wake the thread that waits on it everywhere; a connection does.
        with suppress(OSError):
            socket.create_connection(self._listener.getsockname(), 1).close()
        self._listener.close()
        self._cut()

    def _cut(self) -> None:
        with self._lock:
            for client in self._open:
                with suppress(OSError):
                    client.shutdown(socket.SHUT_RDWR)

    def _accept(self) -> None:
        while not self._closed:
            try:
                client, _ = self._listener.accept()
            except ConnectionError:
                continue
            except OSError:
                return
            with self._lock:
                if self._closed or len(self._open) >= MAX_CONNECTIONS:
                    client.close()
                    continue
                self._open.add(client)
            threading.Thread(target=self._serve, args=(client,), name="proxy", daemon=True).start()

    def _serve(self, client: socket.socket) -> None:
        try:
            with suppress(OSError, ValueError):
                client.settimeout(30)
                host, port = _destination(client)
                if site := self.sites.get(host):
                    client.sendall(_GRANTED)
                    site(client)
                elif server := self._connect(host, port):
                    with server:
                        client.sendall(_GRANTED)
                        _relay(client, server)
                else:
                    client.sendall(_DENIED)
        finally:
            with self._lock:
                self._open.discard(client)
                client.close()

    def _connect(self, host: str, port: int) -> socket.socket | None:
        if self._guard is None:
            return None
        try:
            server = _dial(self._guard.addresses(host, port), host, port)
        except Refusal as refusal:
            if len(self.refusals) >= MAX_REFUSALS:
                self.refusals.clear()
            self.refusals[host, port] = refusal
            return None
        self.refusals.pop((host, port), None)
        return server


def _dial(addresses: list[str], host: str, port: int) -> socket.socket:
    causes = []
    for address in addresses:
        try:
            return socket.create_connection((address, port), CONNECT_SECONDS)
        except OSError as error:
            causes.append(error.strerror or str(error))
    raise Refusal("UNAVAILABLE", f"{clip(host)} does not answer on port {port}: {causes[0]}.")


def _destination(client: socket.socket) -> tuple[str, int]:
    version, methods = _take(client, 2)
    if version != 5:
        raise ValueError("not SOCKS5")
    _take(client, methods)
    client.sendall(b"\x05\x00")
    _, command, _, kind = _take(client, 4)
    if command != 1:
        raise ValueError("only TCP connections are made")
    if kind == 3:
        host = _take(client, _take(client, 1)[0]).decode().strip("[]")
    else:
        host = str(ip_address(_take(client, 4 if kind == 1 else 16)))
    return urls.host_name(host), int.from_bytes(_take(client, 2), "big")


def _take(client: socket.socket, size: int) -> bytes:
    data = b""
    while len(data) < size:
        if not (more := client.recv(size - len(data))):
            raise ConnectionResetError
        data += more
    return data


def _relay(client: socket.socket, server: socket.socket) -> None:
    with selectors.DefaultSelector() as selector:
        for one, other in ((client, server), (server, client)):
            one.settimeout(60)
            one.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            selector.register(one, selectors.EVENT_READ, (one, other))
        while True:
            for key, _ in selector.select():
                source, sink = key.data
                if not (data := source.recv(65536)):
                    return
                sink.sendall(data)
