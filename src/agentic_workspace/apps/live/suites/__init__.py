"""The sets of tasks that a model can be measured on."""

from collections.abc import Iterable
from pathlib import Path

from agentic_workspace.apps.live.scenarios import SCENARIOS
from agentic_workspace.apps.live.scenarios.base import Scenario
from agentic_workspace.apps.live.suites import editeval, humanevalpack, planted
from agentic_workspace.apps.live.suites.everyday import playing
from agentic_workspace.apps.live.suites.parts import Part


def load(suite: str, part: Part, file: Path | None) -> dict[str, Scenario]:
    """The tasks by name, in their fixed order. `file` holds the tasks of a public set."""
    match suite:
        case "scenarios":
            return SCENARIOS
        case "quick" | "everyday":
            return playing.scenarios(suite, part)
        case "planted":
            return planted.tasks(part)
        case "edits":
            return editeval.tasks(file, part)
        case "bugs":
            return humanevalpack.bugs(file, part)
        case _:
            return humanevalpack.writing(file, part)


def title(suite: str, part: Part, names: Iterable[str]) -> str:
    """How results name a suite. HumanEvalPack is Python unless its title says otherwise."""
    if suite == "scenarios":
        return ""
    if suite == "quick":
        return suite
    language = next(iter(names)).partition("/")[0]
    if suite in ("bugs", "writing") and language != "Python":
        return f"{suite} in {language}, {part}"
    return f"{suite}, {part}"
