"""What the page shows, as plain data: a list for each view, and the detail of one item."""

from collections.abc import Callable
from dataclasses import asdict
from itertools import islice
from typing import Any, TypeVar

from agentic_workspace.apps.review_page import highlight, turns
from agentic_workspace.base.settings import Settings, Source, home
from agentic_workspace.base.texts.display import visible_line
from agentic_workspace.base.texts.words import clip, some
from agentic_workspace.dispatch.approvals import ApprovalStore, Request, decisions, questions, rules
from agentic_workspace.errors import Refusal, user_command
from agentic_workspace.features.boards import Board
from agentic_workspace.features.boards import storage as boards
from agentic_workspace.features.commands import jobs
from agentic_workspace.store import Store, journal, transactions
from agentic_workspace.store.opening import workspace_at
from agentic_workspace.store.transactions import Transaction

MAX_ITEMS = 100
MAX_OFFERS = 10
TITLE_CHARS = 120
MAX_LINES = 20_000
JOB_CHARS = 20_000
Data = dict[str, Any]
T = TypeVar("T")


def state(store: Store, settings: Settings, view: str) -> Data:
    approvals = ApprovalStore(store, settings)
    return {
        "folder": home.folder_key(store.root),
        "name": visible_line(store.root.name),
        "mode": settings.permission_mode,
        "destructive": settings.allow_destructive,
        "waiting": len(approvals.pending()),
        "plan": plan.id if (plan := approvals.plan_in_force()) else "",
        "notices": store.notices,
        "items": _chosen(_LISTS, view)(store, settings),
    }


def detail(store: Store, settings: Settings, view: str, id: str) -> Data:
    return _chosen(_DETAILS, view)(store, settings, id)


def _chosen(views: dict[str, T], view: str) -> T:
    if view not in views:
        raise Refusal("NOT_FOUND", f"There is no view {clip(view, 40)!r}. Use one of: {', '.join(views)}.")
    return views[view]


def _item(id: str, title: str, kind: str, status: str, time: str, **more: object) -> Data:
    return {"id": id, "title": visible_line(title), "kind": kind, "status": status, "time": time, **more}


def _diff(text: str, id: str, store: Store) -> Data:
    lines = text.removesuffix("\n").split("\n")
    shown: Data = {"rows": [asdict(row) for row in highlight.rows("\n".join(lines[:MAX_LINES]))]}
    if len(lines) > MAX_LINES:
        rest = user_command("show", id, folder=store.root)
        shown["cut"] = f"{len(lines) - MAX_LINES:,} more lines are not shown here. See them all: {rest}"
    return shown


def _request(approvals: ApprovalStore, request: Request) -> Data:
    """An accepted edit whose files have changed since can never run, so it does not read as accepted."""
    stale = decisions.staleness(approvals, request) if request.status == "accepted" else ""
    status, warning = "stale" if stale else request.status, visible_line(request.destructive)
    return _item(request.id, request.title, request.kind, status, request.created, warning=warning, caution=stale)


def _requests(store: Store, settings: Settings) -> list[Data]:
    """What waits comes oldest first, so that a new item never shifts the others. What can be taken back follows."""
    approvals = ApprovalStore(store, settings)
    accepted = filter(None, [approvals.plan_in_force(), *approvals.unused()])
    offers = approvals.offers()[:MAX_OFFERS] if settings.allow_once else []
    listed = [*reversed(approvals.pending()), *accepted, *offers, *approvals.denials()[:MAX_ITEMS]]
    return [_request(approvals, request) for request in listed]


def _request_detail(store: Store, settings: Settings, id: str) -> Data:
    approvals = ApprovalStore(store, settings)
    request = approvals.get(id)
    shown = _request(approvals, request) | {"note": request.note}
    if request.is_undecided:
        shown["caution"] = decisions.staleness(approvals, request)
    if request.is_plan:
        grants = request.grants() if request.status in ("pending", "accepted") else ""
        return shown | {"summary": request.objective, "steps": request.steps, "grants": grants}
    if request.shows_diff:
        return shown | _diff(request.preview, id, store)
    if "always" in questions.choices(request, settings):
        programs = ", ".join(request.programs)
        shown["always"] = f"Always allow {programs or 'this command'} here, with any further arguments"
    return shown | {"text": request.preview}


def _transaction(transaction: Transaction) -> Data:
    return _item(transaction.id, transaction.title, transaction.origin, transaction.standing, transaction.created)


def _history(store: Store, settings: Settings) -> list[Data]:
    return [_transaction(each) for each in transactions.recent(store, MAX_ITEMS)]


def _transaction_detail(store: Store, settings: Settings, id: str) -> Data:
    found = transactions.get(store, id)
    diff = transactions.diff(store, found.id, workspace_at(store.root, settings).is_secret)
    shown = _transaction(found) | _diff(diff, found.id, store) | {"mayUndo": found.is_in_force}
    saves = "These files changed while a command ran. Your own saves from that time may be among them."
    caution = " ".join(filter(None, [found.shortfall(), saves if found.origin == "command" else ""]))
    return shown | ({"caution": caution} if caution else {})


def _turn(turn: turns.Turn) -> Data:
    proof = "verified" if turn.verified else ""
    return _item(turn.time, clip(turn.request, TITLE_CHARS), proof, turn.status, turn.time)


def _turns(store: Store, settings: Settings) -> list[Data]:
    """Each row carries the history's marker, so that the page fetches the open turn again when a file changes."""
    marker = transactions.marker(store)
    return [_turn(turn) | {"version": [marker, hash(turn)]} for turn in turns.recent(store)[:MAX_ITEMS]]


def _turn_detail(store: Store, settings: Settings, id: str) -> Data:
    turn = turns.get(store, id)
    changes = turns.changes(store, turn)
    steps = [{"title": step.title, "status": step.status, "notes": [step.evidence]} for step in turn.steps]
    shown = _turn(turn) | {"entries": steps, "evidence": turn.evidence, "answer": turn.answer}
    shown |= {"mayUndo": bool(changes.in_force), "mayRedo": changes.undo is not None}
    if turn.request != shown["title"]:
        shown["summary"] = turn.request
    if changes.undo:
        shown["status"] = "partly undone" if changes.in_force else "undone"
    if doubtful := sorted({path for each in changes.in_force if each.needs_consent for path in each.paths}):
        shown["caution"] = f"{some(doubtful)} changed while a command ran, and may hold your own saves."
    is_secret, made = workspace_at(store.root, settings).is_secret, changes.in_force or changes.undone
    if diff := "".join(transactions.diff(store, each.id, is_secret) for each in made):
        shown |= _diff(diff, made[-1].id, store)
    return shown


def _job(job: jobs.Job) -> Data:
    ended = "failed" if job.exit_code else "succeeded"
    first, more, _ = job.command.strip().partition("\n")
    title = clip(f"{first} …" if more else first, TITLE_CHARS)
    return _item(job.id, title, job.kind, ended if job.status == "exited" else job.status, job.started)


def _jobs(store: Store, settings: Settings) -> list[Data]:
    return [_job(job) for job in jobs.recent(store, MAX_ITEMS)]


def _job_detail(store: Store, settings: Settings, id: str) -> Data:
    if not (job := jobs.find(store, id)):
        raise Refusal("NOT_FOUND", f"The job {clip(id, 40)} is no longer kept.")
    facts = [
        "" if job.exit_code is None else f"Exit code {job.exit_code}.",
        "" if job.cwd == "." else f"In {job.cwd}.",
        f"Sandbox: {job.sandbox or 'none'}.",
        job.changes,
    ]
    shown = _job(job) | {"summary": " ".join(filter(None, facts))}
    if job.command != shown["title"]:
        shown["command"] = job.command
    output = jobs.tail(store, job.id, 2 * JOB_CHARS + 2)  # More than is shown, to learn whether there is more.
    if len(output) > JOB_CHARS:
        output = f"… Earlier output is not shown. The logs are in .agentic/jobs/{job.id}.\n{output[-JOB_CHARS:]}"
    return shown | {"text": output}


def _board(board: Board) -> Data:
    if board.next_item():
        status = "doing"
    elif board.open_items():
        status = "blocked"
    else:
        status = "done" if board.items else "empty"
    progress = f"{len(board.items) - len(board.open_items())} of {len(board.items)}"
    return _item(board.id, board.title, progress, status, board.updated)


def _boards(store: Store, settings: Settings) -> list[Data]:
    return [_board(board) for board in boards.recent(store, MAX_ITEMS)]


def _board_detail(store: Store, settings: Settings, id: str) -> Data:
    board, entries = boards.get(store, id), []
    for item in board.items:
        after = ", ".join(map(str, item.depends_on))
        notes = [item.priority != "normal" and f"Priority: {item.priority}", after and f"After: {after}", item.note]
        notes += [f"Evidence: {each}" for each in item.evidence]
        entries.append({"title": item.text, "status": item.status, "notes": [note for note in notes if note]})
    text = "\n".join(f"{entry.kind.capitalize()}: {entry.text}" for entry in board.entries)
    return _board(board) | {"entries": entries, "text": text}


def _journal(store: Store, settings: Settings) -> list[Data]:
    entries = islice(journal.newest_first(store), 2 * MAX_ITEMS)
    return [_item("", each.summary, each.operation, each.event, each.time, code=each.code) for each in entries]


def _settings(store: Store, settings: Settings) -> list[Data]:
    origins = Source(store.root).load().origins
    keys = ("permission_mode", "allow_destructive", "allowed_executables")
    rows = [{"id": key, "value": getattr(settings, key), "origin": origins[key]} for key in keys]
    rows = [row | {"everywhere": Source().stored(row["id"])} for row in rows]
    rows.append({"id": rules.COMMANDS, "value": rules.kept(store.root)})
    return [{"id": "workspace", "value": str(store.root), "origin": settings.workspace}, *rows]


_LISTS: dict[str, Callable[..., list[Data]]] = {
    "pending": _requests,
    "history": _history,
    "turns": _turns,
    "jobs": _jobs,
    "boards": _boards,
    "journal": _journal,
    "settings": _settings,
}
_DETAILS: dict[str, Callable[..., Data]] = {
    "pending": _request_detail,
    "history": _transaction_detail,
    "turns": _turn_detail,
    "jobs": _job_detail,
    "boards": _board_detail,
}
