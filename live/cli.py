import os
from pathlib import Path
from typing import Any

import click

from agentic_workspace.base.settings import Source
from agentic_workspace.base.texts.display import visible
from agentic_workspace.base.texts.text import decode
from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal
from agentic_workspace.llm import Connection, ModelServer
from agentic_workspace.llm.failures import TOKEN_VARIABLE
from live import report, runner, suites
from live.drivers import DRIVERS, OLD_NAMES
from live.scenarios import SCENARIOS
from live.scenarios.base import Scenario

STAND_IN = "scripted"


@click.command()
@click.option("--model", default="", metavar="KEY", help="The loaded one when omitted.")
@click.option("--scenario", "names", default="", help="Scenarios, or tasks of the suite, with commas. Default: all.")
@click.option("--suite", type=click.Choice(suites.SUITES), help="Public tasks, in place of the scenarios.")
@click.option("--part", default="tuning", show_default=True, type=click.Choice(suites.PARTS))
@click.option("--tasks", type=click.Path(exists=True, dir_okay=False, path_type=Path), help="HumanEvalPack's file.")
@click.option("--first", type=click.IntRange(1), metavar="N", help="Only the first N tasks.")
@click.option("--set", "extra", multiple=True, metavar="KEY=VALUE", help="A setting to try. Needs --out.")
@click.option("--url", help="The model server. Default: the model_url setting.")
@click.option("--context", default=8192, show_default=True, type=click.IntRange(1024), help="Tokens.")
@click.option("--repeat", default=1, type=click.IntRange(1, 100), help="Runs of each scenario.")
@click.option(
    "--profile", default="standard", show_default=True, type=click.Choice(["simple", "core", "standard", "full"])
)
@click.option("--driver", default="run", show_default=True, type=click.Choice([*DRIVERS, *OLD_NAMES]))
@click.option("--max-output", default=1024, show_default=True, help="Tokens in one reply.")
@click.option(
    "--token-file", type=click.Path(exists=True, dir_okay=False, path_type=Path), help=f"Else {TOKEN_VARIABLE}."
)
@click.option(
    "--out", default=report.RESULTS, type=click.Path(file_okay=False, path_type=Path), help="For the results."
)
def main(repeat: int, profile: str, driver: str, out: Path, extra: tuple[str, ...], **options: Any) -> None:
    """Score a model on real tasks. Exits 1 when a run fails."""
    choice = {key: options.pop(key) for key in ("names", "suite", "part", "tasks", "first")}
    suite = {"suite": f"{choice['suite']}, {choice['part']}"} if choice["suite"] else {}
    driver, settings = OLD_NAMES.get(driver, driver), dict(each.partition("=")[::2] for each in extra)
    published, runs = out.resolve() == report.RESULTS.resolve(), []
    if settings and published:
        raise click.UsageError("Published results use the default settings. With --set, give --out another folder.")
    try:
        wanted, model = _chosen(**choice), connect(**options)
        if model.model.id == STAND_IN and published:
            raise Refusal("NOT_ALLOWED", "A scripted model is no model result. Give --out another folder.")
        for name, scenario in wanted.items():
            for number in range(1, repeat + 1):
                click.secho(f"{name} ({number} of {repeat}): {scenario.title}", bold=True)
                run: dict[str, Any] = {"scenario": name, **suite}
                run |= runner.play(scenario, model, driver, profile, _show, settings)
                if suite and published:
                    run["transcript"] = []  # It would hold other people's code, which is not ours to publish.
                runs.append(run)
                failed = "; ".join(check for check, held in run["checks"].items() if not held)
                verdict = f"{name} {f'FAILED: {failed}' if failed else 'passed'} ({run['measurements']['seconds']} s)"
                click.secho(verdict, fg="red" if failed else "green")
                path = report.save(out, model.model.id, model.server.kind, runs)
    except Refusal as refusal:
        raise click.ClickException(str(refusal)) from None
    click.echo(report.side_by_side(path))
    click.echo(f"{sum(run['passed'] for run in runs)} of {len(runs)} runs passed: {path}")
    click.get_current_context().exit(not all(run["passed"] for run in runs))


def _chosen(
    names: str, suite: str | None, part: suites.Part, tasks: Path | None, first: int | None
) -> dict[str, Scenario]:
    known = suites.load(suite, part, tasks) if suite else SCENARIOS
    spelled = {name.lower(): name for name in known}
    wanted = [name.strip().lower() for name in names.split(",")] if names else list(spelled)
    if unknown := [name for name in wanted if name not in spelled]:
        raise click.UsageError(f"There is no scenario {unknown[0]}. Choose from {', '.join(known)}.")
    if not wanted:
        raise click.UsageError(f"{tasks} has too few tasks for a {part} part.")
    return {spelled[name]: known[spelled[name]] for name in wanted[:first]}


def connect(model: str, url: str | None, context: int, max_output: int, token_file: Path | None) -> Connection:
    flags = {"context_tokens": context, "max_output_tokens": max_output} | ({"model_url": url} if url else {})
    settings = Source(flags=flags).settings()
    saved = decode(token_file.read_bytes()) if token_file else None
    server = ModelServer(settings.model_url, saved.text if saved else os.environ.get(TOKEN_VARIABLE, ""))
    found = server.pick(model)
    if found.trained_for_tool_use is False:
        raise Refusal("UNSUPPORTED", f"{found.id} is not trained for tool use.")
    if server.kind == "lmstudio":
        for other in server.models():
            if other.loaded and other.id != found.id:
                server.unload(other.id)  # It would take memory, and so time, from the model under test.
        found = server.load(found.id, context)
    return Connection(server, found, settings)


def _show(who: str, text: str) -> None:
    click.echo(f"  {who:>8}  {visible(clip(text, 400))}", err=True)
