"""Asks the model for code, and turns what it sends into an edit."""

from collections.abc import Callable
from pathlib import PurePosixPath

from agentic_workspace.agent.guided import blocks, prompts
from agentic_workspace.agent.guided.progress import Operation
from agentic_workspace.agent.guided.work import GuidedWork
from agentic_workspace.agent.suspects.sources import Sources
from agentic_workspace.features.search import overview
from agentic_workspace.features.syntax.check import new_error
from agentic_workspace.files.diffs import common_ends
from agentic_workspace.llm import tokens

WHOLE_FILE_LINES = 80
"""A small model rewrites a file up to this size well, and a longer one badly."""
MAX_SHOWN_LINES = 150
MAX_RULES_TOKENS = 400


class Unusable(Exception):
    """Why a reply gives no edit."""


class Unchanged(Unusable):
    def __init__(self) -> None:
        super().__init__("it changes nothing")


def fits(work: GuidedWork, lines: list[str], most: int) -> bool:
    """The context must hold it twice: as shown, and as written."""
    return len(lines) <= most and tokens.estimate("\n".join(lines)) <= work.asker.model.context // 4


def system_of(work: GuidedWork, file: str) -> str:
    """With the user's standing instructions, and those of the nearest package that `file` is in."""
    workspace = work.bench.workspace()
    guides = (overview.guide(workspace, f"{folder}/")[1] for folder in PurePosixPath(file).parents[:-1])
    rules = work.rules, next(filter(None, guides), "")
    return prompts.joined(prompts.SYSTEM, *(tokens.shorten(each, MAX_RULES_TOKENS) for each in rules))


def request_of(work: GuidedWork) -> str:
    progress, room = work.progress, work.asker.model.context // 5
    return prompts.joined(progress.background, tokens.shorten(progress.request, room))


def new_text(work: GuidedWork, prompt: str, file: str, old: str | None, merge: Callable[[str], str]) -> str:
    """`merge` makes the file's text from one block, or raises `Unusable`. `old` is None for a new file."""

    def vetted(code: str) -> str:
        if (new := merge(code)) == old or not new.strip():
            raise Unchanged
        if error := new_error(file, old, new):
            raise Unusable(f"it has a syntax error: {error.message}")
        return new

    def usable(code: str) -> bool:
        try:
            return bool(vetted(code))
        except Unusable:
            return False

    others = [name for name in work.progress.files if name != file and f"{name}\n" not in (old or "")]
    answer = work.asker.text(prompt, system_of(work, file), enough=blocks.until(file, usable, others))
    if found := blocks.found(file, answer.text, others):
        return vetted(next(filter(usable, found), found[-1]))
    if answer.finish == "length":
        raise Unusable("it repeats itself" if answer.looped else "it was cut off by the context or max_output_tokens")
    raise Unusable("it holds no code block")


def operation(sources: Sources, file: str, old: str | None, new: str) -> Operation:
    """The hash refuses it if the user has saved the file meanwhile."""
    if old is None:
        return {"action": "create", "path": file, "content": new}
    known = {"path": file, "expected_sha256": sources.sha256(file)}
    before, after = old.removesuffix("\n").split("\n"), new.removesuffix("\n").split("\n")
    if len(before) <= MAX_SHOWN_LINES:
        return {"action": "rewrite", **known, "content": new}
    head, tail = common_ends(before, after)
    content = "".join(f"{line}\n" for line in after[head : len(after) - tail])
    return {"action": "splice", **known, "start_line": head + 1, "end_line": len(before) - tail, "content": content}
