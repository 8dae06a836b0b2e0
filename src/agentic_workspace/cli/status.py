import click

from agentic_workspace.apps.chat import models
from agentic_workspace.apps.setup import servers
from agentic_workspace.base.settings import Source
from agentic_workspace.base.texts.display import visible_line
from agentic_workspace.cli._common import json_option, open_store, say, say_json
from agentic_workspace.dispatch.approvals import ApprovalStore
from agentic_workspace.errors import Refusal, to_a_person


@click.command("status")
@json_option
def command(as_json: bool) -> None:
    """Show the folder, the mode, the plan in force, what waits for you, and the model."""
    store, settings = open_store()
    approvals = ApprovalStore(store, settings)
    plan, pending = approvals.plan_in_force(), approvals.pending()
    model, described = _model(Source(store.root))
    if as_json:
        facts = {"folder": store.root, "mode": settings.permission_mode, "plan": plan and plan.id}
        return say_json(facts | {"pending": [each.id for each in pending], "model": model})
    rows = [("Folder", str(store.root)), ("Mode", settings.permission_mode)]
    rows.append(("Plan", f"{plan.id}: {plan.title}. {plan.grants()}" if plan else "none in force"))
    rows += [("Pending", f"{each.id}: {each.title}") for each in pending] or [("Pending", "nothing")]
    for name, text in [*rows, ("Model", described)]:
        say(f"{name:<9}{visible_line(text)}")


def _model(source: Source) -> tuple[str | None, str]:
    """Its id, and words for a person. Having none is no failure, since an MCP client brings its own."""
    try:
        connection = servers.find_model(source)
    except Refusal as refusal:
        return None, f"none. {to_a_person(refusal.message.splitlines()[0])}"
    return connection.model.id, f"{models.label(connection.model)} at {connection.server.url}"
