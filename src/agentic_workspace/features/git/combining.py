"""merge, rebase, cherry-pick and revert, and going on with one or giving it up."""

from typing import Literal

from agentic_workspace.actions import Result
from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal, hint
from agentic_workspace.features.git import (
    branches,
    guards,
    hooks,
    index,
    patches,
    paths,
    process,
    refs,
    restoring,
    status,
)
from agentic_workspace.features.git.effects import GitChange
from agentic_workspace.features.git.repository import Repository
from agentic_workspace.spawn.running import Finished

Verb = Literal["merge", "rebase", "cherry-pick", "revert"]
_OPTIONS = {
    "merge": ["--no-edit", "--no-overwrite-ignore"],
    "rebase": ["--no-fork-point"],
    "cherry-pick": [],
    "revert": ["--no-edit"],
}
_PLAIN = {"merge.autoStash": "false", "rebase.autoStash": "false", "rebase.updateRefs": "false"}
MAX_COMMITS_SHOWN = 50


def combine(repo: Repository, verb: Verb, ref: str) -> GitChange:
    during, word = status.unfinished(repo), ref.removeprefix("--")
    if word in ("continue", "abort") and (during or not refs.find(repo, ref)):
        if during != verb:
            raise Refusal("INVALID_INPUT", f"No {verb} is in progress.{during and f' A {during} is.'}")
        return _go_on(repo, verb) if word == "continue" else _give_up(repo, verb)
    if during:
        raise Refusal("BUSY", f"A {during} is in progress. Finish it first: its ref is then continue or abort.")
    if not ref:
        raise Refusal("INVALID_INPUT", f"ref is missing. Send: {hint('vcs', _action(verb), ref=...)}")
    return _begin(repo, verb, ref)


def _begin(repo: Repository, verb: Verb, ref: str) -> GitChange:
    head, commit = refs.head(repo), refs.commit(repo, ref)
    guards.refuse_overwriting(repo, verb, commit)
    titles = {"merge": f"Merge {clip(ref)} into {head}", "rebase": f"Rebase {head} onto {clip(ref)}"}
    title = titles.get(verb, f"{verb.capitalize()} {commit[:7]} on {head}")

    def run() -> Result:
        message = ["--message", f"Merge {clip(ref)}"] if verb == "merge" else []
        return _outcome(repo, verb, head.commit, repo.attempt(verb, *_OPTIONS[verb], *message, commit, config=_PLAIN))

    def preview() -> str:
        if verb in ("cherry-pick", "revert"):
            return f"{title}.\n{patches.diff(repo, *guards.span(repo, verb, commit)).preview()}"
        base = repo.line("merge-base", head.commit, commit) or refs.empty_tree(repo)
        coming = refs.subjects(repo, commit, "--not", base, most=MAX_COMMITS_SHOWN)
        return "\n".join([f"{title}. It brings:", *coming, patches.diff(repo, base, commit).preview()])

    programs = hooks.unconfined(repo)
    return GitChange(("git", verb, ref), title, preview, (head, commit), run, programs=programs)


def _go_on(repo: Repository, verb: Verb) -> GitChange:
    guards.refuse_planted_commands(repo)
    status.refuse_conflicts(status.conflicts(repo))
    head = refs.head(repo)

    def run() -> Result:
        warnings = guards.commit_warnings(repo, [], patches.diff(repo, guards.MARKER_OPTION, "--cached"))
        result = _outcome(repo, verb, head.commit, repo.attempt(verb, "--continue", config=_PLAIN))
        result.detail = warnings
        return result

    def preview() -> str:
        return patches.diff(repo, "--cached").preview()

    words, state = ("git", verb, "--continue"), (head, index.staged(repo))
    return GitChange(words, f"Go on with the {verb}", preview, state, run, programs=hooks.unconfined(repo))


def _give_up(repo: Repository, verb: Verb) -> GitChange:
    """git keeps nothing of the conflicts that were resolved so far, so a transaction does."""
    names = [entry.name for entry in status.read(repo, untracked="no").entries if not entry.submodule]
    kept, title = restoring.Kept(repo, names), f"Give up the {verb}"

    def run() -> Result:
        with kept.recorded(title):
            repo.write(verb, "--abort")
        said = f"Gave up the {verb}; on {refs.head(repo)}. The files as they were are in {kept.id}."
        return Result(said, data={"transactionId": kept.id})

    def preview() -> str:
        return f"These changes are taken back:\n{patches.diff(repo, 'HEAD').preview()}"

    return GitChange(("git", verb, "--abort"), title, preview, kept.before, run)


def _outcome(repo: Repository, verb: Verb, before: str, done: Finished) -> Result:
    if done.exit_code and (conflicts := status.conflicts(repo)):
        go_on = hint("vcs", _action(verb), ref="continue")
        way = f"Edit out the conflict markers and add those files. Then: {go_on}\nTo give up, ref is abort."
        return Result(
            f"The {verb} stopped at conflicts in {paths.files(conflicts)}.", more=way, data={"conflicts": True}
        )
    process.check(done, f"git {verb}")
    head = refs.head(repo)
    summary = (
        f"{verb.capitalize()} done: {head} is at {head.commit[:7]}; {branches.differing(repo, before, head.commit)}."
    )
    return Result(summary, data={"commit": head.commit, "branch": head.branch or None})


def _action(verb: Verb) -> str:
    return verb.replace("-", "_")
