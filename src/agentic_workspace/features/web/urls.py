"""Reads an address once, as a browser would, so that what is shown, checked and requested is the same thing."""

import ipaddress
import re
from typing import NamedTuple
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal

MAX_URL_CHARS = 8000
Address = ipaddress.IPv4Address | ipaddress.IPv6Address
_PORTS = {"http": 80, "https": 443}
_NUMBER = re.compile(r"0x[0-9a-f]*|[0-9]+")
_PLAIN = "%/:?@!$&'()*+,;=[]~"
_TRACKING = re.compile(r"utm_\w+|fbclid|gclid|msclkid")


class Url(NamedTuple):
    scheme: str
    host: str
    """In lower-case ASCII; an IP address in its usual spelling."""
    port: int
    target: str
    """The path and query."""
    fragment: str = ""

    @property
    def authority(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return host if self.port == _PORTS[self.scheme] else f"{host}:{self.port}"

    @property
    def text(self) -> str:
        """Without the fragment, which no server is sent."""
        return f"{self.scheme}://{self.authority}{self.target}"


def parse(raw: str) -> Url:
    """An address without a scheme is taken as https, or as http when it names this machine."""
    if len(raw) > MAX_URL_CHARS:
        raise Refusal("TOO_LARGE", f"An address may have {MAX_URL_CHARS:,} characters at most.")
    text = re.sub(r"[\t\r\n]", "", raw).strip().strip('<>"`')
    scheme = scheme_of(text)
    if scheme and scheme not in _PORTS:
        raise Refusal("NOT_ALLOWED", f"Only http and https addresses can be reached, not {clip(scheme, 20)}.")
    rest = re.sub(r"^[^?#]*", lambda start: start[0].replace("\\", "/"), text[len(scheme) + 1 :] if scheme else text)
    try:
        parts = urlsplit("//" + (rest.lstrip("/") if scheme else rest.removeprefix("//")))
        host, port = host_name(parts.hostname or ""), parts.port
        target = quote((parts.path or "/") + (parts.query and f"?{parts.query}"), _PLAIN)
        if port == 0:
            raise ValueError
        fragment = quote(parts.fragment, _PLAIN + "#")
    except ValueError:
        raise Refusal("INVALID_INPUT", f"{clip(raw)!r} is not an address like https://example.com/page.") from None
    if "@" in parts.netloc:
        raise Refusal("NOT_ALLOWED", "An address with a name or password before @ hides its host. Send it without.")
    scheme = scheme or ("http" if is_local_name(host) or literal(host) else "https")
    return Url(scheme, host, port or _PORTS[scheme], target, fragment)


def scheme_of(text: str) -> str:
    """Nothing for `localhost:3000`, whose colon leads a port."""
    found = re.match(r"(?i)(?:javascript|data|tel)(?=:)|[a-z][a-z0-9+.-]*(?=:(?!\d+(?:[/?#]|$)))", text)
    return found[0].lower() if found else ""


def host_name(text: str) -> str:
    """Raises ValueError for what is no host."""
    host = unquote(text).lower()
    if ":" in host:
        return str(ipaddress.IPv6Address(host.partition("%")[0]))
    if not host.isascii():
        import idna

        host = idna.encode(host, uts46=True).decode()
    host = host.removesuffix(".")
    if len(host) > 253 or not re.fullmatch(r"[\w-]{1,63}(\.[\w-]{1,63})*", host):
        raise ValueError(host)
    labels = host.split(".")
    return _ipv4(labels) if _NUMBER.fullmatch(labels[-1]) else host


def literal(host: str) -> Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def is_local_name(host: str) -> bool:
    return host == "localhost" or host.endswith(".localhost")


def identity(url: Url) -> str:
    """Equal for two spellings of what is almost surely one page."""
    path, _, query = url.target.partition("?")
    kept = sorted(pair for pair in parse_qsl(query, keep_blank_values=True) if not _TRACKING.fullmatch(pair[0]))
    return f"{url.authority.removeprefix('www.')}{unquote(path).rstrip('/')}{kept or ''}"


def _ipv4(labels: list[str]) -> str:
    """Resolvers take octal, hexadecimal and short forms: 0177.1, 0x7f000001 and 2130706433 are all 127.0.0.1."""
    if len(labels) > 4 or not all(map(_NUMBER.fullmatch, labels)):
        raise ValueError(labels)
    *head, last = (
        int(part + ("0" if part == "0x" else ""), 16 if "x" in part else 8 if part[0] == "0" else 10) for part in labels
    )
    if last >= 256 ** (4 - len(head)):
        raise ValueError(labels)
    return str(ipaddress.IPv4Address(bytes(head) + last.to_bytes(4 - len(head), "big")))
