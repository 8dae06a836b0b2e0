"""How a plan or an approval is shown in the terminal."""

import click

from agentic_workspace.base.texts.display import visible_line
from agentic_workspace.cli._common import say, say_diff
from agentic_workspace.dispatch.approvals import ApprovalStore, Request, decisions
from agentic_workspace.dispatch.approvals.decisions import Decision


def heading(request: Request) -> str:
    warning = f"  DESTRUCTIVE: {request.destructive}" if request.destructive else ""
    return visible_line(f"{request.id}  {request.kind}  {request.title}{warning}")


def show_request(request: Request, most_lines: int | None = None) -> None:
    click.secho(heading(request), bold=True)
    lines = request.preview.rstrip("\n").split("\n")
    shown = lines[:most_lines]
    if request.shows_diff:
        say_diff("\n".join(shown))
    else:
        say("\n".join(f"    {line}" for line in shown))
    if len(shown) < len(lines):
        say(f"… {len(lines) - len(shown):,} more lines: agentic-workspace show {request.id}")
    if request.is_plan and request.status == "pending":
        say(request.grants())


def decide(approvals: ApprovalStore, id: str | None, decision: Decision) -> Request:
    request, consequences = decisions.decide(approvals, id, decision)
    say(f"{request.status.capitalize()} {heading(request)}")
    if consequences:
        say(consequences)
    return request
