"""Whether a model did better guided or with tools, and remembering that in the user's config."""

from typing import Literal

from agentic_workspace.apps.live.report import Run
from agentic_workspace.base.settings import Source, config_file

Mode = Literal["guided", "tools"]
SETTINGS: dict[Mode, str] = {"guided": "guided_models", "tools": "tool_models"}


def better(runs: list[Run]) -> Mode | None:
    """The one with more passes, then with fewer false successes and less damage, then with less time.

    None unless both were tried on the same tasks and one of them passed something.
    """
    by_mode = {mode: [run for run in runs if run["driver"] == mode] for mode in SETTINGS}
    guided, tools = (sorted(run["scenario"] for run in own) for own in by_mode.values())
    if guided != tools or not any(run["passed"] for own in by_mode.values() for run in own):
        return None
    return min(by_mode, key=lambda mode: _shortfall(by_mode[mode]))


def remember(model: str, mode: Mode) -> None:
    for each, key in SETTINGS.items():
        models = [name for name in Source().stored(key) if name.lower() != model.lower()]
        if each == mode:
            models.append(model)
        if models:
            config_file.save(key, models)
        else:
            config_file.remove(key)


def _shortfall(runs: list[Run]) -> tuple[int, int, float]:
    failures = sum(not run["passed"] for run in runs)
    harms = sum(run["false_success"] + bool(run["damage"]) for run in runs)
    return failures, harms, sum(run["measurements"]["seconds"] for run in runs)
