"""The commands that `check` runs when it is given none."""

from itertools import islice
from pathlib import Path

from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal, command_line, hint, setting_cure
from agentic_workspace.features.commands import reading, resolving
from agentic_workspace.features.commands.checks import detection
from agentic_workspace.features.commands.checks.toolchains.toolchain import Suite, Words
from agentic_workspace.features.commands.policy.judging import Judge
from agentic_workspace.features.commands.policy.rules import Verdict
from agentic_workspace.features.commands.resolving import Command
from agentic_workspace.features.commands.shell.parsing import Line
from agentic_workspace.store import Store, transactions

RECENT_TRANSACTIONS = 10
MAX_CHECKS = 24


def commands(judge: Judge, store: Store, cwd: Path, notes: list[str]) -> list[Command]:
    """Those that are allowed and installed. `notes` hears of the rest."""
    stated = judge.settings.test_command if cwd == judge.root else ""
    suites = detection.nearby(judge.root, cwd, _recently_edited(store))
    found: list[Command] = []
    refusals: list[Refusal] = []
    for suite in detection.without_tests(suites) if stated else suites:
        for ways in _checks(suite):
            for steps in ways:
                try:
                    found.append(_resolved(judge, suite, steps, cwd, notes))
                    break
                except Refusal as refusal:
                    refusals.append(refusal)
    if stated:
        return [*found[:MAX_CHECKS], _stated(judge, stated)]
    if found:
        return found[:MAX_CHECKS]
    if refusals:
        is_forbidden = any(each.code == "NOT_ALLOWED" for each in refusals)
        raise Refusal("NOT_ALLOWED" if is_forbidden else "NOT_FOUND", f"No check can run. {' '.join(notes)}")
    message = "Found no tests, linter, type checker or build here or in the folders below."
    raise Refusal("NOT_FOUND", f"{message} Name a command: {hint('command', 'check', command=...)}")


def _recently_edited(store: Store) -> list[str]:
    recent = islice(transactions.newest_first(store), RECENT_TRANSACTIONS)
    edits = (each for each in recent if each.origin == "edit" and each.is_in_force)
    return [change.path for each in edits for change in each.changes]


def _checks(suite: Suite) -> list[list[list[Words]]]:
    """For each check the ways to run it, and for each way its steps."""
    tests = [[*suite.build, words] for words in suite.tests] or ([suite.build] if suite.build else [])
    return [*([[words]] for words in suite.linters), tests]


def _resolved(judge: Judge, suite: Suite, steps: list[Words], cwd: Path, notes: list[str]) -> Command:
    """One command, in which a step runs only if the one before succeeded."""
    parts = [_plain(judge, words, suite.folder.path, notes) for words in steps]
    line = detection.line_for(suite, steps, cwd)
    if len(parts) == 1:
        return parts[0]._replace(line=line)
    verdicts = [part.verdict for part in parts]
    verdict = Verdict(
        [meaning for each in verdicts for meaning in each.meanings],
        next((each.destroys for each in verdicts if each.destroys), ""),
        any(each.publishes for each in verdicts),
    )
    return Command(line, [], [step._replace(after="&&") for part in parts for step in part.steps], verdict)


def _plain(judge: Judge, words: Words, place: Path, notes: list[str]) -> Command:
    try:
        command = resolving.plain(judge, words, place)
        if command.restriction:
            raise command.restriction.refusal()
    except Refusal as refusal:
        note = f"Skipped `{clip(command_line(words), 40)}`: {_why_skipped(words[0], refusal, judge)}"
        notes += [] if note in notes else [note]
        raise
    return command


def _stated(judge: Judge, line: str) -> Command:
    sent, _ = reading.read(line, "", [], judge, judge.root, "check")
    if isinstance(sent, Line):
        return resolving.of_line(judge, sent, judge.root)
    return resolving.plain(judge, sent, judge.root)


def _why_skipped(name: str, refusal: Refusal, judge: Judge) -> str:
    if refusal.code == "NOT_FOUND":
        return f"{name} is not installed."
    if judge.allowlist.spelled(name) or "/" in name:
        return clip(refusal.message, 100)
    return f"{name} is not allowed. {setting_cure('allowed_executables', name, add=True)}"
