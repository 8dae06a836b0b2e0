from typing import TYPE_CHECKING, Annotated

from pydantic import AfterValidator, Field

from agentic_workspace.actions import Aliases, Call, Tool
from agentic_workspace.base.settings import Settings
from agentic_workspace.files.workspace import Workspace

if TYPE_CHECKING:
    from agentic_workspace.features.git.repository import Repository

tool = Tool(
    "vcs",
    "Git and GitHub. commit takes message and paths. branch with ref makes one. stash with message saves, with ref "
    "restores.",
    {"paths": "", "ref": "", "message": "", "title": "", "body": "", "number": "", "staged": ""},
    order=(
        *("status", "diff", "log", "show", "blame", "init", "add", "commit", "checkout", "branch", "stash"),
        *("merge", "rebase", "cherry_pick", "revert", "tag", "amend", "fetch", "pull"),
        *("push", "gh_auth", "issue_list", "issue_view", "issue_create", "pr_list", "pr_view", "pr_diff", "pr_create"),
    ),
    switches=("vcs_enabled", "commands_enabled"),
    open_world=True,
)


def _plain(text: str) -> str:
    if any(letter == "\0" or "\ud800" <= letter <= "\udfff" for letter in text):
        raise ValueError("it holds a NUL or half of a character")
    return text.strip()


Word = Annotated[str, Field(max_length=1000), AfterValidator(_plain)]
Prose = Annotated[str, Field(max_length=60_000), AfterValidator(_plain)]
Paths = Annotated[
    list[str], Field(max_length=200), Aliases("path", "files", "file", "file_path", "filename", "pathspec")
]
Ref = Annotated[Word, Aliases("revision", "rev", "commit", "branch", "branch_name", "name", "target", "sha", "hash")]
RemoteName = Annotated[Word, Field(description="One of the repository's remotes; the branch's own when omitted.")]


def opened(workspace: Workspace, settings: Settings, call: Call) -> "Repository":
    from agentic_workspace.features.git.repository import Repository

    return Repository(workspace, settings, call)


def named(repo: "Repository", raw: list[str]) -> list[str]:
    from agentic_workspace.features.git.paths import name_of

    return list(dict.fromkeys(name_of(repo, each) for each in raw if each.strip()))
