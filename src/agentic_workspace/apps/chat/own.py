"""What the user does themselves through the chat: commands, commits, and AGENTS.md.

They typed it, so it needs no approval. It has a session of its own, so the model gains nothing by that, and hooks,
the sandbox, `denied_commands` and undo hold as ever.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from agentic_workspace.actions import Call, Reply
from agentic_workspace.agent.check import Check
from agentic_workspace.agent.events import Called, Outcome, Replied
from agentic_workspace.agent.guided.procedures.git import draft_message
from agentic_workspace.apps.chat import texts
from agentic_workspace.apps.chat.engine import Chat
from agentic_workspace.apps.chat.interrupts import stoppable
from agentic_workspace.apps.chat.surface import Surface
from agentic_workspace.apps.chat.toolbox import ChatToolbox
from agentic_workspace.base.settings import Source
from agentic_workspace.base.settings.schema import ANY
from agentic_workspace.base.texts.display import fenced
from agentic_workspace.base.texts.words import clip, some
from agentic_workspace.dispatch import Session
from agentic_workspace.errors import TOOL_PREFIX, Refusal
from agentic_workspace.features.commands.checks import detection
from agentic_workspace.features.search import overview
from agentic_workspace.llm import ToolCall, tokens
from agentic_workspace.store import evidence, transactions

GUIDE = "AGENTS.md"
MESSAGE_TOKENS = 200
TREE_CHARS = 800
_UNLIMITED = {"allowed_executables": (ANY,), "allow_destructive": True}
_DESCRIBE = "{facts}\n\nSay in two plain sentences what this project is and does. Write nothing else."


def session(chat: Chat, **more: object) -> ChatToolbox:
    flags = chat.source.flags | {"permission_mode": "auto", "always_ask": ()} | more
    return ChatToolbox(Session(chat.session.tools, Source(chat.source.root(), flags)))


def sh(chat: Chat, screen: Surface, rest: str) -> None:
    if not rest:
        raise Refusal("INVALID_INPUT", "Give a command, as in: !git status")
    command, own = Check(rest, is_evidence=False), session(chat, **_UNLIMITED)
    with screen.working():
        reply = stoppable(lambda: command.run(own, screen.show, chat.cancelled), chat.cancelled)
    chat.pending_notes.append(f"The user ran `{clip(rest, 500)}`:\n{reply.text}")


def job(chat: Chat, screen: Surface, verb: str, rest: str) -> None:
    fields = {"action": "start", "command": rest} if verb == "start" else {"action": "cancel", "job_id": rest}
    if not rest:
        raise Refusal("INVALID_INPUT", "Use /jobs start COMMAND or /jobs stop ID.")
    reply = _shown(chat, screen, session(chat, **_UNLIMITED), "command", fields)
    chat.pending_notes.append(f"The user used /jobs {verb} {clip(rest, 500)}:\n{reply.text}")


def commit(chat: Chat, screen: Surface, rest: str) -> None:
    """What is staged, or else every change."""
    staged = any(entry.staged not in ".?" for entry in _status(chat))
    paths = [] if staged else ["."]
    diff = _preview(chat, paths)
    screen.diff(diff)
    with screen.working():
        message = rest or stoppable(lambda: _drafted(chat, diff), chat.cancelled)
    if not (rest or screen.confirm(f'Commit {"what is staged" if staged else "all of it"} as "{message}"?')):
        screen.draft = f"/commit {message}"
        return screen.say("Nothing was committed. /commit MESSAGE commits with your own words.")
    if _preview(chat, paths) != diff:
        raise Refusal("STALE", "The files changed meanwhile, so nothing was committed.")
    reply = _shown(chat, screen, session(chat), "vcs", {"action": "commit", "message": message, "paths": paths})
    return chat.pending_notes.append(f"The user made a commit: {reply.text}")


def uncommitted(chat: Chat) -> set[str] | None:
    """None unless `auto_commit` is on and this is a repository."""
    with suppress(Refusal):
        return {entry.name for entry in _status(chat)} if chat.settings.auto_commit else None
    return None


def commit_if_verified(chat: Chat, outcome: Outcome) -> None:
    """Only the files that the task changed, and none that held unsaved work before it."""
    marker = chat.log.last_marker()
    if outcome.status != "done" or chat.uncommitted is None or not evidence.current(chat.store).passed:
        return
    paths = sorted(transactions.paths_changed_since(chat.store, marker) & (uncommitted(chat) or set()))
    if mixed := chat.uncommitted.intersection(paths):
        return chat.interface.warn(
            f"Not committed, since {some(sorted(mixed))} had changes before this task. See /commit."
        )
    with suppress(Refusal):
        if paths:
            fields = {"action": "commit", "message": _drafted(chat, _preview(chat, paths)), "paths": paths}
            chat.interface.note(session(chat).call("workspace_vcs", fields, cancelled=chat.cancelled).text)


def init(chat: Chat, screen: Surface, rest: str) -> None:
    """The commands and folders are facts that we find. Only the description is the model's."""
    workspace = chat.workspace
    if existing := overview.guide(workspace)[0]:
        raise Refusal("ALREADY_EXISTS", f"{existing} is there already. To change it, ask the model.")
    survey = overview.survey(workspace)
    layout = fenced("\n".join(overview.tree(survey.folders, TREE_CHARS)))
    readme = next(
        (path.name for path in sorted(workspace.root.glob("[Rr][Ee][Aa][Dd][Mm][Ee]*")) if path.is_file()), ""
    )
    facts = f"{layout}\n\n{tokens.shorten(readme and texts.read_inside(workspace, readme)[:2000], 500)}"
    asker = chat.loop().asker
    with screen.working():
        about = stoppable(lambda: asker.text(_DESCRIBE.format(facts=facts), most=MESSAGE_TOKENS).text, chat.cancelled)
    commands = "\n".join(f"- `{line}`" for line in detection.described(workspace.root, chat.settings.test_command))
    parts = [f"# {workspace.root.name}", about, f"## Layout\n\nLanguages: {', '.join(survey.languages)}.\n\n{layout}"]
    parts += [f"## Checks\n\nRun these after a change:\n\n{commands}"] if commands else []
    fields = {"action": "create", "path": GUIDE, "content": "\n\n".join(filter(None, parts)) + "\n"}
    if _shown(chat, screen, session(chat), "edit", fields).ok:
        chat.rebrief()
        screen.note(f"Every chat here now starts with {GUIDE}. Add your own rules to it; /undo removes it.")


def _status(chat: Chat) -> Sequence[Any]:
    from agentic_workspace.features.git import status
    from agentic_workspace.tools.vcs import opened

    return status.read(opened(chat.workspace, chat.settings, Call(cancelled=chat.cancelled))).entries


def _preview(chat: Chat, paths: Sequence[str]) -> str:
    fields = {"action": "commit", "message": "…", "paths": list(paths), "dry_run": True}
    reply = session(chat).call("workspace_vcs", fields)
    if not reply.data.get("dryRun"):
        raise Refusal("NOT_FOUND", "Nothing to commit." if reply.ok else reply.refusal.message)
    return reply.detail


def _drafted(chat: Chat, diff: str) -> str:
    if not (message := draft_message(chat.loop().asker, diff)):
        raise Refusal("UNAVAILABLE", "The model wrote no message. Give one: /commit MESSAGE")
    return message


def _shown(chat: Chat, screen: Surface, own: ChatToolbox, tool: str, fields: dict[str, Any]) -> Reply:
    call = ToolCall.of(TOOL_PREFIX + tool, fields)
    with screen.working():
        screen.show(Called(call))
        reply = stoppable(lambda: own.call(call.name, fields, cancelled=chat.cancelled), chat.cancelled)
        screen.show(Replied(call, reply.text, reply.envelope))
    return reply
