"""Cuts a response's bytes into messages."""

import json
from collections.abc import Iterable, Iterator


def events(chunks: Iterable[bytes]) -> Iterator[str]:
    """Each server-sent event's data or, when there were no events, the whole body."""
    other: list[bytes] | None = []
    for line in _lines(chunks):
        field, _, value = line.partition(b":")
        if field in (b"data", b"error") and (text := value.decode(errors="replace").strip()):
            other = None
            yield text if field == b"data" else json.dumps({"error": text})
        elif other is not None and field.strip() not in (b"", b"data", b"event", b"id", b"retry"):
            other.append(line)
    if other:
        yield b"\n".join(other).decode(errors="replace")


def lines(chunks: Iterable[bytes]) -> Iterator[str]:
    return (line.decode(errors="replace") for line in _lines(chunks) if line.strip())


def _lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Splits bytes, not text, in which U+2028 inside a JSON string would count as a line end."""
    pending: list[bytes] = []
    for chunk in chunks:
        *ended, rest = chunk.split(b"\n")
        for line in ended:
            yield b"".join([*pending, line])
            pending = []
        pending.append(rest)
    yield b"".join(pending)
