"""init, staging and commit."""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from agentic_workspace.actions import Call, Effect, Result, digest_of
from agentic_workspace.base.settings import Settings, home
from agentic_workspace.base.texts.words import clip, count
from agentic_workspace.errors import Refusal, hint
from agentic_workspace.features.git import guards, hooks, index, patches, paths, process, refs, status
from agentic_workspace.features.git.describe import branch
from agentic_workspace.features.git.effects import GitChange, refuse_denied
from agentic_workspace.features.git.repository import Repository, joined
from agentic_workspace.features.git.status import PathStatus
from agentic_workspace.files.rules import repository_top
from agentic_workspace.spawn import running

_HOOKS = ("pre-commit", "prepare-commit-msg", "commit-msg", "post-commit")


def init(root: Path, settings: Settings, call: Call) -> Effect | Result:
    if top := repository_top(root):
        where = "a git repository" if top == root else "inside a git repository"
        return Result(f"This folder is already {where} ({branch(root) or 'damaged'}).", data={"created": False})
    refuse_denied(("git", "init"), settings)
    argv = [process.program("git", root), "init", "--quiet"]

    def run() -> Result:
        env = process.own_environment(root, settings)
        process.check(running.run(argv, cwd=root, env=env, timeout=20, cancelled=call.cancelled), "git init")
        return Result(f"Made a git repository, on {branch(root)}.", data={"created": True, "branch": branch(root)})

    return Effect("git", "Make a git repository", f"git init in {root}", digest_of("vcs", "init", root), run)


def add(repo: Repository, names: Sequence[str]) -> GitChange | Result:
    choice = index.choose(repo, names)
    if not (entries := choice.unstaged):
        already = " It is staged already." if choice.entries else ""
        return Result(f"Nothing to stage.{already} {choice.skipped}".strip(), data={"staged": 0})
    chosen = [entry.name for entry in entries]
    contents, patch = preview(repo, entries, chosen)

    def run() -> Result:
        index.stage(repo, entries, partial(repo.write, outcome="Nothing more was staged."))
        remarks = [choice.skipped, guards.commit_warnings(repo, chosen, patch)]
        return Result(f"Staged {paths.files(chosen)}.", " ".join(filter(None, remarks)), data={"staged": len(chosen)})

    return GitChange(("git", "add"), f"Stage {paths.files(chosen)}", patch.preview, contents, run)


def unstage(repo: Repository, names: Sequence[str]) -> GitChange | Result:
    """No working file changes. A conflict stays one."""
    paths.check_known(repo, names, refs.find(repo, "HEAD"))
    chosen = [entry.name for entry in status.read(repo, names, untracked="no").entries if entry.staged not in ".U"]
    if not chosen:
        return Result("Nothing is staged there.", data={"unstaged": 0})
    contents, patch = preview(repo, [], chosen)

    def run() -> Result:
        index.unstage(repo, contents)
        return Result(f"Unstaged {paths.files(chosen)}. No file changed.", data={"unstaged": len(chosen)})

    return GitChange(("git", "restore", "--staged"), f"Unstage {paths.files(chosen)}", patch.preview, contents, run)


def commit(repo: Repository, message: str, names: Sequence[str]) -> GitChange | Result:
    """With `names`, stages and commits exactly those. Without, commits what is staged in the workspace."""
    head, during = refs.head(repo), status.unfinished(repo)
    choice = index.choose(repo, names) if names else index.Choice(status.read(repo, untracked="no").entries, "")
    to_stage = choice.unstaged if names else []
    chosen = list(dict.fromkeys(entry.name for entry in choice.entries if names or entry.staged != "."))
    status.refuse_conflicts([entry.name for entry in choice.entries if entry.staged == "U"])
    contents, patch = preview(repo, to_stage, chosen)
    if not contents and during != "merge":
        return _nothing_to_commit(repo, message, names, choice.skipped)
    others = index.staged(repo).keys() - {repo.prefix + name for name in chosen}
    # git can leave the others out only by taking the chosen files from the working tree.
    partly = not names and any(_differs_on_disk(repo, entry) for entry in choice.entries if entry.staged != ".")
    if others and (partly or during):
        cause = f"a {during} is in progress" if during else "a staged file has been changed again"
        other = f"{count(len(others), 'other file')} would be committed too"
        raise Refusal("NOT_ALLOWED", f"Not committed: {cause}, so {other}. Ask the user to make this commit.")
    warnings = guards.commit_warnings(repo, [name.removeprefix(repo.prefix) for name in contents], patch)

    def run() -> Result:
        index.stage(repo, to_stage, partial(repo.write, outcome="Nothing was committed."))
        meant = {name: change for name, change in index.staged(repo).items() if name in contents}
        output = _commit(repo, message, list(contents) if others else [])
        made = refs.head(repo)
        real = index.changed(repo, head.commit or refs.empty_tree(repo), made.commit)
        by_hooks = [name for name in sorted(meant.keys() | real.keys()) if meant.get(name) != real.get(name)]
        altered = [repo.inside(name) or "a file outside the workspace" for name in by_hooks]
        remark = f"A hook changed what was committed: {paths.listed(altered)}." if altered else ""
        detail = "\n".join(filter(None, [remark, choice.skipped, warnings, output[-500:]]))
        summary = f"Committed {made.commit[:7]} on {made.branch or 'a detached HEAD'} ({patch.totals()})."
        return Result(summary, detail, data={"commit": made.commit, "branch": made.branch, "files": len(real)})

    def shown() -> str:
        scripts = ", ".join(_commit_hooks(repo))
        facts = [f"Commit on {head}", during and f"It goes on with a {during}.", scripts and f"Hooks: {scripts}"]
        return "\n".join([*filter(None, [*facts, warnings]), "", message, "", patch.preview()])

    merging = refs.find(repo, "MERGE_HEAD") if during else ""
    title = f"Commit {count(len(contents), 'file')} on {head}: {clip(message)}"
    programs = hooks.unconfined(repo)
    return GitChange(("git", "commit"), title, shown, (head, message, contents, merging), run, programs=programs)


def amend(repo: Repository, message: str, names: Sequence[str]) -> GitChange:
    """Adds what is staged, and `names`, to the last commit. Without `message` it keeps its own."""
    head, parent = refs.head(repo), refs.commit(repo, "HEAD")
    if guards.is_pushed(repo, parent):
        raise Refusal("NOT_ALLOWED", "The last commit has been pushed, so others may have it. Make a new commit.")
    if any(repo.inside(name) is None for name in index.staged(repo)):
        raise Refusal("NOT_ALLOWED", "Files outside the workspace are staged. Ask the user to amend this commit.")
    to_stage = index.choose(repo, names).unstaged if names else []
    chosen = [*(entry.name for entry in to_stage), *(name.removeprefix(repo.prefix) for name in index.staged(repo))]
    contents, patch = preview(repo, to_stage, chosen)

    def run() -> Result:
        index.stage(repo, to_stage, partial(repo.write, outcome="Nothing was amended."))
        wording = ["--cleanup=whitespace", "--file=-"] if message else ["--no-edit"]
        repo.write("commit", "--quiet", "--amend", *wording, input=message.encode(), outcome="Nothing was amended.")
        made = refs.head(repo).commit
        return Result(f"Amended: {parent[:7]} is now {made[:7]} ({patch.totals()}).", data={"commit": made})

    def shown() -> str:
        return "\n".join([f"Amend {parent[:10]} on {head}", "", message or "The message stays.", "", patch.preview()])

    words, title = ("git", "commit", "--amend"), f"Amend the last commit on {head}"
    return GitChange(words, title, shown, (head, message, contents), run, programs=hooks.unconfined(repo))


def preview(
    repo: Repository, to_stage: Sequence[PathStatus], chosen: Sequence[str]
) -> tuple[dict[str, str], patches.Patch]:
    """The hashes and the diff that `chosen` would have in the index, once `to_stage` is staged."""
    wanted = set(chosen)
    with index.trial(repo, to_stage) as env:
        contents = {name: change for name, change in index.staged(repo, env).items() if repo.inside(name) in wanted}
        # A long list of names would not fit on a command line.
        specs = [paths.literal(name) for name in contents] if 0 < len(contents) <= 50 else paths.specs(repo, [])
        patch = patches.diff(repo, "--cached", specs=specs, env=env)
    return contents, patch._replace(files=[file for file in patch.files if file.name in wanted])


def _commit(repo: Repository, message: str, only: Sequence[str]) -> str:
    with home.scratch("commit-") as folder:
        listing = Path(folder, "paths")
        listing.write_bytes(joined([paths.literal(name) for name in only]))
        options = ["--only", f"--pathspec-from-file={listing}", "--pathspec-file-nul"] if only else []
        done = repo.write(
            *("commit", "--quiet", "--cleanup=whitespace", "--file=-", *options),
            input=message.encode(errors="replace"),
            outcome="Nothing was committed; the files stay staged.",
            code="NOT_ALLOWED" if _commit_hooks(repo) else "IO_ERROR",
        )
    return process.said(done)


def _commit_hooks(repo: Repository) -> list[str]:
    return [hook.name for hook in hooks.installed(repo) if hook.name in _HOOKS]


def _nothing_to_commit(repo: Repository, message: str, names: Sequence[str], skipped: str) -> Result:
    if not names and (changed := [entry.name for entry in index.choose(repo, []).entries]):
        way = hint("vcs", "commit", message=message if len(message) < 200 else ..., paths=["."])
        raise Refusal("INVALID_INPUT", f"Nothing is staged. To commit {clip(paths.files(changed), 200)}, send: {way}")
    return Result(f"Nothing was committed, since nothing has changed. {skipped}".strip(), data={"commit": None})


def _differs_on_disk(repo: Repository, entry: PathStatus) -> bool:
    return entry.unstaged != "." or (entry.staged == "D" and os.path.lexists(repo.root / entry.name))
