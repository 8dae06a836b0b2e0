"""Opens a file for looking at, and gives its text in blocks, so that no size costs much memory."""

import codecs
import os
from collections.abc import Iterator
from itertools import chain
from typing import BinaryIO

from agentic_workspace.base.system.plain_files import open_plain
from agentic_workspace.base.texts import text
from agentic_workspace.base.texts.words import count

BLOCK_BYTES = 256 * 1024


def small_text(path: str, most: int) -> str | None:
    """The text in the first `most` bytes of a regular file. None for a binary, or one that cannot be read."""
    try:
        with open_plain(path) as file:
            data = file.read(min(most, os.fstat(file.fileno()).st_size + 1))
    except OSError:
        return None
    encoding = text.sniff(data, whole=len(data) < most)
    return data[len(encoding.bom) :].decode(encoding.name, "replace") if encoding else None


def blocks(file: BinaryIO, first: bytes, encoding: text.Encoding) -> Iterator[str]:
    """`first` is what has been read already."""
    decoder = codecs.getincrementaldecoder(encoding.name)("replace")
    for data in chain([first[len(encoding.bom) :]], iter(lambda: file.read(BLOCK_BYTES), b"")):
        yield decoder.decode(data)
    yield decoder.decode(b"", final=True)


def with_newlines(pieces: Iterator[str]) -> Iterator[str]:
    """Where a lone CR ends lines, as `text.split_lines` has it, LF takes its place. The first block decides."""
    first = next(pieces, "")
    whole = chain([first], pieces)
    return whole if text.line_break(first) == "\n" else (piece.replace("\r", "\n") for piece in whole)


def with_line_feeds(whole: str) -> str:
    """As `with_newlines`, for a text in one piece."""
    return next(with_newlines(iter([whole])))


def size_words(size: int) -> str:
    unit, name = next((pair for pair in ((10**9, "GB"), (10**6, "MB"), (1000, "kB")) if size >= pair[0]), (1, ""))
    return f"{size / unit:,.1f} {name}" if name else count(size, "byte")
