"""The changes that a board allows. Each works on the value; `storage` saves it only if none was refused."""

import re
from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Literal, NamedTuple

from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal, hint
from agentic_workspace.features.boards.board import Board, Item, Priority, Remark, Status
from agentic_workspace.store import now

MAX_ITEMS = 200
MAX_ENTRIES = 200
MAX_EVIDENCE = 20
_LIST_MARK = re.compile(r"\s*(?:[-*•]|\d{1,3}[.)])\s+(?:\[([ xX])\]\s+)?")


class ItemUpdate(NamedTuple):
    """What to set on an item. An empty field leaves it as it is."""

    status: Status | None = None
    note: str = ""
    priority: Priority | None = None
    depends_on: Sequence[int] = ()
    evidence: Sequence[str] = ()


def add(board: Board, text: str, change: ItemUpdate) -> list[Item]:
    """A text that is itself a list, one marked line for each item, adds them all."""
    lines = [line for line in text.splitlines() if line.strip()]
    added = []
    for line in lines if all(map(_LIST_MARK.match, lines)) else [text]:
        if len(board.items) >= MAX_ITEMS:
            raise Refusal("TOO_LARGE", f"A board holds {MAX_ITEMS} items, so none was added. Make a second board.")
        mark = _LIST_MARK.match(line)
        item = Item(len(board.items) + 1, line[mark.end() if mark else 0 :].strip())
        item.status = "done" if mark and mark[1] in ("x", "X") else "todo"
        board.items.append(item)
        apply(item, change)
        added.append(item)
    return added


def apply(item: Item, change: ItemUpdate) -> None:
    if item.status == "blocked" and change.status not in (None, "blocked"):
        item.note = ""  # It named the blocker.
    item.status = change.status or item.status
    item.note = change.note or item.note
    item.priority = change.priority or item.priority
    if change.depends_on:
        item.depends_on = sorted(set(change.depends_on) - {0})
    item.evidence = list(dict.fromkeys([*item.evidence, *change.evidence]))
    if len(item.evidence) > MAX_EVIDENCE:
        raise Refusal("TOO_LARGE", f"An item holds {MAX_EVIDENCE} pieces of evidence. Put the rest in a note.")


def enter(board: Board, kind: Literal["decision", "checkpoint"], text: str, item: int = 0) -> None:
    """A full board makes room by dropping its oldest checkpoint, which later ones have replaced."""
    if len(board.entries) >= MAX_ENTRIES:
        checkpoints = [entry for entry in board.entries if entry.kind == "checkpoint"]
        if len(checkpoints) < (1 if kind == "checkpoint" else 2):
            raise Refusal("TOO_LARGE", f"A board holds {MAX_ENTRIES} decisions. Put further ones in a note.")
        board.entries.remove(checkpoints[0])
    board.entries.append(Remark(kind, text, now(), item))


def check_dependencies(board: Board) -> None:
    for item in board.items:
        if unknown := [number for number in item.depends_on if not 1 <= number <= len(board.items)]:
            message = f"depends_on names item {unknown[0]}, and the items are 1 to {len(board.items)}."
            raise Refusal("NOT_FOUND", f"{message} Nothing was changed.")
    try:
        TopologicalSorter({item.number: item.depends_on for item in board.items}).prepare()
    except CycleError as error:
        cycle = clip(" waits for ".join(map(str, reversed(error.args[1]))), 300)
        raise Refusal("INVALID_INPUT", f"That makes a cycle ({cycle}). Nothing was changed.") from None


def select(board: Board, which: str) -> list[Item]:
    """The items that `which` names: `2`, `1,3`, `2-4`, `all` or an item's text. Nothing means the next item."""
    which = which.strip()
    if not which:
        found = list(filter(None, [board.next_item()]))
    elif found := [item for item in board.items if item.text.casefold() == which.casefold() and not which.isdecimal()]:
        found = found[:1]
    elif which.lower() == "all":
        found = board.items
    elif numbers := _numbers(which):
        found = [board.items[n - 1] for n in numbers] if min(numbers) > 0 and max(numbers) <= len(board.items) else []
    else:
        text = _LIST_MARK.sub("", which, 1).casefold()
        alike = [item for item in board.items if text in item.text.casefold()]
        found = alike if len(alike) == 1 else []
    if not found:
        real = clip(
            "; ".join(f"{item.number}. {clip(item.text, 40)}" for item in board.open_items() or board.items), 350
        )
        problem = f"{board.id} has no item {clip(which, 40)}" if which else f"{board.id} has no next item"
        way = hint("tasks", "update", item_id=..., status=...) if real else hint("tasks", "add", items=[...])
        raise Refusal("NOT_FOUND", f"{problem}. It has: {real or 'no items'}. Example: {way}")
    return found


def _numbers(which: str) -> list[int]:
    plain = re.sub(r"(?i)(items?|tasks?|steps?)[_ -]?|and|[#\[\]\"'.]", " ", which)
    if not re.fullmatch(r"[\d\s,;-]+", plain, re.ASCII) or plain.strip().startswith("-"):
        return []
    spans = [(int(first), int(last or first)) for first, last in re.findall(r"(\d{1,9})(?:\s*-\s*(\d{1,9}))?", plain)]
    return list(dict.fromkeys(n for first, last in spans for n in range(first, min(last, first + MAX_ITEMS) + 1)))
