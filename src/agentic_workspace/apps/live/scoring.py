"""Puts one model through a list of tasks, and saves each result as soon as it is known."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path

from agentic_workspace.apps.live import runner
from agentic_workspace.apps.live.report import Run
from agentic_workspace.apps.live.results import Results
from agentic_workspace.apps.live.runner import Setup
from agentic_workspace.apps.live.scenarios.base import Scenario
from agentic_workspace.base.settings import Settings, Source
from agentic_workspace.base.texts.text import decode
from agentic_workspace.base.texts.words import some
from agentic_workspace.errors import Refusal
from agentic_workspace.llm import Connection, ModelServer, providers


@dataclass(frozen=True)
class Scoring:
    suite: str
    """With its part, as results name it. Empty for the scenarios."""
    tasks: Mapping[str, Scenario]
    results: Results
    show: Callable[[str, str], None]
    repeat: int = 1
    resume: bool = False

    def play(self, model: Connection, setup: Setup) -> Iterator[Run]:
        """Yields each new run. A task that another process is working on is left to it."""
        model_id = model.model.id
        for name, scenario in self.tasks.items():
            label = self._label(name, model, setup)
            with self.results.claim(model_id, label) as is_ours:
                if not is_ours or (self.resume and len(self.results.runs_like(model_id, label)) >= self.repeat):
                    continue
                runs = []
                for number in range(1, self.repeat + 1):
                    run = label | runner.play(scenario, model, setup, self.show)
                    self.results.save_transcript(model_id, run, run.pop("transcript"), number)
                    runs.append(run)
                    self.results.save(model_id, model.server.kind, runs)
                    yield run

    def saved(self, model: Connection, setup: Setup) -> list[Run]:
        """The results of these tasks, whichever process made them."""
        labels = [self._label(name, model, setup) for name in self.tasks]
        return self.results.runs_like(model.model.id, *labels)

    def _label(self, name: str, model: Connection, setup: Setup) -> Run:
        return {"scenario": name} | ({"suite": self.suite} if self.suite else {}) | setup.described(model)


def chosen(tasks: Mapping[str, Scenario], names: list[str], kinds: list[str], first: int | None) -> dict[str, Scenario]:
    """`names` may hold wildcards. An empty list chooses all."""
    known_kinds = {task.kind for task in tasks.values()} - {""}
    for kind in set(kinds) - known_kinds:
        offer = f"Choose from {', '.join(sorted(known_kinds))}." if known_kinds else "This suite has no kinds."
        raise Refusal("INVALID_INPUT", f"No task is of the kind {kind}. {offer}")
    found: list[str] = []
    for pattern in names or ["*"]:
        matching = [name for name in tasks if fnmatchcase(name.lower(), pattern.lower())]
        if not matching:
            raise Refusal("INVALID_INPUT", f"There is no task {pattern}. Choose from {some(tasks, 50)}.")
        found += [name for name in matching if name not in found and (not kinds or tasks[name].kind in kinds)]
    if not found:
        raise Refusal("INVALID_INPUT", "None of the tasks with these names is of these kinds.")
    return {name: tasks[name] for name in found[:first]}


def connect(model: str, url: str | None, context: int, max_output: int | None, token_file: Path | None) -> Connection:
    """Only the server comes from the user's config. All else has its default, so that results can be compared."""
    provider = providers.chosen(Source(flags={"model_url": url} if url else {}).settings())
    saved = decode(token_file.read_bytes()) if token_file else None
    server = ModelServer(provider.url, saved.text if saved else provider.token)
    found = server.pick(model)
    if server.kind == "lmstudio":
        for other in server.models():
            if other.loaded and other.id != found.id:
                server.unload(other.id)  # It would take memory, and so time, from the model under test.
        found = server.load(found.id, context)
    settings = Settings(context_tokens=context)
    return Connection(server, found, replace(settings, max_output_tokens=max_output or settings.max_output_tokens))
