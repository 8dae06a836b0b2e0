"""What each action does once it may."""

from collections.abc import Callable

from agentic_workspace.actions import Call, Effect, Result, digest_of
from agentic_workspace.base.settings import Settings
from agentic_workspace.base.texts.words import clip, count
from agentic_workspace.errors import Refusal, hint
from agentic_workspace.features.commands import jobs, launching, reports, waiting
from agentic_workspace.features.commands.jobs import Job
from agentic_workspace.features.commands.launching import Launcher, Request
from agentic_workspace.features.commands.shell.script import FOREGROUND_ENDED
from agentic_workspace.features.commands.undo import recording
from agentic_workspace.spawn import supervisor
from agentic_workspace.store import Store

TAIL_CHARS, MAX_TAIL_CHARS = 2000, 20_000
FIRST_LOOK_SECONDS = 0.7
"""`start` waits this long, so that a program which fails at once is not reported as running."""
SEEN_BEFORE_SECONDS = ANSWER_SECONDS = 2.0
STOP_SECONDS = 10.0
LISTED = 15


def execute(store: Store, settings: Settings, call: Call, request: Request, until: str, tail_chars: int) -> Result:
    if isinstance(launcher := launching.launch(store, settings, request), Job):
        return repeated(store, settings, call, launcher, tail_chars)
    job = launcher.job
    log_search = waiting.LogSearch(store, job.id, until, (0, 0), call.deadline) if until else None
    seconds = FIRST_LOOK_SECONDS if job.kind == "start" and not until else float("inf")
    job = attend(store, call, launcher, seconds, log_search.look if log_search else bool)
    sentence = "" if until == FOREGROUND_ENDED else _sighting(log_search, until)
    return _answer(store, settings, call, job, tail_chars, sentence, over=launcher.done.is_set())


def attend(
    store: Store, call: Call, launcher: Launcher, seconds: float = float("inf"), found: Callable[[], bool] = bool
) -> Job:
    """Waits for a job that has just been launched, and stops it if the call is cancelled. Returns it as it then is."""
    job = launcher.job
    waiting.wait(store, job, call, seconds=seconds, done=launcher.done, found=found)
    if call.cancelled.is_set():
        jobs.stop(store, job)
        launcher.done.wait(STOP_SECONDS)
    if launcher.failure:
        raise launcher.failure
    return recording.with_warning(store, jobs.find(store, job.id) or jobs.refreshed(store, job))


def repeated(store: Store, settings: Settings, call: Call, job: Job, tail_chars: int) -> Result:
    """The answer for an idempotency key that was used before."""
    if job.kind != "start" and job.status == "running":
        waiting.wait(store, job, call)
    job = _settled(store, job)
    return _answer(store, settings, call, job, tail_chars, "", over=job.status != "running")


def status(store: Store, settings: Settings, call: Call, job: Job, until: str, seconds: float, tail: int) -> Result:
    """A run is waited for, since its end is all that the model wants, and each poll costs it tokens."""
    seen, sentence = jobs.cursor(store, job.id), ""
    if until:
        log_search, earlier = (waiting.LogSearch(store, job.id, until, at, call.deadline) for at in (seen, (0, 0)))
        if not log_search.look() and job.status == "running":
            brief = any(seen) and earlier.look()
            seconds = seconds or (SEEN_BEFORE_SECONDS if brief else float("inf"))
            waiting.wait(store, job, call, seconds=seconds, found=log_search.look)
        sentence = _sighting(log_search, until)
        if log_search.line is None and any(seen) and earlier.look():
            sentence = f"It printed that earlier, and not again since: {clip(earlier.line or '', 120)}"
    elif job.status == "running" and (seconds or job.kind != "start"):
        waiting.wait(store, job, call, seconds=seconds or float("inf"))
    job, chars = _settled(store, job), min(tail or TAIL_CHARS, MAX_TAIL_CHARS, call.cap if tail else call.budget)
    if job.kind == "check" and job.status in ("exited", "timed_out"):
        return reports.outcome(store, settings, job, min(reports.RESULT_CHARS, call.budget))
    result = reports.news(store, settings, job, chars, sentence)
    result.ranged = bool(tail)
    return result


def send(store: Store, settings: Settings, call: Call, job: Job, text: str, close: bool, until: str) -> Effect:
    """Input can make a program do anything, so it is gated as a command is."""
    name = f"jobs/{job.id}/{supervisor.INPUT}"
    earlier = store.read(name) or b""
    if job.status != "running" or not job.takes_input or supervisor.END_OF_INPUT in earlier:
        way = "Only a running job of start does, until its input is closed."
        raise Refusal("INVALID_INPUT", f"{job.line()}\nIt takes no input. {way}")
    line = text if text.endswith("\n") or (close and not text) else f"{text}\n"
    data = line.encode(errors="replace") + supervisor.END_OF_INPUT * close

    def sizes() -> list[int]:
        return [log.size for log in jobs.logs(store, job.id)]

    def run() -> Result:
        before = sizes()
        store.disk.append(store.path(name), data)
        if not until:
            waiting.wait(store, job, call, seconds=ANSWER_SECONDS, found=lambda: sizes() != before)
        return status(store, settings, call, jobs.refreshed(store, job), until, 0, 0)

    preview = f"To {job.command}:\n{text}"
    return Effect("command", clip(f"send to {job.id}: {text}", 200), preview, digest_of("send", job.id, data), run)


def cancel(store: Store, call: Call, job: Job) -> Result:
    jobs.stop(store, job)
    if was_running := job.status == "running":
        waiting.wait(store, job, call, seconds=STOP_SECONDS)
    job = _settled(store, job)
    if job.status == "running":
        way = hint("command", "status", job_id=job.id)
        return Result(f"{job.id} was told to stop, and is stopping.", more=f"Check: {way}", data=reports.facts(job))
    if job.status == "lost":
        summary = f"{job.id} had lost its supervisor. Whatever was left of it has been ended."
    elif was_running and job.status == "cancelled":
        summary = f"Cancelled {job.id} and all that it started: {clip(job.command)}"
    else:
        summary = f"Nothing to cancel: {job.line()}"
    return Result(summary, more="\n".join(reports.afterword(job, None)), data=reports.facts(job))


def listing(store: Store) -> Result:
    live = jobs.running(store)
    shown = live + [job for job in jobs.recent(store, LISTED) if job.status != "running"]
    summary = f"{count(len(live), 'job')} running; newest first." if shown else "No jobs yet."
    data = {"jobs": [{"jobId": job.id, "status": job.status} for job in shown]}
    return Result(summary, "\n".join(job.line() for job in shown), data=data)


def _answer(store: Store, settings: Settings, call: Call, job: Job, tail: int, sentence: str, *, over: bool) -> Result:
    chars = min(tail, MAX_TAIL_CHARS, call.cap) if tail else min(reports.RESULT_CHARS if over else 1500, call.budget)
    result = reports.outcome(store, settings, job, chars, asked=bool(tail))
    if over and job.status == "timed_out":
        raise reports.timed_out(job, result)
    if not over:
        if not jobs.went_on(store, job.id):
            jobs.move_cursor(store, job.id)
        began = f"Started {job.id} ({clip(job.program, 120)}); it is running."
        result.summary = began if job.kind == "start" else f"Still running, in the background as {job.id}."
        result.data = {key: value for key, value in result.data.items() if key != "exitCode"} | {"status": "running"}
        result.facts, result.importance = [f"`{clip(job.command, 120)}`: {result.summary}"], "high"
        way = f"{'Its output' if job.kind == 'start' else 'Wait for it'}: {hint('command', 'status', job_id=job.id)}"
        result.more = "\n".join(filter(None, (result.more, way)))
    result.summary = f"{result.summary} {sentence}".rstrip()
    return result


def _settled(store: Store, job: Job) -> Job:
    if (job := jobs.refreshed(store, job)).status != "running" and not job.settled:
        recording.settle(store, job.id)
        return jobs.find(store, job.id) or job
    return recording.with_warning(store, job)


def _sighting(log_search: waiting.LogSearch | None, until: str) -> str:
    if not log_search:
        return ""
    if log_search.look():
        return f"It printed: {clip(log_search.line or '', 120)}"
    return f'It has not printed "{clip(until, 60)}".'
