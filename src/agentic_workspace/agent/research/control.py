"""Starts, resumes and describes deep runs. A run works on a thread of the server that started it."""

from agentic_workspace.actions import Call, Result
from agentic_workspace.agent.research import deep
from agentic_workspace.base.settings import Settings
from agentic_workspace.base.texts.words import clip, count
from agentic_workspace.errors import Refusal, hint
from agentic_workspace.features.research import passages, report, runs
from agentic_workspace.features.research.ledger import Ledger
from agentic_workspace.features.research.runs import Run, Search
from agentic_workspace.features.web import untrusted
from agentic_workspace.files.rules import STORE
from agentic_workspace.store.background import Runner

RUNNER = Runner("research", most=3)
LOOK_BACK = 20
DIGEST_CHARS = 3000


def unfinished(ledger: Ledger, question: str, id: str) -> Run | None:
    """The run that a call means to go on with: the one named, or a recent one with the same question."""
    if id:
        if not (run := runs.find(ledger.store, id := ledger.get(id).id)) and not question:
            way = hint("research", "deep", query=...)
            raise Refusal("NOT_FOUND", f"{id} is no deep run that was started in this folder. Start one: {way}")
        return run if run and _asks(run, question) else None
    found = filter(None, (runs.find(ledger.store, id) for id in ledger.researches.recent(LOOK_BACK)))
    return next((run for run in found if run.status != "done" and _asks(run, question)), None)


def start(
    ledger: Ledger, settings: Settings, call: Call, queries: list[str], providers: tuple[str, ...], pages: int
) -> Result:
    """The first query is the question."""
    with ledger.store.lock():
        _check_room()
        research = ledger.start(queries[0])
        research.queries = queries
        ledger.save(research)
        runs.save(ledger.store, Run(research.id, queries[0], list(providers), pages, list(map(Search, queries))))
    return resume(ledger, settings, call, research.id, providers)


def resume(ledger: Ledger, settings: Settings, call: Call, id: str, providers: tuple[str, ...]) -> Result:
    store = ledger.store
    with store.lock():
        saved = _load(ledger, id)
        if saved.status != "done" and not RUNNER.is_alive(store, id):
            _check_room()
            saved.status, saved.problem, saved.providers = "running", "", list(providers)
            runs.save(store, saved)
            RUNNER.start(store, id, lambda claim: deep.Worker(ledger, settings, saved, claim.cancelled).work())
    run = wait(ledger, call, id)
    if call.cancelled.is_set():
        RUNNER.ask_to_stop(store, id)
    if run.status == "stopped":
        raise Refusal("UNAVAILABLE", f"{id} stopped. {run.problem} To try again: {_again(run)}")
    return describe(ledger, run, call.budget)


def wait(ledger: Ledger, call: Call, id: str) -> Run:
    """The run, once it has ended or the answer is due."""
    RUNNER.wait(ledger.store, id, call, lambda: _load(ledger, id).progress())
    return _load(ledger, id)


def describe(ledger: Ledger, run: Run, budget: int) -> Result:
    with ledger.store.lock():
        is_alive = RUNNER.is_alive(ledger.store, run.id)
        run = _load(ledger, run.id)  # It may have ended just now.
    status = "interrupted" if run.status == "running" and not is_alive else run.status
    data = {"researchId": run.id, "status": status, "sourceIds": run.sources()}
    if status == "running":
        more = f"Wait for it: {hint('research', 'show', research_id=run.id)}"
        return Result(f"{run.id} goes on in the background ({run.progress()} so far).", more=more, data=data)
    if status != "done":
        summary = f"{run.id} is {status} after {run.progress()}. {clip(run.problem, 400)}".strip()
        return Result(summary, more=f"Resume it: {_again(run)}", data=data)
    path = f"{STORE}/research/{run.id}/report.md"
    asked = ", ".join(dict.fromkeys(search.provider for search in run.searches if search.urls))
    left_out = f" It lists {count(len(problems), 'thing')} left out." if (problems := run.problems()) else ""
    summary = f"{run.id} is done: {run.progress()}, through {asked}. The report is {path}.{left_out}"
    room = min(DIGEST_CHARS, budget - untrusted.FRAME_CHARS)
    listed = "\n".join(source.line() for source in ledger.sources_of(run.sources()))
    listed = listed[: passages.window_end(listed, 0, room // 2)]
    body = "\n\n".join([*filter(None, [run.synthesis]), *(f"[{each.source_id}] {each.text}" for each in run.excerpts)])
    body = body[: passages.window_end(body, 0, room - len(listed))].strip() or run.problem
    more = f"All of it: {hint('inspect', 'read', path=path)}"
    result = Result(summary, untrusted.framed(f"{body}\n\n{listed}"), more, data | {"path": path}, importance="high")
    result.artifacts += report.stored(ledger, run.id)
    return result


def _asks(run: Run, question: str) -> bool:
    return question.casefold() in ("", run.question.casefold())


def _load(ledger: Ledger, id: str) -> Run:
    if not (run := runs.find(ledger.store, id)):
        raise Refusal("IO_ERROR", f"The state of {id} is damaged. Start the research again.")
    return run


def _check_room() -> None:
    RUNNER.check_room(lambda id: f"Wait for one: {hint('research', 'show', research_id=id)}")


def _again(run: Run) -> str:
    return hint("research", "deep", query=run.question if len(run.question) < 120 else ...)
