"""python -m benchmarks [TOPIC ...] [--write]"""

import pkgutil
import sys
from importlib import import_module
from pathlib import Path

import click

from benchmarks import report
from benchmarks.common import Figure

HELPERS = {"__main__", "common", "report", "rivals"}
TOPICS = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)]) if module.name not in HELPERS]


@click.command()
@click.argument("topics", nargs=-1, type=click.Choice(TOPICS))
@click.option("--write", is_flag=True, help="Rewrite these topics' figures in docs/performance.md.")
def main(topics: tuple[str, ...], write: bool) -> None:
    """Run the benchmarks, on a machine that is doing nothing else. Exits 1 when a target is missed."""
    results: dict[str, list[Figure]] = {}
    for topic in topics or sorted(TOPICS, key=lambda name: name != "peers"):
        results[topic] = import_module(f"benchmarks.{topic}").measure()
        click.echo(report.section(topic, results[topic]) + "\n")
        if write:
            report.write(topic, results[topic])
    sys.exit(not all(figure.met for figures in results.values() for figure in figures))


main()
