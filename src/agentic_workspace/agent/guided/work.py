"""The procedure from a request to its outcome. After a pause it starts from the top, and skips what is done."""

from contextlib import suppress

from agentic_workspace.agent import wishes
from agentic_workspace.agent.events import Outcome
from agentic_workspace.agent.guided import changing, fixing, trials
from agentic_workspace.agent.guided.desk import Desk, Paused
from agentic_workspace.agent.guided.drafting import Unusable
from agentic_workspace.agent.guided.progress import TestRun, Trial
from agentic_workspace.errors import Refusal, clip, count
from agentic_workspace.llm import Cancelled
from agentic_workspace.suspects.sources import PROSE, is_test


def carry_out(desk: Desk) -> Outcome | None:
    """None if it turns out that no file is to be written. Raises `Paused`."""
    try:
        outcome = _hear_decision(desk) or _work(desk)
    except trials.Planned as planned:
        return Outcome("failed", reason=str(planned)) if desk.check else Outcome("done", str(planned))
    except Cancelled:
        outcome = Outcome("cancelled", reason=f"It was cancelled. {_clear_up(desk)}")
    except Refusal as refusal:
        outcome = Outcome("failed", reason=f"{refusal} {_clear_up(desk)}")
    if outcome and desk.progress.plan and _has_plan(desk):
        desk.call("plan", action="complete", plan_id=desk.progress.plan)
    return outcome


def _hear_decision(desk: Desk) -> Outcome | None:
    progress = desk.progress
    request = desk.bench.book().find(progress.waiting) if progress.waiting else None
    if not request:
        return None
    if request.status == "pending":
        raise Paused(Outcome("waiting", waiting=request.id))
    progress.waiting = ""
    if request.note:
        progress.request += f"\nThe user then said, and this comes first: {request.note}"
        progress.may_test = progress.may_test and None
    is_applied = progress.trial and progress.trial.transaction
    if request.status != "denied" or request.kind == "command" or is_applied:
        return None
    if not request.note:
        return Outcome("failed", reason=f"You denied {request.id}. {_changes(desk)}")
    progress.trial = None
    if not progress.kept:
        progress.files, progress.drafts = [], {}
    return None


def _work(desk: Desk) -> Outcome | None:
    progress = desk.progress
    if not progress.fixing and not _choose_files(desk):
        return None
    _get_plan(desk)
    if not progress.began:
        progress.first = progress.best = _test_if_allowed(desk)
        progress.began = True
    if progress.fixing and progress.first and not progress.first.green:
        fixing.mend(desk)
        return _outcome(desk)
    if not _choose_files(desk):
        return None
    return _change(desk)


def _choose_files(desk: Desk) -> bool:
    desk.progress.files = desk.progress.files or changing.choose_files(desk)
    return bool(desk.progress.files)


def _is_only_prose(desk: Desk) -> bool:
    files = desk.progress.files
    return bool(files) and all(name.endswith(PROSE) for name in files) and not (desk.check or desk.progress.fixing)


def _may_test(desk: Desk) -> bool:
    if _is_only_prose(desk):
        return False
    if desk.progress.may_test is None:
        desk.progress.may_test = bool(desk.check) or wishes.allow_tests(desk.asker, desk.progress.request, desk.rules)
    return desk.progress.may_test


def _test_if_allowed(desk: Desk) -> TestRun | None:
    return desk.test() if desk.test_commands() and _may_test(desk) else None


def _has_plan(desk: Desk) -> bool:
    return bool(desk.bench.book().plan_in_force())


def _get_plan(desk: Desk) -> None:
    """One plan covers every attempt."""
    if desk.asker.model.settings.permission_mode != "plan" or not desk.has("plan") or _has_plan(desk):
        return
    progress = desk.progress
    steps = [
        f"Write {', '.join(progress.files)}" if progress.files else "Find the fault, and edit the code that has it"
    ]
    if (desk.test_commands() or any(map(is_test, progress.files))) and _may_test(desk):
        tests = next((f"`{command}`" for command in desk.test_commands()), "the tests")
        steps.append(f"Run {tests} before and after each edit, and under a tracer to see which lines fail")
        steps.append("While tests fail, try other edits to the code. Roll back each one that does not help")
    try:
        reply = desk.call("plan", action="propose", title=clip(progress.request, 200), steps=steps)
    except Paused as pause:
        progress.plan = pause.outcome.waiting
        raise
    raise Refusal(reply.envelope["error"]["code"], reply.envelope["error"]["message"])


def _change(desk: Desk) -> Outcome:
    progress = desk.progress
    while not progress.kept:
        progress.trial = progress.trial or changing.draft(desk)
        if not progress.trial:
            return Outcome("failed", reason="The model gave no usable code. Nothing was changed.")
        try:
            _land(desk, progress.trial)
        except Unusable as why:
            desk.note(f"The draft was dropped: {why}.")
            progress.failures, progress.drafts = progress.failures + 1, {}
        progress.trial = None
    first, change = progress.first, progress.kept[0]
    if (tested := change.tested) and (desk.check or not first or tested.spoils(first)):
        fixing.mend(desk, [each["path"] for each in change.operations if each["action"] == "create"])
        if first and progress.best and not progress.best.green and not progress.best.improves_on(first):
            return _withdraw(desk)
    elif tested and not tested.green:
        return Outcome("done", _changes(desk), f"Not verified: {tested.words()}, as it did before the change.")
    return _outcome(desk)


def _land(desk: Desk, trial: Trial) -> None:
    progress = desk.progress
    trials.apply(desk, trial)
    progress.best = trial.tested = _test_if_allowed(desk)
    # With no test to judge it, the type checker does. It can be wrong, so it is heeded only once.
    may_redraft = not progress.errors and desk.asker.model.settings.permission_mode != "manual"
    if trial.errors and not trial.tested and may_redraft:
        trials.take_back(desk, trial)
        progress.errors = trial.errors
        raise Unusable(f"it has an error in {trial.errors[0]}")
    progress.attempts += 1
    progress.kept.append(trial)


def _withdraw(desk: Desk) -> Outcome:
    """The change leaves the tests no better than it found them, and they were meant to pass."""
    progress = desk.progress
    failed = progress.best.words() if progress.best else ""
    progress.failures = max(progress.failures, desk.asker.model.settings.guided_attempts)  # A pause must not add any.
    first = progress.kept[0].transaction
    for trial in reversed(progress.kept):
        if trial.transaction:
            trials.take_back(desk, trial)
    return Outcome(
        "failed", reason=f"Gave up: with the change, {failed}. It was rolled back, and {first} still shows it."
    )


def _outcome(desk: Desk) -> Outcome:
    best = desk.progress.best
    if not best and desk.check:
        return Outcome("failed", reason=f"The check `{desk.check.command}` could not run. {_changes(desk)}")
    if not best:
        errors = "".join(f"\nNew error in {error}" for trial in desk.progress.kept for error in trial.errors)
        return Outcome("done", _changes(desk), "" if _is_only_prose(desk) else f"Not verified: no test ran.{errors}")
    if best.green:
        return Outcome("done", f"{_changes(desk)} {best.words()}.")
    return Outcome(
        "failed", reason=f"Gave up after {count(desk.progress.attempts, 'attempt')}: {best.words()}. {_changes(desk)}"
    )


def _changes(desk: Desk) -> str:
    kept = [f"{trial.label} ({trial.transaction})" for trial in desk.progress.kept if trial.transaction]
    return f"Changed {'; '.join(kept)}." if kept else "The files are as they were."


def _clear_up(desk: Desk) -> str:
    """An attempt that has not been judged does not stay, unless taking it back needs the user too."""
    trial = desk.progress.trial
    if trial and trial.transaction and desk.asker.model.settings.permission_mode != "manual":
        with suppress(Refusal, Paused):
            trials.take_back(desk, trial)
    if trial and trial.transaction:
        return f"{trial.transaction} is still applied, and not known to help. To take it back: /undo"
    return _changes(desk)
