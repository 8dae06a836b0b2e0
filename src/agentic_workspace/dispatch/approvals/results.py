"""What a call returns in place of its own result, when a request is what came of it."""

from pathlib import Path

from agentic_workspace.actions import Result
from agentic_workspace.dispatch.approvals import news
from agentic_workspace.dispatch.approvals.request import Request
from agentic_workspace.errors import TOOL_PREFIX, hint


def waiting(request: Request, root: Path, is_simple: bool) -> Result:
    tool, arguments = request.resume["tool"], dict(request.resume["arguments"])
    resume = "the same call again"
    if tool.startswith(TOOL_PREFIX) and len(str(arguments)) < 200 and not is_simple:
        resume = hint(tool.removeprefix(TOOL_PREFIX), arguments.pop("action"), **arguments)
    summary = f"Not done yet: {request.id} waits for the user's approval ({request.title})."
    detail = f"{request.ask(root)}\nAfter they accept, send {resume}"
    return Result(summary, detail, data=request.waiting_data(), facts=[summary, detail], importance="critical")


def accepted_plan(plan: Request) -> Result:
    summary, *rest = facts = news.acceptance(plan)
    data = {"planId": plan.id, "status": "accepted"}
    return Result(summary, "\n".join(rest), data=data, facts=facts, importance="critical")
