"""Result files, and the pages made from them alone."""

import json
import re
import statistics
from datetime import date
from pathlib import Path
from typing import Any

from scripts.pages import replace_block, table

RESULTS = Path(__file__).parent / "results"
PAGE = Path(__file__).parent.parent / "docs/compatibility.md"
SETUP = ("suite", "scenario", "driver", "profile", "context")
ROW = ("Tasks", "Driver", "Profile", "Context")
TOTALS = ("Passed", "Tokens in, a task", "Tokens out", "Seconds")
Run = dict[str, Any]


def save(folder: Path, model: str, server: str, runs: list[Run]) -> Path:
    """Today's runs of this model. Those with the same set-up as one of `runs` are replaced, all of them."""
    slug = re.sub(r"[^\w.]+", "-", model).strip("-.").lower()
    path = folder / f"{date.today()}-{slug}.json"
    earlier = json.loads(path.read_bytes())["runs"] if path.exists() else []
    results = {"date": str(date.today()), "model": model, "server": server, "runs": _updated(earlier, runs)}
    folder.mkdir(parents=True, exist_ok=True)
    path.write_bytes(json.dumps(results, indent=1).encode() + b"\n")
    path.with_suffix(".md").write_bytes(page(json.loads(path.read_bytes())).encode())
    if folder == RESULTS:
        replace_block(PAGE, "models", compatibility())
    return path


def page(results: dict[str, Any]) -> str:
    runs = results["runs"]
    measured = list(runs[0]["measurements"])
    rows = [
        [
            *map(str, _setup(run)),
            "pass" if run["passed"] else "**fail**",
            "; ".join(check for check, held in run["checks"].items() if not held),
            *(str(run["measurements"].get(name, "")) for name in measured),
        ]
        for run in runs
    ]
    head = [name.replace("_", " ").capitalize() for name in (*SETUP, "result", "checks that failed", *measured)]
    title = f"# {results['model']} on {results['server']}, {results['date']}"
    return f"{title}\n\nMade from the JSON file beside this one.\n\n{table(head, rows)}\n"


def compatibility() -> str:
    """For each model, set-up and task, the runs of the latest day. A suite's tasks make one row."""
    latest: dict[tuple[Any, ...], list[Run]] = {}
    pages: dict[tuple[Any, ...], str] = {}
    for path in sorted(RESULTS.glob("*.json")):
        results = json.loads(path.read_bytes())
        for row, runs in _rows(results["runs"]).items():
            key = results["model"], results["server"], *row
            latest[key], pages[key] = _updated(latest.get(key, []), runs), path.stem
    rows = [
        [f"[{key[0]}](../live/results/{pages[key]}.md)", *map(str, key[1:]), *_totals(runs)]
        for key, runs in sorted(latest.items())
    ]
    return table(["Model", "Server", *ROW, *TOTALS], rows)


def side_by_side(path: Path) -> str:
    """Every set-up in one result file."""
    rows = _rows(json.loads(path.read_bytes())["runs"])
    return table([*ROW, *TOTALS], ([*map(str, row), *_totals(runs)] for row, runs in sorted(rows.items())))


def _updated(earlier: list[Run], runs: list[Run]) -> list[Run]:
    kept = [run for run in earlier if _setup(run) not in map(_setup, runs)]
    return sorted(kept + runs, key=_setup)


def _rows(runs: list[Run]) -> dict[tuple[Any, ...], list[Run]]:
    rows: dict[tuple[Any, ...], list[Run]] = {}
    for run in runs:
        _, _, driver, profile, context = _setup(run)
        rows.setdefault((run.get("suite") or run["scenario"], driver, profile, context), []).append(run)
    return rows


def _totals(runs: list[Run]) -> list[str]:
    measured = ("prompt_tokens", "output_tokens", "seconds")
    means = (statistics.mean(run["measurements"].get(name, 0) for run in runs) for name in measured)
    return [f"{sum(run['passed'] for run in runs)} of {len(runs)}", *(f"{mean:,.0f}" for mean in means)]


def _setup(run: Run) -> tuple[Any, ...]:
    return tuple(run.get(key, "") for key in SETUP)
