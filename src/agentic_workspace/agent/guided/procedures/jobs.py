"""Servers and watchers, which run as background jobs."""

from agentic_workspace.actions import Reply
from agentic_workspace.agent import clues
from agentic_workspace.agent.guided import project_state
from agentic_workspace.agent.guided.procedures import chore
from agentic_workspace.agent.guided.showing import joined
from agentic_workspace.agent.guided.tasks import Report, Task, failed, verified
from agentic_workspace.agent.guided.work import Unusable, Work

SETTLE_SECONDS = 2
WAIT_SECONDS = 20


def start(work: Work, task: Task) -> Report:
    quoted = [span for span in clues.in_backticks(task.text) if " " in span]
    try:
        command = quoted[0] if quoted else chore.suggest(work, task, project_state.read(work), None)
    except Unusable as why:
        return failed(f"Nothing was started, because {why}.")
    started = work.call("command", action="start", command=command.removeprefix("nohup ").rstrip("& "))
    if not started.ok:
        return failed(started.text)
    awaited = next((span for span in clues.in_backticks(task.text) if span != command), "")
    reply = _status(work, awaited, started.data["jobId"])
    output = reply.detail
    if reply.data.get("status") != "running":
        return failed(joined(f"`{command}` did not keep running. {reply.envelope['summary']}", output))
    return verified(joined(f"Started `{command}`.", output), f"{started.data['jobId']} is running.")


def wait(work: Work, task: Task) -> Report:
    """For the text that the request quotes, if it quotes any."""
    awaited = next(iter(clues.in_backticks(task.text)[-1:] or clues.literals(task.text)[-1:]), "")
    reply = _status(work, awaited)
    if not reply.ok:
        return failed(reply.refusal.message)
    return Report("done", reply.text)


def stop(work: Work, task: Task) -> Report:
    reply = work.call("command", action="cancel")
    return verified("", reply.envelope["summary"]) if reply.ok else failed(reply.refusal.message)


def _status(work: Work, awaited: str, job: str = "") -> Reply:
    """A job that is about to fail usually does so within a moment."""
    wanted = {"until": awaited, "timeout_seconds": WAIT_SECONDS} if awaited else {"timeout_seconds": SETTLE_SECONDS}
    return work.call("command", action="status", job_id=job, **wanted)
