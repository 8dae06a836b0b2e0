"""What the model is told about a job."""

import hashlib
import os
from typing import Any

from agentic_workspace.actions import Artifact, Result
from agentic_workspace.base.settings import Settings
from agentic_workspace.base.texts import fitting
from agentic_workspace.base.texts.words import clip, count
from agentic_workspace.errors import Refusal, hint
from agentic_workspace.features.commands import job_results, jobs, output
from agentic_workspace.features.commands.jobs import Ending, Job
from agentic_workspace.features.commands.output import Excerpt
from agentic_workspace.files.rules import STORE
from agentic_workspace.spawn import explaining
from agentic_workspace.spawn.logs import Log
from agentic_workspace.store import Store

RESULT_CHARS = 2900
MIN_OUTPUT_CHARS = 400
COMMAND_CHARS = 100


def facts(job: Job) -> dict[str, Any]:
    data = {"jobId": job.id, "status": job.status, "exitCode": job.exit_code, "program": job.program}
    data |= {"confined": bool(job.sandbox), "transactionId": job.transaction or None}
    return {key: value for key, value in data.items() if value is not None}


def headline(job: Job, ending: Ending | None) -> str:
    if job.status == "running":
        return f"{job.id} is running."
    if not ending:
        return f"{job.id} is lost: its supervisor was killed or the machine restarted, so it has no exit code."
    if job.status == "exited":
        return f"Exit {job.exit_code} after {ending.seconds:.1f} s ({job.id}, {clip(job.program, 120)})."
    if job.status == "timed_out":
        return f"{job.id} reached its limit of {job.limit_seconds} s and was stopped."
    return f"{job.id} was cancelled after {ending.seconds:.1f} s."


def outcome(store: Store, settings: Settings, job: Job, chars: int, asked: bool = False) -> Result:
    """Of the whole job. `chars` is for all of the text, unless the call `asked` for that much output."""
    ending, logs = jobs.ending_of(store, job.id), jobs.logs(store, job.id)
    summary, after = headline(job, ending), afterword(job, ending)
    room = chars if asked else max(MIN_OUTPUT_CHARS, chars - len(summary) - len("\n".join(after)) - 420)
    if job.kind == "check" and ending and job.status != "cancelled":
        result, cut = _check(store, job, ending, logs, room)
    else:
        budgets = fitting.shares(room, [min(log.size, settings.max_command_preview_chars) for log in logs])
        failed = job.exit_code != 0
        parts = [output.excerpt(log, 0, log.size, most, failed=failed) for log, most in zip(logs, budgets, strict=True)]
        result, cut = _streams(summary, job, parts), [log for log, part in zip(logs, parts, strict=True) if part.cut]
    if job.exit_code == 0 and output.found_no_tests(logs):
        after.append("No test was found, so this proves nothing.")
        result.data["noTests"] = True
    if job.exit_code and not job.failure_hint:
        after += explaining.explain(store.root, settings, job.command, result.detail, bool(job.sandbox))
    result.more = "\n".join([*after, *_where(job, cut)])
    result.artifacts = [_artifact(job, log) for log in cut if job.status != "running"]
    result.facts = list(filter(None, [f"`{clip(job.command, 120)}`: {result.summary}", job.changes]))
    result.ranged = asked
    return result


def news(store: Store, settings: Settings, job: Job, chars: int, sentence: str = "") -> Result:
    """The output since the last time."""
    ending, logs, seen = jobs.ending_of(store, job.id), jobs.logs(store, job.id), jobs.cursor(store, job.id)
    needs = [min(max(0, log.size - at), settings.max_command_preview_chars) for log, at in zip(logs, seen, strict=True)]
    parts = [
        output.excerpt(log, at, log.size, most, failed=True) if job.exit_code else output.tail(log, at, most)
        for log, at, most in zip(logs, seen, fitting.shares(chars, needs), strict=True)
    ]
    quiet = "" if any(part.text for part in parts) else "No new output."
    result = _streams(" ".join(filter(None, (headline(job, ending), sentence, quiet))), job, parts)
    cut = [log for log, part in zip(logs, parts, strict=True) if part.cut]
    after = afterword(job, ending)
    if job.exit_code and not job.failure_hint:
        after += explaining.explain(store.root, settings, job.command, result.detail, bool(job.sandbox))
    result.more = "\n".join([*after, *_where(job, cut)])
    jobs.move_cursor(store, job.id, *(log.size for log in logs))
    return result


def timed_out(job: Job, result: Result) -> Refusal:
    longer = "If it only needs longer, send a larger timeout_seconds."
    way = f"{longer} If it is meant to keep running, use start."
    if len(job.commands) == 1 and len(job.command) < 200:
        fields = {"command": job.command} | ({"cwd": job.cwd} if job.cwd != "." else {})
        way = f"{longer} If it is meant to keep running: {hint('command', 'start', **fields)}"
    said = "\n".join(filter(None, (result.detail, result.more)))
    return Refusal("TIMEOUT", f"{result.summary} {way}", output=said, details=facts(job))


def _streams(summary: str, job: Job, parts: list[Excerpt]) -> Result:
    stdout, stderr = (part.text for part in parts)
    detail = "\n".join(filter(None, (stdout, stderr and f"stderr:\n{stderr}")))
    return Result(summary, detail, data=facts(job), payload={"stdout": stdout, "stderr": stderr})


def afterword(job: Job, ending: Ending | None) -> list[str]:
    full = "The log stops early: it could not be written." if ending and ending.log_failed else ""
    lines = (job.changes, job.failure_hint if job.exit_code else "", full, *job.notes[:8])
    return [clip(line, 700) for line in lines if line]


def _where(job: Job, cut: list[Log]) -> list[str]:
    if not (cut := [log for log in cut if log.parts]):
        return []
    first, *others = (_name(job, log) for log in cut)
    ends = [os.path.basename(log.parts[-1][2]) for log in cut if log.parts[1:]]
    beside = ", ".join([*map(os.path.basename, others), *(f"{name} (the end, past the cap)" for name in ends)])
    lead = "The whole output" if job.kind == "check" else "Output was shortened. All of it"
    return [f"{lead}: {hint('inspect', 'read', path=first)}{beside and f' and {beside}'}"]


def _name(job: Job, log: Log) -> str:
    """Of the log's first file, from the workspace's top."""
    return f"{STORE}/jobs/{job.id}/{os.path.basename(log.parts[0][2])}"


def _artifact(job: Job, log: Log) -> Artifact:
    _, size, path = log.parts[0]
    with open(path, "rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    return Artifact(log.stream, _name(job, log), digest, size, f"The command's {log.stream}")


def _check(store: Store, job: Job, ending: Ending, logs: list[Log], chars: int) -> tuple[Result, list[Log]]:
    """And the logs in which a check that failed printed more than the result shows."""
    verdicts = [f"FAILED (exit {step.exit_code})" if step.exit_code else "passed" for step in ending.steps]
    if job.status == "timed_out":
        verdicts[-1:] = ["STOPPED"]  # It may have exited politely when it was asked to.
    failing = len(verdicts) - verdicts.count("passed")
    each = max(200, (chars - 150 * len(job.commands)) // max(1, failing))
    lines, found, cut = [], list[str](), set[Log]()
    parts = job_results.parts(store, job, ending, logs)
    for command, verdict, (spans, line_count, results) in zip(job.commands, verdicts, parts, strict=False):
        counts = f" ({results.words()})" if results.words() else ""
        lines.append(f"{verdict}: {clip(command, COMMAND_CHARS)}{counts}")
        if verdict == "passed":
            continue
        if any(failure.message or failure.frames for failure in results.failures):
            places = [failure.line() for failure in results.failures]
            new = [place for place in places if place not in found]
            found += new
            shown = _fitted(new, each)
            lines += shown or ["The same failures as above."]
            if shown != new or line_count > len(places):
                cut.update(log for log, _, _ in spans)
        else:
            excerpts = {span[0]: output.excerpt(*span, each // len(spans), failed=True) for span in spans}
            lines += [excerpt.text for excerpt in excerpts.values()]
            cut.update(log for log, excerpt in excerpts.items() if excerpt.cut)
    lines += [f"not run: {clip(command, COMMAND_CHARS)}" for command in job.commands[len(ending.steps) :]]
    total = count(len(job.commands), "check")
    state = f"{failing} of {total} failed" if failing else f"{total} passed"
    summary = f"{state} ({job.id})." if job.status == "exited" else headline(job, ending)
    data = facts(job) | {"passed": job.exit_code == 0, "failures": len(found)}
    return Result(summary, "\n".join(filter(None, lines)), data=data), [log for log in logs if log in cut]


def _fitted(places: list[str], chars: int) -> list[str]:
    shown = fitting.first_lines(places, max(chars, len(places[0]) + 1)) if places else []
    if left_out := len(places) - len(shown):
        shown.append(f"… and {left_out:,} more")
    return shown
