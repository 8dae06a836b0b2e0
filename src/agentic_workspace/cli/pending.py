import time

import click

from agentic_workspace.cli._common import json_option, open_store, say, say_json
from agentic_workspace.cli._requests import decide, heading, show_request
from agentic_workspace.dispatch.approvals import ApprovalStore
from agentic_workspace.dispatch.approvals.decisions import Decision
from agentic_workspace.errors import Refusal, to_a_person

PREVIEW_LINES = 30


@click.command("pending")
@click.option("--watch", is_flag=True, help="Stay, and decide each item as it comes.")
@json_option
def command(watch: bool, as_json: bool) -> None:
    """List what waits for your decision, newest first."""
    approvals = ApprovalStore(*open_store())
    if watch:
        return _watch(approvals)
    waiting = approvals.pending()
    if as_json:
        return say_json([{key: value for key, value in vars(each).items() if key != "seal"} for each in waiting])
    for request in waiting:
        show_request(request, PREVIEW_LINES)
    if not waiting:
        say("Nothing is pending.")
    if plan := approvals.plan_in_force():
        say(f"In force: {heading(plan)}\n{plan.grants()} To end it: agentic-workspace deny {plan.id}")


def _watch(approvals: ApprovalStore) -> None:
    say(f"Watching {approvals.store.root}. Ctrl-C stops.")
    skipped = set[str]()
    while True:
        request = next((each for each in reversed(approvals.pending()) if each.id not in skipped), None)
        if request is None:
            time.sleep(0.3)
            continue
        show_request(request)
        answer, _, note = click.prompt("accept, deny or skip (a note may follow)").strip().partition(" ")
        word = answer.lower().lstrip("/")
        try:
            # With more words after it, "a" is likelier the start of a sentence, such as "a smaller change, please".
            if word in ("accept", "y", "yes") or (word == "a" and not note):
                decide(approvals, request.id, Decision("yes", note))
            elif word in ("d", "deny", "n", "no"):
                decide(approvals, request.id, Decision("no", note))
            elif word in ("s", "skip"):
                skipped.add(request.id)
        except Refusal as refusal:
            say(to_a_person(str(refusal)))
