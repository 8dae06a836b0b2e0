from typing import Annotated

from pydantic import Field

from agentic_workspace.actions import Aliases, Args, Result, Tool, digest_of
from agentic_workspace.base.texts.words import clip, count
from agentic_workspace.dispatch import Session
from agentic_workspace.dispatch.approvals import ApprovalStore, Request, gate
from agentic_workspace.errors import Refusal, hint
from agentic_workspace.store import Store, evidence

tool = Tool(
    "plan",
    "Before the first edit or command, propose a plan (title, steps), then wait for the user to accept it.",
    {"title": "", "steps": ""},
)
EXAMPLE = {"title": "Fix the bug", "steps": ["Edit the file", "Run the tests"]}
Line = Annotated[str, Field(max_length=2000)]


class PlanStep(Args):
    text: Annotated[Line, Aliases("step", "title", "description", "content", "name", "task")]


class Propose(Args):
    title: Annotated[Line, Aliases("name", "summary")] = Field("", description="What the work achieves.")
    steps: Annotated[list[Line | PlanStep], Aliases("items", "tasks", "plan", "todos")] = Field(
        min_length=1, max_length=50, description="What you will change and run, one step each."
    )
    objective: Annotated[Line, Aliases("goal")] = Field("", description="Why, at more length than the title.")


class Which(Args):
    plan_id: Annotated[str, Aliases("id")] = Field("", description="The newest plan when omitted.")


@tool.action(
    "propose",
    "Ask the user to accept a plan. It replaces the current one, and locks changes until it is accepted.",
    EXAMPLE,
    aliases=("create", "new", "submit", "plan", "update"),
    writes=True,
)
def propose(args: Propose, store: Store, approvals: ApprovalStore) -> Result:
    steps = [step.text if isinstance(step, PlanStep) else step for step in args.steps]
    title = clip(args.title or args.objective or steps[0], 200)
    digest = digest_of("plan", title, args.objective, steps)
    numbered = (f"{number}. {step}" for number, step in enumerate(steps, 1))
    preview = "\n".join(filter(None, [args.objective, *numbered]))
    with approvals.store.lock():
        gate.check_denials(approvals, digest)
        plan = approvals.plan()
        if not (plan and plan.status == "pending" and plan.digest == digest):
            if (earlier := approvals.any_plan()) and earlier.status != "denied":
                approvals.update(earlier, status="superseded")
            said = {"title": title, "preview": preview, "objective": args.objective, "steps": steps}
            plan = approvals.add("plan", digest=digest, chats=[approvals.chat], **said)
    summary = f"Proposed {plan.id} ({title}; {count(len(steps), 'step')}). Nothing may change until it is accepted."
    data = {"planId": plan.id, **plan.waiting_data()}
    return Result(summary, plan.ask(store.root), data=data, importance="critical")


@tool.action("current", "Show the plan in force, and whether it is accepted.", aliases=("status",), polls=True)
def current(args: Args, store: Store, approvals: ApprovalStore) -> Result:
    if plan := approvals.plan():
        return _shown(plan, store)
    return Result(f"There is no plan in force. To change anything: {hint('plan', 'propose', title=..., steps=[...])}")


@tool.action("show", "Show one plan.", aliases=("get", "view", "read"))
def show(args: Which, store: Store, approvals: ApprovalStore) -> Result:
    return _shown(approvals.get(approvals.plans.pick(args.plan_id)), store)


@tool.action(
    "complete",
    "End the accepted plan, which locks changes again. Says what was run after the last edit.",
    aliases=("done", "finish", "close"),
    writes=True,
)
def complete(args: Which, store: Store, approvals: ApprovalStore, session: Session) -> Result:
    session.questions.end_task()
    if not approvals.plans.recent(1):
        raise Refusal(
            "NOT_FOUND", f"No plan has been proposed. First: {hint('plan', 'propose', title=..., steps=[...])}"
        )
    id = approvals.plans.pick(args.plan_id)
    with approvals.store.lock():
        if (plan := approvals.get(id)).status == "pending":
            message = f"{id} is not accepted yet. {plan.ask(store.root)}"
            raise Refusal("APPROVAL_REQUIRED", message, details={"needs": "accept"})
        if plan.status != "accepted":
            raise Refusal("STALE", f"{id} is {plan.status}, so there is nothing to complete.")
        approvals.update(plan, status="completed")
    ran = evidence.current(store)
    data = {"planId": id, "status": "completed", "verified": ran.passed}
    return Result(f"Completed {id}; changes are locked again. {ran.sentence()}", data=data, importance="high")


@tool.action("list", "List the 20 newest plans.")
def list_plans(args: Args, approvals: ApprovalStore) -> Result:
    lines = [
        plan.line() if (plan := approvals.find(id)) else f"{id} is not valid here" for id in approvals.plans.recent(20)
    ]
    return Result(f"{count(len(lines), 'plan')}, newest first." if lines else "No plans yet.", "\n".join(lines))


def _shown(plan: Request, store: Store) -> Result:
    after = {"pending": plan.ask(store.root), "accepted": "Carry it out now."}.get(plan.status, "")
    limits = plan.only and f"Edits are limited to: {', '.join(plan.only)}"
    lines = [plan.note and f"The user's note: {plan.note}", limits or "", plan.preview]
    data = {"planId": plan.id, "status": plan.status}
    return Result(plan.line(), "\n".join(filter(None, lines)), after, data=data, importance="high")
