"""Starts a job and stays with it for as long as this process lives. `spawn.supervisor` has the other side."""

import logging
import os
import threading
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from agentic_workspace.base.settings import Settings
from agentic_workspace.base.texts import secrets
from agentic_workspace.errors import Refusal, hint, io_refusal
from agentic_workspace.features.commands import finding, jobs
from agentic_workspace.features.commands.jobs import Job, Kind
from agentic_workspace.features.commands.orders import Orders
from agentic_workspace.features.commands.resolving import Command
from agentic_workspace.features.commands.undo import leftovers, preparing, recording
from agentic_workspace.features.secrets import values as secret_values
from agentic_workspace.spawn import sandbox, supervisor
from agentic_workspace.spawn.guard import MARKER
from agentic_workspace.spawn.watching import detach
from agentic_workspace.store import Store

MAX_RUNNING = 20


@dataclass(frozen=True)
class Request:
    """A call, read and judged."""

    kind: Kind
    commands: list[Command]
    cwd: Path
    digest: str
    seconds: int | None
    input: str = ""
    name: str = ""
    key: str = ""
    notes: list[str] = field(default_factory=list)
    failure_hint: str = ""
    variables: dict[str, str] = field(default_factory=dict)
    """To add to its environment."""
    without_undo: bool = False
    """The user lets it change what undo could not save."""
    is_git: bool = False
    """It is a change of `workspace_vcs`, which runs git outside the sandbox and confines the hooks itself."""

    @property
    def reads_only(self) -> bool:
        return self.kind == "run" and not self.input and all(command.reads_only for command in self.commands)

    @property
    def takes_input(self) -> bool:
        return self.kind == "start" and not self.input


class Launcher:
    """Gives the order, and records the outcome. Its threads let the call answer on time, however long those take."""

    def __init__(self, store: Store, settings: Settings, request: Request, job: Job) -> None:
        self.store, self.settings, self.request = store, settings, request
        self.mark = jobs.mark(store, job.id)
        # Started first, so that it loads while the workspace is being looked at.
        words = supervisor.command(jobs.folder_mark(store, job.id), MARKER, self.mark)
        self.process = detach(words, os.path.abspath(os.sep))
        self.job = replace(job, pid=self.process.pid)
        self.ordered, self.done = threading.Event(), threading.Event()
        self.failure: Refusal | None = None
        threading.Thread(target=self._wait, daemon=True).start()

    def begin(self) -> None:
        # No daemon: a short-lived process must not exit between naming the job and starting it.
        threading.Thread(target=self._order, daemon=False).start()

    def abandon(self) -> None:
        assert self.process.stdin
        with suppress(OSError):
            self.process.stdin.close()
        self.ordered.set()

    def _order(self) -> None:
        assert self.process.stdin
        try:
            reads_only, without_undo = self.request.reads_only, self.request.without_undo
            unsaved = preparing.begin(
                self.store, self.settings, self.job, reads_only=reads_only, without_undo=without_undo
            )
            order = self._make_order(unsaved)
            self.process.stdin.write(order.dumps())
            self.process.stdin.flush()
        except (OSError, Refusal) as error:
            self.failure = io_refusal(error)
            self.abandon()
        except BaseException:
            self.abandon()
            raise
        self.ordered.set()

    def _make_order(self, unsaved: list[Path]) -> supervisor.Order:
        store, request = self.store, self.request
        orders = Orders(store, self.settings, self.job, self.mark, request.variables, request.reads_only, unsaved)
        commands = [orders.steps(command) for command in request.commands]
        if orders.note:
            self.job = replace(self.job, notes=[*self.job.notes, orders.note])
            jobs.save(store, self.job)
        return supervisor.Order(
            root=str(store.root),
            folder=os.path.relpath(store.path(f"jobs/{self.job.id}"), store.root),
            commands=commands,
            input=request.input.encode(errors="replace") if request.input else None,
            takes_input=request.takes_input,
            seconds=request.seconds,
            cap=self.settings.max_command_artifact_bytes,
            masks=secret_values.masks(store.root, self.settings.secret_patterns),
            afterwards=leftovers.afterwards(store.root, self.job.id),
        )

    def _wait(self) -> None:
        assert self.process.stdin and self.process.stdout
        try:
            if not os.read(self.process.stdout.fileno(), 1):
                self.process.wait()
            self.ordered.wait()
            recording.settle(Store(self.store.root), self.job.id)
            self.process.stdin.write(b"\n")
        except (OSError, Refusal, ValueError) as error:
            logging.getLogger(__name__).info("%s is left for its supervisor to record: %s", self.job.id, error)
        finally:
            self.abandon()
            self.done.set()
            self.process.stdout.close()
            self.process.wait()


def launch(store: Store, settings: Settings, request: Request) -> Launcher | Job:
    """The earlier job, if the request's idempotency key has been used meanwhile."""
    texts = [request.input, *(command.line for command in request.commands)]
    if not request.reads_only and (mask := secrets.MASK.search("\n".join(texts))):
        message = f"{mask[0]} is only a mask for a secret, and a command would write it in place of the real value."
        raise Refusal("INVALID_INPUT", f"{message} Nothing ran. workspace_edit keeps the real value.")
    unconfined = "" if request.is_git else sandbox.check_required(store.root, settings)
    is_news = unconfined not in ("", sandbox.NONE_ON_WINDOWS)
    program = Path(request.commands[0].steps[0].argv[0])
    job = Job(
        "",
        request.kind,
        [command.line for command in request.commands],
        cwd=request.cwd.relative_to(store.root).as_posix(),
        program=program.relative_to(store.root).as_posix() if program.is_relative_to(store.root) else str(program),
        name=request.name,
        limit_seconds=request.seconds,
        sandbox="" if unconfined or request.is_git else sandbox.NAME,
        notes=[*request.notes, *([f"Not confined: {unconfined}."] if is_news else [])],
        failure_hint=request.failure_hint,
        folders=[os.path.relpath(command.steps[0].cwd, store.root) for command in request.commands],
        takes_input=request.takes_input,
    )
    with store.lock():
        if earlier := finding.by_key(store, request.key, request.digest):
            return earlier
        if len(live := jobs.running(store)) >= MAX_RUNNING:
            way = hint("command", "cancel", job_id=live[-1].id)
            raise Refusal("BUSY", f"{MAX_RUNNING} jobs are running, which is the limit. Stop one first: {way}")
        jobs.trim(store)
        launcher = Launcher(store, settings, request, replace(job, id=jobs.catalog(store).unused_id()))
        try:
            jobs.save(store, launcher.job)
            jobs.catalog(store).add(launcher.job.id, durable=False)
            if request.key:
                finding.keep_key(store, request.key, request.digest, launcher.job)
        except BaseException:
            launcher.abandon()
            raise
    launcher.begin()
    return launcher
