from typing import Annotated

from pydantic import Field

from agentic_workspace.actions import Aliases, Args, Call, Effect, Result
from agentic_workspace.base.settings import Settings
from agentic_workspace.errors import Refusal, hint
from agentic_workspace.files.workspace import Workspace
from agentic_workspace.store import Store
from agentic_workspace.tools.vcs import Paths, Prose, Ref, RemoteName, Word, named, opened, tool

Message = Annotated[Prose, Aliases("msg", "m", "commit_message")]


class Add(Args):
    paths: Paths = Field([], description="Files or folders; the whole workspace when omitted.")
    all: bool = Field(False, description="The same as paths of the whole workspace.")


class Commit(Add):
    message: Message = Field("", description="The commit's message.")
    title: Annotated[Word, Aliases("subject")] = Field("", description="Stands in for message.")
    body: Prose = Field("", description="More lines for the message.")

    @property
    def text(self) -> str:
        return "\n\n".join(dict.fromkeys(filter(None, [self.message or self.title, self.body])))


class Checkout(Args):
    ref: Ref = Field("", description="A branch, tag or commit. A new name makes a branch at HEAD.")
    paths: Paths = Field([], description="Restore only these files, and stay on this branch.")
    create: Annotated[bool, Aliases("new", "create_branch")] = Field(False, description="ref is a new branch.")
    staged: Annotated[bool, Aliases("cached", "unstage")] = Field(False, description="Only unstage the paths.")


class Branch(Args):
    ref: Ref = Field("", description="The new branch's name. Without one, the branches are listed.")
    base: Annotated[Word, Aliases("base_branch", "start_point")] = Field("", description="Where a branch starts.")
    delete: bool = Field(False, description="Delete the branch, or drop the stash.")
    force: bool = Field(False, description="Also when that loses commits.")


class Stash(Args):
    message: Message = Field("", description="Put the changes aside under this name.")
    ref: Annotated[Word, Aliases("name", "index", "stash")] = Field("", description="The stash to bring back.")
    paths: Paths = Field([], description="Only these, untracked files included.")
    delete: bool = Field(False, description="Delete the branch, or drop the stash.")


class Pull(Args):
    ref: Ref = Field("", description="The branch; the current one when omitted.")
    remote: RemoteName = ""


class Push(Pull):
    force: bool = Field(False, description="Replace the remote's commits, as they were at the last fetch.")


@tool.action("init", "Make a git repository here.", aliases=("git_init",), gated=True)
def init(args: Args, workspace: Workspace, settings: Settings, call: Call) -> Effect | Result:
    from agentic_workspace.features.git import commits

    return commits.init(workspace.root, settings, call)


@tool.action("add", "Stage files for the next commit.", {"paths": ["."]}, aliases=("stage", "git_add"), gated=True)
def add(args: Add, workspace: Workspace, settings: Settings, call: Call, store: Store) -> Effect | Result:
    from agentic_workspace.features.git import commits, effects

    repo = opened(workspace, settings, call)
    return effects.gated(repo, store, commits.add, named(repo, args.paths))


@tool.action(
    "commit",
    "Commit what is staged or, with paths, stage and commit just those.",
    {"message": "Fix the bug", "paths": ["."]},
    aliases=("git_commit",),
    gated=True,
)
def commit(args: Commit, workspace: Workspace, settings: Settings, call: Call, store: Store) -> Effect | Result:
    from agentic_workspace.features.git import effects, submodules

    if not (message := args.text):
        raise Refusal("INVALID_INPUT", f"message is missing. Send: {hint('vcs', 'commit', message=...)}")
    repo = opened(workspace, settings, call)
    names = named(repo, args.paths) or (["."] if args.all else [])
    return effects.gated(repo, store, submodules.commit, message, names)


@tool.action("amend", "Add what is staged, or paths, to the last commit. message replaces its own.", gated=True)
def amend(args: Commit, workspace: Workspace, settings: Settings, call: Call, store: Store) -> Effect | Result:
    from agentic_workspace.features.git import commits, effects

    repo = opened(workspace, settings, call)
    names = named(repo, args.paths) or (["."] if args.all else [])
    return effects.gated(repo, store, commits.amend, args.text, names)


@tool.action(
    "checkout",
    "Go to a branch or commit or, with paths, put files back as they were. With staged, only unstage them.",
    {"ref": "main"},
    aliases=("switch", "git_checkout"),
    gated=True,
)
def checkout(args: Checkout, workspace: Workspace, settings: Settings, call: Call, store: Store) -> Effect | Result:
    from agentic_workspace.features.git import branches, commits, effects, restoring

    repo = opened(workspace, settings, call)
    if args.staged and args.ref in ("", "HEAD"):
        return effects.gated(repo, store, commits.unstage, named(repo, args.paths))
    if args.staged and args.paths:
        raise Refusal("INVALID_INPUT", "staged only unstages, and ref would overwrite the files. Send one of the two.")
    if not args.create and (names := named(repo, args.paths)):
        return effects.gated(repo, store, restoring.restore, args.ref, names)
    if not args.ref:
        raise Refusal("INVALID_INPUT", f"ref is missing. See the branches: {hint('vcs', 'branch')}")
    return effects.gated(repo, store, branches.create if args.create else branches.checkout, args.ref)


@tool.action(
    "branch",
    "List the branches or, with ref, make one and switch to it.",
    {"ref": "fix-login"},
    aliases=("branches", "create_branch", "git_branch", "git_create_branch"),
    gated=True,
)
def branch(args: Branch, workspace: Workspace, settings: Settings, call: Call, store: Store) -> Effect | Result:
    from agentic_workspace.features.git import branches, effects

    repo = opened(workspace, settings, call)
    if not args.ref and args.delete:
        raise Refusal("INVALID_INPUT", f"ref is missing. See the branches: {hint('vcs', 'branch')}")
    if not args.ref:
        return branches.listing(repo)
    if args.delete:
        return effects.gated(repo, store, branches.delete, args.ref, args.force)
    return effects.gated(repo, store, branches.create, args.ref, args.base)


@tool.action(
    "stash",
    "List the stashes. With message, put changes aside; with ref, bring a stash back.",
    {"message": "Half-done work"},
    aliases=("git_stash",),
    gated=True,
)
def stash(args: Stash, workspace: Workspace, settings: Settings, call: Call, store: Store) -> Effect | Result:
    from agentic_workspace.features.git import effects, stashes

    repo = opened(workspace, settings, call)
    # Models send git's own subcommand as the ref, or as the message.
    verb, _, which = (args.ref or (args.message if args.message in ("pop", "apply", "list") else "")).partition(" ")
    if verb not in ("push", "save", "list", "pop", "apply", "drop"):
        verb, which = "pop" if args.ref else "push" if args.message or args.paths else "list", args.ref
    # Beside a verb, the message tells which stash: passing over it would take or drop the newest instead.
    which = which or (args.message if args.message != verb else "")
    if args.delete or verb == "drop":
        return effects.gated(repo, store, stashes.drop, which)
    if verb in ("pop", "apply"):
        return effects.gated(repo, store, stashes.restore, which, verb == "apply")
    if verb == "list":
        return stashes.listing(repo)
    return effects.gated(repo, store, stashes.push, args.message or which or "Work", named(repo, args.paths))


@tool.action("fetch", "Get the remote's new commits. No file changes.", aliases=("git_fetch",), gated=True)
def fetch(args: Pull, workspace: Workspace, settings: Settings, call: Call, store: Store) -> Effect | Result:
    from agentic_workspace.features.git import effects, syncing

    repo = opened(workspace, settings, call)
    return effects.gated(repo, store, syncing.fetch, args.ref, args.remote)


@tool.action("pull", "Fetch the branch from its remote, and fast-forward to it.", aliases=("git_pull",), gated=True)
def pull(args: Pull, workspace: Workspace, settings: Settings, call: Call, store: Store) -> Effect | Result:
    from agentic_workspace.features.git import effects, syncing

    repo = opened(workspace, settings, call)
    return effects.gated(repo, store, syncing.pull, args.ref, args.remote)


@tool.action("push", "Publish one branch or tag to a remote.", aliases=("git_push",), gated=True)
def push(args: Push, workspace: Workspace, settings: Settings, call: Call, store: Store) -> Effect | Result:
    from agentic_workspace.features.git import effects, syncing

    repo = opened(workspace, settings, call)
    return effects.gated(repo, store, syncing.push, args.ref, args.remote, args.force)
