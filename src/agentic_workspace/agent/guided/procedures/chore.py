"""A chore that one shell command does: the model writes the command, and we run it and look at its effect."""

import re
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import PurePosixPath

from agentic_workspace.actions import Reply
from agentic_workspace.agent import check, clues
from agentic_workspace.agent.check import Check
from agentic_workspace.agent.guided import drafting, project_state, testing
from agentic_workspace.agent.guided.showing import joined
from agentic_workspace.agent.guided.tasks import Report, Task, failed, unverified, verified
from agentic_workspace.agent.guided.work import Unusable, Work, recorded
from agentic_workspace.agent.suspects.sources import file_names
from agentic_workspace.base.texts.display import fenced
from agentic_workspace.base.texts.fitting import without_middle
from agentic_workspace.base.texts.ranking import terms
from agentic_workspace.base.texts.words import some
from agentic_workspace.features.commands.checks import runners
from agentic_workspace.features.commands.checks.toolchains import is_test
from agentic_workspace.features.commands.policy import readers
from agentic_workspace.features.search import kinds
from agentic_workspace.features.syntax import replies

TRIES = 2
MAX_PARTS = 3
COMMAND_TOKENS = 120
MAX_OUTPUT_CHARS = 2000
MAX_ERROR_CHARS = 500
ROLE = (
    "Give the one shell command that does exactly what the user asks in their project, and nothing more. "
    "Reply with one bash block. If no command can do it, reply CANNOT."
)
_EXAMPLES = (
    ("get me onto a new branch, cache-work", "```bash\ngit switch -c cache-work\n```"),
    ("who touched api.py last", "```bash\ngit log -1 -- api.py\n```"),
    ("keep dist out of version control", "```bash\necho 'dist/' >> .gitignore\n```"),
    ("phone the customer about it", "CANNOT"),
)
_WRITES_TEXT = re.compile(r"(?:>|\btee\b|\b(?:sed|perl)\b[^|;&]* -\w*i)(.*)")
_GOES_FURTHER = re.compile(r"(?:(?<=git )(?:commit|push)|(?<=--)force)\b")
_ONLY_SPEAKS = re.compile(r"(?:echo|printf) [^|;&>$`]*")


@dataclass(frozen=True)
class Failure:
    command: str
    error: str


def look(work: Work, task: Task) -> Report:
    """For a question that a command answers."""
    return chore(work, task, may_change=False)


def chore(work: Work, task: Task, *, may_change: bool = True) -> Report:
    before, failure, silent = project_state.read(work), None, None
    for _ in range(TRIES):
        try:
            command = suggest(work, task, before, failure)
        except Unusable as why:
            last = f" `{failure.command}` failed: {failure.error}" if failure else ""
            return silent or failed(f"It was not done, because {why}.{last}")
        if silent and not readers.only_reads(command):
            return silent
        if not (may_change or readers.only_reads(command)):
            return Report("done", fenced(command, "bash"), "It was not run, since a question never changes anything.")
        reply = work.run(Check(command, is_evidence=bool(runners.identify(command))))
        if check.passed(reply):
            report = _confirm(work, command, reply, before)
            if not readers.only_reads(command) or _output(work, reply):
                return report
            # Silence may be the answer. More often the command looked in the wrong place.
            failure, silent = Failure(command, "It printed nothing."), silent or report
            continue
        if not reply.ok and reply.refusal.code not in ("NOT_FOUND", "INVALID_INPUT"):
            return failed(f"`{command}` was not run to its end. {reply.refusal.message}")
        failure = Failure(command, without_middle(_output(work, reply), MAX_ERROR_CHARS))
        if runners.identify(command) and reply.ok and "passed" in reply.text + failure.error:
            break  # The tests ran and some failed. That is the answer, and another command would only hide it.
    assert failure
    return silent or failed(f"`{failure.command}` failed:\n{failure.error}")


def run_tests(work: Work, task: Task) -> Report:
    """The project's own command needs no model. A request that narrows the tests is an ordinary chore."""
    quoted = [span for span in clues.in_backticks(task.text) if runners.identify(span)]
    if not quoted and (file_names(task.text) or clues.code_words(task.text)):
        return chore(work, task)
    if not quoted and (meant := _test_files_meant(work, task)):
        return chore(work, replace(task, context=joined(task.context, f"Test files: {some(meant)}")))
    run = testing.given(work, quoted[0]) if quoted else testing.first_run(work, Task(task.text))
    if not run:
        return failed("No tests were found that can run here.")
    if run.green:
        return verified("", f"{run.words()}.")
    names = "".join(f"\n- {name}" for name in run.results.names[:10])
    return failed(f"{run.words()}.{names}\n{fenced(testing.first_failure(work, run).text)}")


@recorded
def _test_files_meant(work: Work, task: Task) -> list[str]:
    """Those that the request names by their subject, as "the parser tests" does test_parser.py."""
    tests, said = list(filter(is_test, work.sources().names)), set(terms(task.text)) - set(terms("run all"))
    subjects = {name: set(terms(PurePosixPath(name).stem)) - set(terms("test spec")) for name in tests}
    meant = [name for name, subject in subjects.items() if subject and subject <= said]
    return meant if len(meant) < len(tests) else []


@recorded
def suggest(work: Work, task: Task, state: project_state.State, failure: Failure | None) -> str:
    retry = (
        failure and f"`{failure.command}` failed:\n{fenced(failure.error)}\nGive a corrected command for the same job."
    )
    prompt = joined(state.describe(), drafting.request_of(work, task), retry or "")
    work.take_round()
    system, enough = drafting.system_of(work, role=ROLE), replies.until("command.sh", bool)
    said = work.asker.text(prompt, system, COMMAND_TOKENS, enough, _EXAMPLES, temperature=0).text
    lines = [line.strip() for block in replies.commands(said)[:1] for line in block.replace("\\\n", " ").split("\n")]
    parts = [part for line in lines if line and not line.startswith("#") for part in line.split(" && ")]
    parts = list(takewhile(lambda part: _is_asked_for(part, task.text), parts))
    command = " && ".join(parts)
    if not command or len(parts) > MAX_PARTS or _ONLY_SPEAKS.fullmatch(command):
        raise Unusable("the model knows no command for it")
    if failure and command == failure.command:
        raise Unusable("the model knows no other command for it")
    if (written := _WRITES_TEXT.search(command)) and any(map(kinds.is_code, file_names(written[1]))):
        raise Unusable(f"`{command}` would edit code, which was not asked for")
    return command


def _is_asked_for(command: str, request: str) -> bool:
    """A small model likes to go on to commit and push, or to force things. Those must be the user's own words."""
    is_amending = "--amend" in command and "amend" in request.lower()
    return is_amending or all(word in request.lower() for word in _GOES_FURTHER.findall(command))


def _confirm(work: Work, command: str, reply: Reply, before: project_state.State) -> Report:
    output = without_middle(_output(work, reply), MAX_OUTPUT_CHARS)
    text = joined(f"Ran `{command}`.", output and fenced(output))
    if readers.only_reads(command) or runners.identify(command):
        return (
            Report("done", text, evidence=f"`{command}` exited with 0.")
            if output
            else unverified(text, "it printed nothing.")
        )
    effects = project_state.read(work).since(before)
    if not effects and reply.data.get("transactionId"):
        effects = f"It changed files ({reply.data['transactionId']})."
    if effects:
        return Report("done", joined(text, effects), evidence=effects)
    return unverified(text, "it exited with 0, and changed nothing that we can see.")


@recorded
def _output(work: Work, reply: Reply) -> str:
    return testing.printed(work, reply.data["jobId"]).strip() if reply.ok else reply.refusal.message
