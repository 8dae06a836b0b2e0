"""The folder of results. Several processes may work in one at the same time."""

import json
import platform
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import date
from pathlib import Path
from typing import Any

import filelock

from agentic_workspace import __version__
from agentic_workspace.apps.live import report
from agentic_workspace.apps.live.report import Run
from agentic_workspace.base.system import sharing
from agentic_workspace.errors import Refusal


class Results:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.report = folder / "report.md"
        self.transcripts = folder / "transcripts"

    def files(self) -> dict[Path, dict[str, Any]]:
        """Each holds one model's runs of one day. The oldest come first."""
        found = {}
        for path in sorted(self.folder.glob("????-??-??-*.json")):
            try:
                found[path] = json.loads(path.read_bytes())
            except ValueError:
                raise Refusal("INVALID_INPUT", f"{path} is damaged. Move it away, or give another --out.") from None
        return found

    def latest(self) -> dict[str, list[Run]]:
        """By model, the newest runs of each task and set-up."""
        models: dict[str, list[Run]] = {}
        for results in self.files().values():
            models[results["model"]] = updated(models.get(results["model"], []), results["runs"])
        return models

    def runs_like(self, model: str, *runs: Run) -> list[Run]:
        """The saved runs that have the task and set-up of one of `runs`."""
        wanted = {report.setup_of(run) for run in runs}
        return [run for run in self.latest().get(model, []) if report.setup_of(run) in wanted]

    @contextmanager
    def claim(self, model: str, run: Run) -> Iterator[bool]:
        """False while another process works on the same task. A claim ends with its process, however that ends."""
        with ExitStack() as stack:
            lock = self._lock(_slug(model, *report.setup_of(run)))
            with suppress(filelock.Timeout):
                stack.enter_context(lock.acquire(blocking=False))
            yield lock.is_locked

    def save(self, model: str, server: str, runs: list[Run]) -> None:
        """Replaces today's runs of the same task and set-up, all of them, and makes the pages again."""
        today = date.today()
        path = self.folder / f"{today}-{_slug(model)}.json"
        with self._lock("saving"):
            earlier = self.files().get(path, {"runs": []})["runs"]
            results = {"date": str(today), "model": model, "server": server, "runs": updated(earlier, runs)}
            _write(path, json.dumps(results, indent=1) + "\n")
            _write(path.with_suffix(".md"), report.page(results))
            machine = f"{platform.system()} {platform.machine()}"
            title = f"# Models measured with agentic-workspace {__version__}\n\nOn {machine}, last on {today}."
            _write(self.report, f"{title}\n\n{report.summary(self.latest())}\n\n{report.LEGEND}\n")

    def save_transcript(self, model: str, run: Run, said: list[tuple[str, str]], number: int) -> None:
        """`number` counts the repeats of a task."""
        suite, task, *setup = report.setup_of(run)
        name = _slug(task) if number == 1 else _slug(task, str(number))
        _write(self.transcripts / _slug(model, suite, *setup) / f"{name}.txt", report.transcript(run, said))

    def _lock(self, name: str) -> filelock.BaseFileLock:
        (self.folder / ".locks").mkdir(parents=True, exist_ok=True)
        return filelock.FileLock(self.folder / ".locks" / name)


def updated(earlier: list[Run], runs: list[Run]) -> list[Run]:
    replaced = {report.setup_of(run) for run in runs}
    return sorted([run for run in earlier if report.setup_of(run) not in replaced] + runs, key=report.setup_of)


def _slug(*words: str) -> str:
    return re.sub(r"[^\w.]+", "-", " ".join(words)).strip("-.").lower()


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{path.name}.new")
    draft.write_bytes(text.encode(errors="replace"))
    sharing.replace(draft, path)
