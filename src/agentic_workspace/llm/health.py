"""What `doctor` says of the model server. It asks for the list of models and generates nothing."""

from agentic_workspace.errors import Finding, Refusal, setting_cure
from agentic_workspace.llm import speed
from agentic_workspace.llm.connection import Connection
from agentic_workspace.llm.models import SMALLEST_CONTEXT

SUBJECT = "model server"


def findings(connection: Connection) -> list[Finding]:
    settings = connection.settings
    model, context = connection.model, connection.context
    found = [Finding(SUBJECT, "ok", f"{connection.server.url} serves {model.id}.")]
    if model.trained_for_tool_use is False:
        found.append(Finding("model", "problem", f"{model.id} is not trained for tool use.", "Load one that is."))
    if not (model.context or settings.context_tokens):
        text = f"The server does not say how much context is loaded, so {context:,} tokens are assumed."
        found.append(Finding("context", "note", text, setting_cure("context_tokens", "TOKENS")))
    elif context < SMALLEST_CONTEXT:
        cure = f"Load the model with at least {SMALLEST_CONTEXT:,}."
        if connection.server.kind == "ollama":
            cure = setting_cure("context_tokens", str(SMALLEST_CONTEXT))
        found.append(Finding("context", "problem", f"{context:,} tokens leave little room beside the tools.", cure))
    else:
        found.append(Finding("context", "ok", f"{context:,} tokens."))
    for key in ("agent_model", "planning_model", "review_model"):
        try:
            if name := getattr(settings, key):
                connection.server.pick(name)
        except Refusal:
            found.append(Finding(key, "problem", f"The server has no model {name}.", setting_cure(key, model.id)))
    return [*found, *speed.tips(connection)]
