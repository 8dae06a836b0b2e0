"""Two tools that only a chat with a person at a terminal has. Neither changes the project."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from agentic_workspace.actions import Result
from agentic_workspace.apps.chat import briefing
from agentic_workspace.errors import Refusal

MAX_OPTIONS = 9
MAX_CHARS = 500
_TEXT = {"type": "string"}
LISTING = [
    {
        "name": "ask_user",
        "description": "Ask the user to choose, when only they can know.",
        "inputSchema": {
            "type": "object",
            "properties": {"question": _TEXT, "options": {"type": "array", "items": _TEXT}},
            "required": ["question", "options"],
        },
    },
    {
        "name": "remember",
        "description": "Keep a fact about the user for all projects.",
        "inputSchema": {"type": "object", "properties": {"fact": _TEXT}, "required": ["fact"]},
    },
]
NAMES = frozenset(str(tool["name"]) for tool in LISTING)


class Person(Protocol):
    def confirm(self, question: str) -> bool: ...

    def choose(self, question: str, options: Sequence[str]) -> str:
        """An option, their own words, or nothing."""


def answer(person: Person, tool: str, fields: Mapping[str, Any]) -> Result:
    if tool == "remember":
        fact = " ".join(_text(fields.get("fact"), "fact").split())
        if not person.confirm(f'Remember for all folders: "{fact}"?'):
            raise Refusal("DENIED", "The user does not want that kept. Do not send it again.")
        briefing.remember(fact)
        return Result("It is kept for all folders.")
    options = fields.get("options") or []
    if not isinstance(options, list) or len(options) > MAX_OPTIONS:
        raise Refusal("INVALID_INPUT", f"options must be a list of at most {MAX_OPTIONS} texts.")
    chosen = person.choose(_text(fields.get("question"), "question"), [_text(str(each), "option") for each in options])
    return Result(f"The user answered: {chosen}" if chosen else "The user gave no answer.", importance="high")


def _text(value: object, name: str) -> str:
    if not isinstance(value, str) or not 0 < len(value.strip()) <= MAX_CHARS:
        raise Refusal("INVALID_INPUT", f"{name} must be a text of at most {MAX_CHARS} characters.")
    return value.strip()
