"""Calls, diffs and plans as the protocol spells them."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from acp import schema

from agentic_workspace.agent.conversation import Message
from agentic_workspace.apps.chat import lines
from agentic_workspace.apps.chat.engine import Chat
from agentic_workspace.base.texts.display import fenced, sendable, visible, visible_line
from agentic_workspace.base.texts.words import clip
from agentic_workspace.dispatch.approvals import Request, rules
from agentic_workspace.errors import TOOL_PREFIX, Refusal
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
_PROGRESS = {"done": "completed", "doing": "in_progress"}


def text(words: str) -> schema.TextContentBlock:
    return schema.TextContentBlock(text=sendable(words))


def verbatim(words: str, language: str = "") -> schema.ContentToolCallContent:
    """An editor renders Markdown, in which a command or its output could hide or disguise a part of itself."""
    return schema.ContentToolCallContent(content=text(fenced(visible(words).rstrip("\n"), language)))


def started(id: str, call: ToolCall) -> schema.ToolCallStart:
    kind: Any = _KINDS.get(call.name.removeprefix(TOOL_PREFIX), "other")
    title = visible_line(lines.call_label(call))
    return schema.ToolCallStart(tool_call_id=id, title=title, kind=kind, status="in_progress")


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
    content, is_all = diffs(chat, str(staged)) if is_apply else ([], False)
    if not is_all or visible(request.preview) != request.preview:
        content.append(verbatim(request.preview, "diff" * (request.kind == "edit")))
    if request.is_plan:
        content.append(verbatim(request.grants()))
    if request.destructive:
        content.insert(0, verbatim(f"DESTRUCTIVE: it would {request.destructive}."))
    return schema.ToolCallUpdate(tool_call_id=id, title=visible_line(request.title), status="pending", content=content)


def options(request: Request | None = None) -> list[schema.PermissionOption]:
    yes = "Accept the plan" if request and request.is_plan else "Allow once"
    found = [schema.PermissionOption(option_id="allow", name=yes, kind="allow_once")]
    with suppress(Refusal):
        if request:
            name = visible_line(f"Always allow here: {clip(rules.rule_for(request), 200)}")
            found.append(schema.PermissionOption(option_id="always", name=name, kind="allow_always"))
    return [*found, schema.PermissionOption(option_id="reject", name="Reject", kind="reject_once")]


def plan(steps: Iterable[tuple[str, str]]) -> schema.AgentPlanUpdate:
    """Each step comes with its status on a board."""
    entries = [
        {"content": visible_line(step), "priority": "medium", "status": _PROGRESS.get(status, "pending")}
        for step, status in steps
    ]
    return schema.AgentPlanUpdate.model_validate({"entries": entries})


def history(messages: Iterable[Message]) -> Iterator[Any]:
    for message in messages:
        if message.origin == "user":
            yield schema.UserMessageChunk(content=text(message.text))
        elif message.origin == "model":
            if message.text:
                yield schema.AgentMessageChunk(content=text(f"{message.text}\n\n"))
            yield from (started(call.id, call) for call in message.calls)
        elif message.origin == "tool":
            yield schema.ToolCallProgress(
                tool_call_id=message.call_id, status="completed", content=[verbatim(message.text)]
            )
