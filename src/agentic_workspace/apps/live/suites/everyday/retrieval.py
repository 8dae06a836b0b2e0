"""Scores the agent's search for the right code, which needs no model."""

import tempfile
from pathlib import Path

from agentic_workspace.agent.retrieval import retrieve
from agentic_workspace.agent.suspects.ranking import Spot
from agentic_workspace.agent.suspects.sources import Sources
from agentic_workspace.apps.live.stage import Excerpt, Stage
from agentic_workspace.apps.live.suites.everyday import tasks
from agentic_workspace.apps.live.suites.everyday.tasks import Project, Task
from agentic_workspace.apps.live.suites.parts import Part
from agentic_workspace.base.settings import Settings
from agentic_workspace.base.texts.tables import table
from agentic_workspace.store.opening import workspace_at

TOP = 5
MAX_EXTRA_LINES = 60
"""A large class holds the right method, but finding it is not finding the method."""


def scored(suite: str, part: Part, names: list[str], cache: Path) -> str:
    """A table by kind. Only the tuning part's misses are named, so that nobody tunes on the others."""
    known = tasks.load(suite, part)
    hits: dict[str, list[bool]] = {}
    misses = []
    for name in names:
        project, task = known[name]
        if task.code:
            is_hit, found = _search(project, task, cache)
            hits.setdefault(task.kind, []).append(is_hit)
            if not is_hit and part == "tuning":
                misses.append(f"{name}: wanted {' or '.join(task.code)}; found {'; '.join(found)}")
    hits["all"] = [is_hit for own in hits.values() for is_hit in own]
    rows = ([kind, f"{sum(own)} of {len(own)}"] for kind, own in hits.items())
    return "\n".join([*misses, table(["Kind", f"Right code in the top {TOP}"], rows)])


def _search(project: Project, task: Task, cache: Path) -> tuple[bool, list[str]]:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as base, Stage(Path(base), {}, cache) as stage:
        tasks.set_up(project, task, stage)
        sources = Sources(workspace_at(stage.root, Settings()))
        found = retrieve(sources, "\n".join([*task.earlier, task.request]))[:TOP]
        wanted = tasks.right_code(task, stage)
    return any(_shows(spot, right) for spot in found for right in wanted), [spot.label() for spot in found]


def _shows(spot: Spot, right: Excerpt) -> bool:
    middle = (right.first + right.last) // 2
    overlaps = spot.first <= middle <= spot.last or right.first <= spot.first <= spot.last <= right.last
    extra_lines = (spot.last - spot.first) - (right.last - right.first)
    return spot.file == right.file and overlaps and extra_lines <= MAX_EXTRA_LINES
