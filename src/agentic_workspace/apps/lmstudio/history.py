"""Matches our log to the chat as LM Studio now shows it, after any edit, deletion, branch or regeneration.

LM Studio names no chat and no message. So each reply opens with a label, its log's id and its number, and the log marks
where each exchange begins. What the two still share is kept. The rest is left behind, in the log that had it.
"""

import hashlib
import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise, takewhile
from pathlib import Path
from typing import NamedTuple

from agentic_workspace.agent.conversation import Message
from agentic_workspace.agent.log import LogLine
from agentic_workspace.apps.chat.log import Log
from agentic_workspace.apps.lmstudio.line import Said
from agentic_workspace.base.settings import home
from agentic_workspace.errors import Refusal
from agentic_workspace.store import Store

_LABEL = re.compile(r"\s*`(chat_\w+/\d+)`.*")


class Exchange(NamedTuple):
    typed: str
    reply: str = ""

    @property
    def label(self) -> str:
        """Empty if the reply was not ours."""
        return found[1] if (found := _LABEL.match(self.reply)) else ""

    def messages(self) -> list[Message]:
        said = self.reply[found.end() :] if (found := _LABEL.match(self.reply)) else self.reply
        return [Message("user", self.typed), *([Message("model", said.strip())] if said.strip() else [])]


def exchanges(messages: Sequence[Said]) -> list[Exchange]:
    found: list[Exchange] = []
    for message in messages:
        if message.role == "user":
            found.append(Exchange(message.text.strip()))
        elif message.role == "assistant" and found:
            found[-1] = found[-1]._replace(reply=found[-1].reply + message.text)
    return found


def log_for(store: Store, earlier: Sequence[Exchange]) -> Log:
    """A log that holds just these exchanges."""
    newest = next((each.label for each in reversed(earlier) if each.label), "")
    log = _own(store, newest.partition("/")[0]) or Log(store)
    logged = _split(log)
    pairs = zip((entries[0] for entries in logged), earlier, strict=False)
    shared = len(list(takewhile(lambda pair: (pair[0].text, pair[0].ref) == (pair[1].typed, pair[1].label), pairs)))
    if left := {entries[0].ref: entries for entries in logged[shared:]}:
        del log.entries[_starts(log)[shared] :]
        log.branch()
    for each in earlier[shared:]:
        log.add(LogLine("exchange", text=each.typed, ref=each.label))
        for message in each.messages():
            log.add_message(message)
        for entry in left.get(each.label, ()):
            if entry.type == "changed":
                log.add(entry)
    return log


def begin(log: Log, typed: str) -> str:
    """Gives the label that the reply must open with."""
    label = f"{log.id or log.reserve()}/{len(_starts(log)) + 1}"
    log.add(LogLine("exchange", text=typed, ref=label))
    return label


def note_change(log: Log, transaction: str) -> None:
    log.add(LogLine("changed", ref=transaction))


def remember(log: Log, chat: str) -> None:
    with suppress(OSError):  # It is only for `discarded`.
        if chat:
            (path := _pointer(chat)).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(log.id, encoding="ascii")


def discarded(store: Store, chat: str, earlier: Sequence[Exchange]) -> list[LogLine]:
    """The exchanges that this LM Studio chat had at its last reply, and shows no more."""
    with suppress(OSError, ValueError):
        if last := _own(store, _pointer(chat).read_text(encoding="ascii")):
            shown = {"", *(each.label for each in earlier)}
            return [entry for entries in _split(last) if entries[0].ref not in shown for entry in entries]
    return []


def _own(store: Store, id: str) -> Log | None:
    with suppress(Refusal):
        if id and (log := Log.open(store, id)).own:
            return log
    return None


def _split(log: Log) -> list[list[LogLine]]:
    return [log.entries[start:end] for start, end in pairwise([*_starts(log), len(log.entries)])]


def _starts(log: Log) -> list[int]:
    return [place for place, entry in enumerate(log.entries) if entry.type == "exchange"]


def _pointer(chat: str) -> Path:
    return home.cache_dir() / "lmstudio-chats" / hashlib.sha256(chat.encode(errors="replace")).hexdigest()[:32]
