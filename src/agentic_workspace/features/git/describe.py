"""What can be told of a repository from its own small files, without starting git."""

from pathlib import Path

from agentic_workspace.base.texts import small_files
from agentic_workspace.base.texts.display import sendable
from agentic_workspace.files.rules import git_folder, repository_top

MAX_HEAD_CHARS = 4096


def branch(root: Path) -> str:
    """The branch that is checked out, `detached at <commit>`, or nothing outside a repository."""
    if (top := repository_top(root)) is None:
        return ""
    head = sendable(small_files.read(git_folder(top) / "HEAD", MAX_HEAD_CHARS)).partition("\n")[0].strip()
    if head.startswith("ref:"):
        name = head.removeprefix("ref:").strip().removeprefix("refs/heads/")
        # A repository in the reftable format keeps only this placeholder in HEAD.
        return "(see git status)" if name == ".invalid" else name
    return f"detached at {head[:7]}" if len(head) in (40, 64) else ""
