"""`read`: a page of a file of any size or kind."""

import hashlib
import os
import stat
from collections.abc import Callable, Iterable, Iterator
from typing import BinaryIO, NamedTuple

from agentic_workspace.actions import Call, Result
from agentic_workspace.base.settings import Settings
from agentic_workspace.base.system.plain_files import open_plain
from agentic_workspace.base.texts import text
from agentic_workspace.base.texts.words import count
from agentic_workspace.errors import Refusal, hint
from agentic_workspace.features.formats import pictures
from agentic_workspace.features.reading import content, window
from agentic_workspace.features.syntax.languages import extension_of
from agentic_workspace.files.reads import Reads
from agentic_workspace.files.workspace import Place

LONG_LINE_CHARS = 400
DOCUMENTS = ("ipynb", "pdf", "docx", "xlsx", "xlsm")


class Range(NamedTuple):
    """As it was sent: 0 is "not given", and a negative `start` counts from the end."""

    start: int = 0
    end: int = 0
    offset: int = 0
    limit: int = 0


class Source(NamedTuple):
    blocks: Callable[[], Iterable[str]]
    total: int | None = None
    """Its lines, unless counting them would mean reading a huge file to its end."""
    sha256: str = ""
    """Set when the lines are the file's own and may be edited."""
    label: str = ""
    numbers: bool = True


_last: tuple[bytes | None, Source | None] = None, None


def read(place: Place, asked: Range, settings: Settings, call: Call, reads: Reads) -> Result:
    if not stat.S_ISREG(os.stat(place.path).st_mode):
        raise Refusal("UNSUPPORTED", f"{place.given} is a pipe, socket or device, not a file, so it cannot be read.")
    with open_plain(place.path) as file:
        if extension_of(place.name) in pictures.EXTENSIONS and not _is_text(file):
            from agentic_workspace.features.reading import documents

            return documents.picture(place, file, call)
        source = _source(file, place, settings, call)
        first, last, column = _span(asked, source)
        page = window.cut(source.blocks(), first, last, column, call.cap if last else call.budget, source.numbers)
    if not page.lines and page.last:
        again = hint("inspect", "read", path=place.given, start_line=max(1, page.last - 49))
        raise Refusal("INVALID_INPUT", f"{place.given} has only {count(page.last, 'line')}. Its end: {again}")
    if source.sha256 and not page.column and (not column or page.last > first):
        reads.saw(place.name, source.sha256, first + bool(column) if page.lines else 1, page.last)
    if not page.lines:
        return Result(f"{place.given} is empty.", data={"path": place.name, "totalLines": 0})
    return _result(place, source, page, first, last, column)


def _is_text(file: BinaryIO) -> bool:
    """Whatever its name says: Git LFS leaves a pointer in an image's place."""
    start = file.read(1024)
    file.seek(0)
    return b"\0" not in start


def _source(file: BinaryIO, place: Place, settings: Settings, call: Call) -> Source:
    size = os.fstat(file.fileno()).st_size
    whole = size <= max(settings.max_read_bytes, settings.max_editable_bytes)
    data = file.read() if whole else file.read(content.BLOCK_BYTES)
    if data.startswith(b"%PDF-") or extension_of(place.name) in DOCUMENTS:
        from agentic_workspace.features.reading import documents

        if document := documents.as_text(place, data, file, size, call):
            return _in_memory(document[0])._replace(label=document[1], numbers=False)
    if whole and (source := _decoded(data)):
        return source if len(data) <= settings.max_editable_bytes else source._replace(sha256="")
    if whole or not (encoding := text.sniff(data, whole=False)):
        from agentic_workspace.features.reading.facts import kind_of

        what = f"{place.given} is {kind_of(place.name)} of {content.size_words(size)}"
        raise Refusal("UNSUPPORTED", f"{what}, so it has no text to show.")

    def blocks() -> Iterator[str]:
        file.seek(len(data))
        for block in content.with_newlines(content.blocks(file, data, encoding)):
            if call.must_stop():
                raise Refusal("TIMEOUT", f"That line of {place.given} was not reached in time. Read an earlier one.")
            yield block

    return Source(blocks, label=content.size_words(size))


def _decoded(data: bytes) -> Source | None:
    """The last one is kept, since a long file is read page after page. Comparing it is quicker than hashing it."""
    global _last
    if (last := _last)[0] != data:
        last = _last = data, _decode(data)
    return last[1]


def _decode(data: bytes) -> Source | None:
    if not (decoded := text.decode(data)):
        return None
    label = f"read as {decoded.encoding.name}, a guess" if text.is_guessed(decoded.encoding) else ""
    return _in_memory(decoded.text)._replace(sha256=hashlib.sha256(data).hexdigest(), label=label)


def _in_memory(whole: str) -> Source:
    blocks = [content.with_line_feeds(whole)]
    return Source(lambda: blocks, window.count_lines(blocks))


def _span(asked: Range, source: Source) -> tuple[int, int | None, int]:
    """The first line, the last, and the column. `offset` is a column only in a long line: other tools mean a line."""
    first, column = asked.start or 1, 0
    if first < 0:
        first = max(1, (source.total or window.count_lines(source.blocks())) + first + 1)
    if asked.offset and window.cut(source.blocks(), first, first, 0, LONG_LINE_CHARS).column:
        column = asked.offset
    elif asked.offset and not asked.start:
        first = asked.offset
    last = asked.end or (first + asked.limit - 1 if asked.limit else None)
    if last and last < first:
        raise Refusal("INVALID_INPUT", f"end_line ({last}) is before start_line ({first}). Both are line numbers.")
    return first, last, column


def _result(place: Place, source: Source, page: window.Window, first: int, last: int | None, column: int) -> Result:
    total = source.total if page.more else page.last
    span = f"line {first}" if page.last == first else f"lines {first}-{page.last}"
    summary = f"{place.given}{source.label and f' ({source.label})'}, {span}{f' of {total}' if total else ''}"
    if page.column:
        summary += f", characters {column + 1}-{page.column} of a longer line"
    elif column:
        summary += f", from character {column + 1}"
    more, until = "", {"end_line": last} if last else {}
    if page.column:
        more = f"More of it: {hint('inspect', 'read', path=place.given, start_line=first, offset=page.column, **until)}"
        if first < min(total or first + 1, last or first + 1):
            more += f"\nThe next line: {hint('inspect', 'read', path=place.given, start_line=first + 1, **until)}"
    elif page.more and page.last != last:
        more = f"More: {hint('inspect', 'read', path=place.given, start_line=page.last + 1, **until)}"
    data = {"path": place.name, "startLine": first, "endLine": page.last, "totalLines": total}
    data |= {"sha256": source.sha256} if source.sha256 else {}
    return Result(summary + ":", "\n".join(page.lines), more, data=data, ranged=bool(last))
