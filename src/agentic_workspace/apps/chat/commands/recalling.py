"""The commands that look back at what was said: `/recall`, `/copy` and `/name`."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from agentic_workspace.apps.chat import log, transcript
from agentic_workspace.apps.chat.engine import Chat
from agentic_workspace.apps.chat.log import Log
from agentic_workspace.apps.chat.surface import Surface
from agentic_workspace.base.texts.words import clip, count
from agentic_workspace.errors import Refusal

MAX_CHATS = 50
MAX_FOUND = 3
AROUND_LINES = 4
LINE_CHARS = 200


def recall(chat: Chat, screen: Surface, rest: str) -> None:
    """The log keeps what compaction took from the model."""
    if not (words := rest.casefold().split()):
        raise Refusal("INVALID_INPUT", "Give words to look for: /recall WORDS")
    found = list(islice(_passages(chat, words), MAX_FOUND))
    if not found:
        return screen.say(f"No result or answer in the last {MAX_CHATS} chats has all those words.")
    screen.say(text := "\n\n".join(found))
    chat.pending_notes.append(f"The user recalled these old results, which may be out of date:\n{text}")
    return screen.note("The model gets these with your next message.")


def copy(chat: Chat, screen: Surface, rest: str) -> None:
    import pyperclip

    answers = [each.text for each in transcript.messages(chat.log) if each.origin == "model" and each.text]
    if not answers:
        raise Refusal("NOT_FOUND", "The model has not answered yet.")
    try:
        pyperclip.copy(answers[-1])
    except pyperclip.PyperclipException:
        raise Refusal("UNAVAILABLE", "There is no clipboard here. On Linux, install wl-clipboard or xclip.") from None
    screen.say(f"Copied the last answer: {count(len(answers[-1]), 'character')}.")


def name(chat: Chat, screen: Surface, rest: str) -> None:
    if rest:
        chat.log.rename(rest)
    screen.say(f"This chat is named {known}." if (known := chat.log.name()) else "To name this chat: /name NAME")


def _passages(chat: Chat, words: list[str]) -> Iterator[str]:
    """The newest first."""
    seen = set()
    for heading in islice((each for each in log.newest_first(chat.store) if each.own), MAX_CHATS):
        with suppress(Refusal, OSError):
            for message in reversed(transcript.messages(Log.open(chat.store, heading.id))):
                is_result = message.origin in ("tool", "model") and message.text not in seen
                if is_result and all(word in message.text.casefold() for word in words):
                    seen.add(message.text)
                    yield f"From {heading.id}: {_around(message.text, words)}"


def _around(text: str, words: list[str]) -> str:
    """Its first line, which says what it is, and the lines near the one with most of the words."""
    lines = text.splitlines()
    best = max(range(len(lines)), key=lambda at: sum(word in lines[at].casefold() for word in words))
    near = lines[max(1, best - AROUND_LINES) : best + AROUND_LINES + 1]
    return "\n".join([clip(lines[0], LINE_CHARS), *(line[:LINE_CHARS] for line in near)])
