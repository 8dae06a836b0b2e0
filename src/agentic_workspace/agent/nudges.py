"""What to tell a model that stops too early. Each nudge rests on what the tools showed, never on anyone's wording."""

from collections.abc import Iterator
from typing import NamedTuple

from agentic_workspace.agent.requesting import BROKEN
from agentic_workspace.agent.turn import Turn
from agentic_workspace.llm import Completion
from agentic_workspace.store.evidence import Evidence

MAX_IN_A_ROW = 2
MAX_OF_A_KIND = 2
REST_CUT_OFF = "Your reply was cut off after those calls, so nothing more of it ran. Make smaller calls."
_MENDABLE = ("INVALID_INPUT", "NOT_FOUND", "ALREADY_EXISTS", "READ_REQUIRED", "STALE", "NO_MATCH", "AMBIGUOUS_MATCH")


class Nudge(NamedTuple):
    reason: str
    text: str
    must_call: str = ""
    """A tool, or `*` for any, to which the next reply is held. Asked in words alone, a small model answers in words."""


def choose(turn: Turn, answer: Completion, ran: Evidence) -> Nudge | None:
    """`turn.answers` already holds this answer."""
    if len(turn.answers) > MAX_IN_A_ROW:
        return None
    just_sent = turn.nudges[-1:] if len(turn.answers) > 1 else []
    for nudge in _due(turn, answer, ran):
        if nudge.reason in just_sent:
            return None  # It was told, and stands by its answer.
        if turn.nudges.count(nudge.reason) < MAX_OF_A_KIND:
            return nudge
    return None


def unusable(answer: Completion) -> str:
    """Why this reply cannot stand as the final one, if it cannot."""
    if answer.finish == BROKEN:
        return "The model's tool call could not be read."
    if answer.looped:
        return "The model's reply repeated itself, and was stopped."
    if answer.finish == "length":
        return "The model's reply was cut off by the context or by max_output_tokens."
    return "" if answer.text else "The model gave an empty reply."


def _due(turn: Turn, answer: Completion, ran: Evidence) -> Iterator[Nudge]:
    last = turn.last
    if answer.looped:
        yield Nudge("repeated", "Your reply began to repeat itself, so it was stopped. Be brief, and do the next step.")
    elif answer.finish == "length":
        yield Nudge("cut_off", "Your reply was cut off, so nothing ran. Make one smaller call, or answer briefly.")
    if answer.finish == BROKEN:
        yield Nudge("broken_call", "Your tool call was not valid JSON, so nothing ran. Send it again.")
    if not answer.text:
        yield Nudge("empty", "Make the next tool call, or give your answer if the task is done.")
    if turn.held:
        yield Nudge("gave_up", "Your edit has not been made. Send it now, copying the text from the file.")
    if last and not last.ok:
        refusal = last.refusal
        unplanned = refusal.details.get("needs") == "plan"
        if unplanned or (refusal.code in _MENDABLE and not last.operation.startswith("inspect")):
            again = f"Your last call was not done. Correct it and call the tool again.\n{last.text[:700]}"
            yield Nudge("gave_up", again, "plan" if unplanned else "")
        if refusal.code in ("DENIED", "APPROVAL_REQUIRED", "DESTRUCTIVE_DISABLED", "NOT_ALLOWED"):
            return  # Only the user can lift these.
    if turn.flaw and turn.edited:
        yield Nudge("flawed", f"{turn.flaw}\nMend that.")
    if turn.edited_code and last and (any(ran.exits.values()) or last.data.get("exitCode")):
        failed = (
            ran.sentence() if any(ran.exits.values()) else f"The last command failed (exit {last.data['exitCode']})."
        )
        yield Nudge("failing", f"{failed} Read the code it points to, fix that, and run it again.")
    if turn.intent in ("repair", "write") and not turn.acted:
        yield Nudge("no_action", "Nothing has been done yet. Code in a reply changes no file: make a tool call.")
    if turn.intent == "operate" and not turn.acted:
        yield Nudge("no_action", "Nothing has been done yet. Do it now, with a tool call.", "*")
