"""The ways a request fails, told apart by what the caller can do next."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager

from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal, setting_cure
from agentic_workspace.llm.providers import TOKEN_VARIABLE as TOKEN_VARIABLE
from agentic_workspace.llm.providers import Provider

_OVERFLOW = re.compile(
    r"exceed_context|context[ _](length|size|window|overflow)|\bn_ctx\b|(prompt|input) is too long|max_model_len", re.I
)
_CONTEXT = re.compile(r"(?:n_ctx\W+|context (?:length|size|window)(?: is| of)?(?: only)? \(?)(\d{3,8})", re.I)
_PROMPT = re.compile(
    r"(?:n_prompt_tokens\W+|n_keep\W+|keep the first |request has |contains (?:at least )?|requested (?!\d+ output))"
    r"(\d{2,8})",
    re.I,
)
_GARBLED = re.compile(
    r"(fail\w* to|error|could not|unable to) pars(e|ing) (the |a )?(tool|function|input)|does not match the expected"
    r"|XML syntax error|expected element type|(invalid|malformed) (tool|function) call|tool_use_failed"
    r"|invalid character .* (after|in|looking for) |unexpected end of JSON|cannot unmarshal .* into",
    re.I,
)
_UNFINISHED = re.compile(r"unexpected (end of|EOF)|EOF while|unterminated|missing closing quote", re.I)
_BREAKDOWN = re.compile(
    r"memory|alloc|cuda|metal|vulkan|compute error|decode|crash|terminated|exit (status|code)|runner|unloaded"
    r"|ended the reply|connection|timed? ?out|overloaded|rate limit|quota|shutting down|internal (server )?error"
    r"|template|jinja|\bload|no models?\b|model.* not found",
    re.I,
)


class Cancelled(Exception):
    """The caller's event was set."""


class Unreachable(Refusal):
    def __init__(self, url: str, cause: str, cure: str = "") -> None:
        cure = cure or setting_cure("model_url", "URL")
        super().__init__("UNAVAILABLE", f"No model server answers at {url} ({cause}). Start one there. {cure}")


class Silent(Refusal):
    def __init__(self, url: str, seconds: float) -> None:
        super().__init__("UNAVAILABLE", f"The model server at {url} did not answer within {seconds:g} s.")


class Overflow(Refusal):
    """The prompt did not fit. A figure is 0 where the server gave none."""

    def __init__(self, said: str, context: int = 0, prompt_tokens: int = 0) -> None:
        super().__init__("TOO_LARGE", f"The prompt does not fit the model's context ({said}). Load it with more.")
        self.context, self.prompt_tokens = context, prompt_tokens


class Garbled(Refusal):
    """The model wrote a call that its server could not read."""

    def __init__(self, url: str, said: str) -> None:
        super().__init__("UNAVAILABLE", f"{url} could not read the model's tool call: {said}")
        self.is_unfinished = bool(_UNFINISHED.search(said))
        """The server's parser ran out of text, so the call was cut off."""


class Unexplained(Refusal):
    """An error inside a reply that describes no breakdown of the server.

    Each of a server's parsers words its errors in its own way. So if the model had tools, we blame its call.
    """

    def __init__(self, url: str, said: str) -> None:
        super().__init__("UNAVAILABLE", f"The model server at {url} failed: {said}")
        self.said = said


class NeedsToken(Refusal):
    """The server wants a token, or another one."""


class Passing(Refusal):
    """The same request may well work in a moment."""


@contextmanager
def unless_refused() -> Iterator[None]:
    """For a request that has a way round it, as one with a schema has. A server that is gone has none."""
    try:
        yield
    except Unreachable:
        raise
    except Refusal:
        pass


def turned_away(provider: Provider, status: int, body: str) -> Refusal:
    """What an HTTP status other than success means."""
    url = provider.shown
    if status in (401, 403):
        return NeedsToken("UNAVAILABLE", f"{url} wants a valid token (HTTP {status}). {provider.key_cure}")
    if 300 <= status < 400:
        return Refusal("UNAVAILABLE", f"{url} redirects, which is never followed. {provider.address_cure}")
    return refusal(url, status, body.replace(provider.token, "***") if provider.token else body)


def refusal(url: str, status: int, body: str) -> Refusal:
    """What an error from the server means. It may come under status 200, inside the stream."""
    said = _message(body)
    # A template's own complaint comes last, after a quotation of its source.
    said = clip(said.rpartition("Jinja Exception: ")[2], 300) or "no reason given"
    if status == 413 or (status != 429 and _OVERFLOW.search(body) and "failed to load" not in body.lower()):
        return Overflow(said, _figure(_CONTEXT, body), _figure(_PROMPT, body))
    if _GARBLED.search(body):
        return Garbled(url, said)
    if status == 200 and not _BREAKDOWN.search(said):
        return Unexplained(url, said)
    kind = Passing if status in (408, 429, 500, 502, 503, 504) else Refusal
    return kind("UNAVAILABLE", f"The model server at {url} failed (HTTP {status}): {said}")


def _message(body: str) -> str:
    try:
        value = json.loads(body)
    except (ValueError, RecursionError):
        return body
    for key in ("error", "detail", "message"):
        value = value.get(key, value) if isinstance(value, dict) else value
    return str(value)


def _figure(pattern: re.Pattern[str], body: str) -> int:
    return int(found[1]) if (found := pattern.search(body)) else 0
