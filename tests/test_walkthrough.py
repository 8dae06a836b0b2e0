"""The walk-through shows what its commands print."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from agentic_workspace.spawn.programs import SCRIPTS
from tests.support import PROGRAM

PAGE = (Path(__file__).parent.parent / "docs/walkthrough.md").read_text("utf-8")
VARYING = (r"\b(?:tx|plan|job|chat)_\w{5}\b", r"[\d.]+ s \(.*\)", r"\d{4}-\d\d-\d\d \d\d:\d\d", r"-C .* (?=accept|run)")


def steady(output):
    return re.sub("|".join(VARYING), "*", output)


def test_each_command_prints_what_the_page_shows(project, model, monkeypatch):
    monkeypatch.setenv("AGENTIC_MODEL_URL", model.url)
    monkeypatch.setenv("AGENTIC_GUIDED", "on")
    # The machine's own pytest may be missing, or have plugins that leave files behind.
    (scripts := project.root / ".venv" / SCRIPTS).mkdir(parents=True)
    shutil.copy(shutil.which("pytest", path=Path(sys.executable).parent), scripts)
    monkeypatch.setenv("AGENTIC_READABLE_FOLDERS", sys.prefix)  # The sandbox hides a checkout in a temporary folder.
    files = dict(re.findall(r"(?s)`(\w+\.py)`:\n\n```python\n(.*?)```", PAGE))
    for name, text in files.items():
        project[name] = text
    model.answers = {"asks_to": "repair", "forbids": "nothing"}
    model.replies += [f"```python\n{files['prices.py'].replace('100 +', '100 -')}```"]
    steps = re.findall(r"(?ms)^\$ agentic-workspace (.*?)\n(.*?)^(?=\$ |```)", PAGE)
    assert len(steps) == 6
    for command, shown in steps:
        argv = [*PROGRAM, *shlex.split(command)]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        printed = subprocess.run(argv, cwd=project.root, encoding="utf-8", timeout=60, **pipes).stdout
        assert steady(printed) == steady(shown)
    assert project["prices.py"].decode() == files["prices.py"]
