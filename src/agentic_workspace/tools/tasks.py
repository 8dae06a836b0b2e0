from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from agentic_workspace.actions import Aliases, Args, Call, Result, Tool
from agentic_workspace.base.texts.words import clip, count
from agentic_workspace.errors import Refusal, hint
from agentic_workspace.features.boards import changes, claims, storage
from agentic_workspace.features.boards.board import Board, Item, Priority, Status
from agentic_workspace.files.rules import STORE
from agentic_workspace.files.workspace import Workspace
from agentic_workspace.store import Store

tool = Tool(
    "tasks",
    "A to-do board for long work. It outlasts the chat.",
    {"title": "", "items": "", "item_id": "", "status": "", "note": "", "board_id": ""},
    switches=("tasks_enabled",),
)
Line = Annotated[str, Field(max_length=2000)]
STATUSES = (
    dict.fromkeys(("pending", "open", "not_started", "new"), "todo")
    | dict.fromkeys(("in_progress", "active", "started", "working", "wip"), "doing")
    | dict.fromkeys(("completed", "complete", "finished", "closed", "resolved"), "done")
    | dict.fromkeys(("stuck", "waiting", "failed", "on_hold"), "blocked")
)
PRIORITIES = {"medium": "normal", "urgent": "high", "critical": "high", "1": "high", "2": "normal", "3": "low"}
ItemId = Annotated[Line | list[int], Aliases("id", "item", "item_ids", "ids", "task_id", "number", "index")]


class Details(Args):
    status: Annotated[Status | None, Aliases("state", **STATUSES)] = Field(
        default=None, description="The item's new status."
    )
    note: Annotated[Line, Aliases("notes", "comment", "blocker", "reason", "result")] = Field(
        default="", description="What was found or done. On a blocked item: what blocks it."
    )
    depends_on: Annotated[list[int], Aliases("dependencies", "depends", "after", "blocked_by")] = Field(
        default=[], max_length=changes.MAX_ITEMS, description="Numbers of the items that come first; [0] clears them."
    )
    priority: Annotated[Priority | None, Aliases(**PRIORITIES)] = Field(
        default=None, description="High items come first."
    )
    evidence: Annotated[list[Line], Aliases("proof", "files")] = Field(
        default=[], description="Files, commands or ids that show it is done."
    )

    def change(self) -> changes.ItemUpdate:
        return changes.ItemUpdate(self.status, self.note, self.priority, self.depends_on, self.evidence)


class Row(Details):
    """An item sent as an object."""

    text: Annotated[Line, Aliases("title", "content", "task", "name", "step", "item")] = ""
    description: Line = ""
    item_id: Annotated[Line, Aliases("id", "number", "task_id")] = ""


Rows = Annotated[list[Line | Row], Aliases("tasks", "todos", "steps", "task", "text", "content")]


class Which(Args):
    board_id: Annotated[str, Aliases("board", "todo_id", "list_id")] = Field("", description="The newest when omitted.")


class Create(Args):
    title: Annotated[Line, Aliases("name", "goal")] = Field("", description="What the work achieves.")
    items: Rows = Field([], max_length=changes.MAX_ITEMS, description="The tasks, one each.")


class Add(Which, Details):
    items: Rows = Field([], max_length=changes.MAX_ITEMS, description="The tasks, one each.")
    title: Line = Field("", description="One task, in place of items.")


class Update(Which, Details):
    item_id: ItemId = Field("", description="2, or several: 1,3 or 2-4. The next item when omitted.")
    items: Rows = Field([], max_length=changes.MAX_ITEMS, description="Items by their text, in place of item_id.")
    decision: Line = Field("", description="A choice that was made, and why.")


class Checkpoint(Which):
    note: Annotated[Line, Aliases("summary", "content", "text", "message", "notes", "title")] = Field(
        "", description="Where the work stands, for whoever goes on with it."
    )
    decision: Line = Field("", description="A choice that was made, and why.")


@tool.action(
    "create",
    "Make a board with its items.",
    {"title": "Fix the bug", "items": ["Find the cause", "Edit the file", "Run the tests"]},
    aliases=("new", "init", "start", "write", "create_board"),
    writes=True,
)
def create(args: Create, store: Store, workspace: Workspace) -> Result:
    if not (args.title.strip() or args.items):
        raise Refusal("INVALID_INPUT", f"A board needs a title or items. Send: {storage.create_hint()}")
    with storage.creating(store, args.title) as board:
        added = _add(board, args.items, changes.ItemUpdate())
        board.title = clip(args.title, 200) or (clip(added[0].text) if added else "Tasks")
    return _receipt(f"Created {board.id}.", board, added, workspace, store)


@tool.action(
    "add", "Add items to a board.", {"items": ["Update the docs"]}, aliases=("append", "add_item"), writes=True
)
def add(args: Add, store: Store, workspace: Workspace) -> Result:
    with store.lock():
        first = not args.board_id and not storage.catalog(store).recent(1)
        opened = storage.creating(store, args.title or "Tasks") if first else storage.changing(store, args.board_id)
        with opened as board:
            if not (added := _add(board, args.items or [args.title], args.change())):
                raise Refusal("INVALID_INPUT", f"items is missing. Send: {hint('tasks', 'add', items=[...])}")
    numbers = f"{added[0].number}-{added[-1].number}" if added[1:] else added[0].number
    return _receipt(f"Added {numbers} to {board.id}.", board, added, workspace, store)


@tool.action(
    "update",
    "Set the status or note of one item or several.",
    {"item_id": "1", "status": "done"},
    aliases=("set", "edit", "mark", "update_item", "set_status"),
    writes=True,
)
def update(args: Update, store: Store, workspace: Workspace) -> Result:
    which = args.item_id if isinstance(args.item_id, str) else ",".join(map(str, args.item_id))
    sent: Sequence[str | Row] = [which] if which else args.items or [""]
    rows = [row if isinstance(row, Row) else Row.model_construct(item_id=row) for row in sent]
    changing = any(any(each.change()) for each in (args, *rows))
    if not changing and not args.decision:
        way = hint("tasks", "update", item_id=clip(which, 40) or ..., status=...)
        raise Refusal("INVALID_INPUT", f"Give a status or a note. Example: {way}")
    touched: dict[int, Item] = {}
    with storage.changing(store, args.board_id) as board:
        for row in rows if changing or which else ():
            for item in changes.select(board, row.item_id or row.text or row.description):
                changes.apply(item, args.change())
                changes.apply(item, row.change())
                touched[item.number] = item
        changes.check_dependencies(board)
        if args.decision:
            changes.enter(board, "decision", args.decision, min(touched, default=0))
    outcome = _statuses(list(touched.values())) if changing else "Decision kept."
    return _receipt(outcome, board, list(touched.values()) if changing else [], workspace, store)


@tool.action(
    "checkpoint",
    "Record where the work stands. show gives the last one.",
    {"note": "The cause is in main(); the fix is not written yet."},
    aliases=("save", "progress", "handoff"),
    writes=True,
)
def checkpoint(args: Checkpoint, store: Store, workspace: Workspace) -> Result:
    with storage.changing(store, args.board_id) as board:
        if args.decision:
            changes.enter(board, "decision", args.decision)
        if args.note or not args.decision:
            changes.enter(board, "checkpoint", args.note or board.progress())
    return _receipt(f"Saved on {board.id}.", board, [], workspace, store)


@tool.action("show", "Show a board.", aliases=("get", "read", "view", "status", "current", "next"))
def show(args: Which, store: Store, call: Call) -> Result:
    if not args.board_id and not storage.catalog(store).recent(1):
        return Result(f"No boards yet. Make one: {storage.create_hint()}")
    board, more = storage.get(store, args.board_id), ""
    if len(text := board.text()) > call.budget:
        path = f"{STORE}/{storage.catalog(store).name(board.id)}"
        text, more = board.text(60), f"Long texts were cut. All of it: {hint('inspect', 'read', path=path)}"
    return Result(board.line(), text, more, data=_data(board), importance="high")


@tool.action("list", "List the 20 newest boards.", aliases=("ls", "boards"))
def list_boards(args: Args, store: Store) -> Result:
    lines = [board.line() for board in storage.recent(store, 20)]
    return Result(f"{count(len(lines), 'board')}, newest first." if lines else "No boards yet.", "\n".join(lines))


def _add(board: Board, rows: Sequence[str | Row], shared: changes.ItemUpdate) -> list[Item]:
    added = []
    for row in (Row(text=row) if isinstance(row, str) else row for row in rows):
        if not (text := ": ".join(filter(None, [row.text, row.description]))) and any(row.change()):
            raise Refusal("INVALID_INPUT", f"An item has no text, so none was added. Send: {storage.create_hint()}")
        for item in changes.add(board, text, shared):
            changes.apply(item, row.change())
            added.append(item)
    changes.check_dependencies(board)
    return added


def _statuses(items: list[Item]) -> str:
    statuses = dict.fromkeys(item.status for item in items)
    groups = ((status, [str(item.number) for item in items if item.status == status]) for status in statuses)
    return " ".join(f"Item{'s' if ns[1:] else ''} {clip(', '.join(ns))}: {status}." for status, ns in groups)


def _receipt(outcome: str, board: Board, items: list[Item], workspace: Workspace, store: Store) -> Result:
    remarks = claims.remarks(board, [item for item in items if item.status == "done"], workspace, store)
    return Result(" ".join([outcome, *remarks, board.progress()]), data=_data(board), facts=[board.line(), *remarks])


def _data(board: Board) -> dict[str, object]:
    item = board.next_item()
    counts = {"total": len(board.items), "open": len(board.open_items())}
    return {"boardId": board.id, **counts, "nextItem": item.number if item else None}
