"""Files as a language server is shown them, and its positions as offsets in their text."""

import io
import os
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import accumulate
from typing import Any, NamedTuple
from urllib.parse import urlsplit
from urllib.request import url2pathname

from agentic_workspace.base.system.plain_files import open_plain
from agentic_workspace.base.texts import text
from agentic_workspace.errors import Refusal
from agentic_workspace.files.workspace import Workspace

MAX_FILE_BYTES = 2_000_000
Position = dict[str, int]


class Source:
    def __init__(self, name: str, whole: str) -> None:
        self.name, self.text = name, whole

    @cached_property
    def lines(self) -> list[str]:
        """As our tools number them."""
        return text.split_lines(self.text) or [""]

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *accumulate(map(len, self.lines[:-1]))]

    @cached_property
    def _protocol_starts(self) -> list[int]:
        """For the protocol a lone CR always ends a line."""
        ended = io.StringIO(self.text + ".", newline="").readlines()[:-1]
        return [0, *accumulate(map(len, ended))]

    def line_at(self, offset: int) -> int:
        return bisect_right(self._starts, offset)

    def start_of(self, line: int) -> int:
        return self._starts[min(line, len(self._starts)) - 1]

    def offset(self, position: Position) -> int:
        """The protocol counts a line's characters in UTF-16."""
        if position["line"] >= len(self._protocol_starts):
            return len(self.text)
        start, units = self._protocol_starts[position["line"]], position["character"]
        before = self.text[start : start + units].encode("utf-16-le", "replace")[: 2 * units]
        return start + len(before.decode("utf-16-le", "ignore"))

    def position(self, offset: int) -> Position:
        line = bisect_right(self._protocol_starts, offset) - 1
        before = self.text[self._protocol_starts[line] : offset]
        return {"line": line, "character": len(before.encode("utf-16-le", "replace")) // 2}

    def occurrences(self, word: str, start: int = 0) -> Iterator[int]:
        whole = re.compile(rf"(?<![\w$]){re.escape(word)}(?![\w$])")
        return (found.start() for found in whole.finditer(self.text, start))


class Place(NamedTuple):
    source: Source
    offset: int


class Sources:
    """For one call: each file is read once."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._read: dict[str, Source | None] = {}

    def get(self, name: str) -> Source | None:
        """None for what is secret, binary, too large or gone."""
        if name not in self._read:
            self._read[name] = self._load(name)
        return self._read[name]

    def name_at(self, uri: str) -> str | None:
        """None outside the workspace."""
        parts = urlsplit(uri)
        path = url2pathname(re.sub(r"(?i)^/([a-z])%3a", r"/\1:", parts.path))
        return self.workspace.name_of(os.path.normpath(path)) if parts.scheme == "file" else None

    def places(self, locations: Iterable[dict[str, Any]], word: str) -> list[Place]:
        """Those in the workspace. A range may have more than the word, as in `self.total`, or an alias of it."""
        found = []
        for location in locations:
            if source := self.get(name) if (name := self.name_at(location["uri"])) else None:
                start, end = (source.offset(location["range"][side]) for side in ("start", "end"))
                found.append(Place(source, max(start, source.text.rfind(word, start, end))))
        return found

    def _load(self, name: str) -> Source | None:
        try:
            place = self.workspace.check_readable(self.workspace.resolve(name, near=False))
            with open_plain(place.path) as file:
                data = file.read(MAX_FILE_BYTES + 1)
        except (Refusal, OSError):
            return None
        decoded = text.decode(data) if len(data) <= MAX_FILE_BYTES else None
        return Source(name, decoded.text) if decoded else None
