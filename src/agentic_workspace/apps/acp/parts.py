"""Calls, diffs and plans as the protocol spells them."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from acp import schema

from agentic_workspace.agent.conversation import Message
from agentic_workspace.apps.chat import lines
from agentic_workspace.apps.chat.engine import Chat
from agentic_workspace.base.texts.display import fenced, sendable, visible, visible_line
from agentic_workspace.dispatch.approvals import Request
from agentic_workspace.dispatch.approvals.decisions import Answer
from agentic_workspace.errors import TOOL_PREFIX
from agentic_workspace.llm import ToolCall
from agentic_workspace.store import transactions

MAX_DIFFS = 50
MAX_DIFFED_CHARS = 2_000_000
_KINDS = {
    "inspect": "read",
    "edit": "edit",
    "command": "execute",
    "vcs": "execute",
    "research": "fetch",
    "browser": "fetch",
    "plan": "think",
    "tasks": "think",
}
_REQUEST_KINDS = {
    "edit": "edit",
    "command": "execute",
    "git": "execute",
    "publish": "execute",
    "web": "fetch",
    "plan": "think",
}
_OPTION_KINDS: dict[Answer, schema.PermissionOptionKind] = {
    "yes": "allow_once",
    "always": "allow_always",
    "task": "allow_always",
    "no": "reject_once",
}
_PROGRESS = {"done": "completed", "doing": "in_progress"}


def text(words: str) -> schema.TextContentBlock:
    return schema.TextContentBlock(text=sendable(words))


def verbatim(words: str, language: str = "") -> schema.ContentToolCallContent:
    """An editor renders Markdown, in which a command or its output could hide or disguise a part of itself."""
    return schema.ContentToolCallContent(content=text(fenced(visible(words).rstrip("\n"), language)))


def started(id: str, call: ToolCall, root: Path) -> schema.ToolCallStart:
    kind: Any = _KINDS.get(call.name.removeprefix(TOOL_PREFIX), "other")
    title, path = visible_line(lines.call_label(call)), (call.parsed() or {}).get("path")
    places = [schema.ToolCallLocation(path=sendable(str(root / path)))] if isinstance(path, str) else None
    return schema.ToolCallStart(tool_call_id=id, title=title, kind=kind, status="in_progress", locations=places)


def diffs(chat: Chat, id: str) -> tuple[list[Any], bool]:
    """The files of a transaction, and whether they show all that it does."""
    found: list[Any] = []
    room, is_all = MAX_DIFFED_CHARS, True
    for shown in transactions.shown(chat.store, id, chat.workspace.is_secret):
        before, after = shown.change.before, shown.change.after
        is_plain = after.kind == "file" and (not before.exists or (before.kind, before.mode) == ("file", after.mode))
        room -= before.size + after.size
        if not (is_plain and not shown.moved_from and room > 0 and len(found) < MAX_DIFFS and shown.old and shown.new):
            is_all = False
            continue
        path, old = str(chat.store.root / shown.change.path), sendable(shown.old.text) if before.exists else None
        found.append(
            schema.FileEditToolCallContent(path=sendable(path), old_text=old, new_text=sendable(shown.new.text))
        )
    return found, is_all and bool(found)


def question(chat: Chat, id: str, request: Request) -> schema.ToolCallUpdate:
    """Whole, however long: it is what the user decides on."""
    staged = request.resume.get("arguments", {}).get("transaction_id") if request.kind == "edit" else None
    is_apply = staged and request.resume["arguments"].get("action") == "apply"
    files, is_all = diffs(chat, str(staged)) if is_apply else ([], False)
    # Some clients open only the first item, if that is a diff. So a diff comes first only when it is all there is.
    content: list[Any] = []
    if request.destructive:
        content.append(verbatim(f"DESTRUCTIVE: it would {request.destructive}."))
    if not is_all or visible(request.preview) != request.preview:
        content.append(verbatim(request.preview, "diff" if request.shows_diff else ""))
    elif len(files) > 1:
        content.append(verbatim(f"It changes {len(files)} files."))
    if request.is_plan:
        content.append(verbatim(request.grants()))
    kind: Any = _REQUEST_KINDS.get(request.kind, "other")
    return schema.ToolCallUpdate(
        tool_call_id=id,
        title=visible_line(f"DESTRUCTIVE: {request.title}" if request.destructive else request.title),
        kind=kind,
        status="pending",
        content=[*content, *files],
        locations=[schema.ToolCallLocation(path=each.path) for each in files] or None,
    )


def options(choices: Mapping[Answer, str]) -> list[schema.PermissionOption]:
    """A client that goes by kind alone takes the last of a kind, so the narrower of the two lasting answers is last."""
    return [
        schema.PermissionOption(option_id=answer, name=visible_line(label[0].upper() + label[1:]), kind=kind)
        for answer, kind in _OPTION_KINDS.items()
        if (label := choices.get(answer))
    ]


def plan(steps: Iterable[tuple[str, str]]) -> schema.AgentPlanUpdate:
    """Each step comes with its status on a board or a checklist."""
    entries = [
        {"content": visible_line(step), "priority": "medium", "status": _PROGRESS.get(status, "pending")}
        for step, status in steps
    ]
    return schema.AgentPlanUpdate.model_validate({"entries": entries})


def history(messages: Iterable[Message], root: Path) -> Iterator[Any]:
    for message in messages:
        if message.origin == "user":
            yield schema.UserMessageChunk(content=text(message.text))
        elif message.origin == "model":
            if message.text:
                yield schema.AgentMessageChunk(content=text(f"{message.text}\n\n"))
            yield from (started(call.id, call, root) for call in message.calls)
        elif message.origin == "tool":
            yield schema.ToolCallProgress(
                tool_call_id=message.call_id, status="completed", content=[verbatim(message.text)]
            )
