"""The scores in docs/compatibility.md, made from the result files alone."""

import re
from pathlib import Path

from agentic_workspace.apps.live import report
from agentic_workspace.apps.live.results import Results
from scripts.pages import replace_block

RESULTS = Path(__file__).resolve().parent / "results"
PAGE = RESULTS.parent.parent / "docs/compatibility.md"


def update_page() -> None:
    replace_block(PAGE, "models", models(RESULTS))


def models(folder: Path) -> str:
    """The report that a user gets, of each task's latest run, with links to the pages that list every task."""
    results = Results(folder)
    summary = re.sub(r"(?m)^#", "##", report.summary(results.latest()))
    pages = [
        f"[{each['model']}, {each['date']}](../live/results/{path.stem}.md)" for path, each in results.files().items()
    ]
    return f"Every task is listed in {' and '.join(pages)}.\n\n{report.LEGEND}\n\n{summary}"
