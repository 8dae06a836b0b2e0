"""Puts a request to the user in the terminal, where one key answers it."""

from contextlib import suppress

from agentic_workspace.apps.terminal.screen import Screen
from agentic_workspace.dispatch.approvals import Request, questions
from agentic_workspace.dispatch.approvals.decisions import Answer, Decision
from agentic_workspace.errors import Refusal

_ANSWERS: dict[str, Answer] = {"y": "yes", "t": "task", "a": "always", "n": "no"}


def ask(screen: Screen, request: Request) -> Decision | None:
    screen.request(request)
    return read_answer(screen, request)


def read_answer(screen: Screen, request: Request) -> Decision | None:
    """For a request that is on the screen. None if the user leaves it open, or decides it somewhere else."""
    chat, screen.question = screen.chat, None
    approvals, labels = chat.approvals, questions.choices(request, chat.settings)
    can_accept_edits = request.kind == "edit" and "task" in labels and chat.settings.permission_mode == "manual"
    if can_accept_edits:
        labels["always"] = "always allow edits"

    def is_decided() -> bool:
        with suppress(Refusal, OSError):
            return not approvals.get(request.id).is_undecided
        return True

    key = screen.key("", {key: labels[answer] for key, answer in _ANSWERS.items() if answer in labels}, is_decided)
    if key == "n":
        reason = screen.line("Why not? Enter for no reason.")
        return None if reason is None else Decision("no", reason)
    if key == "a" and can_accept_edits:
        chat.source.flags["accept_edits"] = True
        return Decision("yes")
    return Decision(_ANSWERS[key]) if key else None
