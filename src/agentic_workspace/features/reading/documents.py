"""PDFs, office files and notebooks as the text that a person would see in them."""

import hashlib
import json
import os
from typing import Any, BinaryIO

from agentic_workspace.actions import Call, Result
from agentic_workspace.base.texts import text
from agentic_workspace.base.texts.display import without_escapes
from agentic_workspace.base.texts.words import clip, count
from agentic_workspace.errors import Refusal
from agentic_workspace.features.formats import office, pdf, pictures
from agentic_workspace.features.reading.content import size_words
from agentic_workspace.features.syntax.languages import extension_of
from agentic_workspace.files.workspace import Place
from agentic_workspace.spawn import workers

MAX_BYTES = 50_000_000
OUTPUT_CHARS = 400
_last: dict[bytes, str] = {}
"""So that paging does not extract it again."""


def as_text(place: Place, start: bytes, file: BinaryIO, size: int, call: Call) -> tuple[str, str] | None:
    """The text and a word on what it is, or None for a file that is best shown as it is."""
    extension = extension_of(place.name)
    title = "PDF" if pdf.is_pdf(start[:1024]) else office.TITLES.get(extension) if b"\0" in start[:1024] else None
    if not title:
        return notebook(start + file.read()) if extension == "ipynb" and size <= MAX_BYTES else None
    _check_size(place, title, size)
    key = hashlib.sha256(data := start + file.read()).digest()
    if (found := _last.get(key)) is None:
        if title == "PDF":
            found = pdf.text_of(data, seconds=call.remaining(), cancelled=call.cancelled)
        else:
            found = _in_a_worker(f"{office.__name__}:extract", place, call, data, extension)
        _last.clear()
        _last[key] = found
    return found, f"{title}, as text"


def picture(place: Place, file: BinaryIO, call: Call) -> Result:
    _check_size(place, "image", os.fstat(file.fileno()).st_size)
    png, width, height = _in_a_worker(f"{pictures.__name__}:as_png", place, call, file.read())
    summary = f"{place.given} is an image of {width} by {height} pixels. If none came with this, you cannot see it."
    return Result(summary, data={"path": place.name, "width": width, "height": height}, images=[png])


def _check_size(place: Place, title: str, size: int) -> None:
    if size > MAX_BYTES:
        raise Refusal(
            "TOO_LARGE", f"{place.given} ({title}) has {size_words(size)}; the limit is {size_words(MAX_BYTES)}."
        )


def _in_a_worker(function: str, place: Place, call: Call, *arguments: object) -> Any:
    overdue = f"{place.given} could not be read in time."
    return workers.run(function, *arguments, seconds=call.remaining(), overdue=overdue, cancelled=call.cancelled)


def notebook(data: bytes) -> tuple[str, str] | None:
    if not (decoded := text.decode(data)):
        return None
    try:
        cells = json.loads(decoded.text)["cells"]
        shown = [_cell(number, cell) for number, cell in enumerate(cells, 1)]
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        return None
    return ("".join(shown), f"notebook, {count(len(shown), 'cell')}") if shown else None


def _cell(number: int, cell: dict[str, Any]) -> str:
    source = "".join(cell.get("source", "")).removesuffix("\n")
    output = without_escapes("\n".join(map(_output, cell.get("outputs", ())))).strip()
    output = output if len(output) <= OUTPUT_CHARS else output[:OUTPUT_CHARS] + "…"
    return f"[cell {number}, {clip(cell['cell_type'], 20)}]\n{source}\n" + (output and f"[output]\n{output}\n")


def _output(output: dict[str, Any]) -> str:
    if output.get("output_type") == "error":
        return f"{output.get('ename')}: {output.get('evalue')}"
    kinds = output.get("data", {})
    return "".join(output.get("text") or kinds.get("text/plain") or f"({', '.join(kinds)})").rstrip()
