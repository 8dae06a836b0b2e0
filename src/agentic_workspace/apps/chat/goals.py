"""Carries a request to its end: through the loop, the check, the reviewer and, unattended, a whole board."""

import threading
from contextlib import suppress
from dataclasses import dataclass, field

from agentic_workspace.actions import Reply, Toolbox
from agentic_workspace.agent import prompt
from agentic_workspace.agent.asking import Asker
from agentic_workspace.agent.check import TOOL, Check
from agentic_workspace.agent.conversation import Origin
from agentic_workspace.agent.events import Event, Listener, Outcome, Used
from agentic_workspace.agent.guide import Guide, leads_from_the_start
from agentic_workspace.agent.guided.routing import DO_BOARD
from agentic_workspace.apps.chat import own, reviewer
from agentic_workspace.apps.chat.engine import Chat
from agentic_workspace.apps.chat.reviewer import Verdict
from agentic_workspace.base.texts.words import count
from agentic_workspace.dispatch import Session
from agentic_workspace.errors import Refusal, hint
from agentic_workspace.features import boards
from agentic_workspace.features.boards import Board
from agentic_workspace.llm import Cancelled
from agentic_workspace.store import evidence, transactions

MAX_IDLE_TURNS = 3
NEXT_ITEMS = "Work through the open items of the task board."
UNATTENDED = (
    "Nobody is here to answer questions. Work through the task board; if it has no open items for this task, "
    "first create one with workspace_tasks. Mark each item done when it is verified, or blocked with a note."
)


@dataclass(frozen=True)
class UsersCheck(Check):
    """The user typed this command, so it needs no approval. It has a session of its own, so that the model gains
    nothing by that; the allowlist, the ceiling, the hooks and the sandbox bind it like any other."""

    session: Toolbox = field(kw_only=True)

    def run(self, toolbox: Toolbox, emit: Listener, cancelled: threading.Event) -> Reply:
        return super().run(self.session, emit, cancelled)


def vet_check(chat: Chat, command: str) -> None:
    """Refuses a check that could never run now, and not after an hour's work. Its program may yet be installed."""
    reply = Session(chat.session.tools, chat.source).call(TOOL, {"action": "run", "command": command, "dry_run": True})
    if not reply.ok and reply.refusal.code != "NOT_FOUND":
        raise Refusal(reply.refusal.code, f"The check cannot run. {reply.refusal.message}")


def pursue(chat: Chat, text: str, origin: Origin) -> Outcome:
    if origin == "user":
        chat.uncommitted = own.uncommitted(chat)
    outcome = _until_agreed(chat, _work(chat, text, origin, checked=True))
    with suppress(Cancelled):
        own.commit_if_verified(chat, outcome)
    return outcome


def _until_agreed(chat: Chat, outcome: Outcome) -> Outcome:
    """With `--supervise`, sends the reviewer's next steps back until it finds the task done."""
    for left in range(chat.requirements.repairs, -1, -1):
        if outcome.status != "done" or not chat.requirements.supervise:
            break
        try:
            verdict = _judge(chat, outcome)
        except Cancelled:
            return Outcome("cancelled", outcome.text, "It was cancelled.")
        except Refusal as refusal:
            return Outcome("failed", outcome.text, refusal.message)
        chat.interface.note(f"Reviewer: {verdict.verdict}. {verdict.reason}")
        if verdict.verdict == "done":
            break
        if verdict.verdict == "blocked" or not left:
            return Outcome("failed", outcome.text, verdict.feedback())
        if _is_guided(chat):
            outcome = _work_guided(chat, verdict.feedback(), "note", verdict.request())
        else:
            outcome = _work(chat, verdict.feedback(), "note", checked=True)
    return outcome


def work_through(chat: Chat, text: str, origin: Origin, seconds: float) -> Outcome:
    """Until the newest board is finished or blocked, or the time is up."""
    late = threading.Event()

    def stop() -> None:
        late.set()
        chat.cancelled.set()

    timer = threading.Timer(seconds, stop)
    timer.daemon = True
    timer.start()
    try:
        if _is_guided(chat):
            outcome = _work_items_guided(chat, text, origin)
        else:
            outcome = _work_items(chat, f"{text}\n\n{UNATTENDED}", origin)
    finally:
        timer.cancel()
    if late.is_set() and outcome.status == "cancelled":
        board = _board(chat)
        return Outcome("failed", outcome.text, f"Out of time. {board.line() if board else ''}".rstrip())
    return outcome


def _work_items(chat: Chat, text: str, origin: Origin) -> Outcome:
    idle, best = 0, (0, 0)
    while True:
        outcome, board = _work(chat, text, origin, checked=False), _board(chat)
        if outcome.status in ("waiting", "cancelled", "failed"):
            return outcome
        if not board or not board.open_items():
            if not (chat.requirements.check or chat.requirements.supervise):
                return outcome
            return pursue(chat, "Verify the whole task, then report.", "note")
        if not (item := board.next_item()):
            return Outcome("failed", outcome.text, f"Blocked. {board.line()}")
        progress = _progress(chat, board)
        idle, best = (idle + 1 if progress == best else 0), progress
        if idle >= MAX_IDLE_TURNS:
            return Outcome("stalled", outcome.text, f"{count(idle, 'turn')} brought no progress. {board.line()}")
        chat.interface.note(board.line())
        done = hint("tasks", "update", item_id=item.number, status="done")
        text, origin = f"Now do this item of {board.id}: {item.line(500)}\nWhen it is verified: {done}", "note"


def _work_items_guided(chat: Chat, text: str, origin: Origin) -> Outcome:
    """Guided work holds the board itself, and marks each item by its evidence. With no board, it splits the task."""
    board = _board(chat)
    if origin == "user" and board and board.next_item():
        outcome = _work_guided(chat, text, origin, text, DO_BOARD)
    else:
        outcome = _work(chat, text, origin, checked=True)
    before = None
    while outcome.status in ("done", "out_of_rounds") and (board := _board(chat)) and board.open_items():
        if not board.next_item():
            return Outcome("failed", outcome.text, f"Blocked. {board.line()}")
        if _progress(chat, board) == before:
            return Outcome("stalled", outcome.text, f"A turn brought no progress. {board.line()}")
        before = _progress(chat, board)
        if outcome.status == "done":
            outcome = _work_guided(chat, NEXT_ITEMS, "note", NEXT_ITEMS, DO_BOARD)
        else:
            outcome = _work(chat, "", "note", checked=True)
    return _until_agreed(chat, outcome)


def _progress(chat: Chat, board: Board) -> tuple[int, int]:
    return sum(each.status in ("done", "blocked") for each in board.items), transactions.marker(chat.store)


def _is_guided(chat: Chat) -> bool:
    return leads_from_the_start(chat.loop().asker)


def _work_guided(chat: Chat, text: str, origin: Origin, request: str, kind: str = "") -> Outcome:
    """Adds `text` to the conversation, and has guided work carry out `request`."""
    loop = chat.loop()
    loop.begin(text, origin)
    Guide(loop).queue(request, kind)
    return _work(chat, "", "note", checked=True)


def _work(chat: Chat, text: str, origin: Origin, *, checked: bool) -> Outcome:
    chat.begin_work()
    loop, requirements = chat.loop(), chat.requirements
    loop.check = None
    if checked and requirements.check:
        loop.check = UsersCheck(
            requirements.check, requirements.repairs, requirements.attempts, session=own.session(chat)
        )
    loop.tests = requirements.check or prompt.test_command(chat.source.root(), chat.settings.test_command)
    outcome = loop.run(text, origin=origin, max_rounds=requirements.max_rounds)
    return _after_sub_agents(chat, outcome) if chat.waits_for_sub_agents else outcome


def _after_sub_agents(chat: Chat, outcome: Outcome) -> Outcome:
    """An answer that was given while a sub-agent still worked rests on nothing, so the model answers again."""
    while outcome.status == "done" and chat.sub_agents.unreported:
        chat.interface.note(f"Waiting for {chat.sub_agents.unreported[0]}…")
        try:
            reply = chat.sub_agents.wait_for_next(chat.toolbox, chat.cancelled)
        except Cancelled:
            return Outcome("cancelled", reason="It was cancelled.")
        if request := reply.data.get("waitingFor"):
            return Outcome("waiting", reason=reply.text, waiting=request)
        if reply.data.get("status") != "done":
            return Outcome("failed", reason=reply.text)
        told = f"The sub-agent has only now stopped.\n{reply.text}\nTell the user what really happened."
        outcome = chat.loop().run(told, origin="note", max_rounds=chat.requirements.max_rounds)
    return outcome


def _judge(chat: Chat, outcome: Outcome) -> Verdict:
    board, loop, store = _board(chat), chat.loop(), chat.store
    if board and (left := board.open_items()):
        reason = f"{board.id} has {count(len(left), 'open item')}."
        return Verdict("continue" if board.next_item() else "blocked", reason, tuple(item.label() for item in left))
    facts = {
        "Goal": loop.conversation.goal(),
        "Changes to files": chat.changed_since(chat.log.last_marker()),
        "Tool results": reviewer.calls_since_request(loop.conversation.messages),
        "Commands": evidence.current(store).sentence(),
        "The agent's own report": outcome.text,
    }
    model = chat.model_named(chat.settings.review_model)
    chat.interface.note("Asking the reviewer…")

    def count_tokens(event: Event) -> None:
        if isinstance(event, Used):
            chat.spent(model, event.usage)

    return reviewer.judge(Asker(model, count_tokens, chat.cancelled), facts)


def _board(chat: Chat) -> Board | None:
    return next(iter(boards.recent(chat.store, 1)), None)
