"""The figures as tables, for docs/performance.md."""

import os
import platform
from datetime import date
from pathlib import Path

import psutil

from agentic_workspace.base.texts.tables import table
from benchmarks.common import Figure
from scripts.pages import replace_block

PAGE = Path(__file__).parent.parent / "docs/performance.md"
TITLES = {"peers": "Beside the peers", "soak": "A long session", "trials": "What is lost", "terminal": "Terminal agent"}


def section(topic: str, figures: list[Figure]) -> str:
    rows = []
    for figure in figures:
        bound = "at least" if figure.at_least else "at most"
        target = "" if figure.target is None else f"{bound} {_amount(figure.target, figure.unit)}"
        verdict = "" if figure.target is None else "met" if figure.met else "**missed**"
        rows.append([figure.name, _amount(figure.value, figure.unit), target, verdict, figure.detail])
    return f"### {TITLES.get(topic, topic.capitalize())}\n\n" + table(["", "Measured", "Target", "", "From"], rows)


def write(topic: str, figures: list[Figure]) -> None:
    memory = psutil.virtual_memory().total / 2**30
    machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, {memory:.0f} GiB"
    run = f"One run on {date.today()}: {machine}, Python {platform.python_version()}."
    replace_block(PAGE, topic, f"{section(topic, figures)}\n\n{run}")


def _amount(value: float, unit: str) -> str:
    number = f"{value:,.0f}" if value >= 100 or value == int(value) else f"{value:.2f}".rstrip("0").rstrip(".")
    return f"{number}{unit}" if unit in ("×", "%", "") else f"{number} {unit}"
