"""Jobs as they are stored. Every command is one: `jobs/<id>/` holds its record, its logs and, once over, its ending.

A record may have come with a clone, so it never makes us run or signal anything. A job counts as running only while
its process carries a mark made with the user's key, and it is stopped by a file that its own supervisor looks for.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import TYPE_CHECKING, Literal

from agentic_workspace.base.texts import fitting
from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal
from agentic_workspace.features.commands import output
from agentic_workspace.spawn.guard import MARKER
from agentic_workspace.spawn.logs import Log
from agentic_workspace.spawn.supervisor import BOTH, CANCEL, EXIT, STREAMS
from agentic_workspace.store import Catalog, Store, now, record, seal

if TYPE_CHECKING:
    import psutil

KEPT_JOBS = 100
TRIM_AT = 150
Kind = Literal["run", "start", "check"]
Status = Literal["running", "exited", "timed_out", "cancelled", "lost"]


@dataclass(frozen=True)
class Step:
    exit_code: int
    ends: tuple[int, int]
    """How many bytes stdout and stderr had by then."""


@record("job-ending", f"jobs/job_*/{EXIT}")
@dataclass(frozen=True)
class Ending:
    """How a job ended, as its supervisor wrote it."""

    outcome: Literal["exited", "timed_out", "cancelled"]
    seconds: float
    steps: list[Step]
    log_failed: bool = False


@record("job", "jobs/job_*/job.json")
@dataclass(frozen=True)
class Job:
    """One command, or the commands of one check. `status` and `exit_code` are worked out whenever it is read."""

    id: str
    kind: Kind
    commands: list[str]
    cwd: str = "."
    program: str = ""
    """What the first command's name resolved to."""
    name: str = ""
    """Another name that the model gave it."""
    started: str = field(default_factory=now)
    limit_seconds: int | None = None
    pid: int = 0
    """Of the supervisor."""
    sandbox: str = ""
    notes: list[str] = field(default_factory=list)
    """What each result about it must say."""
    failure_hint: str = ""
    status: Status = "running"
    exit_code: int | None = None
    settled: bool = False
    """Its changes have been looked for; `transaction` and `changes` say what was found."""
    transaction: str = ""
    changes: str = ""
    folders: list[str] = field(default_factory=list)
    """Where each command runs, if that is recorded."""
    takes_input: bool = False

    @property
    def command(self) -> str:
        return "; ".join(self.commands)

    def line(self) -> str:
        state = f"exit {self.exit_code}" if self.status == "exited" else self.status.replace("_", " ")
        return f"{self.id}{self.name and f' ({clip(self.name, 40)})'} {state}: {clip(self.command, 100)}"


@record("job-cursor", "jobs/job_*/cursor.json")
@dataclass(frozen=True)
class Cursor:
    """How many bytes of stdout and stderr `status` has shown."""

    offsets: tuple[int, int] = (0, 0)


def catalog(store: Store) -> Catalog:
    return Catalog(store, "jobs", "job", "job")


def mark(store: Store, id: str) -> str:
    return seal.seal("job", id.encode(), store.root)[:24]


def folder_mark(store: Store, id: str) -> str:
    """Unlike `mark`, it holds when the folder is renamed. A copy of the folder has another."""
    status = store.root.stat()
    return seal.seal("job", f"{id} {status.st_dev} {status.st_ino}".encode())[:24]


def supervisor_of(store: Store, job: Job) -> "psutil.Process | None":
    import psutil

    with suppress(psutil.Error, OSError, ValueError, OverflowError):  # A record may hold any number as its pid.
        if not seal.key_file().exists():
            return None
        process = psutil.Process(job.pid)
        marks = process.cmdline()[-3:]
        if marks[1:] == [MARKER, mark(store, job.id)] or (marks and marks[0] == folder_mark(store, job.id)):
            return process
    return None


def save(store: Store, job: Job) -> None:
    store.save(f"jobs/{job.id}/job.json", job, durable=False)


def find(store: Store, id: str) -> Job | None:
    """None when it is missing or damaged."""
    with suppress(Refusal, OSError):
        if catalog(store).has(id) and (job := store.load(f"jobs/{id}/job.json", Job)) and job.id == id:
            return refreshed(store, job)
    return None


def refreshed(store: Store, job: Job) -> Job:
    if not (ending := ending_of(store, job.id)):
        if not job.settled and supervisor_of(store, job):
            return replace(job, status="running", exit_code=None)
        if not (ending := ending_of(store, job.id)):  # It may have ended between the two looks.
            return replace(job, status="lost", exit_code=None)
    code = next((step.exit_code for step in ending.steps if step.exit_code), 0)
    return replace(job, status=ending.outcome, exit_code=code if ending.outcome == "exited" else None)


def ending_of(store: Store, id: str) -> Ending | None:
    try:
        return store.load(f"jobs/{id}/{EXIT}", Ending)
    except (Refusal, OSError):
        return None


def newest_first(store: Store) -> Iterator[Job]:
    return filter(None, (find(store, id) for id in islice(catalog(store).newest_first(), TRIM_AT * 2)))


def recent(store: Store, most: int) -> list[Job]:
    return list(islice(newest_first(store), most))


def running(store: Store) -> list[Job]:
    """Newest first."""
    folder = store.path("jobs")
    names = store.names("jobs")[: TRIM_AT * 10]
    found = (find(store, id) for id in names if not os.path.lexists(os.path.join(folder, id, EXIT)))
    live = [job for job in found if job and job.status == "running"]
    return sorted(live, key=lambda job: job.started, reverse=True)


def logs(store: Store, id: str) -> list[Log]:
    return [Log(str(store.path(f"jobs/{id}")), stream) for stream in STREAMS]


def cursor(store: Store, id: str) -> tuple[int, int]:
    stdout, stderr = (store.find(f"jobs/{id}/cursor.json", Cursor) or Cursor()).offsets
    return max(0, stdout), max(0, stderr)


def move_cursor(store: Store, id: str, stdout: int = 0, stderr: int = 0) -> None:
    store.save(f"jobs/{id}/cursor.json", Cursor((stdout, stderr)), durable=False)


def went_on(store: Store, id: str) -> bool:
    """Whether the model has had to ask for its outcome with `status`, or will."""
    return store.exists(f"jobs/{id}/cursor.json")


def tail(store: Store, id: str, chars: int) -> str:
    """The end of the output in order of time, for a person. It does not count as shown to the model."""
    id = catalog(store).pick(id)
    both = Log(str(store.path(f"jobs/{id}")), BOTH)
    streams = [both] if both.parts else logs(store, id)
    budgets = fitting.shares(chars - 1, [log.size for log in streams])
    return "\n".join(filter(None, (output.tail(log, 0, most).text for log, most in zip(streams, budgets, strict=True))))


def stop(store: Store, job: Job) -> None:
    """Asks the supervisor to end the tree. If that was killed, ends what still carries the job's mark."""
    if job.status == "running":
        store.write(f"jobs/{job.id}/{CANCEL}", b"", durable=False)
    elif job.status == "lost" and seal.key_file().exists():
        import psutil

        wanted = mark(store, job.id)
        for pid in psutil.pids():
            with suppress(psutil.Error, OSError):
                process = psutil.Process(pid)
                if process.environ().get(MARKER) == wanted:
                    process.kill()


def listening_ports(store: Store) -> set[int]:
    """The TCP ports on which a running job of this workspace listens."""
    import psutil

    ports: set[int] = set()
    try:
        live = running(store)
    except (Refusal, OSError):
        return ports
    for supervisor in filter(None, (supervisor_of(store, job) for job in live)):
        with suppress(psutil.Error):
            for process in supervisor.children(recursive=True):
                with suppress(psutil.Error):
                    sockets = process.net_connections("tcp")
                    ports |= {each.laddr.port for each in sockets if each.laddr and each.status == psutil.CONN_LISTEN}
    return ports


def trim(store: Store) -> None:
    """Under the lock. Keeps the newest jobs and every running one."""
    if len(names := [name for name in store.names("jobs") if name.startswith("job_")]) < TRIM_AT:
        return
    kept = list(dict.fromkeys([*catalog(store).recent(KEPT_JOBS), *(job.id for job in running(store))]))
    store.write("jobs/index", "".join(f"{id}\n" for id in reversed(kept)).encode(), durable=False)
    for name in set(names).difference(kept):
        with suppress(OSError):  # Windows keeps a log that is open.
            store.remove(f"jobs/{name}")
