"""Keeps secret values out of a stream. The supervisor imports this: standard library only."""

from bisect import bisect_left
from collections.abc import Callable


class Masker:
    def __init__(self, masks: dict[bytes, bytes], sink: Callable[[bytes], None]) -> None:
        """`masks` has each secret, which is within one line, and what is written in its place."""
        self._masks, self._sink = masks, sink
        self._sorted, self._longest_first = sorted(masks), sorted(masks, key=len, reverse=True)
        self._held = b""

    def write(self, data: bytes) -> None:
        if not self._masks:
            return self._sink(data)
        data = self._masked(self._held + data)
        first = max(data.rfind(b"\n") + 1, len(data) - len(self._longest_first[0]))
        # The rest of a secret may come with the next piece.
        end = next((at for at in range(first, len(data)) if self._starts_one(data[at:])), len(data))
        self._held = data[end:]
        return self._sink(data[:end])

    def flush(self) -> None:
        self._sink(self._held)
        self._held = b""

    def _masked(self, data: bytes) -> bytes:
        for secret in self._longest_first:
            data = data.replace(secret, self._masks[secret])
        return data

    def _starts_one(self, text: bytes) -> bool:
        at = bisect_left(self._sorted, text)
        return at < len(self._sorted) and self._sorted[at].startswith(text)
