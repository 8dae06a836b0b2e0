"""From a request to its outcome: split it into steps once, get a plan accepted, do each step, and report."""

from collections.abc import Sequence
from dataclasses import replace

from agentic_workspace.agent import clues
from agentic_workspace.agent.events import Outcome, StepEnded, StepsListed, StepStarted
from agentic_workspace.agent.guided import attempts, intents, testing
from agentic_workspace.agent.guided.intents import MAX_REQUEST_TOKENS
from agentic_workspace.agent.guided.procedures import fix, notes
from agentic_workspace.agent.guided.routing import DO_BOARD, ROUTES
from agentic_workspace.agent.guided.showing import joined
from agentic_workspace.agent.guided.splitting import Step, split
from agentic_workspace.agent.guided.tasks import UNVERIFIED, Report, Task, failed
from agentic_workspace.agent.guided.work import Denied, Paused, Unusable, Work, recorded
from agentic_workspace.base.texts.ranking import terms
from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal
from agentic_workspace.llm import Cancelled, tokens

MAX_RESTARTS = 5
TITLE_CHARS = 200
RESULT_CHARS = 100
_FIXES = ("repair", "bug")


def carry_out(work: Work) -> Outcome | None:
    """None if the request is for the tool loop. Raises `Paused`."""
    try:
        outcome = _all_steps(work)
    except attempts.Planned as planned:
        return Outcome("failed", reason=str(planned)) if work.check else Outcome("done", str(planned))
    except Cancelled:
        outcome = Outcome("cancelled", reason=f"It was cancelled. {attempts.changes(work)}")
    except Denied:
        outcome = Outcome("failed", reason=f"You denied it. {attempts.changes(work)}")
    except Unusable as why:
        outcome = Outcome("failed", reason=f"The work stopped, because {why}. {attempts.changes(work)}")
    except Refusal as refusal:
        outcome = Outcome("failed", reason=f"{refusal} {attempts.changes(work)}")
    if outcome and work.journal.plan:
        work.bench.approvals().end_plan()
    return outcome


def _all_steps(work: Work) -> Outcome | None:
    request, context = _in_full(work)
    steps = split(work, request, work.journal.kind)
    if not steps or not all(work.has(step.tool) for step in steps):
        return None
    may_run = _may_run(work, request, steps)
    for _ in range(MAX_RESTARTS):
        try:
            _get_plan(work, request, steps, may_run)
            break
        except Denied as reason:
            if not str(reason):
                return Outcome("failed", reason="You denied the plan. The files are as they were.")
            steps = split(work, f"{request}\n{reason}", work.journal.kind) or steps
    work.emit(StepsListed(tuple(clip(step.text, TITLE_CHARS) for step in steps)))
    reports: list[Report] = []
    for number, step in enumerate(steps, 1):
        title, task = clip(step.text, TITLE_CHARS), Task(step.text, may_run, joined(context, _so_far(steps, reports)))
        if why := _reason_to_skip(work, task, steps, reports):
            reports.append(Report("skipped", reason=why))
        else:
            work.emit(StepStarted(number, title))
            reports.append(_do(work, step.route, replace(task, tests_have_passed=step.only_if == "tests pass")))
        work.emit(StepEnded(number, title, reports[-1].status, reports[-1].evidence or reports[-1].reason))
    return _with_check(work, request, _outcome(steps, reports))


@recorded
def _in_full(work: Work) -> tuple[str, str]:
    """A follow-up such as "now the same for X" written out, and the exchange that it refers to."""
    request, background = work.journal.request, work.background
    if not background.earlier or tokens.estimate(request) > MAX_REQUEST_TOKENS:
        return request, ""
    earlier = background.earlier[-1]
    in_full = str(work.ask(intents.FOLLOW_UP, f"Before: {earlier}\nNow: {request}") or "").strip()
    own, known, said = set(terms(request)), set(terms(earlier)), set(terms(in_full))
    if not (said - own) & known:
        return request, ""  # It took nothing from the earlier request, so it only reworded this one.
    # A model may answer the question instead, or drop the very word that is new.
    is_faithful = (
        len(said - own - known) <= 2
        and said & (own - known)
        and set(clues.literals(request)) <= set(clues.literals(in_full))
    )
    is_faithful = is_faithful and len(in_full) <= len(earlier) + len(request)
    result = background.last_result.partition(UNVERIFIED)[0].strip()
    context = f"The earlier request: {earlier}\nIts result: {result}"
    return in_full if is_faithful else f"{request} (following on from: {earlier})", context


@recorded
def _may_run(work: Work, request: str, steps: Sequence[Step]) -> bool:
    """Whether a change may be tested. The user's earlier messages can forbid that too."""
    if work.check or not any(step.tool in ("edit", "tasks") for step in steps):
        return True
    return intents.allow_running(work.asker, request, joined(work.background.rules, *work.background.earlier))


def _get_plan(work: Work, request: str, steps: Sequence[Step], may_run: bool) -> None:
    """One plan covers every step and attempt."""
    is_gated = any(step.route == DO_BOARD or ROUTES[step.route].is_gated for step in steps)
    if work.settings.permission_mode != "plan" or not is_gated or not work.has("plan"):
        return
    lines = [clip(step.text, TITLE_CHARS) for step in steps]
    if may_run and any(step.tool == "edit" for step in steps):
        tests = next((f"`{command}`" for command in testing.commands(work, Task(request))), "the tests")
        lines.append(f"Run {tests} and small examples before and after each edit, also under a tracer")
        lines.append("Roll back each edit that does not help, and try another")
    _propose(work, clip(request, TITLE_CHARS), lines)


@recorded
def _propose(work: Work, title: str, lines: list[str]) -> None:
    if work.bench.approvals().plan_in_force():
        return
    try:
        reply = work.call("plan", action="propose", title=title, steps=lines)
    except Paused as pause:
        work.journal.plan = pause.outcome.waiting
        raise
    if not (plan := work.bench.approvals().plan_in_force()):
        raise Refusal("APPROVAL_REQUIRED", reply.text)
    work.journal.plan = plan.id


def _so_far(steps: Sequence[Step], reports: Sequence[Report]) -> str:
    """What "it" in a later step may stand for."""
    firsts = (clip(report.text.partition("\n")[0], RESULT_CHARS) for report in reports)
    done = [f"- {step.text}: {first}" for step, first in zip(steps, firsts, strict=False)]
    return "\n".join(["These steps are done already:", *done, "The step now:"]) if done else ""


def _reason_to_skip(work: Work, task: Task, steps: Sequence[Step], reports: Sequence[Report]) -> str:
    """Conditions are tested here, in code, and never left to the model."""
    step, before = steps[len(reports)], list(zip(steps, reports, strict=False))
    if any(report.status != "done" and earlier.route != "tests" for earlier, report in before):
        return "An earlier step was not done."
    have_failed = bool(before) and before[-1][1].status == "failed"
    if have_failed:
        is_meant_for_that = step.only_if == "tests fail" or step.route in (*_FIXES, "code")
        return "" if is_meant_for_that else "The tests fail."
    if step.only_if == "nothing" or step.route == "tests":
        return ""
    if before and before[-1][0].route == "tests":
        return "" if step.only_if == "tests pass" else "The tests pass."
    if not (run := testing.first_run(work, replace(task, may_run=True))):
        return "It depends on the tests, and none could be run."
    return "" if run.green == (step.only_if == "tests pass") else f"{run.words()}."


def _do(work: Work, route: str, task: Task) -> Report:
    """A denial with a reason starts the step again, with that reason in every prompt."""
    since = len(work.kept)
    for _ in range(MAX_RESTARTS):
        try:
            return _do_board(work, task) if route == DO_BOARD else ROUTES[route].procedure(work, task)
        except Denied as reason:
            if not str(reason) or len(work.kept) > since:
                break
    return failed(f"You denied it. {attempts.changes(work, since)}")


def _do_board(work: Work, task: Task) -> Report:
    steps, reports = list[Step](), list[Report]()
    while len(steps) < notes.MAX_ITEMS and (found := notes.next_item(work)):
        number, item = found
        step = next(iter(split(work, item.text)), Step(item.text, DO_BOARD))
        can_be_done = step.route not in (DO_BOARD, "todo_create") and work.has(step.tool)
        report = _do(work, step.route, replace(item, may_run=task.may_run)) if can_be_done else failed("It is unclear.")
        status = "done" if report.status == "done" else "blocked"
        work.call("tasks", action="update", item_id=str(number), status=status, note=clip(report.reason, 300))
        steps.append(step)
        reports.append(report)
    if not steps:
        return Report("done", "The board has no item that can be started.")
    outcome = _outcome(steps, reports)
    return Report("done" if outcome.status == "done" else "failed", outcome.text, outcome.reason)


def _outcome(steps: Sequence[Step], reports: Sequence[Report]) -> Outcome:
    """Failing tests do not fail a request whose next step went on to fix them."""
    deciding = [
        report
        for step, report, following in zip(steps, reports, [*steps[1:], None], strict=True)
        if not (step.route == "tests" and following and following.route in _FIXES)
        and not (report.status == "skipped" and step.only_if == "tests fail")
    ]
    is_done = all(report.status == "done" for report in deciding)
    evidence = tuple(report.evidence for report in reports if report.evidence)
    is_verified = is_done and bool(evidence) and not any(report.reason for report in deciding)
    text, reason = reports[0].text, reports[0].reason
    if reports[1:]:
        numbered = list(enumerate(zip(steps, reports, strict=True), 1))
        lines = (f"{at}. [{each.status}] {clip(step.text, TITLE_CHARS)}\n{each.text}" for at, (step, each) in numbered)
        text = "\n".join(line.rstrip() for line in lines)
        reason = "\n".join(
            f"Step {at}: {each.reason}" for at, (_, each) in numbered if each.reason and each in deciding
        )
    return Outcome("done" if is_done else "failed", text, reason, verified=is_verified, evidence=evidence)


def _with_check(work: Work, request: str, outcome: Outcome) -> Outcome:
    """The user's own check must pass at the end, whatever the steps were."""
    if (
        not work.check
        or outcome.status != "done"
        or any(f"`{work.check.command}` passes" in each for each in outcome.evidence)
    ):
        return outcome
    task = Task(request)
    if not (run := testing.first_run(work, task)):
        return Outcome("failed", outcome.text, f"The check `{work.check.command}` could not run.")
    if run.green:
        return outcome
    report = fix.make_pass(work, task, run, [])
    if report.status != "done":
        return Outcome("failed", outcome.text, report.reason)
    return Outcome(
        "done", joined(outcome.text, report.text), verified=True, evidence=(*outcome.evidence, report.evidence)
    )
