"""PDFs and notebooks as the text that a person would see in them."""

import hashlib
import json
import re
from typing import Any, BinaryIO

from agentic_workspace.actions import Call
from agentic_workspace.errors import Refusal, clip, count
from agentic_workspace.files import pdf, text
from agentic_workspace.files.workspace import Place
from agentic_workspace.search.content import size_words

MAX_BYTES = 50_000_000
OUTPUT_CHARS = 400
_COLOURS = re.compile(r"\x1b\[[0-9;]*m")
_last_pdf: dict[bytes, str] = {}
"""So that paging does not extract it again."""


def as_text(place: Place, start: bytes, file: BinaryIO, size: int, call: Call) -> tuple[str, str] | None:
    """The text and a word on what it is, or None for a file that is best shown as it is."""
    is_pdf = pdf.is_pdf(start[:1024])
    if is_pdf and size > MAX_BYTES:
        raise Refusal(
            "TOO_LARGE", f"{place.given} is a PDF of {size_words(size)}; the limit is {size_words(MAX_BYTES)}."
        )
    if size > MAX_BYTES or not (is_pdf or place.name.lower().endswith(".ipynb")):
        return None
    data = start + file.read()
    return (_pdf(data, call), "PDF, as text") if is_pdf else notebook(data)


def _pdf(data: bytes, call: Call) -> str:
    key = hashlib.sha256(data).digest()
    if (found := _last_pdf.get(key)) is None:
        found = pdf.text_of(data, seconds=call.remaining(), cancelled=call.cancelled)
        _last_pdf.clear()
        _last_pdf[key] = found
    return found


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
    output = _COLOURS.sub("", "\n".join(map(_output, cell.get("outputs", ())))).strip()
    output = output if len(output) <= OUTPUT_CHARS else output[:OUTPUT_CHARS] + "…"
    return f"[cell {number}, {clip(cell['cell_type'], 20)}]\n{source}\n" + (output and f"[output]\n{output}\n")


def _output(output: dict[str, Any]) -> str:
    if output.get("output_type") == "error":
        return f"{output.get('ename')}: {output.get('evalue')}"
    kinds = output.get("data", {})
    return "".join(output.get("text") or kinds.get("text/plain") or f"({', '.join(kinds)})").rstrip()
