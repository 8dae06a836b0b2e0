"""Masks secrets in text on its way to a model, and puts them back in text that a model wrote.

A secret is a value that `remember` was told of, or text with the shape of a private key or a token. Its mask, such as
`[secret:3f9a1c]`, is made from its hash. So a model can tell two secrets apart, and an edit can restore the right one,
even in another process. No mask spans a line break, so line numbers stay right.

What is remembered holds for the whole process: a value that is secret in one workspace is secret in every prompt.
"""

import hashlib
import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from agentic_workspace.errors import Refusal

MAX_MASKED = 10_000
MASK = re.compile(r"\[secret:[0-9a-f]{6}\]")
_TOKEN = re.compile(
    r"\b(?:[sr]k_live_\w{16,}|sk-[\w-]{32,}|gh[pousr]_\w{30,}|github_pat_\w{30,}|glpat-[\w-]{20,}|AIza[\w-]{35}"
    r"|xox[abprs]-[\w-]{20,}|hf_[A-Za-z0-9]{30,}|npm_[A-Za-z0-9]{36}|pypi-AgE[\w-]{40,})",
    re.ASCII,
)
_LOGIN = re.compile(r"""://([^/:@\s"'\[]*)(?::([^/@\s"'\[]+))?@([\w.-]+)""")
_IN_QUERY = re.compile(r"(?i)[?&](?:\w*token|api_?key|password|client_secret)=([\w.%+-]{12,})")
_PLACEHOLDER = re.compile(r"(?i)\$\w+|.*[{}<>*].*|%\(\w*\)s|(?:my|your)?[_-]?(?:pass|passwd|password|secret|token|x+)")
_KEY_BLOCK = re.compile(r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----(.{0,16000}?)(?:-----END|\Z)")
# In JSON the lines of a key are joined by a backslash and an n.
_BASE64 = re.compile(r"(?<!\\)[A-Za-z0-9+/]{4,}={0,2}")
# A page of a file, or a search result, may show a key's lines without its first one.
_KEY_LINE = re.compile(r"(?m)(?<![\w+/=])(?<!\w-)[A-Za-z0-9+/]{64,71}(?=\r?$)")

_known: dict[object, Collection[str]] = {}
_masked: dict[str, str] = {}
"""The secrets that were recognised by their shape, by mask."""


def remember(source: object, values: Collection[str]) -> None:
    """Replaces what is known from `source`, which is usually a workspace's folder."""
    _known[source] = values


def forget() -> None:
    _known.clear()
    _masked.clear()


def mask_of(secret: str) -> str:
    return f"[secret:{hashlib.sha256(secret.encode(errors='replace')).hexdigest()[:6]}]"


def mask(text: str) -> str:
    for secret in found_in(text):
        text = text.replace(secret, mask_of(secret))
    return text


def mask_all(value: Any) -> Any:
    """Masks each string in a value like JSON's."""
    if isinstance(value, Mapping):
        return {key: mask_all(each) for key, each in value.items()}
    if isinstance(value, list):
        return [mask_all(each) for each in value]
    return mask(value) if isinstance(value, str) else value


def found_in(text: str) -> list[str]:
    """Longest first, since one secret may contain another."""
    known = {value for values in list(_known.values()) for value in values if value in text}
    shaped = set(by_shape(text)) - known
    if len(_masked) > MAX_MASKED:
        _masked.clear()
    _masked.update({mask_of(secret): secret for secret in shaped})
    return sorted(known | shaped, key=lambda secret: (-len(secret), secret))


def unmask(text: str, original: str) -> str:
    """Puts back the secrets that `original` holds. Other masks stay."""
    if not MASK.search(text):
        return text
    secrets = {mask_of(secret): secret for secret in found_in(original)}
    return MASK.sub(lambda found: secrets.get(found[0], found[0]), text)


def for_file(text: str, original: str) -> str:
    """`text` as it may be written to a file that holds `original`. A mask never takes the place of a real value.

    A token that the model saw in ordinary code may move to another file. A value from a secret file may not.
    """
    if not MASK.search(text):
        return text
    text = MASK.sub(lambda found: _masked.get(found[0], found[0]), unmask(text, original))
    for left in MASK.findall(text):
        if left not in original:
            message = f"{left} is only a mask for a secret, and cannot be written here. Nothing was written."
            raise Refusal("INVALID_INPUT", message, cure="Have the code read it from the environment, or ask the user.")
    return text


def is_random(text: str) -> bool:
    """Whether it looks generated, as a token does, and not like a word, a number or an address."""
    has_a_run = re.search(r"(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z0-9]{12}", text[:200])
    return len(text) >= 16 and " " not in text and bool(has_a_run)


def by_shape(text: str) -> Iterator[str]:
    yield from (token for token in _TOKEN.findall(text) if re.search(r"\d", token) and is_random(token))
    yield from filter(is_random, _IN_QUERY.findall(text))
    for user, password, host in _LOGIN.findall(text):
        if is_random(user):
            yield user
        if len(password) >= 6 and not _is_example(user, password, host):
            yield password
    for body in _KEY_BLOCK.findall(text):
        yield from (run for run in _BASE64.findall(body) if len(run) >= 60 or _is_mixed(run, len(run) // 8 + 1))
    yield from (line for line in _KEY_LINE.findall(text) if _is_mixed(line, 12))


def _is_example(user: str, password: str, host: str) -> bool:
    is_local = host in ("localhost", "127.0.0.1") or "." not in host or host.endswith("example.com")
    return password == user or bool(_PLACEHOLDER.fullmatch(password)) or (is_local and password.isalpha())


def _is_mixed(text: str, least: int) -> bool:
    """Base64 has many letters of both cases, and some digits. A name or a path has not."""
    upper, lower = sum(map(str.isupper, text)), sum(map(str.islower, text))
    return len(text) >= 12 and min(upper, lower) >= least and any(map(str.isdigit, text))
