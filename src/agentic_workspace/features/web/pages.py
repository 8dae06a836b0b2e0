"""From an address to its text."""

import time
from typing import NamedTuple

from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal
from agentic_workspace.features.formats import pdf
from agentic_workspace.features.web import client, untrusted, urls
from agentic_workspace.features.web.guard import Guard
from agentic_workspace.spawn import workers

MAX_CHARS = 1_000_000
"""How much of a page is ever extracted."""
_EXTRACT = "agentic_workspace.features.web.extract:extract"
_ADVICE = {
    401: "It needs a login.",
    403: "It refuses this request.",
    404: "Check the address, or search for the page.",
    429: "It asks for fewer requests.",
}


class Page(NamedTuple):
    url: urls.Url
    """After redirects."""
    title: str
    text: str
    content_type: str


def fetch(url: urls.Url, guard: Guard, limits: client.Limits, most: int, deadline: float) -> Page:
    """The text may be longer than `most`, which shows that there was more. Extraction ends by `deadline`."""
    response = client.get(url, guard, limits)
    if not 200 <= response.status < 300:
        message = f"{clip(response.url.text, 300)} answered HTTP {response.status}."
        advice = _ADVICE.get(response.status, "Try another page.")
        raise Refusal("NOT_FOUND" if response.status in (404, 410) else "UNAVAILABLE", f"{message} {advice}")
    seconds = max(1.0, deadline - time.monotonic())
    if pdf.is_pdf(response.body[:1024]):
        title, text = "", pdf.text_of(response.body, seconds=seconds, max_chars=most + 1, cancelled=limits.cancelled)
    else:
        arguments = response.body, response.content_type, response.url.text, most
        overdue = f"The page gave no text within {seconds:.0f} s. Try another page."
        try:
            title, text = workers.run(
                _EXTRACT, *arguments, seconds=seconds, overdue=overdue, cancelled=limits.cancelled, pool="web"
            )
        except RuntimeError as error:  # How a worker reports a parser that gave up.
            message = f"The page is too malformed to read ({clip(str(error), 100)}). Try another page."
            raise Refusal("UNSUPPORTED", message) from None
    if not (text := untrusted.plain(text).strip("\n")).strip():
        raise Refusal("UNSUPPORTED", "The page has no text; it may need a browser to run its scripts. Try another.")
    return Page(response.url, clip(untrusted.plain(title), 200), text, clip(response.content_type, 100))
