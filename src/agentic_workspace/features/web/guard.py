"""Which hosts may be reached.

A name is looked up once, every address that it has is judged, and the caller connects to one of those very
addresses. Judging the name and then letting a client look it up again would let a DNS server give two answers.
"""

import socket
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field
from ipaddress import IPv4Address, ip_address, ip_network

from agentic_workspace.base.settings import Settings
from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal, setting_cure
from agentic_workspace.features.web import urls

LOOPBACK = ("127.0.0.1", "::1")
MAX_ADDRESSES = 4
_GLOBAL_V6 = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
# Python calls these global. Two clouds keep their host's own services in them.
_NOT_PUBLIC = (ip_network("192.0.0.0/24"), ip_network("168.63.129.16/32"))


def resolve(host: str) -> list[str]:
    return [str(found[4][0]) for found in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]


def is_public(address: urls.Address) -> bool:
    if isinstance(address, IPv4Address):
        return address.is_global and not address.is_multicast and not any(address in net for net in _NOT_PUBLIC)
    if address in _NAT64:
        return is_public(IPv4Address(address.packed[-4:]))
    if inner := address.ipv4_mapped or address.sixtofour:
        return is_public(inner)
    return address in _GLOBAL_V6 and address.is_global and not address.teredo


@dataclass(frozen=True)
class Guard:
    domains: tuple[str, ...] = ()
    """Each stands for its subdomains too. Empty allows any."""
    private: bool = False
    exempt: tuple[str, int] | None = None
    """The host and port of a service that the user named in a setting."""
    own_ports: Callable[[], Collection[int]] = field(default=tuple, compare=False)
    """The loopback ports that our own jobs listen on."""

    @classmethod
    def of(cls, settings: Settings) -> "Guard":
        return cls(settings.web_allowed_domains, settings.allow_private_network)

    def check(self, host: str, port: int) -> None:
        """Refuses what can be told without a look-up."""
        if self._is_own(host, port):
            return
        if not self.lists(host):
            cure = setting_cure("web_allowed_domains", host, add=True)
            raise Refusal("NOT_ALLOWED", f"{clip(host)} is not among the allowed domains.", cure=cure)
        self._require_public(host, _known(host))

    def addresses(self, host: str, port: int) -> list[str]:
        """The addresses that may be connected to, in the order to try them."""
        self.check(host, port)
        if known := _known(host):
            return known
        try:
            found = list(dict.fromkeys(resolve(host)))
        except OSError:
            found = []
        if not found:
            raise Refusal("UNAVAILABLE", f"The host {clip(host)} was not found. Check its spelling and the network.")
        if (host, port) != self.exempt:
            self._require_public(host, found)
        # Some of each family, since either may be out of reach.
        first = [address for address in found if (":" in address) == (":" in found[0])]
        other = [address for address in found if address not in first]
        return [*first[:1], *other[:1], *first[1:], *other[1:]][:MAX_ADDRESSES]

    def lists(self, host: str) -> bool:
        names = filter(None, map(_domain, self.domains))
        return not self.domains or any(host == name or host.endswith(f".{name}") for name in names)

    def _is_own(self, host: str, port: int) -> bool:
        local = host in LOOPBACK or urls.is_local_name(host)
        return (host, port) == self.exempt or (local and port in self.own_ports())

    def _require_public(self, host: str, addresses: list[str]) -> None:
        for address in addresses:
            if not self.private and not is_public(ip_address(address)):
                what = f"{clip(host)} is" if address == host else f"{clip(host)} leads to {address},"
                cure = setting_cure("allow_private_network", "on")
                raise Refusal("NOT_ALLOWED", f"{what} a private or local address.", cure=cure)


def _known(host: str) -> list[str]:
    return list(LOOPBACK) if urls.is_local_name(host) else [host] if urls.literal(host) else []


def _domain(entry: str) -> str:
    """People write `*.example.com`, or paste an address. What is no host allows nothing."""
    with suppress(ValueError):
        return urls.host_name(entry)
    with suppress(Refusal):
        return urls.parse(entry.replace("*.", "", 1).lstrip(".")).host
    return ""
