"""The colour of each line of a unified diff, by a name that both click and rich know."""

import re
from collections.abc import Iterable, Iterator

HUNK = re.compile(r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@")
HEADER = "bold"
"""For the two lines that name a file. It is no colour to click."""
_BY_SIGN = {"+": "green", "-": "red"}


def colours(lines: Iterable[str]) -> Iterator[str]:
    """Hunks are followed by their counts, so a removed line that reads `-- note` is not taken for a header."""
    left = 0  # Of both sides together, so an unchanged line counts twice.
    for line in lines:
        sign = line[:1]
        if hunk := HUNK.match(line):
            left = int(hunk[2] or 1) + int(hunk[4] or 1)
            yield "cyan"
        elif left <= 0 and line.startswith(("--- ", "+++ ")):
            yield HEADER
        else:
            left -= {"+": 1, "-": 1, "\\": 0}.get(sign, 2)
            yield _BY_SIGN.get(sign, "")
