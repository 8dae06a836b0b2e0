"""A board as it is stored and shown."""

from dataclasses import dataclass, field
from typing import Literal

from agentic_workspace.base.texts.words import clip
from agentic_workspace.store import record

Status = Literal["todo", "doing", "done", "blocked"]
Priority = Literal["high", "normal", "low"]
_URGENCY = {"high": 0, "normal": 1, "low": 2}


@dataclass
class Item:
    """One task. On a blocked item, `note` says what blocks it."""

    number: int
    text: str
    status: Status = "todo"
    priority: Priority = "normal"
    depends_on: list[int] = field(default_factory=list)
    note: str = ""
    evidence: list[str] = field(default_factory=list)

    def label(self) -> str:
        return f"{self.number}. {clip(self.text, 100)}"

    def line(self, most: int = 2000) -> str:
        marks: list[str] = [] if self.priority == "normal" else [self.priority]
        marks += [f"after {', '.join(map(str, self.depends_on))}"] if self.depends_on else []
        parts = [clip(self.text, most) + (f" ({'; '.join(marks)})" if marks else "")]
        parts += [clip(self.note, most)] if self.note else []
        parts += [f"evidence: {clip('; '.join(self.evidence), most)}"] if self.evidence else []
        return f"{self.number}. [{self.status}] {' | '.join(parts)}"


@dataclass
class Remark:
    """A decision, or a checkpoint that says where the work stands."""

    kind: Literal["decision", "checkpoint"]
    text: str
    time: str
    item: int = 0


@record("board", "tasks/todo_*.json")
@dataclass
class Board:
    """Items are numbered from 1 and never renumbered."""

    id: str
    title: str
    created: str
    updated: str
    items: list[Item] = field(default_factory=list)
    entries: list[Remark] = field(default_factory=list)

    def open_items(self) -> list[Item]:
        return [item for item in self.items if item.status != "done"]

    def waits_for(self, item: Item) -> list[int]:
        return [other.number for other in self.open_items() if other.number in item.depends_on]

    def next_item(self) -> Item | None:
        """The one being worked on, else the most urgent that waits for nothing."""
        waiting = {item.number for item in self.open_items()}
        ready = [
            item
            for item in self.items
            if item.status == "doing" or (item.status == "todo" and waiting.isdisjoint(item.depends_on))
        ]
        return min(ready, key=lambda item: (item.status != "doing", _URGENCY[item.priority]), default=None)

    def progress(self) -> str:
        """How far the work is, and what comes next."""
        left = self.open_items()
        done = f"{len(self.items) - len(left)}/{len(self.items)} done."
        if item := self.next_item():
            return f"{done} {'Now' if item.status == 'doing' else 'Next'}: {item.label()}"
        if stuck := next((item for item in left if item.status == "blocked"), None):
            return f"{done} Nothing can start. Blocked: {stuck.label()}{stuck.note and f' ({clip(stuck.note)})'}"
        return done

    def line(self) -> str:
        return f"{self.id} {clip(self.title, 60)}: {self.progress()}"

    def text(self, most: int = 2000) -> str:
        """Every item and decision, and the last checkpoint. `most` caps each piece of text."""
        checkpoints = [entry for entry in self.entries if entry.kind == "checkpoint"]
        decisions = [entry for entry in self.entries if entry.kind == "decision"]
        lines = [f"Checkpoint ({entry.time[:16]}Z): {clip(entry.text, 2000)}" for entry in checkpoints[-1:]]
        lines += [item.line(most) for item in self.items]
        lines += [f"Decision{f' on {each.item}' if each.item else ''}: {clip(each.text, most)}" for each in decisions]
        return "\n".join(lines)
