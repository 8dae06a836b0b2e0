import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from agentic_workspace.base.settings import Settings, Source, home
from agentic_workspace.base.texts.display import visible
from agentic_workspace.base.texts.words import clip, count
from agentic_workspace.cli._common import flags_from, say
from agentic_workspace.errors import Refusal
from agentic_workspace.spawn import sandbox
from agentic_workspace.spawn.guard import refuse_under_command

if TYPE_CHECKING:
    from agentic_workspace.apps.live.report import Run

SUITES = ("quick", "everyday", "scenarios", "bugs", "writing", "planted", "edits")
DRIVERS = ("run", "guided", "tools", "bare", "plain", "installed")
_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_FOLDER = click.Path(file_okay=False, resolve_path=True, path_type=Path)


def _words(ctx: click.Context, parameter: click.Parameter, text: str | None) -> list[str]:
    return [word.strip() for word in (text or "").split(",") if word.strip()]


def _drivers(ctx: click.Context, parameter: click.Parameter, text: str) -> list[str]:
    return [click.Choice(DRIVERS).convert(word.strip(), parameter, ctx) for word in text.split(",")]


@click.command("live")
@click.option("--model", "models", metavar="KEYS", callback=_words, help="With commas. Default: the loaded model.")
@click.option("--url", metavar="URL", help="The model server. Default: the one in your settings.")
@click.option("--token-file", type=_FILE, help="Holds the server's token. Default: LM_API_TOKEN.")
@click.option("--context", default=8192, type=click.IntRange(1024), help="In tokens: 8192.")
@click.option("--max-output", type=click.IntRange(16, 200_000), help="Tokens in one reply. Default: as in `run`.")
@click.option("--suite", default="quick", type=click.Choice(SUITES), help="Which tasks: quick.")
@click.option("--part", default="tuning", type=click.Choice(["tuning", "scoring"]), help="Which half: tuning.")
@click.option("--tasks", "file", type=_FILE, help="The file of HumanEvalPack or EditEval.")
@click.option("--name", "--scenario", "names", metavar="NAMES", callback=_words, help="Only these tasks; * is any.")
@click.option("--kind", "kinds", metavar="KINDS", callback=_words, help="Only tasks of these kinds, with commas.")
@click.option("--first", type=click.IntRange(1), metavar="N", help="Only the first N tasks.")
@click.option(
    "--driver", "drivers", default="guided,tools", metavar="NAMES", callback=_drivers, help=f"Of {', '.join(DRIVERS)}."
)
@click.option(
    "--profile", default="standard", type=click.Choice(["simple", "core", "standard", "full"]), help="The tool profile."
)
@click.option("--set", "sets", multiple=True, metavar="KEY=VALUE", help="A setting to try.")
@click.option("--repeat", default=1, type=click.IntRange(1, 100), help="Runs of each task: 1.")
@click.option("--time-limit", default=600, type=click.IntRange(1, 86_400), help="Seconds for one task: 600.")
@click.option("--resume", is_flag=True, help="Skip the tasks that already have a result.")
@click.option("--cache-replies", is_flag=True, help="Reuse the reply to a request that was made before. For tuning.")
@click.option("--retrieval", is_flag=True, help="Score only the search for the right code, with no model.")
@click.option("--out", type=_FOLDER, help="Where results go. Default: beside your settings.")
@click.option("--cache", type=_FOLDER, help="Where downloads and replies are kept. Default: your cache folder.")
@click.option("--remember/--no-remember", default=None, help="Save each model's better mode. Default: ask.")
@click.option("--verbose", is_flag=True, help="Show prompts, replies and calls as they happen.")
def command(**options: Any) -> None:
    """Measure a model on real tasks, in scratch folders. Exits with 1 when a task fails."""
    refuse_under_command()
    from agentic_workspace.apps.live import scoring, suites

    options["cache"] = options["cache"] or home.cache_dir() / "live"
    _check_usage(options)
    every = suites.load(options["suite"], options["part"], options["file"])
    tasks = scoring.chosen(every, options["names"], options["kinds"], options["first"])
    if options["retrieval"]:
        from agentic_workspace.apps.live.suites.everyday import retrieval

        return say(retrieval.scored(options["suite"], options["part"], list(tasks), options["cache"]))

    _warn_if_unconfined()
    runs = _measure(tasks, options)
    for model, own in runs.items():
        _offer_better_mode(model, own, options["remember"])
    sys.exit(0 if all(run["passed"] for own in runs.values() for run in own) else 1)


def _check_usage(options: dict[str, Any]) -> None:
    Source(flags=flags_from(None, False, options["sets"]))  # Refuses a wrong setting before any task is prepared.
    if options["cache_replies"] and options["part"] == "scoring":
        raise click.UsageError("--cache-replies is for the tuning part. Scores need fresh replies.")
    if options["retrieval"] and options["suite"] not in ("quick", "everyday"):
        raise click.UsageError("--retrieval needs --suite everyday or quick.")
    if "bare" in options["drivers"] and options["suite"] == "scenarios":
        raise click.UsageError("The bare driver has no tools, so it cannot play the scenarios. Give another --suite.")


def _warn_if_unconfined() -> None:
    if obstacle := sandbox.obstacle(home.cache_dir(), Settings()):
        click.echo(f"The checks will run code that the model wrote, without a sandbox: {obstacle}.", err=True)
        if sys.stdin.isatty():
            click.confirm("Go on?", abort=True, err=True)


def _offer_better_mode(model: str, runs: list["Run"], remember: bool | None) -> None:
    from agentic_workspace.apps.live import modes

    if not (mode := modes.better(runs)):
        return
    say(f"{model} did better {'guided' if mode == 'guided' else 'with tools'}.")
    if remember is None and sys.stdin.isatty():
        remember = click.confirm("Use it that way from now on?", default=True)
    if remember:
        modes.remember(model, mode)
        say(f"Saved in {modes.SETTINGS[mode]}.")
    elif remember is None:
        say("To use it that way from now on, run this command again with --resume --remember.")


def _measure(tasks: dict[str, Any], options: dict[str, Any]) -> dict[str, list["Run"]]:
    """Returns each model's runs."""
    from agentic_workspace.apps.live import report, scoring, suites
    from agentic_workspace.apps.live.results import Results
    from agentic_workspace.apps.live.runner import Setup

    def show(who: str, text: str) -> None:
        if options["verbose"]:
            click.echo(f"  {who:>8}  {visible(clip(text, 400))}", err=True)

    results = Results(options["out"] or home.config_dir() / "live")
    suite = suites.title(options["suite"], options["part"], tasks)
    work = scoring.Scoring(suite, tasks, results, show, options["repeat"], options["resume"])
    settings = dict(pair.split("=", 1) for pair in options["sets"])
    runs: dict[str, list[Run]] = {}
    for name in options["models"] or [""]:
        model = scoring.connect(name, *(options[key] for key in ("url", "context", "max_output", "token_file")))
        if model.model.trained_for_tool_use is False and {"plain", "installed"} & set(options["drivers"]):
            raise Refusal("UNSUPPORTED", f"{model.model.id} is not trained for tool use, which that driver needs.")
        for driver in options["drivers"]:
            setup = Setup(
                driver, options["cache"], options["profile"], settings, options["time_limit"], options["cache_replies"]
            )
            click.secho(visible(f"{model.model.id}, {driver}: {count(len(tasks), 'task')}"), bold=True)
            for run in work.play(model, setup):
                verdict = "passed" if run["passed"] else f"FAILED: {'; '.join(report.faults(run))}"
                line = f"{run['scenario']} ({run['measurements']['seconds']:.0f} s) {verdict}"
                click.secho(visible(line), fg="green" if run["passed"] else "red")
            runs.setdefault(model.model.id, []).extend(work.saved(model, setup))
    say(f"\n{report.summary(runs)}\n\nReport: {results.report}\nTranscripts: {results.transcripts}")
    return runs
