"""tag."""

from agentic_workspace.actions import Result
from agentic_workspace.base.texts.words import clip, count
from agentic_workspace.errors import Refusal
from agentic_workspace.features.git import hooks, paths, refs
from agentic_workspace.features.git.effects import GitChange
from agentic_workspace.features.git.repository import Repository

MOST_LISTED = 40


def listing(repo: Repository) -> Result:
    names = repo.line("for-each-ref", "--sort=-creatordate", "--format=%(refname:strip=2)", "refs/tags").split()
    summary = f"{count(len(names), 'tag')}, newest first." if names else "No tags."
    return Result(summary, paths.listed(names, MOST_LISTED), data={"tags": len(names)})


def create(repo: Repository, name: str, base: str, message: str) -> GitChange:
    if not refs.is_branch_name(repo, name):
        raise Refusal("INVALID_INPUT", f"{clip(name)!r} cannot name a tag. Use a name such as v1.2.0.")
    if refs.branch_commit(repo, name, "refs/tags"):
        raise Refusal("ALREADY_EXISTS", f"The tag {name} exists.")
    commit = refs.commit(repo, base or "HEAD")
    title = f"Tag {commit[:7]} as {name}"

    def run() -> Result:
        repo.write("tag", *(["--annotate", "--file=-"] if message else []), name, commit, input=message.encode())
        return Result(f"Tagged {commit[:7]} as {name}.", data={"tag": name, "commit": commit})

    programs = hooks.unconfined(repo)
    return GitChange(
        ("git", "tag", name), title, lambda: f"{title}\n{message}", (commit, message), run, programs=programs
    )


def delete(repo: Repository, name: str) -> GitChange:
    if not (commit := refs.branch_commit(repo, name, "refs/tags")):
        raise Refusal("NOT_FOUND", f"There is no tag {clip(name)}.")
    title = f"Delete the tag {name} at {commit[:10]}"

    def run() -> Result:
        repo.write("tag", "--delete", name)
        return Result(f"Deleted the tag {name}. It was at {commit[:10]}.", data={"commit": commit})

    return GitChange(("git", "tag", "-d", name), title, lambda: title, commit, run, f"delete the tag {name}")
