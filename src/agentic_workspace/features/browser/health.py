"""What `doctor` says of the browser. It starts nothing."""

from pathlib import Path

from agentic_workspace.base.settings import Settings
from agentic_workspace.errors import Finding, Refusal, setting_cure
from agentic_workspace.features.browser import programs


def findings(root: Path, settings: Settings) -> list[Finding]:
    try:
        program = programs.executable(root, settings)
    except Refusal as refusal:
        if settings.browser_enabled:
            return [Finding("browser", "problem", refusal.cause, refusal.cure)]
        return [Finding("browser", "note", f"Off. {refusal.cause}", refusal.cure)]
    if settings.browser_enabled:
        return [Finding("browser", "ok", f"On, with {program}.")]
    return [Finding("browser", "note", f"Off; it would use {program}.", setting_cure("browser_enabled", "on"))]
