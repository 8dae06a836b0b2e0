import sys

import click

from agentic_workspace.apps.setup import doctor
from agentic_workspace.base.settings import Source
from agentic_workspace.base.texts.display import visible_line
from agentic_workspace.cli._common import given_folder, json_option, say_json, working_folder
from agentic_workspace.errors import Finding

COLOURS = {"ok": "green", "note": "yellow", "problem": "red"}


@click.command("doctor")
@click.option("--connect", is_flag=True, help="Also start each attached entry.")
@click.option("--verbose", "-v", is_flag=True, help="Show every check, and each setting that you have changed.")
@json_option
def command(connect: bool, verbose: bool, as_json: bool) -> None:
    """Check the model, the folder, the settings and the clients. Exits with 1 when there is a problem."""
    findings = doctor.findings(Source(given_folder() or doctor.folder_to_check(working_folder())), connect)
    if as_json:
        say_json([finding._asdict() for finding in findings])
    else:
        _show(findings if verbose else doctor.essentials(findings))
        click.echo(doctor.verdict(findings))
    sys.exit(1 if any(finding.level == "problem" for finding in findings) else 0)


def _show(findings: list[Finding]) -> None:
    width = max(len(finding.subject) for finding in findings)
    for subject, level, text, cure in findings:
        first, *rest = text.split("\n")
        if cure:
            rest.append(f"{'Cure' if level == 'problem' else 'Tip'}: {cure}")
        click.echo(f"{click.style(f'{level:7}', fg=COLOURS[level])}  {subject:{width}}  {visible_line(first)}")
        for line in rest:
            click.echo(f"{'':{width + 11}}{visible_line(line)}")
