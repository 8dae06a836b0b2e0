"""Reads what each command of a finished job said about tests and errors."""

import os
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from agentic_workspace.features.commands import jobs, output
from agentic_workspace.features.commands.checks import runners, toolchains
from agentic_workspace.features.commands.checks.origin import Origin
from agentic_workspace.features.commands.checks.results import Results, combined
from agentic_workspace.features.commands.jobs import Ending, Job
from agentic_workspace.spawn.logs import Log
from agentic_workspace.spawn.supervisor import EXIT
from agentic_workspace.store import Store

MAX_READ_BYTES = 8_000_000
"""Of a longer stream, the start and the end are read."""
Span = tuple[Log, int, int]


class Part(NamedTuple):
    """What one command printed."""

    spans: list[Span]
    line_count: int
    results: Results


def parts(store: Store, job: Job, ending: Ending, logs: list[Log]) -> Iterator[Part]:
    began = datetime.fromisoformat(job.started).timestamp()
    ended = store.path(f"jobs/{job.id}/{EXIT}").stat().st_mtime
    starts = [(0, 0), *(step.ends for step in ending.steps)]
    folders = job.folders or [job.cwd] * len(job.commands)
    for command, folder, step, start in zip(job.commands, folders, ending.steps, starts, strict=False):
        spans = [(log, first, last) for log, first, last in zip(logs, start, step.ends, strict=True) if last > first]
        text = "\n".join(map(_text, spans))
        moves = runners.moves(command) if folder == job.cwd else []
        cwd = Path(os.path.normpath(store.root.joinpath(folder, *moves)))
        origin = Origin(store.root, cwd if cwd.is_relative_to(store.root) else store.root, began, ended)
        yield Part(spans, text.count("\n") + 1, toolchains.read(command, text, origin))


def of_job(store: Store, id: str) -> Results:
    """Empty if the job is unknown or has not ended."""
    job, ending = jobs.find(store, id), jobs.ending_of(store, id)
    if not (job and ending):
        return Results()
    return combined(part.results for part in parts(store, job, ending, jobs.logs(store, id))) or Results()


def _text(span: Span) -> str:
    log, first, last = span
    half = MAX_READ_BYTES // 2
    if last - first <= MAX_READ_BYTES:
        data = log.read(first, last)
    else:
        data = log.read(first, first + half) + b"\n" + log.read(last - half, last)
    return "\n".join(line.rstrip() for line in output.clean(data).strip("\n").split("\n"))
