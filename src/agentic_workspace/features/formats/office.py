"""The text of a Word document or an Excel workbook. This runs in a worker: a small file can unpack to any size."""

import io
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from typing import Any

from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal

MAX_CHARS = 2_000_000
MAX_UNPACKED_BYTES = 200_000_000
TITLES = {"docx": "Word document", "xlsx": "Excel workbook", "xlsm": "Excel workbook"}


def extract(data: bytes, extension: str) -> str:
    """A last line says so if `MAX_CHARS` ran out first."""
    warnings.simplefilter("ignore")
    lines, room = [], MAX_CHARS
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(each.file_size for each in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise Refusal("TOO_LARGE", f"It unpacks to over {MAX_UNPACKED_BYTES:,} bytes, so it is not read.")
        for line in _document(data) if extension == "docx" else _workbook(data):
            lines.append(line[:room])
            if (room := room - len(line) - 1) <= 0:
                lines.append("[stopped: the size limit]")
                break
    except Refusal:
        raise
    except Exception as error:  # A damaged file makes these libraries raise errors of every type.
        problem = f"The {TITLES[extension]} is damaged or has a password ({clip(str(error))})"
        raise Refusal("UNSUPPORTED", f"{problem}, so its text cannot be read.") from None
    return "".join(f"{line}\n" for line in lines)


def _document(data: bytes) -> Iterator[str]:
    import docx
    from docx.table import Table

    for part in docx.Document(io.BytesIO(data)).iter_inner_content():
        if isinstance(part, Table):
            yield from (_row(cell.text for cell in row.cells) for row in part.rows)
        elif part.text.strip():
            style, _, level = ((part.style and part.style.name) or "").partition(" ")
            yield f"{'#' * int(level)} {part.text}" if style == "Heading" and level.isdigit() else part.text


def _workbook(data: bytes) -> Iterator[str]:
    """A formula shows as the value that Excel saved for it, or as itself if there is none."""
    import openpyxl

    books = (openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=saved) for saved in (True, False))
    for sheets in zip(*(book.worksheets for book in books), strict=True):
        yield f"[sheet {sheets[0].title}]"
        for sheet in sheets:
            sheet.reset_dimensions()  # Some programs write a wrong size, which would cut the sheet short.
        rows = zip(*(sheet.iter_rows(values_only=True) for sheet in sheets), strict=True)
        for number, (values, formulas) in enumerate(rows, 1):
            cells = [formula if value is None else value for value, formula in zip(values, formulas, strict=True)]
            if line := _row(cells).rstrip(" |"):
                yield f"row {number}: {line}"


def _row(cells: Iterable[Any]) -> str:
    return " | ".join("" if cell is None else " ".join(str(cell).split()) for cell in cells)
