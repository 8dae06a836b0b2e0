"""Notices a reply that has begun to go round in a circle."""

WINDOW_CHARS = 12_000
PROBE_CHARS = 48
ENOUGH_CHARS = 320
ENOUGH_DATA_CHARS = 2000
"""For text without letters, since a grid of zeros may be just what was asked for."""
MIN_PIECES = 8
"""A reply that comes in fewer pieces is already written, so stopping it would save nothing."""


class Watch:
    """Text repeats itself once its end is three or more exact copies of one passage, and long enough."""

    def __init__(self) -> None:
        self._tail = ""
        self._pieces = 0
        self._unseen = 0

    def repeats(self, piece: str) -> bool:
        self._tail = (self._tail + piece)[-WINDOW_CHARS:]
        self._pieces += bool(piece)
        self._unseen += len(piece)
        if self._pieces < MIN_PIECES or self._unseen < PROBE_CHARS // 3:
            return False
        self._unseen = 0
        return _is_periodic(self._tail)


def _is_periodic(text: str) -> bool:
    earlier = text.rfind(text[-PROBE_CHARS:], 0, -1)
    if earlier < 0:
        return False
    period = len(text) - PROBE_CHARS - earlier
    has_words = any(map(str.isalpha, text[-period:]))
    length = max(2 * period, ENOUGH_CHARS if has_words else ENOUGH_DATA_CHARS)
    return len(text) >= length + period and text[-length:] == text[-length - period : -period]
