"""The slash commands that need no chat of ours, so that they also work in LM Studio's MCP plugin.

Only text that the user typed may be passed in, and only its very start is looked at, so a command quoted in
a message, a file or a page decides nothing.
"""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from agentic_workspace.apps.slash import wording
from agentic_workspace.apps.slash.command import NOT_LM_STUDIO, TERMINAL, Command
from agentic_workspace.apps.slash.wording import Caller
from agentic_workspace.base.settings import Source, config_file, values
from agentic_workspace.base.settings.layers import existing_folder
from agentic_workspace.base.texts.display import visible, visible_line
from agentic_workspace.base.texts.words import clip, some
from agentic_workspace.dispatch.approvals import ApprovalStore, Request, decisions
from agentic_workspace.dispatch.approvals.decisions import Decision
from agentic_workspace.errors import Refusal, io_refusal, to_a_person
from agentic_workspace.spawn.guard import refuse_under_command
from agentic_workspace.store import Store

if TYPE_CHECKING:
    from agentic_workspace.actions import Result

RECENT_RUNS = 20
_COMMAND = re.compile(r"[\s\ufeff]*(/[\w-]+)[.,:!]?(?:\s+|$)")
_WORD = re.compile(r"""\s*(?:"([^"]*)"|'([^']*)'|(\S+))\s*""")
# Editors that beautify text turn two hyphens into a dash.
_DASHES = "(?:--?|[—–])"
MODES = {
    "manual": "Each change waits for approval.",
    "plan": "Changes need an accepted plan.",
    "auto": "Changes run without a plan or an approval.",
}


class Outcome(NamedTuple):
    shown: str
    """For the user, safe to print."""
    told: str = ""
    """For the model; empty when it need not know."""
    go: bool = False
    """The model should act on `told` now. Otherwise `told` can wait for its next turn."""
    ok: bool = True
    decided: Request | None = None


class Typed(NamedTuple):
    rest: str
    """What follows the name of the command."""
    session: Caller
    via: str = "chat"
    lasting: bool = False
    chat: str = ""
    confirm: Callable[[str], bool] | None = None
    """Puts a question to the user, where that is possible."""


def handle(text: str, session: Caller, *, via: str = "chat", lasting: bool = False) -> Outcome | None:
    """None when `text` is no command of ours. A failure is an Outcome too.

    `/mode` and `/workspace` change `session.source` alone, unless `lasting`: then they change the config.
    """
    found = _COMMAND.match(text)
    if not found or (name := found[1].casefold()) not in COMMANDS:
        return None
    try:
        return COMMANDS[name].run(Typed(text[found.end() :].strip(), session, via, lasting))
    except (Refusal, OSError) as error:
        return Outcome(visible(io_refusal(error).message), ok=False)


def open_approvals(source: Source, chat: str | None = None) -> ApprovalStore:
    store = Store(source.root())
    store.check_format()
    return ApprovalStore(store, source.settings(), chat)


def read_accept(rest: str) -> tuple[str | None, Decision]:
    """The id, if any, and the decision in what follows `/accept`."""
    id, options, note = _split(rest, ("--always",), ("--only", "--prefix"))
    if "--prefix" in options and "--always" not in options:
        raise Refusal("INVALID_INPUT", "--prefix goes with --always.")
    only, prefix = tuple(options.get("--only", ())), options.get("--prefix", [""])[-1]
    return id, Decision("always" if "--always" in options else "yes", note, only, prefix)


def read_deny(rest: str) -> tuple[str | None, Decision]:
    id, reason = _take_id(rest)
    return id, Decision("no", reason)


def decide(source: Source, id: str | None, decision: Decision, via: str = "chat") -> Outcome:
    approvals = open_approvals(source)
    request, consequences = decisions.decide(approvals, id, decision, via)
    if request.status == "denied":
        told = wording.denied(request)
    else:
        told = wording.accepted(request, run_waiting_for(request, approvals.store))
    lines = [f"{request.status.capitalize()} {request.id}: {request.title}", consequences]
    return Outcome("\n".join(map(visible_line, filter(None, lines))), told, go=True, decided=request)


def _accept(typed: Typed) -> Outcome:
    return decide(typed.session.source, *read_accept(typed.rest), typed.via)


def _deny(typed: Typed) -> Outcome:
    return decide(typed.session.source, *read_deny(typed.rest), typed.via)


def run_waiting_for(request: Request, store: Store) -> str:
    with suppress(Refusal, OSError):  # The acceptance is made, whatever is wrong with the runs.
        if not request.is_plan and store.exists("runs"):
            from agentic_workspace.agent.subagents import runs

            return next((run.id for run in runs.recent(store, RECENT_RUNS) if run.waiting == request.id), "")
    return ""


def _lift(typed: Typed) -> Outcome:
    approvals = open_approvals(typed.session.source)
    id, extra = _take_id(typed.rest)
    if extra:
        raise Refusal("INVALID_INPUT", f"Nothing was lifted: {clip(extra, 40)!r} is no id. Use: /lift [ID]")
    if not id:
        rows = [visible_line(request.line()) for request in approvals.denials()]
        return Outcome("\n".join([*rows, "To take one back: /lift ID"]) if rows else "Nothing is denied.")
    request = decisions.lift(approvals, id, via=typed.via)
    told = f"The user took back their denial of {request.id} ({request.title}), so you may send it again."
    return Outcome(visible_line(f"Lifted the denial of {request.id}: {request.title}"), told)


def _mode(typed: Typed) -> Outcome:
    source = typed.session.source
    if not typed.rest:
        return Outcome(f"The mode is {source.settings().permission_mode}. To change it: /mode manual|plan|auto")
    refuse_under_command()
    wanted = values.parse("permission_mode", typed.rest)
    if typed.lasting:
        # Trust is given to one project, so it does not follow the user to the next.
        config_file.save("permission_mode", wanted, source.root())
    else:
        source.flags["permission_mode"] = wanted
        source.flags.pop("accept_edits", None)
    settings, origins, _ = source.load()
    if (mode := settings.permission_mode) != wanted:
        return Outcome(f"The mode stays {mode}, as set by: {origins['permission_mode']}.", ok=False)
    where = f" in {source.root()}" if typed.lasting else ""
    return Outcome(visible_line(f"The mode is now {mode}{where}."), f"The user set the mode to {mode}. {MODES[mode]}")


def _workspace(typed: Typed) -> Outcome:
    source = typed.session.source
    if not typed.rest:
        folder = source.load().folder or "not set"
        return Outcome(visible_line(f"The workspace is {folder}. To change it: /workspace FOLDER"))
    refuse_under_command()
    root = existing_folder(_folder_name(typed.rest, source))
    if typed.lasting:
        config_file.save("workspace", str(root))
    else:
        source.folder = root
    if source.root() != root:
        return Outcome(visible_line(f"The workspace stays {source.root()}: a flag or variable fixes it."), ok=False)
    told = f"The user changed the workspace to {root}. What you read before is from another project."
    return Outcome(visible_line(f"The workspace is now {root}."), told)


def _add_dir(typed: Typed) -> Outcome:
    source = typed.session.source
    folders = source.settings().readable_folders
    if not typed.rest:
        return Outcome(visible_line(f"Added folders: {', '.join(folders) or 'none'}. To add one: /add-dir FOLDER"))
    refuse_under_command()
    folder = str(existing_folder(_folder_name(typed.rest, source)))
    if typed.lasting:
        stored = Source(source.root()).stored("readable_folders")
        config_file.save("readable_folders", tuple(dict.fromkeys([*stored, folder])), source.root())
    else:
        source.flags["readable_folders"] = tuple(dict.fromkeys([*folders, folder]))
    if folder not in source.settings().readable_folders:
        return Outcome("The folder was not added: a flag or variable fixes readable_folders.", ok=False)
    told = f"The user let you read {folder}. Name its files by their whole path. You cannot change them."
    return Outcome(visible_line(f"The model and its commands can now read {folder}, except for secret files."), told)


def _folder_name(text: str, source: Source) -> str:
    """Takes a path as file managers copy it. A plugin's own working folder means nothing to the user."""
    name = text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text
    if "\0" in name or "\n" in name:
        raise Refusal("INVALID_INPUT", "Give the folder alone, on one line.")
    name = os.path.join(source.load().folder, os.path.expanduser(name))
    if not os.path.isabs(name):
        raise Refusal("INVALID_INPUT", f"Give the whole path of {clip(name)}.")
    return name if os.path.exists(name) else name.replace("\\ ", " ")


def _undo(typed: Typed) -> Outcome:
    from agentic_workspace.apps.slash import undoing
    from agentic_workspace.features.edits import turns

    refuse_under_command()
    settings, store = typed.session.source.settings(), open_approvals(typed.session.source).store
    if typed.rest.strip().lower() == "list":
        return Outcome(visible(turns.describe(turns.listing(store, chat=typed.chat))))
    return _files_changed("undid", store, undoing.undo(store, settings, typed.rest, typed.chat, typed.confirm))


def _redo(typed: Typed) -> Outcome:
    from agentic_workspace.apps.slash import undoing

    refuse_under_command()
    settings, store = typed.session.source.settings(), open_approvals(typed.session.source).store
    return _files_changed("redid", store, undoing.redo(store, settings, typed.rest))


def _files_changed(verb: str, store: Store, result: "Result") -> Outcome:
    files = some(result.data.get("files", ()), 10) or "no file"
    told = f"The user {verb} a change to {files}. Read those files again before you edit them."
    shown = "\n".join(filter(None, [*store.notices, result.summary, result.detail]))
    return Outcome(visible(to_a_person(shown)), told)


def _handoff(typed: Typed) -> Outcome:
    prompt = wording.handoff(typed.session, typed.rest)
    return Outcome(visible(prompt), prompt)


def _take_id(text: str) -> tuple[str | None, str]:
    id, rest = decisions.split_words(text.split(None, 1))
    return id, rest if id else text


def _split(
    text: str, switches: tuple[str, ...], valued: tuple[str, ...] = ()
) -> tuple[str | None, dict[str, list[str]], str]:
    """The id, the options and the note. A misplaced `--only` must not become a note and accept too much."""
    id, text = _take_id(text)
    options: dict[str, list[str]] = {}
    while found := re.match(rf"{_DASHES}([A-Za-z]+)(?:=|\s+|$)", text):
        name, text, value = f"--{found[1].lower()}", text[found.end() :], ""
        if name in valued and (word := _WORD.match(text)):
            value, text = word[1] or word[2] or word[3] or "", text[word.end() :]
        if not (value or name in switches):
            known = ", ".join([*switches, *(f"{each} VALUE" for each in valued)])
            raise Refusal("INVALID_INPUT", f"Nothing was done: {clip(name, 30)} is wrong here. Options: {known}.")
        options.setdefault(name, []).append(value)
        if not id:
            id, text = _take_id(text)
    if late := [name for name in valued if re.search(rf"\s{_DASHES}{name[2:]}\b", text, re.IGNORECASE)]:
        raise Refusal("INVALID_INPUT", f"Nothing was done: put {late[0]} before the note.")
    return id, options, text


_ALL: tuple[Command[Callable[[Typed], Outcome]], ...] = (
    Command(
        "/accept",
        "[ID] [--always] [--only GLOB] [NOTE]",
        "Accept what waits for you",
        _accept,
        repeatable=False,
        common=True,
    ),
    Command("/deny", "[ID] [REASON]", "Deny what waits for you", _deny, repeatable=False, common=True),
    Command("/lift", "[ID]", "List your denials, or take one back", _lift),
    Command("/mode", "[manual|plan|auto]", "Show or change when you are asked", _mode, NOT_LM_STUDIO, common=True),
    Command(
        "/undo", "[N|ID|list] [--force]", "Undo the last turn, or the last N", _undo, repeatable=False, common=True
    ),
    Command("/redo", "[--force]", "Bring back what you undid", _redo, repeatable=False, common=True),
    Command("/workspace", "[FOLDER]", "Show or change the project folder", _workspace, TERMINAL),
    Command("/add-dir", "[FOLDER]", "Let the model read another folder", _add_dir),
    Command("/handoff", "[NEXT STEP]", "Go on with the work in an empty chat", _handoff, TERMINAL),
)
COMMANDS = {command.name: command for command in _ALL}
