from typing import Annotated

from pydantic import Field

from agentic_workspace.actions import Aliases, Args, Call, Result
from agentic_workspace.base.settings import Settings
from agentic_workspace.errors import Refusal, hint
from agentic_workspace.files.workspace import Workspace
from agentic_workspace.store import Store
from agentic_workspace.tools.vcs import Paths, Ref, named, opened, tool


class Status(Args):
    paths: Paths = Field([], description="Files or folders; the whole workspace when omitted.")


class Show(Status):
    ref: Ref = Field("", description="A branch, tag or commit. diff and log take a..b too, and show takes ref:path.")


class Diff(Show):
    staged: Annotated[bool, Aliases("cached")] = Field(False, description="What the next commit holds.")


class Log(Show):
    limit: Annotated[int, Aliases("max_count", "count", "n", "number")] = Field(10, ge=1, description="At most 200.")
    offset: Annotated[int, Aliases("skip")] = Field(0, ge=0, le=100_000, description="Commits to skip.")


class Blame(Show):
    start_line: Annotated[int, Aliases("line", "start")] = Field(1, ge=1, le=10**9, description="blame's first line.")
    end_line: Annotated[int, Aliases("end")] = Field(0, ge=0, le=10**9, description="blame's last line.")


@tool.action("status", "The branch, and what is staged, changed or untracked.", aliases=("git_status",), polls=True)
def status(args: Status, workspace: Workspace, settings: Settings, call: Call, store: Store) -> Result:
    from agentic_workspace.features.git import running, status, submodules

    if (news := running.news(store, call)) and news.data["status"] == "running":
        return news
    repo = opened(workspace, settings, call)
    names = named(repo, args.paths)
    result = status.report(repo, names, submodules.within(repo, names))
    if news:
        news.detail = "\n".join(filter(None, [news.detail, result.summary, result.detail]))
        news.data |= result.data
    return news or result


@tool.action("diff", "Unstaged changes, staged ones, or those since ref.", aliases=("git_diff", "git_diff_unstaged"))
def diff(args: Diff, workspace: Workspace, settings: Settings, call: Call) -> Result:
    from agentic_workspace.features.git import history

    repo = opened(workspace, settings, call)
    return history.diff(repo, named(repo, args.paths), args.ref, args.staged)


@tool.action("log", "The newest commits, one line each.", aliases=("git_log", "history", "commits"))
def log(args: Log, workspace: Workspace, settings: Settings, call: Call) -> Result:
    from agentic_workspace.features.git import history

    repo = opened(workspace, settings, call)
    ranged = "limit" in args.model_fields_set
    return history.log(repo, named(repo, args.paths), args.ref, min(args.limit, 200), args.offset, ranged)


@tool.action("show", "One commit with its diff, or a file as it was (ref is HEAD~1:a.txt).", aliases=("git_show",))
def show(args: Show, workspace: Workspace, settings: Settings, call: Call) -> Result:
    from agentic_workspace.features.git import history

    repo = opened(workspace, settings, call)
    return history.show(repo, named(repo, args.paths), args.ref)


@tool.action(
    "blame",
    "The commit that last changed each line of one file. a.txt:10-40 gives a range.",
    {"paths": ["src/main.py"]},
    aliases=("git_blame", "annotate"),
)
def blame(args: Blame, workspace: Workspace, settings: Settings, call: Call) -> Result:
    from agentic_workspace.features.git import history

    if len(args.paths) != 1:
        raise Refusal("INVALID_INPUT", f"blame takes one file. Send: {hint('vcs', 'blame', paths=[...])}")
    return history.blame(opened(workspace, settings, call), args.paths[0], args.ref, args.start_line, args.end_line)
