from collections.abc import Iterable

from agentic_workspace.actions import Args, Result
from agentic_workspace.base.settings import Settings
from agentic_workspace.base.texts.words import clip
from agentic_workspace.dispatch.approvals import ApprovalStore
from agentic_workspace.errors import hint
from agentic_workspace.store import Store, evidence
from agentic_workspace.tools.inspect import tool

MOST = 3
MAX_STEPS = 8


@tool.action(
    "changes",
    "Recall earlier work: the plan, approvals, transactions, jobs, boards, notes, research and runs.",
    aliases=("recall", "state", "history", "resume", "recent"),
)
def changes(args: Args, store: Store, settings: Settings, approvals: ApprovalStore) -> Result:
    from agentic_workspace.agent.subagents import runs
    from agentic_workspace.features import boards, notes, research
    from agentic_workspace.features.commands import jobs
    from agentic_workspace.store import transactions

    plan, ran = approvals.plan(), evidence.current(store)
    steps = [f"{number}. {clip(step, 100)}" for number, step in enumerate(plan.steps[:MAX_STEPS], 1)] if plan else []
    sections = {
        "Plan": [plan.line(), *filter(None, [plan.note and f"The user's note: {plan.note}"]), *steps] if plan else [],
        "Waiting for the user": [request.line() for request in approvals.pending() if not request.is_plan][:5],
        "Accepted, but not sent again yet": [request.line() for request in approvals.unused()[:MOST]],
        "Transactions": [each.line() for each in transactions.recent(store, 5)],
        "Checks": [ran.sentence()] if ran.last_edit or ran.exits else [],
        "Jobs": [job.line() for job in jobs.recent(store, MOST)],
        "Boards": [board.line() for board in boards.recent(store, MOST)],
        "Research": [each.line() for each in research.recent(store, MOST)],
        "Agent runs": [run.line() for run in runs.recent(store, MOST)],
        "Memory": [memory] if (memory := notes.memory(store)) else [],
    }
    detail = "\n".join(_section(title, lines) for title, lines in sections.items() if lines)
    summary = f"Mode: {settings.permission_mode}. {'Earlier work, newest first:' if detail else 'No earlier work.'}"
    more = f"The whole memory: {hint('notes', 'read')}" if len(memory) > 200 else ""
    return Result(summary, detail, more, importance="high")


def _section(title: str, lines: Iterable[str]) -> str:
    return "\n".join([f"{title}:", *(f"- {clip(line, 200)}" for line in lines)])
