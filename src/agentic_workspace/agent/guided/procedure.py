"""The procedure from a request to its outcome. After a pause it starts from the top, and skips what is done."""

from contextlib import suppress

from agentic_workspace.agent import wishes
from agentic_workspace.agent.events import Outcome
from agentic_workspace.agent.guided import changing, fixing, trials
from agentic_workspace.agent.guided.drafting import Unusable
from agentic_workspace.agent.guided.progress import TestRun, Trial
from agentic_workspace.agent.guided.work import GuidedWork, Paused
from agentic_workspace.agent.suspects.sources import PROSE, is_test
from agentic_workspace.base.texts.words import clip, count
from agentic_workspace.errors import Refusal
from agentic_workspace.llm import Cancelled


def carry_out(work: GuidedWork) -> Outcome | None:
    """None if it turns out that no file is to be written. Raises `Paused`."""
    try:
        outcome = _hear_decision(work) or _work(work)
    except trials.Planned as planned:
        return Outcome("failed", reason=str(planned)) if work.check else Outcome("done", str(planned))
    except Cancelled:
        outcome = Outcome("cancelled", reason=f"It was cancelled. {_clear_up(work)}")
    except Refusal as refusal:
        outcome = Outcome("failed", reason=f"{refusal} {_clear_up(work)}")
    if outcome and work.progress.plan and _has_plan(work):
        work.call("plan", action="complete", plan_id=work.progress.plan)
    return outcome


def _hear_decision(work: GuidedWork) -> Outcome | None:
    progress = work.progress
    request = work.bench.approvals().find(progress.waiting) if progress.waiting else None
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
        return Outcome("failed", reason=f"You denied {request.id}. {_changes(work)}")
    progress.trial = None
    if not progress.kept:
        progress.files, progress.drafts = [], {}
    return None


def _work(work: GuidedWork) -> Outcome | None:
    progress = work.progress
    if not progress.fixing and not _choose_files(work):
        return None
    _get_plan(work)
    if not progress.began:
        progress.first = progress.best = _test_if_allowed(work)
        if work.check and progress.fixing and not progress.first:
            return _outcome(work)
        progress.began = True
    if progress.fixing and progress.first and not progress.first.green:
        fixing.mend(work)
        return _outcome(work)
    if not _choose_files(work):
        return None
    return _change(work)


def _choose_files(work: GuidedWork) -> bool:
    work.progress.files = work.progress.files or changing.choose_files(work)
    return bool(work.progress.files)


def _is_only_prose(work: GuidedWork) -> bool:
    files = work.progress.files
    return bool(files) and all(name.endswith(PROSE) for name in files) and not (work.check or work.progress.fixing)


def _may_test(work: GuidedWork) -> bool:
    if _is_only_prose(work):
        return False
    if work.progress.may_test is None:
        work.progress.may_test = bool(work.check) or wishes.allow_tests(work.asker, work.progress.request, work.rules)
    return work.progress.may_test


def _test_if_allowed(work: GuidedWork) -> TestRun | None:
    return work.test() if work.test_commands() and _may_test(work) else None


def _has_plan(work: GuidedWork) -> bool:
    return bool(work.bench.approvals().plan_in_force())


def _get_plan(work: GuidedWork) -> None:
    """One plan covers every attempt."""
    if work.asker.model.settings.permission_mode != "plan" or not work.has("plan") or _has_plan(work):
        return
    progress = work.progress
    steps = [
        f"Write {', '.join(progress.files)}" if progress.files else "Find the fault, and edit the code that has it"
    ]
    if (work.test_commands() or any(map(is_test, progress.files))) and _may_test(work):
        tests = next((f"`{command}`" for command in work.test_commands()), "the tests")
        steps.append(f"Run {tests} before and after each edit, and under a tracer to see which lines fail")
        steps.append("While tests fail, try other edits to the code. Roll back each one that does not help")
    try:
        reply = work.call("plan", action="propose", title=clip(progress.request, 200), steps=steps)
    except Paused as pause:
        progress.plan = pause.outcome.waiting
        raise
    raise reply.refusal


def _change(work: GuidedWork) -> Outcome:
    progress = work.progress
    while not progress.kept:
        progress.trial = progress.trial or changing.draft(work)
        if not progress.trial:
            return Outcome("failed", reason="The model gave no usable code. Nothing was changed.")
        try:
            _land(work, progress.trial)
        except Unusable as why:
            work.note(f"The draft was dropped: {why}.")
            progress.failures, progress.drafts = progress.failures + 1, {}
        progress.trial = None
    first, change = progress.first, progress.kept[0]
    if (tested := change.tested) and (work.check or not first or tested.spoils(first)):
        fixing.mend(work, [each["path"] for each in change.operations if each["action"] == "create"])
        if first and progress.best and not progress.best.green and not progress.best.improves_on(first):
            return _withdraw(work)
    elif tested and not tested.green:
        return Outcome("done", _changes(work), f"Not verified: {tested.words()}, as it did before the change.")
    return _outcome(work)


def _land(work: GuidedWork, trial: Trial) -> None:
    progress = work.progress
    trials.apply(work, trial)
    progress.best = trial.tested = _test_if_allowed(work)
    # With no test to judge it, the type checker does. It can be wrong, so it is heeded only once.
    may_redraft = not progress.errors and work.asker.model.settings.permission_mode != "manual"
    if trial.errors and not trial.tested and may_redraft:
        trials.take_back(work, trial)
        progress.errors = trial.errors
        raise Unusable(f"it has an error in {trial.errors[0]}")
    progress.attempts += 1
    progress.kept.append(trial)


def _withdraw(work: GuidedWork) -> Outcome:
    """The change leaves the tests no better than it found them, and they were meant to pass."""
    progress = work.progress
    failed = progress.best.words() if progress.best else ""
    progress.failures = max(progress.failures, work.asker.model.settings.guided_attempts)  # A pause must not add any.
    first = progress.kept[0].transaction
    for trial in reversed(progress.kept):
        if trial.transaction:
            trials.take_back(work, trial)
    return Outcome(
        "failed", reason=f"Gave up: with the change, {failed}. It was rolled back, and {first} still shows it."
    )


def _outcome(work: GuidedWork) -> Outcome:
    best = work.progress.best
    if not best and work.check:
        return Outcome("failed", reason=f"The check `{work.check.command}` could not run. {_changes(work)}")
    if not best:
        errors = "".join(f"\nNew error in {error}" for trial in work.progress.kept for error in trial.errors)
        return Outcome("done", _changes(work), "" if _is_only_prose(work) else f"Not verified: no test ran.{errors}")
    if best.green:
        return Outcome("done", f"{_changes(work)} {best.words()}.")
    return Outcome(
        "failed", reason=f"Gave up after {count(work.progress.attempts, 'attempt')}: {best.words()}. {_changes(work)}"
    )


def _changes(work: GuidedWork) -> str:
    kept = [f"{trial.label} ({trial.transaction})" for trial in work.progress.kept if trial.transaction]
    return f"Changed {'; '.join(kept)}." if kept else "The files are as they were."


def _clear_up(work: GuidedWork) -> str:
    """An attempt that has not been judged does not stay, unless taking it back needs the user too."""
    trial = work.progress.trial
    if trial and trial.transaction and work.asker.model.settings.permission_mode != "manual":
        with suppress(Refusal, Paused):
            trials.take_back(work, trial)
    if trial and trial.transaction:
        return f"{trial.transaction} is still applied, and not known to help. To take it back: /undo"
    return _changes(work)
