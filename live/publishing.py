"""The table of models in docs/compatibility.md, made from the result files alone."""

import statistics
from pathlib import Path

from agentic_workspace.apps.live.report import Run, grouped
from agentic_workspace.apps.live.results import Results, updated
from agentic_workspace.base.texts.tables import table
from scripts.pages import replace_block

RESULTS = Path(__file__).resolve().parent / "results"
PAGE = RESULTS.parent.parent / "docs/compatibility.md"
HEAD = ("Model", "Server", "Tasks", "Driver", "Profile", "Context")
TOTALS = ("Passed", "Tokens in, a task", "Tokens out", "Seconds")


def update_page() -> None:
    replace_block(PAGE, "models", models(RESULTS))


def models(folder: Path) -> str:
    """For each model, set-up and task, the runs of the latest day. A suite's tasks make one row."""
    latest: dict[tuple[str, ...], list[Run]] = {}
    pages: dict[tuple[str, ...], str] = {}
    for path, results in Results(folder).files().items():
        for row, runs in grouped(results["runs"], _row).items():
            key = results["model"], results["server"], *row
            latest[key] = updated(latest.get(key, []), runs)
            pages[key] = path.stem
    rows = [
        [f"[{key[0]}](../live/results/{pages[key]}.md)", *key[1:], *_totals(runs)]
        for key, runs in sorted(latest.items())
    ]
    return table([*HEAD, *TOTALS], rows)


def _row(run: Run) -> tuple[str, ...]:
    return run.get("suite") or run["scenario"], run["driver"], run["profile"], str(run["context"])


def _totals(runs: list[Run]) -> list[str]:
    measured = ("prompt_tokens", "output_tokens", "seconds")
    means = (statistics.mean(run["measurements"].get(name, 0) for run in runs) for name in measured)
    return [f"{sum(run['passed'] for run in runs)} of {len(runs)}", *(f"{mean:,.0f}" for mean in means)]
