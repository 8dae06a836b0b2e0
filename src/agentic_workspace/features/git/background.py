"""One change at a time in a workspace. One that outlasts the reply, on a slow hook or push, goes on in its thread."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from agentic_workspace.actions import Call, Result
from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal, hint
from agentic_workspace.store import Store, journal
from agentic_workspace.store.catalog import new_id

# Left of the reply's time for the read that follows a wait.
SPARE_SECONDS = 3.0


class _Late(NamedTuple):
    id: str
    title: str
    future: Future[Result]


_turns: dict[Path, threading.Lock] = {}
_late: dict[Path, _Late] = {}


def run(store: Store, call: Call, title: str, work: Callable[[], Result]) -> Result:
    turn, future = _take_turn(store, call), Future[Result]()

    def finish() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)
        finally:
            turn.release()

    threading.Thread(target=finish, name="git").start()
    if wait([future], _seconds(call)).done:
        return future.result()
    late = _late[store.root] = _Late(new_id("git"), clip(title), future)
    future.add_done_callback(lambda _: _journal(store, late))
    return _still_running(late)


def wait_for_turn(store: Store, call: Call) -> None:
    """So that a change is worked out from what the one before it left."""
    _take_turn(store, call).release()


def news(store: Store, call: Call) -> Result | None:
    """Waits for a change that outlasted its reply. Its outcome is given once."""
    if not (late := _late.get(store.root)):
        return None
    if not wait([late.future], max(0.0, _seconds(call) - SPARE_SECONDS)).done:
        return _still_running(late)
    _late.pop(store.root, None)
    summary, detail = _outcome(late)
    return Result(summary, detail, data={"operationId": late.id, "status": "finished"}, importance="high")


def _take_turn(store: Store, call: Call) -> threading.Lock:
    turn = _turns.setdefault(store.root, threading.Lock())
    if not turn.acquire(timeout=_seconds(call) / 2):
        raise Refusal("BUSY", f"An earlier git change is still running. Wait for it: {hint('vcs', 'status')}")
    return turn


def _seconds(call: Call) -> float:
    return min(call.remaining(), 86_400.0)


def _still_running(late: _Late) -> Result:
    summary = f"Not finished yet: {late.id} ({late.title}) goes on. Wait for its outcome: {hint('vcs', 'status')}"
    return Result(summary, data={"operationId": late.id, "status": "running"}, importance="high")


def _outcome(late: _Late) -> tuple[str, str]:
    if error := late.future.exception():
        return f"{late.id} failed: {error}", error.output if isinstance(error, Refusal) else ""
    return f"{late.id} finished: {late.future.result().summary}", late.future.result().detail


def _journal(store: Store, late: _Late) -> None:
    # `status` gives the outcome even where the journal cannot take it.
    with suppress(OSError, Refusal):
        journal.add(store, "refusal" if late.future.exception() else "mutation", "vcs", _outcome(late)[0])
