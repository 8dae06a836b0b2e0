"""Turns what the user typed in LM Studio into what the model gets. It runs for every message, so it stays light."""

import re
from contextlib import suppress
from typing import NamedTuple

from agentic_workspace.apps.slash import slash, wording
from agentic_workspace.apps.slash.wording import Caller
from agentic_workspace.base.settings import Source
from agentic_workspace.base.texts.display import visible
from agentic_workspace.base.texts.words import some
from agentic_workspace.dispatch.approvals.request import ANY_CLIENT
from agentic_workspace.errors import Refusal, io_refusal, user_command

MAX_PENDING = 5
TOOL_LIST_TOKENS = 1600
NEARLY_FULL = 0.75
"""The rest is for the calls and results of the turn that follows."""
_MARKER = re.compile(r"(?<![\w@])@agentic(?![\w-]|\.\w)", re.IGNORECASE)


class Rewritten(NamedTuple):
    text: str
    status: str = ""
    """For the user, beside their message."""
    ok: bool = True
    warning: str = ""


def rewrite(message: str, session: Caller, *, is_first: bool = False, instructions: str = "") -> Rewritten:
    """Never raises: a fault of ours must not cost the user their message. `instructions` open a chat."""
    with suppress(Refusal, OSError):
        approvals = slash.open_approvals(session.source, ANY_CLIENT)
        approvals.ledger.reopen_denials()
        if is_first:  # A plan ends with its chat, and only the plugin can tell that another has begun.
            approvals.end_plan("lapsed")
    rewritten = _command(message, session) or _message(message, session.source)
    if is_first and _has_no_folder(session.source):
        return rewritten._replace(warning=f"No project is set. Run: {user_command('attach', 'lmstudio', 'FOLDER')}")
    if is_first and instructions:
        with suppress(Refusal, OSError):
            return rewritten._replace(text=_join(rewritten.text, wording.briefing(session, instructions)))
    return rewritten


def context_warning(text: str, context: int, used: int, *, is_first: bool) -> str:
    """`used` is the chat before `text`, as LM Studio counts it, which leaves out the tool list."""
    from agentic_workspace.llm import models, tokens

    size = used + tokens.estimate(text) + TOOL_LIST_TOKENS
    if is_first and context < models.SMALLEST_CONTEXT:
        return f"This model has only {context:,} tokens of context. Load it with {models.SMALLEST_CONTEXT:,} or more."
    if size > context * NEARLY_FULL:
        return (
            f"This chat takes about {size:,} of the model's {context:,} tokens. When it is full, LM Studio drops its "
            "middle and says nothing. To go on with nothing lost, type /handoff in a new chat."
        )
    return ""


def _command(message: str, session: Caller) -> Rewritten | None:
    if not (outcome := slash.handle(message, session, via="lmstudio", lasting=True)):
        return None
    text = _for_model(outcome)
    with suppress(Refusal, OSError):
        text = _join(text, _mode_block(session.source))
    return Rewritten(text, outcome.shown, outcome.ok)


def _message(message: str, source: Source) -> Rewritten:
    try:
        hint = source.settings().workflow_hint
        hinted = hint == "always" or (hint == "marker" and _MARKER.search(message))
        workflow = f"<agentic-workflow>{wording.WORKFLOW}</agentic-workflow>" if hinted else ""
        return Rewritten(_join(message, _mode_block(source), workflow))
    except (Refusal, OSError) as error:
        return Rewritten(message, visible(io_refusal(error).message), False)


def _has_no_folder(source: Source) -> bool:
    with suppress(Refusal, OSError):  # The status already names what is wrong with the config.
        return not source.load().folder
    return False


def _for_model(outcome: slash.Outcome) -> str:
    """LM Studio lets the model answer every message, even one that was meant for us."""
    if outcome.go or visible(outcome.told) == outcome.shown:  # A decision, or a hand-off.
        return outcome.told
    if outcome.told:
        return f"{outcome.told}\nConfirm this in one sentence, and call no tool."
    lead = "The user's command answered" if outcome.ok else "The user's command failed, so nothing was approved"
    return f"{lead}: {outcome.shown}\nTell them so in one sentence, and call no tool."


def _mode_block(source: Source) -> str:
    """Ids only. A title is the model's own text, which must not come back to it in the user's voice."""
    settings, _, folder = source.load()
    if settings.permission_mode == "auto" or not folder:
        return ""
    approvals = slash.open_approvals(source, ANY_CLIENT)
    lines = [f"mode: {settings.permission_mode}"]
    if plan := approvals.plan():
        lines.append(f"plan: {plan.id} {plan.status}")
    elif settings.permission_mode == "plan":
        lines.append("plan: none; propose one before any edit or command")
    if pending := [request.id for request in approvals.pending()]:
        lines.append(f"pending: {some(pending, MAX_PENDING)}; only the user's /accept approves")
    return "\n".join(["<agentic-mode>", *lines, "</agentic-mode>"])


def _join(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))
