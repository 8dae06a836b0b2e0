from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from agentic_workspace.actions import Aliases, Args, Call, Effect, Result, Tool, Verbatim
from agentic_workspace.agent.subagents.runs import Isolation, Run, RunKind, Runs, recent
from agentic_workspace.base.settings import Settings
from agentic_workspace.base.texts.words import count
from agentic_workspace.dispatch import Session
from agentic_workspace.errors import Refusal, hint
from agentic_workspace.store import Store

if TYPE_CHECKING:
    from agentic_workspace.agent.subagents.control import Control

tool = Tool(
    "agent",
    "Hand a large, self-contained task to a sub-agent with its own context. Do small tasks yourself.",
    {"task": "", "kind": "", "run_id": ""},
    switches=("agents_enabled",),
    open_world=True,
)
MAX_TASK_CHARS = 20_000
Task = Annotated[str, Verbatim(), Aliases("prompt", "goal", "message", "text", "instructions", "objective", "query")]
RunId = Annotated[str, Aliases("id", "agent_id", "run", "task_id")]
Kinds = Aliases("type", "subagent_type", "agent_type", code="coding", coder="coding", explore="research")


class Start(Args):
    task: Task = Field(max_length=MAX_TASK_CHARS, description="The whole task: the sub-agent sees nothing else.")
    kind: Annotated[RunKind, Kinds] = Field("general", description="coding has no web; research makes no edits.")
    commit_edits: Annotated[bool, Aliases("apply_edits", "auto_commit")] = Field(
        True, description="false leaves its edits planned. true allows no more than the mode does."
    )
    isolation: Annotated[Isolation, Aliases(none="off", false="off", true="worktree", git="worktree")] = Field(
        "off", description="worktree: work on a copy, and hand back one planned transaction."
    )
    check: Annotated[str, Aliases("check_command", "test_command", "verify")] = Field(
        "", max_length=2000, description="A command that must pass."
    )


class Which(Args):
    run_id: RunId = Field("", description="The newest run when omitted.")


class Resume(Which):
    task: Task = Field("", max_length=MAX_TASK_CHARS, description="Further instructions.")


class Tell(Which):
    task: Task = Field(max_length=MAX_TASK_CHARS, description="The message.")


@tool.action(
    "run",
    "Start a sub-agent. If it takes long, it goes on in the background.",
    {"task": "Add a test for src/main.py", "kind": "coding"},
    aliases=("start", "spawn", "create", "delegate", "launch"),
    gated=True,
)
def run(args: Start, store: Store, settings: Settings, call: Call, session: Session) -> Effect:
    wanted = Run("", _text(args.task, "run"), args.kind, args.commit_edits, args.isolation, args.check)
    return _control(store, settings, call, session).start(wanted)


@tool.action("resume", "Go on with a run that stopped or was interrupted.", aliases=("continue", "retry"), gated=True)
def resume(args: Resume, store: Store, settings: Settings, call: Call, session: Session) -> Result | Effect:
    return _control(store, settings, call, session).go_on(args.run_id, args.task.strip())


@tool.action(
    "message",
    "Tell a run something more. One that has stopped goes on.",
    {"task": "Also cover the empty case"},
    aliases=("send", "tell", "steer", "reply", "send_message"),
    gated=True,
)
def message(args: Tell, store: Store, settings: Settings, call: Call, session: Session) -> Result | Effect:
    return _control(store, settings, call, session).go_on(args.run_id, _text(args.task, "message"))


@tool.action(
    "status", "How a run stands, and its answer.", aliases=("show", "get", "poll", "wait", "result"), polls=True
)
def status(args: Which, store: Store, settings: Settings, call: Call, session: Session) -> Result:
    from agentic_workspace.agent.subagents import report

    control = _control(store, settings, call, session)
    # A small model that is answered early tends to claim success, so it is held for as long as the client allows.
    seconds = call.remaining() if settings.tool_profile == "simple" else report.STATUS_SECONDS
    return report.status(control.wait(control.runs.catalog.pick(args.run_id), seconds), store)


@tool.action("cancel", "Stop a run. What it has done is kept.", aliases=("stop", "kill", "abort"), writes=True)
def cancel(args: Which, store: Store, settings: Settings, call: Call, session: Session) -> Result:
    return _control(store, settings, call, session).cancel(args.run_id)


@tool.action("history", "Each step of a run, a line each.", aliases=("log", "transcript", "steps"))
def history(args: Which, store: Store) -> Result:
    from agentic_workspace.agent.subagents import report

    runs = Runs(store)
    return report.history(runs.get(args.run_id), runs)


@tool.action("list", "List the 20 newest runs.", aliases=("runs", "ls"))
def list_runs(args: Args, store: Store) -> Result:
    lines = [each.line() for each in recent(store, 20)]
    return Result(f"{count(len(lines), 'run')}, newest first." if lines else "No runs yet.", "\n".join(lines))


def _text(task: str, action: str) -> str:
    if not task.strip():
        raise Refusal("INVALID_INPUT", f"task is empty. Call: {hint('agent', action, task=...)}")
    return task.strip()


def _control(store: Store, settings: Settings, call: Call, session: Session) -> "Control":
    from agentic_workspace.agent.subagents.control import Control

    return Control(Runs(store), settings, call, session.child)
