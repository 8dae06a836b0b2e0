"""Which job a call means."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal, command_line, hint
from agentic_workspace.features.commands import jobs, words
from agentic_workspace.features.commands.jobs import Job
from agentic_workspace.store import Store, record, records, seal


@record("job-key", "jobs/keys/*.json")
@dataclass(frozen=True)
class Key:
    """The job that an idempotency key started. The file is named by the key's seal, so a clone's never matches."""

    job: str
    digest: str


def pick(store: Store, id: str, command: str | list[str]) -> Job:
    """By id, by name, by command; else the newest, passing over runs whose result was already given."""
    id, catalog = id.strip(), jobs.catalog(store)
    if id and not catalog.has(id.lower()):
        if named := next((job for job in _running_first(store) if job.name.lower() == id.lower()), None):
            return named
    elif not id and command:
        return _by_command(store, command)
    elif not id and (awaited := next((job for job in jobs.newest_first(store) if _is_awaited(store, job)), None)):
        return awaited
    if not (job := jobs.find(store, id := catalog.pick(id))):
        raise Refusal("IO_ERROR", f"The record of {id} is damaged. See the others: {hint('command', 'list')}")
    return job


def serving(store: Store, command: str) -> Job | None:
    """The background job that is running just this command."""
    return next((job for job in jobs.running(store) if job.kind == "start" and job.command == command), None)


def by_key(store: Store, key: str, digest: str) -> Job | None:
    if not key or not store.exists("jobs/keys") or not (known := store.load(_key_name(store, key), Key)):
        return None
    if known.digest != digest:
        message = f"The idempotency_key {clip(key, 40)} was used for another command ({known.job}), so nothing ran."
        raise Refusal("INVALID_INPUT", f"{message} Send a new key.")
    if not (job := jobs.find(store, known.job)):
        message = f"That command already ran as {known.job}, whose output is no longer kept."
        raise Refusal("ALREADY_EXISTS", f"{message} To run it again, send a new idempotency_key.")
    return job


def keep_key(store: Store, key: str, digest: str, job: Job) -> None:
    store.save(_key_name(store, key), Key(job.id, digest))


def _key_name(store: Store, key: str) -> str:
    return f"jobs/keys/{seal.seal('job-key', records.dumps(key), store.root)[:32]}.json"


def _is_awaited(store: Store, job: Job) -> bool:
    return job.kind == "start" or job.status == "running" or jobs.went_on(store, job.id)


def _running_first(store: Store) -> Iterator[Job]:
    """A second start of a server fails on its port, and must not hide the first."""
    return chain(jobs.running(store), jobs.newest_first(store))


def _by_command(store: Store, command: str | list[str]) -> Job:
    line = command_line(command if isinstance(command, list) else (token.text for token in words.tokens(command)))
    for job in _running_first(store):
        if (job.command + " ").startswith(line + " ") or job.command == command:
            return job
    known = "; ".join(job.line() for job in jobs.recent(store, 3)) or "none yet"
    raise Refusal("NOT_FOUND", f"No job runs `{clip(line)}`. The newest: {known}.")
