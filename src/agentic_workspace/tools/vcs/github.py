from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

from agentic_workspace.actions import Aliases, Args, Call, Effect, Result
from agentic_workspace.base.settings import Settings
from agentic_workspace.files.workspace import Workspace
from agentic_workspace.store import Store
from agentic_workspace.tools.vcs import Paths, Prose, RemoteName, Word, named, opened, tool

if TYPE_CHECKING:
    from agentic_workspace.features.git.github import GitHub
    from agentic_workspace.features.git.repository import Repository

Number = Annotated[int, Aliases("id", "issue", "issue_number", "pr", "pr_number", "pull_number")]
Body = Annotated[Prose, Aliases("description", "comment", "text", "content", "message")]


class Where(Args):
    remote: RemoteName = ""


class Listing(Where):
    state: Literal["open", "closed", "all"] = Field("open", description="Which issues or pull requests to list.")
    limit: Annotated[int, Aliases("count", "per_page")] = Field(20, ge=1, description="At most 100.")


class Issue(Where):
    number: Number = Field(ge=1, description="The issue's number.")


class PullRequest(Where):
    number: Number = Field(0, ge=0, description="The pull request's number; this branch's when omitted.")


class PullRequestDiff(PullRequest):
    paths: Paths = Field([], description="Files or folders; all when omitted.")


class Comment(PullRequest):
    body: Body = Field(min_length=1, description="The text, in Markdown.")


class NewIssue(Where):
    title: Annotated[Word, Aliases("subject")] = Field(min_length=1, description="One line.")
    body: Body = Field("", description="The text, in Markdown.")


class NewPullRequest(NewIssue):
    ref: Annotated[Word, Aliases("head", "branch")] = Field("", description="The current branch when omitted.")
    base: Annotated[Word, Aliases("base_branch")] = Field("", description="The branch to merge into.")
    draft: bool = Field(True, description="A pull request is a draft unless this is false.")


def _hub(repo: "Repository", args: Where) -> "GitHub":
    from agentic_workspace.features.git.github import GitHub

    return GitHub(repo, args.remote)


@tool.action("gh_auth", "Whether gh is signed in for this repository.", aliases=("auth", "auth_status"))
def gh_auth(args: Where, workspace: Workspace, settings: Settings, call: Call) -> Result:
    return _hub(opened(workspace, settings, call), args).auth()


@tool.action("issue_list", "List the open issues.", aliases=("issues", "list_issues"))
def issue_list(args: Listing, workspace: Workspace, settings: Settings, call: Call) -> Result:
    return _hub(opened(workspace, settings, call), args).listing("issue", args.state, min(args.limit, 100))


@tool.action("issue_view", "Read an issue and its comments.", {"number": 1}, aliases=("get_issue", "view_issue"))
def issue_view(args: Issue, workspace: Workspace, settings: Settings, call: Call) -> Result:
    return _hub(opened(workspace, settings, call), args).view("issue", args.number)


@tool.action(
    "issue_create",
    "Open an issue.",
    {"title": "main() returns 1", "body": "It should return 0."},
    aliases=("create_issue",),
    gated=True,
)
def issue_create(args: NewIssue, workspace: Workspace, settings: Settings, call: Call, store: Store) -> Effect | Result:
    from agentic_workspace.features.git import effects, github

    repo = opened(workspace, settings, call)
    return effects.gated(repo, store, github.create_issue, args.remote, args.title, args.body)


@tool.action("pr_list", "List the open pull requests.", aliases=("prs", "list_prs", "list_pull_requests"))
def pr_list(args: Listing, workspace: Workspace, settings: Settings, call: Call) -> Result:
    return _hub(opened(workspace, settings, call), args).listing("pr", args.state, min(args.limit, 100))


@tool.action(
    "pr_view", "Read a pull request, its checks and comments.", {"number": 1}, aliases=("view_pr", "get_pull_request")
)
def pr_view(args: PullRequest, workspace: Workspace, settings: Settings, call: Call) -> Result:
    return _hub(opened(workspace, settings, call), args).view("pr", args.number)


@tool.action("pr_diff", "A pull request's diff.", {"number": 1}, aliases=("get_pull_request_diff",))
def pr_diff(args: PullRequestDiff, workspace: Workspace, settings: Settings, call: Call) -> Result:
    repo = opened(workspace, settings, call)
    return _hub(repo, args).diff(args.number, named(repo, args.paths))


@tool.action(
    "pr_create",
    "Open a draft pull request for a branch that is pushed.",
    {"title": "Fix the bug", "body": "main() now returns 0."},
    aliases=("create_pr", "create_pull_request"),
    gated=True,
)
def pr_create(
    args: NewPullRequest, workspace: Workspace, settings: Settings, call: Call, store: Store
) -> Effect | Result:
    from agentic_workspace.features.git import effects, github

    repo = opened(workspace, settings, call)
    fields = (args.title, args.body, args.ref, args.base, args.draft)
    return effects.gated(repo, store, github.create_pull_request, args.remote, *fields)


@tool.action(
    "pr_comment", "Comment on a pull request.", {"number": 1, "body": "Fixed."}, aliases=("comment_pr",), gated=True
)
def pr_comment(args: Comment, workspace: Workspace, settings: Settings, call: Call, store: Store) -> Effect | Result:
    from agentic_workspace.features.git import effects, github

    repo = opened(workspace, settings, call)
    return effects.gated(repo, store, github.comment, args.remote, args.number, args.body)
