"""fetch, pull and push."""

import re

from agentic_workspace.actions import Result
from agentic_workspace.base.texts.words import clip, count
from agentic_workspace.errors import Refusal, hint
from agentic_workspace.features.git import branches, guards, hooks, patches, paths, process, refs, remotes
from agentic_workspace.features.git.effects import GitChange
from agentic_workspace.features.git.repository import Repository, text

MAX_COMMITS_SHOWN = 200


def fetch(repo: Repository, ref: str, remote_name: str) -> GitChange:
    remote = remotes.choose(repo, _split(repo, remote_name, ref)[0], refs.head(repo).branch)
    remotes.check_not_ours(repo, remote)

    def run() -> Result:
        spec = f"+refs/heads/*:refs/remotes/{remote.name}/*"
        done = repo.write("fetch", "--no-recurse-submodules", "--no-prune", "--refmap=", remote.name, spec)
        return Result(f"Fetched from {remote.name}. No file or branch of yours changed.", process.said(done)[-800:])

    title, programs = f"Fetch from {remote}", hooks.unconfined(repo)
    return GitChange(("git", "fetch", remote.name), title, lambda: title, remote, run, programs=programs)


def pull(repo: Repository, ref: str, remote_name: str) -> GitChange:
    if not (head := refs.head(repo)).branch:
        raise Refusal("INVALID_INPUT", f"HEAD is detached, so no branch can move. See: {hint('vcs', 'branch')}")
    remote_name, ref = _split(repo, remote_name, ref)
    remote = remotes.choose(repo, remote_name, head.branch)
    remotes.check_not_ours(repo, remote)
    tracked = repo.config.get(f"branch.{head.branch}.merge", "").removeprefix("refs/heads/")
    source = ref or (repo.config.get(f"branch.{head.branch}.remote") == remote.name and tracked) or head.branch
    if not refs.is_branch_name(repo, source):
        raise Refusal("INVALID_INPUT", f"{clip(source)!r} is no branch's name. Send: {hint('vcs', 'pull', ref=...)}")
    theirs = f"{remote.name}/{source}"

    def run() -> Result:
        spec = f"+refs/heads/{source}:refs/remotes/{theirs}"
        repo.write("fetch", "--quiet", "--no-recurse-submodules", "--no-prune", remote.name, spec)
        commit = refs.commit(repo, f"refs/remotes/{theirs}")
        ahead, behind = _count(repo, head.commit, commit), _count(repo, commit, head.commit)
        if not behind:
            return Result(f"{head} already has all of {theirs}.", data={"commits": 0})
        if ahead:
            sides = f"{head} has {count(ahead, 'commit')} of its own and {theirs} has {behind:,}"
            raise Refusal("STALE", f"Not pulled: {sides}. pull only fast-forwards. Merge {theirs}, or rebase.")
        if refs.head(repo) != head:
            raise Refusal("STALE", f"HEAD moved during the fetch, so nothing was merged. See: {hint('vcs', 'status')}")
        guards.refuse_overwriting(repo, "pull", commit)
        # The branch's own options could ask for a squash or a merge commit.
        plain = {f"branch.{head.branch}.mergeOptions": ""} if "=" not in head.branch else {}
        options = ("--ff-only", "--quiet", "--no-overwrite-ignore")
        done = repo.attempt("merge", *options, commit, config=plain | {"merge.autoStash": "false"})
        process.check(done, "git merge", "Nothing was pulled.")
        changed = branches.differing(repo, head.commit or refs.empty_tree(repo), commit)
        summary = f"Pulled {count(behind, 'commit')} from {theirs} into {head}; {changed}."
        return Result(summary, process.said(done)[-500:], data={"commits": behind, "commit": commit})

    preview = f"Fetch {source} from {remote}, and fast-forward {head} to it. Uncommitted work is kept."
    words = ("git", "pull", remote.name, source)
    title = f"Pull {theirs} into {head}"
    return GitChange(words, title, lambda: preview, (head, remote), run, programs=hooks.unconfined(repo))


def push(repo: Repository, ref: str, remote_name: str, force: bool) -> GitChange:
    """Sends one commit, by its hash, to the branch or tag of the same name."""
    remote_name, ref = _split(repo, remote_name, ref)
    name, target, commit = _source(repo, ref)
    remote = remotes.choose(repo, remote_name, name, pushing=True)
    remotes.check_not_ours(repo, remote)
    is_branch = target.startswith("refs/heads/")
    known = refs.branch_commit(repo, name, f"refs/remotes/{remote.name}") if is_branch else ""
    sent = [commit, "--not", known or f"--remotes={remote.name}"]
    number = int(repo.line("rev-list", "--count", *sent, "--") or 0)

    def run() -> Result:
        options = ["--porcelain", "--no-follow-tags", "--recurse-submodules=no"]
        # Forcing replaces only what the preview listed: the push fails if someone has pushed since.
        options += [f"--force-with-lease={target}:{known}"] if force else []
        one_ref = {f"remote.{remote.name}.mirror": "false"}
        done = repo.attempt("push", *options, remote.name, f"{commit}:{target}", config=one_ref)
        if b"\t[rejected]" in done.stdout:
            message = f"Not pushed: {remote.name} has commits on {name} that are not here."
            raise Refusal("STALE", f"{message} Get them first: {hint('vcs', 'pull')}")
        process.check(done, "git push", "" if remote.urls[1:] else "Nothing was pushed.", "NOT_ALLOWED")
        if is_branch and f"branch.{name}.remote" not in repo.config:
            repo.attempt("branch", "--quiet", f"--set-upstream-to=refs/remotes/{remote.name}/{name}", name)
        same = b"\n=\t" in done.stdout and not remote.urls[1:]
        summary = f"Pushed {name} at {commit[:7]} to {remote.name} ({count(number, 'new commit')})."
        data = {"commit": commit, "remote": remote.name, "ref": target, "commits": 0 if same else number}
        said = process.said(done._replace(stdout=b""))[-500:]
        return Result(f"{remote.name} already has {name} at {commit[:7]}." if same else summary, said, data=data)

    def preview() -> str:
        lines = [f"Push {target} at {commit[:10]} to {remote}.", f"{count(number, 'new commit')}, by the last fetch."]
        if force and known and (lost := refs.subjects(repo, known, "--not", commit, most=MAX_COMMITS_SHOWN)):
            lines += ["These commits are REMOVED from the remote:", *lost]
        return "\n".join([*lines, outgoing(repo, sent, number)])

    words = ("git", "push", *(["--force"] if force else []), remote.name, name)
    title = f"{'Force-push' if force else 'Push'} {name} ({count(number, 'commit')}) to {remote}"
    destructive = f"force-push {name}, replacing what {remote.name} has" if force else ""
    state = (remote, target, commit, known)
    return GitChange(words, title, preview, state, run, destructive, publishes=True, programs=hooks.unconfined(repo))


def outgoing(repo: Repository, revisions: list[str], number: int) -> str:
    """Each commit with its own diff: a secret that a later commit removes is published all the same."""
    options = (*patches.PATCH, "--cc", "--root", "--no-notes", f"--max-count={MAX_COMMITS_SHOWN}")
    done = repo.read("log", *options, "--format=medium", "--no-decorate", *revisions, "--")
    parts = []
    # git indents a message and marks each line of a hunk, so only a commit's own first line starts like this.
    for entry in re.split(rb"(?m)^commit ", done.stdout)[1:]:
        message = text(entry.partition(b"\ndiff --")[0]).strip()
        parts.append(
            f"\ncommit {message}\n{patches.parse(repo, done._replace(stdout=entry, truncated=False)).preview()}"
        )
    body = "\n".join(parts)
    if number > len(parts) or done.truncated or len(body) > patches.MAX_PREVIEW_CHARS:
        body = f"{body[: patches.MAX_PREVIEW_CHARS]}\nThere is more, which is NOT shown."
    names = repo.whole("log", "-z", "--name-only", "--format=", "--no-renames", "--root", *revisions, "--")
    secret = sorted(filter(repo.workspace.is_secret, filter(None, map(repo.inside, set(names)))))
    return (f"Warning: they hold secret files: {paths.listed(secret, 20)}.\n" if secret else "") + body


def _count(repo: Repository, commit: str, other: str) -> int:
    """How many commits `commit` has that `other` has not."""
    return int(repo.read("rev-list", "--count", commit, "--not", *filter(None, [other]), "--").stdout) if commit else 0


def _split(repo: Repository, remote: str, ref: str) -> tuple[str, str]:
    """`ref` can name the remote too: `origin`, `origin main` or `origin/main`."""
    for name in remotes.names(repo):
        starts = ref == name or ref.startswith((f"{name} ", f"{name}/"))
        if starts and remote in ("", name) and not refs.branch_commit(repo, ref):
            return name, ref[len(name) + 1 :].strip()
    return remote, ref


def _source(repo: Repository, ref: str) -> tuple[str, str, str]:
    """The short name, the full name and the object to send."""
    if ref in ("", "HEAD") and not (ref := refs.head(repo).branch):
        way = hint("vcs", "branch", ref=...)
        raise Refusal("INVALID_INPUT", f"HEAD is detached, so there is no branch to push. Make one: {way}")
    if not refs.is_branch_name(repo, ref):
        raise Refusal("INVALID_INPUT", f"ref takes the name of one branch or tag. Send: {hint('vcs', 'push', ref=...)}")
    for full in (f"refs/heads/{ref}", f"refs/tags/{ref}"):
        if found := repo.line("rev-parse", "--verify", "--quiet", full):
            return ref, full, found
    raise refs.unknown(repo, ref)
