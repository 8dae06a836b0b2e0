"""What `doctor` says about the project's tests."""

from pathlib import Path

from agentic_workspace.base.settings import Settings
from agentic_workspace.errors import Finding, command_line, user_command
from agentic_workspace.features.commands.checks import detection
from agentic_workspace.features.commands.checks.toolchains.toolchain import Suite, Words
from agentic_workspace.spawn import programs


def findings(root: Path, settings: Settings) -> list[Finding]:
    if settings.test_command:
        return [Finding("tests", "ok", f"{settings.test_command} (your test_command)")]
    found = [_finding(suite) for suite in detection.nearby(root, root) if suite.tests]
    return found or [Finding("tests", "note", "No tests were found, so no change can be verified.", _cure(root))]


def _finding(suite: Suite) -> Finding:
    root = suite.folder.root
    words = next((words for words in suite.tests if _is_installed(suite, words)), None)
    if not words:
        missing = f"{suite.toolchain.title}: `{command_line(suite.tests[0])}` cannot run, since it is not installed."
        return Finding("tests", "note", missing, _cure(root))
    python = programs.virtualenv(root, suite.folder.path) if "py" in suite.toolchain.extensions else None
    environment = f" (in {python})" if python else ""
    return Finding("tests", "ok", f"{detection.line_for(suite, [*suite.build, words])}{environment}")


def _is_installed(suite: Suite, words: Words) -> bool:
    root, place = suite.folder.root, suite.folder.path
    folders = [str(place), *programs.project_folders(root, place), *programs.system_folders(root, place)]
    names = ["python", "python3", "py"] if words[0] == "python" else words[:1]
    return any(programs.find(name, folders) for name in names)


def _cure(root: Path) -> str:
    return user_command("-C", str(root), "config", "set", "test_command", "COMMAND", "--here")
