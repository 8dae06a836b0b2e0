"""A run in words for its caller. What the tools showed comes before what the sub-agent says."""

from dataclasses import replace

from agentic_workspace.actions import Result
from agentic_workspace.agent.conversation import Message
from agentic_workspace.agent.subagents.runs import Run, Runs
from agentic_workspace.base.texts.words import clip, count
from agentic_workspace.errors import TOOL_PREFIX, hint, user_command
from agentic_workspace.store import Store, transactions

STATUS_SECONDS = 3
"""How long `status` waits for a run to end: each poll costs the caller a whole round."""
MAX_IDS = 20


def status(run: Run, store: Store) -> Result:
    run = _as_of_now(run, store)
    state = {"failed": "failed", "stalled": "stalled", "out_of_rounds": "reached its limit"}
    summary = f"{run.id} {state.get(run.status, f'is {run.status}')} after {count(run.calls, 'call')}."
    # Planned edits are applied oldest first, so those are the ones to name.
    applied, planned = run.applied[-MAX_IDS:], run.planned[:MAX_IDS]
    changes = [
        f"{label}: {', '.join(ids)}{f' and {len(every) - len(ids)} more' if ids != every else ''}."
        for label, ids, every in (("Applied", applied, run.applied), ("Planned, not applied", planned, run.planned))
        if ids
    ]
    if run.status == "running":
        lines = [
            "The task is NOT finished, so do not tell the user that it is.",
            run.last_step and f"Last step: {run.last_step}",
            *changes,
        ]
    elif run.status == "waiting":
        accept = user_command("accept", run.waiting, folder=store.root)
        lines = [f"It needs {run.waiting}. Stop and ask the user to type /accept, or to run: {accept}", *changes]
    else:
        lines = [run.reason, *changes, run.answer and f"Its answer: {run.answer}"]
    data = {"runId": run.id, "status": run.status, "passes": run.passes, "calls": run.calls}
    data |= {"applied": applied, "planned": planned}
    data |= {"waitingFor": run.waiting} if run.waiting else {}
    data |= {"transactionId": run.planned[-1]} if run.planned else {}
    facts = [summary, *changes, *([clip(run.answer, 300)] if run.answer else [])]
    return Result(summary, "\n".join(filter(None, lines)), _next(run), data=data, facts=facts, importance="high")


def history(run: Run, runs: Runs) -> Result:
    added = (message for entry in runs.logged(run.id) if entry.type == "message" for message in entry.messages)
    lines = [line for message in added for line in _lines(message)]
    return Result(run.line(), "\n".join(lines), data={"runId": run.id, "status": run.status})


def _as_of_now(run: Run, store: Store) -> Run:
    """What the run left planned may have been applied since."""
    found = [each for id in run.planned if (each := transactions.find(store, id))]
    applied = [each.id for each in found if each.status == "committed"]
    return replace(run, planned=[each.id for each in found if each.status == "planned"], applied=run.applied + applied)


def _lines(message: Message) -> list[str]:
    if message.origin == "overview":
        return []
    if message.origin == "tool":
        return [f"  -> {clip(message.facts or message.text, 160)}"]
    calls = [f"  {call.name.removeprefix(TOOL_PREFIX)} {clip(call.arguments, 160)}" for call in message.calls]
    return [f"{message.origin}: {clip(message.text, 300)}", *calls] if message.text else calls


def _next(run: Run) -> str:
    steps = []
    if run.planned and run.status != "running":
        steps.append(f"To apply: {hint('edit', 'apply', transaction_id=run.planned[0])}")
    if run.status == "running":
        steps.append(f"It goes on in the background: {hint('agent', 'status', run_id=run.id)}")
    elif run.status not in ("done", "cancelled"):
        steps.append(f"To go on: {hint('agent', 'resume', run_id=run.id)}")
        if run.isolation == "worktree":
            steps.append(f"To take its changes as they are: {hint('agent', 'cancel', run_id=run.id)}")
    return "\n".join(steps)
