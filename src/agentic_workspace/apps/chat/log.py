"""A conversation as an append-only log. What the model sees and what the user reads are both worked out from it.

No line is ever changed: a rewind is one more line. A log holds no mode, check, hook or approval, so one that came
with a clone can grant nothing. Such a log lacks this user's seal, and is resumed only when it is named.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from agentic_workspace.agent.checklist import Checklist
from agentic_workspace.agent.conversation import Message
from agentic_workspace.agent.log import LogLine, messages, read
from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal
from agentic_workspace.store import Catalog, Store, records, seal

MAX_HEADER_BYTES = 10_000
MAX_NAME_CHARS = 60


class Heading(NamedTuple):
    id: str
    title: str
    created: str
    own: bool
    """This user began it, in this folder."""
    name: str = ""

    def line(self) -> str:
        about = f"{self.name and f'[{self.name}] '}{self.title}{'' if self.own else '  (not yours)'}"
        return f"{self.id}  {self.created[:16].replace('T', ' ')}Z  {about}"


class Log:
    """Nothing is written before the first entry, so a chat that only looked around leaves no store behind."""

    def __init__(self, store: Store) -> None:
        self.store, self.id, self.own = store, "", True
        self.entries: list[LogLine] = []
        """Those in force: without what was rewound."""
        self.spent: list[LogLine] = []
        self.damaged = 0
        self._size, self._listed, self._reserved = 0, False, ""

    @classmethod
    def open(cls, store: Store, prefix: str = "") -> "Log":
        log = cls(store)
        found = find(store, prefix)
        log.id, log.own = found.id, found.own
        data = store.read(_catalog(store).name(log.id)) or b""
        log._size = len(data)
        for entry in read(data):
            if entry:
                log._apply(entry)
            else:
                log.damaged += 1
        return log

    def add(self, entry: LogLine) -> None:
        # If another process has written to this chat or deleted it, both go on undisturbed in chats of their own.
        if not self.id or self._size != self._size_on_disk():
            self.branch(entry.text)
        self.store.append(_catalog(self.store).name(self.id), entry.dumps(), durable=entry.type == "ended")
        self._size = self._size_on_disk()
        self._apply(entry)
        if not self._listed:
            _catalog(self.store).add(self.id)
            self._listed = True

    def add_message(self, message: Message) -> None:
        self.add(LogLine("message", messages=(message,)))

    def reserve(self, id: str = "") -> str:
        """The id that it will have, for a client that must know it before anything is written."""
        is_free = id and not _catalog(self.store).has(id)
        self._reserved = id if is_free else _catalog(self.store).unused_id()
        return self._reserved

    def branch(self, title: str = "") -> None:
        """Goes on in a copy."""
        catalog = _catalog(self.store)
        id, self._reserved = self._reserved or catalog.unused_id(), ""
        title = next((turn.text for turn in self.turns()), title)
        mark = seal.seal("chat", id.encode(), self.store.root) if self.own else ""
        lines = map(LogLine.dumps, [LogLine("start", text=clip(title), ref=self.id, seal=mark), *self.entries])
        self.store.write(catalog.name(id), data := b"\n".join(lines) + b"\n")
        catalog.add(id)
        self.id, self._size, self._listed = id, len(data), True

    def name(self) -> str:
        return _name(self.store, self.id) if self.id and self.own else ""

    def rename(self, name: str) -> None:
        if not self.id:
            self.branch()
        self.store.write(f"chats/{self.id}.name", clip(name, MAX_NAME_CHARS).encode(errors="replace"))

    def turns(self) -> list[LogLine]:
        return [entry for entry in self.entries if entry.type == "turn"]

    def last_marker(self) -> int:
        """Where the file history stood when the last turn began."""
        return next((turn.number for turn in reversed(self.turns())), 0)

    def messages(self) -> list[Message]:
        """What the model sees."""
        return messages(self.entries)

    def checklist(self) -> Checklist:
        """That of the last turn."""
        checklist = Checklist()
        last = next((entry for entry in reversed(self.entries) if entry.type in ("turn", "steps")), None)
        for step in last.steps if last else ():
            checklist.put(step)
        return checklist

    def waiting(self) -> str:
        """The request that the last turn ended on."""
        return next((entry.ref for entry in reversed(self.entries) if entry.type in ("turn", "ended")), "")

    def _apply(self, entry: LogLine) -> None:
        if entry.type == "usage":
            self.spent.append(entry)
        elif entry.type == "rewind":
            starts = [place for place, each in enumerate(self.entries) if each.type == "turn"]
            if 0 < entry.number <= len(starts):
                del self.entries[starts[-entry.number] :]
        elif entry.type != "start":
            self.entries.append(entry if self.own else _disarmed(entry))

    def _size_on_disk(self) -> int:
        try:
            return self.store.path(_catalog(self.store).name(self.id)).stat().st_size
        except FileNotFoundError:
            return -1


def newest_first(store: Store) -> Iterator[Heading]:
    """By when they were last taken up."""
    seen = set()
    for line in store.lines_backwards("chats/index"):
        with suppress(Refusal, OSError):  # Also for a link in a chat's place, which would end the catalog's own walk.
            if (id := line.decode("ascii", "replace")) not in seen and _catalog(store).has(id):
                seen.add(id)
                yield _heading(store, id)


def find(store: Store, prefix: str) -> Heading:
    """The one chat whose id starts so, with or without `chat_`, else the newest of that name. With none, the newest."""
    wanted = "chat_" + prefix.strip().lower().removeprefix("chat_")
    matching = (each for each in newest_first(store) if (each.id.startswith(wanted) if prefix else each.own))
    found = list(islice(matching, 5 if prefix else 1))
    if prefix and not found:
        found = list(islice((each for each in newest_first(store) if each.name.casefold() == prefix.casefold()), 1))
    if len(found) > 1:
        raise Refusal("AMBIGUOUS_MATCH", f"Several chats start so: {', '.join(each.id for each in found)}.")
    if not found:
        real = ", ".join(each.id for each in islice(newest_first(store), 5))
        which = clip(prefix, 40) if prefix else "of yours in this folder"
        raise Refusal("NOT_FOUND", f"There is no chat {which}.{real and f' The newest are {real}.'}")
    return found[0]


def delete(store: Store, id: str) -> None:
    store.remove(_catalog(store).name(id))
    store.remove(f"chats/{id}.name")


def _name(store: Store, id: str) -> str:
    return clip((store.read(f"chats/{id}.name") or b"").decode("utf-8-sig", "replace"), MAX_NAME_CHARS)


def _catalog(store: Store) -> Catalog:
    return Catalog(store, "chats", "chat", "chat", ".ndjson")


def _heading(store: Store, id: str) -> Heading:
    with open(store.path(_catalog(store).name(id)), "rb") as file:
        first = file.readline(MAX_HEADER_BYTES)
    try:
        start = records.loads(LogLine, first)
    except ValueError:
        return Heading(id, "(its first line is damaged)", "", False)
    own = seal.is_sealed(start.seal, "chat", id.encode(), store.root)
    return Heading(id, clip(start.text), clip(start.time), own, _name(store, id) if own else "")


def _disarmed(entry: LogLine) -> LogLine:
    """Somebody else's chat can wait for none of the user's approvals, and leave no work for us to go on with."""
    return replace(entry, ref="", messages=tuple(replace(message, progress="") for message in entry.messages))
