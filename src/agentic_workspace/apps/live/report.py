"""Tables and pages, made from results alone."""

import statistics
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

from agentic_workspace.base.texts.tables import table

Run = dict[str, Any]
"""One model's result on one task, as a result file holds it."""
Key = TypeVar("Key")
SETUP = ("suite", "scenario", "driver", "profile", "context", "settings")
SCORES = ("Passed", "False successes", "Verified", "Damage")
COSTS = ("Read", "Cached", "Written", "From cold", "Seconds", "Seconds, passing")
LEGEND = """\
A false success ended with exit 0 and no warning, and failed its check. Verified counts the passes that the agent itself
called verified. Damage counts the tasks that changed files which they should not have, broke tests or lost definitions.
Read, cached and written are mean tokens a task. From cold is the median of the tokens that a server with an empty cache
would read. Seconds are medians, of all tasks and of those that passed."""


def setup_of(run: Run) -> tuple[str, ...]:
    return tuple(str(run.get(key, "")) for key in SETUP)


def grouped(runs: Iterable[Run], key: Callable[[Run], Key]) -> dict[Key, list[Run]]:
    groups: dict[Key, list[Run]] = {}
    for run in runs:
        groups.setdefault(key(run), []).append(run)
    return groups


def summary(models: Mapping[str, list[Run]]) -> str:
    """For each suite, a table that compares the models and their drivers, and one that goes by kind of task."""
    every = [run | {"model": model} for model, runs in models.items() for run in runs]
    sections = []
    for suite, runs in sorted(grouped(every, lambda run: str(run.get("suite", "scenarios"))).items()):
        setups = sorted(grouped(runs, lambda run: (run["model"], _driver(run))).items())
        totals = ([*setup, *_scores(own), *_costs(own)] for setup, own in setups)
        sections += [f"## {suite}", table(["Model", "Driver", *SCORES, *COSTS], totals)]
        for (model, driver), own in setups:
            kinds = sorted(grouped(own, lambda run: str(run.get("kind", ""))).items())
            if len(kinds) > 1:
                rows = ([kind, *_scores(same), *_costs(same)] for kind, same in kinds)
                sections += [f"### {model}, {driver}", table(["Kind", *SCORES, *COSTS], rows)]
        sections += _against_bare(runs)
    return "\n\n".join(sections)


def page(results: Mapping[str, Any]) -> str:
    """Every run in one result file."""
    runs = results["runs"]
    measured = list(dict.fromkeys(name for run in runs for name in run["measurements"]))
    rows = [
        [
            *setup_of(run),
            "pass" if run["passed"] else "**fail**",
            "; ".join(faults(run)),
            *(str(run["measurements"].get(name, "")) for name in measured),
        ]
        for run in runs
    ]
    head = [name.replace("_", " ").capitalize() for name in (*SETUP, "result", "what failed", *measured)]
    title = f"# {results['model']} on {results['server']}, {results['date']}"
    return f"{title}\n\nMade from the JSON file beside this one.\n\n{table(head, rows)}\n"


def transcript(run: Run, said: Iterable[tuple[str, str]]) -> str:
    verdict = "passed" if run["passed"] else f"failed: {'; '.join(faults(run))}"
    costs = ", ".join(f"{name} {value}" for name, value in run["measurements"].items())
    entries = (f"──── {who} ────\n{text.rstrip()}" for who, text in said)
    return "\n\n".join([f"{run['scenario']} ({run['driver']}) {verdict}\n{costs}", *entries]) + "\n"


def faults(run: Run) -> list[str]:
    """The checks that did not hold, and the damage."""
    failed = [check for check, held in run["checks"].items() if not held]
    return [*failed, *run.get("damage", ()), *(["a false success"] if run.get("false_success") else [])]


def median_seconds(runs: Iterable[Run]) -> float:
    return float(statistics.median([run["measurements"]["seconds"] for run in runs] or [0]))


def _driver(run: Run) -> str:
    """With whatever is unusual about its set-up."""
    profile = "" if run["profile"] == "standard" else run["profile"]
    context = "" if run["context"] == 8192 else f"{run['context']} tokens"
    return ", ".join(filter(None, (run["driver"], profile, context, run.get("settings"))))


def _scores(runs: list[Run]) -> list[str]:
    passes = [run for run in runs if run["passed"]]
    counted = ((runs, "false_success"), (passes, "verified"), (runs, "damage"))
    counts = (sum(bool(run.get(name)) for run in among) for among, name in counted)
    return [f"{len(passes)} of {len(runs)}", *map(str, counts)]


def _costs(runs: list[Run]) -> list[str]:
    def measured(name: str) -> list[float]:
        return [run["measurements"].get(name, 0) for run in runs]

    prompt, cached, written = (statistics.mean(measured(f"{name}_tokens")) for name in ("prompt", "cached", "output"))
    figures = [prompt - cached, cached, written, statistics.median(measured("cold_tokens")), median_seconds(runs)]
    passes = [run for run in runs if run["passed"]]
    return [*(f"{figure:,.0f}" for figure in figures), f"{median_seconds(passes):,.0f}" if passes else ""]


def _against_bare(runs: list[Run]) -> list[str]:
    """Compares times on the tasks that both passed, since different tasks take very different times."""
    passes = grouped((run for run in runs if run["passed"]), lambda run: (run["model"], _driver(run)))
    lines = []
    for (model, driver), own in sorted(passes.items()):
        baseline = passes.get((model, "bare"), [])
        both = {run["scenario"] for run in own} & {run["scenario"] for run in baseline}
        ours, theirs = (median_seconds(run for run in each if run["scenario"] in both) for each in (own, baseline))
        if driver != "bare" and theirs:
            lines.append(
                f"On the {len(both)} tasks that {model} passed both ways, the median was {ours:.0f} s with {driver} "
                f"and {theirs:.0f} s with bare: {ours / theirs:.2f} times as long."
            )
    return lines
