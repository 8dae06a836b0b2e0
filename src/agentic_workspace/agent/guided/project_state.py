"""The state of the project around a chore. The model sees it first, and we compare it afterwards."""

import json
from contextlib import suppress
from dataclasses import dataclass, field

from agentic_workspace.actions import Call
from agentic_workspace.agent import prompt
from agentic_workspace.agent.guided.work import Work, recorded
from agentic_workspace.base.texts.words import clip, some
from agentic_workspace.errors import Refusal
from agentic_workspace.features.search import overview

TREE_CHARS = 260


@dataclass(frozen=True)
class State:
    layout: str
    tests: str
    scripts: list[str]
    is_repository: bool = False
    branch: str = ""
    refs: dict[str, str] = field(default_factory=dict)
    """The commit of each branch, tag and stash, by its full name."""
    changed: dict[str, str] = field(default_factory=dict)
    """Git's two letters for each file with uncommitted changes."""

    def describe(self) -> str:
        branches = [name.removeprefix("refs/heads/") for name in self.refs if name.startswith("refs/heads/")]
        facts = {
            "Test command": self.tests,
            "npm scripts": some(self.scripts, 10),
            "Git branch": self.branch,
            "Other branches": some([name for name in branches if name != self.branch], 6),
            "Changed files": some([name for name, letters in self.changed.items() if "?" not in letters], 6),
            "Untracked files": some([name for name, letters in self.changed.items() if "?" in letters], 6),
        }
        return "\n".join([self.layout, *(f"{title}: {value}" for title, value in facts.items() if value)])

    def since(self, before: "State") -> str:
        """What has changed, in sentences."""
        names = self.changed.keys() | before.changed.keys()
        effects = {
            "Created": [_short(name) for name in self.refs if name not in before.refs],
            "Deleted": [_short(name) for name in before.refs if name not in self.refs],
            "Moved": [_short(name) for name, commit in self.refs.items() if before.refs.get(name, commit) != commit],
            "Now on branch": [self.branch] if self.branch != before.branch else [],
            "Git's status changed for": sorted(n for n in names if self.changed.get(n) != before.changed.get(n)),
        }
        return " ".join(f"{what} {some(names)}." for what, names in effects.items() if names)


def _short(ref: str) -> str:
    return ref.replace("refs/heads/", "branch ").replace("refs/tags/", "tag ").replace("refs/stash", "the stash")


@recorded
def read(work: Work) -> State:
    from agentic_workspace.features.git import status
    from agentic_workspace.features.git.repository import Repository

    workspace = work.bench.workspace()
    layout = "\n".join(overview.tree(overview.survey(workspace).folders, TREE_CHARS))
    plain = (
        layout,
        prompt.test_command(workspace.root, work.settings.test_command),
        _scripts(work.sources().text("package.json")),
    )
    with suppress(Refusal):
        git = Repository(workspace, work.settings, Call(cancelled=work.asker.cancelled))
        found = status.read(git)
        changed = {entry.name: entry.staged + entry.unstaged for entry in found.entries}
        listed = git.line("for-each-ref", "--count=2000", "--format=%(refname) %(objectname)")
        refs = dict(line.split(" ", 1) for line in listed.splitlines())
        return State(*plain, True, found.branch.get("head", ""), refs, changed)
    return State(*plain)


def _scripts(package: str) -> list[str]:
    try:
        return [clip(str(name), 40) for name in json.loads(package)["scripts"]]
    except (ValueError, KeyError, TypeError):
        return []
