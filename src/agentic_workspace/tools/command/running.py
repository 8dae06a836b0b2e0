from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

from agentic_workspace.actions import Aliases, Args, Call, Effect, Result, Unpublished, Verbatim, digest_of
from agentic_workspace.base.settings import Settings
from agentic_workspace.dispatch import Session
from agentic_workspace.files.workspace import Workspace
from agentic_workspace.store import Store
from agentic_workspace.tools.command import tool
from agentic_workspace.tools.command._fields import Command, JobId, Seconds, TailChars, Until

if TYPE_CHECKING:
    from agentic_workspace.features.git.lines import Facts


class Run(Args):
    command: Command = ""
    cwd: Annotated[str, Aliases("workdir", "working_directory", "working_dir", "directory", "dir", "path")] = Field(
        "", description="A folder in the workspace; its top when omitted."
    )
    timeout_seconds: Seconds = 0
    executable: Annotated[str, Aliases("program", "exe", "binary")] = Field("", description="The program, with args.")
    args: Annotated[list[str] | str, Aliases("arguments")] = Field([], description="Arguments, each taken as it is.")
    input: Annotated[str, Verbatim(), Aliases("stdin")] = Field("", max_length=5_000_000, description="Text for stdin.")
    tail_chars: TailChars = 0
    idempotency_key: str = Field("", max_length=200, description="Sent again, it gives the first result.")
    without_undo: Annotated[bool, Unpublished()] = Field(
        False, description="Ask the user to let it change files that are too large to save for undo."
    )
    timeout_ms: Annotated[int, Unpublished()] = Field(0, ge=0, le=10**12)
    background: Annotated[bool, Unpublished(), Aliases("run_in_background", "is_background", "detach")] = False


class Check(Run):
    until: Annotated[Until, Unpublished()] = ""


class Start(Run):
    job_id: JobId = ""
    until: Until = ""


@tool.action(
    "run",
    "Run a command line and wait for it. Files that it changes can be rolled back.",
    {"command": "python src/main.py"},
    aliases=("exec", "execute", "shell", "bash", "run_command", "execute_command", "run_shell_command", "terminal"),
    gated=True,
)
def run(args: Run, workspace: Workspace, store: Store, call: Call, session: Session) -> Result | Effect:
    return _prepare("start" if args.background else "run", args, workspace, store, call, session)


@tool.action(
    "start",
    "Start a server or a watcher in the background.",
    {"command": "python src/main.py"},
    aliases=("spawn", "background", "launch", "serve", "start_process", "start_job"),
    gated=True,
)
def start(args: Start, workspace: Workspace, store: Store, call: Call, session: Session) -> Result | Effect:
    return _prepare("start", args, workspace, store, call, session)


@tool.action(
    "check",
    "Run the project's linters, type checker and tests, or the one given as command, and list the failures.",
    aliases=("test", "tests", "run_tests", "verify", "lint", "typecheck"),
    gated=True,
)
def check(args: Check, workspace: Workspace, store: Store, call: Call, session: Session) -> Result | Effect:
    return _prepare("check", args, workspace, store, call, session)


def _prepare(
    kind: Literal["run", "start", "check"], args: Run, workspace: Workspace, store: Store, call: Call, session: Session
) -> Result | Effect:
    from agentic_workspace.features.commands import (
        calls,
        finding,
        launching,
        project_checks,
        reading,
        requests,
        resolving,
    )
    from agentic_workspace.features.commands.policy.judging import Judge
    from agentic_workspace.features.commands.shell.parsing import Line
    from agentic_workspace.features.commands.shell.script import FOREGROUND_ENDED

    settings, carried, notes = session.command_settings(), session.carried, list[str]()
    leaves_a_job = False
    cwd = reading.folder(workspace, args.cwd, carried)
    has_git = settings.vcs_enabled and "vcs" in (session.scope.tools or ["vcs"])
    judge = Judge(
        workspace, settings, kind, partial(_repository, workspace, settings, call), has_git, carried.variables
    )
    if kind == "check" and not (args.command or args.executable or args.args):
        commands = project_checks.commands(judge, store, cwd, notes)
    else:
        sent, kind = reading.read(args.command, args.executable, args.args, judge, cwd, kind)
        if isinstance(sent, Line) and (result := reading.carry_over(sent, carried, judge, cwd)):
            return result
        leaves_a_job = isinstance(sent, Line) and sent.leaves_a_job
        command = resolving.of_line(judge, sent, cwd) if isinstance(sent, Line) else resolving.plain(judge, sent, cwd)
        is_text = isinstance(args.command, str) and not (args.executable or args.args)
        commands = [command._replace(typed=str(args.command).strip()) if is_text else command]
        # "Check on the server" draws this action, and a second copy of a server never ends.
        if isinstance(args, Check) and (job := finding.serving(store, commands[0].line)):
            return calls.status(store, settings, call, job, args.until, 0, args.tail_chars)
    likely = next(filter(None, (requests.failure_hint(each, judge) for each in commands)), "")
    digest = requests.digest(kind, commands, cwd, args.input, judge)
    if earlier := finding.by_key(store, args.idempotency_key, digest):
        return calls.repeated(store, settings, call, earlier, args.tail_chars)
    asked = args.timeout_seconds or args.timeout_ms / 1000
    seconds = requests.time_limit(kind, asked, session.source.load(), workspace.notes)
    name, until = (args.job_id.strip(), args.until) if isinstance(args, Start) else ("", "")
    if leaves_a_job and kind == "start" and not until:
        until = FOREGROUND_ENDED
    notes += requests.process_notes(commands, judge)
    request = launching.Request(
        kind, commands, cwd, digest, seconds, args.input, name, args.idempotency_key, notes, likely
    )

    def execute() -> Result:
        ready = replace(request, variables=requests.variables(request, judge), without_undo=args.without_undo)
        return calls.execute(store, settings, call, ready, until, args.tail_chars)

    effect = requests.effect(request, judge, execute)
    return _without_undo(effect) if args.without_undo and not effect.reads_only else effect


def _without_undo(effect: Effect) -> Effect:
    preview = f"It may change or delete files that are too large to save, and that cannot be undone.\n{effect.preview}"
    return replace(effect, preview=preview, digest=digest_of(effect.digest, "without undo"), singly=True, argv=())


def _repository(workspace: Workspace, settings: Settings, call: Call) -> "Facts":
    from agentic_workspace.features.git.lines import Facts

    return Facts(workspace, settings, call)
