"""The text of a PDF. It is extracted in a worker, since a hostile or huge file can take any time."""

import io
import threading
import time

from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal
from agentic_workspace.spawn import workers

MAX_CHARS = 2_000_000


def is_pdf(start: bytes) -> bool:
    return start.lstrip()[:5] == b"%PDF-"


def text_of(data: bytes, *, seconds: float, cancelled: threading.Event | None, max_chars: int = MAX_CHARS) -> str:
    """Each page under a `[page N of M]` line; a last line says so if time or `max_chars` ran out first.

    Refuses a file that is damaged, locked or without text (UNSUPPORTED), or too slow to give any (TIMEOUT).
    """
    arguments = data, seconds * 0.7, max_chars
    overdue = f"The PDF gave no text within {seconds:.0f} seconds."
    return str(workers.run(f"{__name__}:extract", *arguments, seconds=seconds, overdue=overdue, cancelled=cancelled))


def extract(data: bytes, seconds: float, max_chars: int) -> str:
    """The worker's side."""
    import logging

    deadline = time.monotonic() + seconds
    from pypdf import PdfReader

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    pages: list[str] = []
    try:
        reader = PdfReader(io.BytesIO(data))
        if reader.is_encrypted and not reader.decrypt(""):
            raise Refusal("UNSUPPORTED", "The PDF needs a password, so its text cannot be read.")
        total = len(reader.pages)
        for page in reader.pages:
            pages.append(page.extract_text().strip()[:max_chars])
            max_chars -= len(pages[-1])
            if max_chars <= 0 or time.monotonic() > deadline:
                break
    except Refusal:
        raise
    except Exception as error:  # A damaged file makes pypdf raise errors of every type.
        raise Refusal("UNSUPPORTED", f"The PDF is damaged ({clip(str(error))}), so its text cannot be read.") from None
    if not any(pages):
        raise Refusal("UNSUPPORTED", "The PDF holds no text; it may be scanned pictures.")
    shown = [f"[page {number} of {total}]\n{text}\n" for number, text in enumerate(pages, 1)]
    cut = max_chars <= 0 or len(pages) < total
    return "".join(shown) + (f"[stopped at page {len(pages)} of {total}: the size or time limit]\n" if cut else "")
