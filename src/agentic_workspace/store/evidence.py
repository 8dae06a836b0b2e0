"""The record of checks: which have run since the last edit, and which failures still stand."""

from dataclasses import dataclass, field, replace

from agentic_workspace.base.texts.words import clip
from agentic_workspace.store import records
from agentic_workspace.store.folder import StoreFolder
from agentic_workspace.store.index import Index

NAME = "evidence.json"
MAX_COMMANDS = 5
MAX_FAILURES = 20
STANDS_SECONDS = 24 * 3600
"""After this a failure is forgotten: it may have been mended where we do not see."""


@dataclass(frozen=True)
class CheckRun:
    """One run of a check. Two spellings of a check have the same `runner` and `targets`."""

    command: str
    exit_code: int
    runner: str
    targets: list[str]
    """What narrows it to a part of the project."""
    at: str = field(default_factory=records.now)

    def covers(self, other: "CheckRun") -> bool:
        return self.runner == other.runner and self.targets in ([], other.targets)


@records.record("evidence", NAME)
@dataclass
class Evidence:
    """The last edit, the exit code of each check that started after it, and the failures that stand."""

    last_edit: str = ""
    """On disk, empty stands for the newest transaction, so that edits in a row need not each write this record."""
    exits: dict[str, int] = field(default_factory=dict)
    failures: list[CheckRun] = field(default_factory=list)
    other_changes: int = 0
    """How many changes were no transaction. Two of them may have one name, such as "git checkout"."""

    @property
    def moment(self) -> str:
        """Differs after each change to the files."""
        return f"{self.last_edit} {self.other_changes}"

    @property
    def passed(self) -> bool:
        return bool(self.exits) and not any(self.exits.values()) and not self.failures

    def sentence(self) -> str:
        since = f" after the last edit ({self.last_edit})" if self.last_edit else ""
        runs = (f"`{command}` {f'FAILED (exit {code})' if code else 'passed'}" for command, code in self.exits.items())
        ran = f"Ran{since}: {', '.join(runs)}." if self.exits else f"Not verified: no test or check ran{since}."
        older = [f"`{each.command}`" for each in self.failures if each.command not in self.exits]
        return f"{ran} FAILED earlier and not passed since: {', '.join(older[-MAX_COMMANDS:])}." if older else ran


def current(store: StoreFolder) -> Evidence:
    evidence = _stored(store)
    return replace(evidence, last_edit=evidence.last_edit or Index(store).newest_commit())


def edited(store: StoreFolder, other_change: str = "") -> None:
    """Call it before the change stands, so that no crash leaves a check of the old files to vouch for the new.

    `other_change` names a change that is no transaction.
    """
    before = _stored(store)
    after = Evidence(other_change, {}, before.failures, before.other_changes + bool(other_change))
    if after != before:
        # Only what outdates a run needs a sync: if any other write is lost, the work is still not verified.
        store.save(NAME, after, durable=bool(before.exits))


def carry_over(store: StoreFolder) -> None:
    """Call it before a transaction that outdates no check, such as a change to an ignored database."""
    store.save(NAME, current(store), durable=False)


def ran(store: StoreFolder, run: CheckRun, started: str) -> None:
    """`started` is the `moment` at which the check started: a run that an edit overtook proves nothing."""
    run = CheckRun(clip(run.command), run.exit_code, run.runner, run.targets)
    with store.lock():
        if (evidence := current(store)).moment != started:
            return
        outdated = {run.command, *(each.command for each in evidence.failures if run.covers(each))}
        earlier = [item for item in evidence.exits.items() if item[0] not in outdated]
        evidence.exits = dict([*earlier, (run.command, run.exit_code)][-MAX_COMMANDS:])
        standing = [each for each in evidence.failures if not run.covers(each)]
        evidence.failures = [*standing, run][-MAX_FAILURES:] if run.exit_code else standing
        store.save(NAME, evidence, durable=False)


def _stored(store: StoreFolder) -> Evidence:
    try:
        evidence = store.find(NAME, Evidence) or Evidence()
        evidence.failures = [each for each in evidence.failures if records.age_seconds(each.at) < STANDS_SECONDS]
    except ValueError:
        return Evidence()  # Damaged evidence proves nothing.
    return evidence
