"""Tasks that nobody here wrote. Each suite has a part to tune on and a part to score, and they share no task."""

from pathlib import Path

from live.scenarios.base import Scenario
from live.suites import humanevalpack, planted
from live.suites.base import PARTS, Part

SUITES = ("bugs", "writing", "planted")


def load(suite: str, part: Part, file: Path | None) -> dict[str, Scenario]:
    """The tasks by name, in their fixed order. `file` is HumanEvalPack's, which `planted` does not need."""
    if suite == "planted":
        return planted.tasks(part)
    make = humanevalpack.bug if suite == "bugs" else humanevalpack.writing
    return {problem.task_id: make(problem) for problem in humanevalpack.problems(file, part)}


__all__ = ["PARTS", "SUITES", "Part", "load"]
