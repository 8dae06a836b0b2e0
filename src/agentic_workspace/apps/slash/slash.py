"""The commands that a user types in a chat: the same logic for the terminal and for the LM Studio plugin.

Only text that the user typed may be passed in, and only its very start is looked at, so a command quoted in
a message, a file or a page decides nothing.
"""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from agentic_workspace.apps.slash import wording
from agentic_workspace.apps.slash.wording import Caller
from agentic_workspace.base.settings import Source, config_file, values
from agentic_workspace.base.settings.layers import existing_folder
from agentic_workspace.base.texts.display import visible, visible_line
from agentic_workspace.base.texts.words import clip
from agentic_workspace.dispatch.approvals import ApprovalStore, Request, decisions, rules
from agentic_workspace.errors import Refusal, io_refusal
from agentic_workspace.features.commands.undo import leftovers
from agentic_workspace.spawn.guard import refuse_under_command
from agentic_workspace.store import Store
from agentic_workspace.store.opening import workspace_at

HELP = {
    "/accept": "[ID] [--always] [--only GLOB] [NOTE]: accept a plan or an approval, by default the newest",
    "/deny": "[ID] [REASON]: deny one",
    "/mode": "[manual|plan|auto]: show or change what a change needs before it runs",
    "/undo": "[ID] [--force]: undo a transaction, by default the newest",
    "/workspace": "[FOLDER]: show or change the project folder",
    "/handoff": "[NEXT STEP]: a short prompt that restarts the work in an empty chat",
}
RECENT_RUNS = 20
_COMMAND = re.compile(rf"[\s\ufeff]*({'|'.join(HELP)})[.,:!]?(?:\s+|$)", re.IGNORECASE)
_WORD = re.compile(r"""\s*(?:"([^"]*)"|'([^']*)'|(\S+))\s*""")
_ACCEPT_OPTIONS = ("--always",), ("--only", "--prefix")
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


class _Typed(NamedTuple):
    rest: str
    session: Caller
    via: str
    lasting: bool


def handle(text: str, session: Caller, *, via: str = "chat", lasting: bool = False) -> Outcome | None:
    """None when `text` is no command of ours. A failure is an Outcome too.

    `/mode` and `/workspace` change `session.source` alone, unless `lasting`: then they change the config.
    """
    if not (found := _COMMAND.match(text)):
        return None
    try:
        return _HANDLERS[found[1].casefold()](_Typed(text[found.end() :].strip(), session, via, lasting))
    except (Refusal, OSError) as error:
        return Outcome(visible(io_refusal(error).message), ok=False)


def open_approvals(source: Source, chat: str | None = None) -> ApprovalStore:
    store = Store(source.root())
    store.check_format()
    return ApprovalStore(store, source.settings(), chat)


def named_id(name: str, rest: str) -> str | None:
    """The id that `/accept` or `/deny` will find in `rest`."""
    return (_split(rest, *_ACCEPT_OPTIONS) if name == "/accept" else _take_id(rest))[0]


def _accept(typed: _Typed) -> Outcome:
    id, options, note = _split(typed.rest, *_ACCEPT_OPTIONS)
    if "--prefix" in options and "--always" not in options:
        raise Refusal("INVALID_INPUT", "--prefix goes with --always.")
    approvals = open_approvals(typed.session.source)
    request = decisions.choose(approvals, id, note)
    rule = rules.rule_for(request, options.get("--prefix", [""])[-1]) if "--always" in options else ""
    request = decisions.accept(approvals, request.id, note, only=options.get("--only", ()), rule=rule, via=typed.via)
    told = wording.accepted(request, run_waiting_for(request, approvals.store))
    return Outcome(_decided(approvals, request, rule), told, go=True, decided=request)


def _decided(approvals: ApprovalStore, request: Request, rule: str = "") -> str:
    lines = [
        f"{request.status.capitalize()} {request.id}: {request.title}",
        decisions.consequences(approvals, request, rule),
    ]
    return "\n".join(map(visible_line, filter(None, lines)))


def run_waiting_for(request: Request, store: Store) -> str:
    with suppress(Refusal, OSError):  # The acceptance is made, whatever is wrong with the runs.
        if not request.is_plan and store.exists("runs"):
            from agentic_workspace.agent.subagents import runs

            return next((run.id for run in runs.recent(store, RECENT_RUNS) if run.waiting == request.id), "")
    return ""


def _deny(typed: _Typed) -> Outcome:
    id, reason = _take_id(typed.rest)
    request = decisions.deny(approvals := open_approvals(typed.session.source), id, reason, via=typed.via)
    return Outcome(_decided(approvals, request), wording.denied(request), go=True, decided=request)


def _mode(typed: _Typed) -> Outcome:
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


def _workspace(typed: _Typed) -> Outcome:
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


def _folder_name(text: str, source: Source) -> str:
    """Takes a path as file managers copy it. A plugin's own working folder means nothing to the user."""
    name = text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text
    if "\0" in name or "\n" in name:
        raise Refusal("INVALID_INPUT", "Give the folder alone, on one line: /workspace FOLDER")
    name = os.path.join(source.load().folder, os.path.expanduser(name))
    if not os.path.isabs(name):
        raise Refusal("INVALID_INPUT", f"Give the whole path of {clip(name)}.")
    return name if os.path.exists(name) else name.replace("\\ ", " ")


def _undo(typed: _Typed) -> Outcome:
    from agentic_workspace.features.edits import history

    id, options, extra = _split(typed.rest, switches=("--force",))
    if extra:
        raise Refusal("INVALID_INPUT", f"Nothing was undone: {clip(extra, 40)!r} is no id. Use: /undo [ID] [--force]")
    refuse_under_command()
    settings, store = typed.session.source.settings(), open_approvals(typed.session.source).store
    leftovers.mend(store, thorough=True)
    result = history.undo(workspace_at(store.root, settings), store, settings, id, force="--force" in options)
    told = f"The user undid a change: {result.summary} Read those files again before you edit them."
    return Outcome(visible("\n".join(filter(None, [*store.notices, result.summary, result.detail]))), told)


def _handoff(typed: _Typed) -> Outcome:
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


_HANDLERS: dict[str, Callable[[_Typed], Outcome]] = {
    "/accept": _accept,
    "/deny": _deny,
    "/mode": _mode,
    "/undo": _undo,
    "/workspace": _workspace,
    "/handoff": _handoff,
}
