import sys

import click

from agentic_workspace.apps.setup import doctor
from agentic_workspace.base.settings import Source
from agentic_workspace.base.texts.display import visible_line
from agentic_workspace.base.texts.words import count
from agentic_workspace.cli._common import given_folder, json_option, say_json, working_folder
from agentic_workspace.errors import to_a_person

COLOURS = {"ok": "green", "note": "yellow", "problem": "red"}


@click.command("doctor")
@click.option("--connect", is_flag=True, help="Also ask the model server, and start each attached entry.")
@json_option
def command(connect: bool, as_json: bool) -> None:
    """Check the folder, the settings, the store and the clients. Exits with 1 when there is a problem."""
    findings = doctor.findings(Source(given_folder() or doctor.folder_to_check(working_folder())), connect)
    problems = sum(finding.level == "problem" for finding in findings)
    if as_json:
        say_json([finding._asdict() for finding in findings])
    else:
        width = max(len(finding.subject) for finding in findings)
        for subject, level, text, cure in findings:
            click.echo(f"{click.style(f'{level:7}', fg=COLOURS[level])}  {subject:{width}}  {visible_line(text)}")
            if cure:
                label = "Cure" if level == "problem" else "Tip"
                click.echo(f"{'':{width + 11}}{label}: {visible_line(to_a_person(cure))}")
        click.echo(f"{count(problems, 'problem')}." if problems else "No problems.")
    sys.exit(1 if problems else 0)
