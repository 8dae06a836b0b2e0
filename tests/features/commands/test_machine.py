"""Random edits, commands, jobs, attempts, saves, kills and undos, in which the user loses nothing unasked.

Each save adds a line that is unlike any other. The model's edits and commands only add lines and files, so a line that
vanishes was taken by our own undo or recovery. Only the person's undo, or one that they accepted, may do that.
"""

import shlex
from contextlib import suppress
from itertools import count

import psutil
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.internal.conjecture.providers import HypothesisProvider
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from agentic_workspace.actions import Call
from agentic_workspace.base.settings import Settings
from agentic_workspace.dispatch.approvals import decisions
from agentic_workspace.errors import Refusal
from agentic_workspace.features.commands import jobs
from agentic_workspace.features.commands.undo import attempts, attribution, leftovers, snapshots
from agentic_workspace.features.edits import history, planning, texts, turns
from agentic_workspace.files.reads import Reads
from agentic_workspace.files.workspace import Workspace
from agentic_workspace.store import Store, transactions
from agentic_workspace.store.authors import Author
from tests.store.disks import OPERATIONS, FailingDisk, Killed
from tests.support import Project, eventually
from tests.systems import needs_bash

NAMES = st.sampled_from(["a.txt", "b.txt", "build/c.txt", "ignored/d.txt"])
LARGE_BYTES = 70_000


class Work(RuleBasedStateMachine):
    def __init__(self, root):
        super().__init__()
        self.project, self.numbers = Project(root), count()
        self.project[".gitignore"] = "ignored/\ngo\n"
        self.project["build/c.txt"] = self.project["ignored/d.txt"] = "start\n"
        self.call = self.project.session(allow_destructive=True, reply_seconds=1)
        self.saved, self.job = set(), None
        self.the_person_sends_a_message()

    def lines(self):
        return {line for data in self.project.files().values() for line in data.decode().splitlines()}

    def with_their_yes(self):
        self.saved &= self.lines()

    def pick(self, back):
        found = transactions.recent(self.project.store, 4)
        return found[back % len(found)].id if found else None

    @rule(name=NAMES, big=st.booleans())
    def the_person_saves(self, name, big):
        self.saved.add(line := f"mine {next(self.numbers)}" + ("." * LARGE_BYTES if big else ""))
        with open(self.project.root / name, "a") as file:
            print(line, file=file)

    @rule()
    def the_person_sends_a_message(self):
        self.call.session.author = Author(turn=f"turn {next(self.numbers)}")

    @rule(name=NAMES, victim=NAMES, fate=st.sampled_from(["dropped", "killed"]))
    def an_attempt_fails(self, name, victim, fate):
        """Its tests delete a file, and it must leave no trace."""
        self.call("inspect", "list")  # Recovers from a killed edit.
        store, session, before = self.project.store, self.call.session, self.project.files()
        attempt = attempts.Attempt.new(store)
        lease = attempts.Lease.take(store, Settings(), attempt)
        session.set_attempt(attempt.id)
        self.the_model_edits(name)
        self.wait_for(self.call("command", "check", command=f"rm -f {victim}").data.get("jobId"))
        session.set_attempt("")
        if fate == "dropped":
            assert "leftOver" not in session.drop_attempt(attempt).data
            lease.release()
        else:
            lease._lock.release()  # As the kernel does for a process that dies.
            self.call("inspect", "list")
        assert self.project.files() == before

    @rule(name=NAMES)
    def the_model_edits(self, name):
        self.call("edit", "append", path=name, content=f"edit {next(self.numbers)}\n")

    @rule(name=NAMES, at=st.integers(0, 40))
    def an_edit_is_killed(self, name, at):
        root, disk = self.project.root, FailingDisk(at, OPERATIONS, Killed())
        steps = [lambda draft: texts.create(draft, f"{name}.{next(self.numbers)}", "new\n")]
        steps.append(lambda draft: texts.replace(draft, "build/c.txt", "start", "start\nkilled", False))
        with suppress(Killed, Refusal):
            planning.propose(Workspace(root), Store(root, disk), Settings(), Reads(), Call(), steps).run()

    @rule(name=NAMES, line=st.sampled_from(["echo run >> {0}", "mv {0} {1}", "cat {0} > {1} && rm {0}"]))
    def a_command_runs(self, name, line):
        answer = self.call("command", "run", command=line.format(name, f"moved{next(self.numbers)}.txt"))
        self.wait_for(answer.data.get("jobId"))

    @precondition(lambda self: not self.job)
    @rule(action=st.sampled_from(["run", "start"]))
    def a_long_command_begins(self, action):
        code = "import os, time\nprint('up', flush=True)\nwhile not os.path.exists('go'): time.sleep(0.01)"
        line = f"echo long >> output.txt; python -c {shlex.quote(code)}"
        self.job = self.call("command", action, command=line).id("job")
        assert eventually(lambda: "up" in jobs.tail(self.project.store, self.job, 100))

    @precondition(lambda self: self.job)
    @rule(killed=st.booleans())
    def the_long_command_ends(self, killed):
        if killed:
            psutil.Process(jobs.find(self.project.store, self.job).pid).kill()
        self.project["go"] = ""
        self.wait_for(self.job)
        self.call("command", "cancel", job_id=self.job)
        (self.project.root / "go").unlink()
        self.job = None

    def wait_for(self, job):
        assert not job or eventually(lambda: self.call("command", "status", job_id=job).data["status"] != "running")

    @rule(back=st.integers(0, 3), yes=st.booleans())
    def the_model_rolls_back(self, back, yes):
        answer = self.call("edit", "rollback", transaction_id=self.pick(back))
        if answer.data.get("status") == "pending_approval" and yes:
            self.nothing_of_theirs_is_gone()
            request = decisions.accept(self.call.session.approvals(), answer.id("approval"))
            self.call.send(request.resume["tool"], request.resume["arguments"])
            self.with_their_yes()

    @rule(back=st.integers(0, 3))
    def the_person_undoes(self, back):
        """They are warned where a record may hold their saves. Any other undo must cost them nothing."""
        store, id = self.project.store, self.pick(back) or "tx_none"
        with suppress(Refusal):
            is_warned = history.choose(store, id).may_hold_saves
            history.undo(Workspace(self.project.root), store, Settings(), id)
            if is_warned:
                self.with_their_yes()

    @rule(number=st.integers(1, 3), yes=st.booleans(), redo=st.booleans())
    def the_person_undoes_turns(self, number, yes, redo):
        leftovers.mend(self.project.store)  # As every way to undo does first. It recovers from a killed edit.
        parts, before = (Workspace(self.project.root), self.project.store, Settings()), self.project.files()
        leftovers.record_running_jobs(self.project.store)
        try:
            turns.undo(*parts, number, confirm=lambda question: yes)
        except Refusal:
            assert self.project.files() == before
            return
        if redo and self.project.files() != before:
            turns.redo(*parts)
            assert self.project.files() == before
        elif yes:
            self.with_their_yes()

    @invariant()
    def nothing_of_theirs_is_gone(self):
        assert self.saved <= self.lines()

    def teardown(self):
        if self.job:
            self.call("command", "cancel", job_id=self.job)


@needs_bash
def test_no_line_of_the_persons_vanishes_without_their_yes(tmp_path, monkeypatch):
    # Here the person saves within a second of a command's start, which a real one hardly does.
    monkeypatch.setattr(attribution, "INSTANT_SECONDS", 0)
    monkeypatch.setattr(snapshots.Snapshots, "budget", lambda self: 3 * LARGE_BYTES)
    # Hypothesis mixes in numbers from whichever modules are loaded, so the steps would depend on the tests before it.
    monkeypatch.setattr(HypothesisProvider, "_maybe_draw_constant", lambda *args, **more: None)
    numbers = count()
    steps = settings(max_examples=8, stateful_step_count=25, phases=[Phase.generate])  # Shrinking takes minutes.
    run_state_machine_as_test(lambda: Work(tmp_path.resolve() / str(next(numbers))), settings=steps)
