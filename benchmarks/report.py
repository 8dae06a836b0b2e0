"""The figures as tables and a chart, for docs/performance.md."""

import os
import platform
from datetime import date
from html import escape
from pathlib import Path

import psutil

from agentic_workspace.base.texts.tables import table
from benchmarks.common import Figure
from scripts.pages import replace_block

DOCS = Path(__file__).parent.parent / "docs"
TITLES = {"peers": "Beside the peers", "soak": "A long session", "trials": "What is lost", "terminal": "Terminal agent"}
ROW, LEFT, WIDTH, SCALE = 24, 520, 900, 150
"""The chart's pixels. A restriction of SCALE is a figure exactly on its target."""


def section(topic: str, figures: list[Figure]) -> str:
    rows = []
    for figure in figures:
        bound = "at least" if figure.at_least else "at most"
        target = "" if figure.target is None else f"{bound} {_amount(figure.target, figure.unit)}"
        verdict = "" if figure.target is None else "met" if figure.met else "**missed**"
        rows.append([figure.name, _amount(figure.value, figure.unit), target, verdict, figure.detail])
    return f"### {TITLES.get(topic, topic.capitalize())}\n\n" + table(["", "Measured", "Target", "", "From"], rows)


def write(results: dict[str, list[Figure]]) -> None:
    memory = psutil.virtual_memory().total / 2**30
    machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, {memory:.0f} GiB"
    heading = f"One run on {date.today()}: {machine}, Python {platform.python_version()}."
    sections = (section(topic, figures) for topic, figures in results.items())
    replace_block(DOCS / "performance.md", "figures", "\n\n".join([heading, *sections]))
    ratios = [figure for figures in results.values() for figure in figures if figure.unit == "×" and figure.target]
    (DOCS / "images/performance.svg").write_bytes(_chart(ratios).encode())


def _amount(value: float, unit: str) -> str:
    number = f"{value:,.0f}" if value >= 100 or value == int(value) else f"{value:.2f}".rstrip("0").rstrip(".")
    return f"{number}{unit}" if unit in ("×", "%", "") else f"{number} {unit}"


def _chart(figures: list[Figure]) -> str:
    height, line = ROW * (len(figures) + 2), LEFT + SCALE
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" style="font: 12px sans-serif">',
        f'<rect width="{WIDTH}" height="{height}" fill="#fff"/>',
        f'<text x="{line}" y="16" text-anchor="middle">target (shorter is better)</text>',
    ]
    for row, figure in enumerate(figures, 1):
        top, length = ROW * row + 4, min(2.0, figure.value / (figure.target or 1)) * SCALE
        colour, label = "#2a7f62" if figure.met else "#c0392b", _amount(figure.value, "×")
        parts += [
            f'<text x="{LEFT - 8}" y="{top + 12}" text-anchor="end">{escape(figure.name.replace("`", ""))}</text>',
            f'<rect x="{LEFT}" y="{top}" width="{length:.0f}" height="16" fill="{colour}"/>',
            f'<text x="{max(LEFT + length, line) + 6:.0f}" y="{top + 12}">{label}</text>',
        ]
    parts.append(f'<path d="M{line} 22V{height - 16}" stroke="#222" stroke-dasharray="3"/>')
    return "\n".join([*parts, "</svg>\n"])
