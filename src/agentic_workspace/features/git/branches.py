"""branch and checkout."""

import os
import re

from agentic_workspace.actions import Result
from agentic_workspace.base.texts.words import clip, count, nearest
from agentic_workspace.errors import Refusal, hint
from agentic_workspace.features.git import guards, index, patches, paths, process, refs, remotes
from agentic_workspace.features.git.effects import GitChange
from agentic_workspace.features.git.repository import Repository, text

MOST_LISTED = 40


def listing(repo: Repository) -> Result:
    head = refs.head(repo)
    format = "--format=%(refname)%00%(objectname:short) %(upstream:track) %(subject)"
    output = repo.read("for-each-ref", "--sort=-committerdate", format, "refs/heads", "refs/remotes").stdout
    rows = {name: about for name, _, about in (row.partition("\0") for row in text(output).split("\n"))}
    local = [name.removeprefix("refs/heads/") for name in rows if name.startswith("refs/heads/")]
    remote = [name.split("/", 2)[2] for name in rows if name.startswith("refs/remotes/") and name[-5:] != "/HEAD"]
    lines = [f"{'* ' if name == head.branch else ''}{name} {clip(rows[f'refs/heads/{name}'], 60)}" for name in local]
    if len(lines) > MOST_LISTED:
        lines = [*lines[:MOST_LISTED], f"and {len(lines) - MOST_LISTED:,} older ones"]
    lines += [f"Remote: {paths.listed(remote, 20)}"] if remote else []
    summary = f"On {head}; {count(len(local), 'branch', 'branches') if local else 'no commits yet'}."
    return Result(summary, "\n".join(lines), data={"branch": head.branch or None, "branches": len(local)})


def create(repo: Repository, name: str, base: str = "") -> GitChange | Result:
    """At HEAD it also switches to the new branch, since that changes no file."""
    head = refs.head(repo)
    if name == head.branch:
        return Result(f"Already on {name}.", data={"branch": name})
    if not refs.is_branch_name(repo, name):
        raise Refusal("INVALID_INPUT", f"{clip(name)!r} cannot name a branch. Use a name such as fix-login.")
    if refs.branch_commit(repo, name):
        raise Refusal("ALREADY_EXISTS", f"The branch {name} exists. To go to it: {hint('vcs', 'checkout', ref=name)}")
    start = refs.commit(repo, base) if base else head.commit
    switches = start == head.commit

    def run() -> Result:
        if not switches:
            repo.write("branch", "--no-track", name, start)
            return Result(f"Made the branch {name} at {start[:7]}; still on {head}.", data={"branch": head.branch})
        remark = _switch(repo, name, ["--no-track", "--create", name])
        return Result(f"Made the new branch {name}, and switched to it.", remark, data={"branch": name})

    title = f"Make the branch {name} at {start[:7] or 'the start'}{' and switch to it' if switches else ''}"
    return GitChange(("git", "branch", name), title, lambda: f"{title}. No file changes.", (head, start), run)


def delete(repo: Repository, name: str, force: bool) -> GitChange:
    if not (commit := refs.branch_commit(repo, name)):
        raise refs.unknown(repo, name)
    if name == refs.head(repo).branch:
        raise Refusal("INVALID_INPUT", f"{name} is checked out, so it cannot be deleted. Go to another branch first.")
    lost = guards.commits_only_on(repo, commit, [name], most=50)

    def run() -> Result:
        if lost and not force:
            way = "Merge it first. Only if the user wants them lost, send force."
            raise Refusal("NOT_ALLOWED", f"{name} has commits that no other branch has. {way}")
        repo.write("branch", "--delete", "--force", name)
        return Result(f"Deleted the branch {name}. It was at {commit[:10]}.", data={"commit": commit})

    preview = "\n".join([f"Delete {name} at {commit[:10]}. Commits that only it has:", *(lost or ["none"])])
    words = ("git", "branch", "-D" if force else "-d", name)
    destructive = f"delete the branch {name}" if lost else ""
    return GitChange(words, f"Delete the branch {name}", lambda: preview, (commit, lost), run, destructive)


def checkout(repo: Repository, ref: str) -> GitChange | Result:
    head = refs.head(repo)
    if ref == "-":
        ref = repo.line("rev-parse", "--abbrev-ref", "@{-1}") or ref
    if ref in (head.branch, "HEAD"):
        return Result(f"Already on {head}.", data={"branch": head.branch or None})
    branch, options, commit = _destination(repo, ref)
    if not commit:
        return create(repo, ref)
    start, target = head.commit or refs.empty_tree(repo), branch or f"a detached HEAD at {commit[:7]}"

    def run() -> Result:
        left = [] if head.branch else refs.subjects(repo, start, "--not", commit, "--branches", "--tags", most=1)
        remarks = [_switch(repo, branch or commit, options), *(f"No branch has the commit {line}" for line in left)]
        summary = f"Now on {target}; {differing(repo, start, commit)}."
        return Result(summary, "\n".join(filter(None, remarks)), data={"branch": branch or None, "commit": commit})

    def preview() -> str:
        return f"Go from {head} to {target}. Uncommitted work is kept.\n{patches.diff(repo, start, commit).preview()}"

    words = ("git", "checkout", ref)
    destructive = "leave commits that no branch has" if guards.would_strand_commits(repo) else ""
    return GitChange(words, f"Check out {target}", preview, (head, commit), run, destructive)


def differing(repo: Repository, before: str, after: str) -> str:
    names = [name for changed in index.changed(repo, before, after) if (name := repo.inside(changed))]
    return f"changed {paths.files(names)}" if names else "no file in the workspace changed"


def _destination(repo: Repository, ref: str) -> tuple[str, list[str], str]:
    """The branch to be on, the words for `git switch`, and the commit. No commit means that `ref` is a new name."""
    if commit := refs.branch_commit(repo, ref):
        return ref, ["--no-guess", ref], commit
    for remote in remotes.names(repo):
        name = ref.removeprefix(f"{remote}/")
        if (commit := refs.branch_commit(repo, name, f"refs/remotes/{remote}")) and not refs.branch_commit(repo, name):
            return name, ["--track", "--create", name, f"refs/remotes/{remote}/{name}"], commit
    if commit := refs.find(repo, ref):
        return "", ["--detach", commit], commit
    # What looks like a slip is refused, and does not become a branch.
    usual = ref in ("main", "master") or ref.partition("/")[0] in remotes.names(repo)
    slip = usual or re.fullmatch(r"[0-9a-f]{6,}|v?\d+\.[\d.]+", ref) or nearest(ref, refs.branches(repo), cutoff=0.75)
    if slip or not refs.is_branch_name(repo, ref) or os.path.lexists(repo.root / ref):
        raise refs.unknown(repo, ref)
    return ref, [], ""


def _switch(repo: Repository, wanted: str, options: list[str]) -> str:
    """Gives what the hook said. git reports a failing post-checkout hook as its own failure, after it has switched."""
    done = repo.attempt("switch", "--quiet", "--no-overwrite-ignore", *options)
    if done.exit_code and not done.stopped and wanted == ((now := refs.head(repo)).branch or now.commit):
        return f"The post-checkout hook failed:\n{process.said(done)}"
    return process.said(process.check(done, "git switch"))[-500:]
