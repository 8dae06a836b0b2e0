"""What `doctor` says about commands and their sandbox."""

import sys
from pathlib import Path

from agentic_workspace.base.settings import Settings
from agentic_workspace.errors import Finding, user_command
from agentic_workspace.spawn import programs, sandbox, self_check

_TRIED = "A temporary file, a here-document, a pty and a socket work inside, and a forbidden write fails."


def findings(root: Path, settings: Settings) -> list[Finding]:
    if not settings.commands_enabled:
        return [Finding("commands", "note", "Commands are turned off.")]
    folders = programs.project_folders(root, root) + programs.system_folders(root)
    found = [name for name in settings.allowed_executables if programs.find(name, folders)]
    text = f"{len(found)} of the {len(settings.allowed_executables)} allowed programs are installed."
    results = [Finding("commands", "ok" if found else "note", text), _sandbox(root, settings)]
    if any(Path(path).resolve().is_relative_to(root) for path in (sys.prefix, __file__)):
        text = "This server is installed inside the workspace, so a confined command can change it."
        results.append(Finding("sandbox", "note", text, "Install it elsewhere, with uv tool or pipx."))
    return results


def _sandbox(root: Path, settings: Settings) -> Finding:
    if not (reason := sandbox.obstacle(root, settings)):
        if faults := self_check.faults(settings):
            text = f"Inside {sandbox.NAME}, {'; '.join(faults)}."
            return Finding("sandbox", "problem", text, "Please report this. Until it is mended, use manual mode.")
        network = "with" if settings.sandbox_network else "without"
        return Finding("sandbox", "ok", f"Commands are confined by {sandbox.NAME}, {network} the network. {_TRIED}")
    cure = sandbox.cure()
    if settings.sandbox == "off":
        cure = user_command("config", "set", "sandbox", "auto")
    if settings.sandbox == "require":
        return Finding("sandbox", "problem", f"No command can run: the sandbox is required, and {reason}.", cure)
    return Finding("sandbox", "note", f"Commands are not confined: {reason}. They can do all that you can.", cure)
