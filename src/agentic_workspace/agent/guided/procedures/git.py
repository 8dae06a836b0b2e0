"""Commits, and taking our own last change back."""

from collections import Counter
from collections.abc import Sequence

from agentic_workspace.agent.asking import Asker, Question
from agentic_workspace.agent.guided import project_state, testing
from agentic_workspace.agent.guided.intents import TEXT, fields, one_of
from agentic_workspace.agent.guided.tasks import Report, Task, failed, verified
from agentic_workspace.agent.guided.work import Work, recorded
from agentic_workspace.base.texts.display import fenced
from agentic_workspace.base.texts.ranking import terms
from agentic_workspace.base.texts.words import clip, some
from agentic_workspace.llm import tokens

MAX_CHOICES = 30
DIFF_TOKENS = 600
MESSAGE_TOKENS = 60
_DRAFT = "Write the commit message for this diff: one imperative line of under 60 characters, and nothing else."
_FILES = Question(
    "List the changed files that the request wants in the commit. Unless it picks some or leaves some out, list all.",
    "files",
    {"type": "array", "items": TEXT, "maxItems": MAX_CHOICES},
    (
        ("Changed files:\napi.py\nNEWS.md\n\nRequest: commit all but the news", ["api.py"]),
        ("Changed files:\nsrc/db.js\nsrc/ui.js\n\nRequest: commit as 'Speed up the db'", ["src/db.js", "src/ui.js"]),
        ("Changed files:\nsetup.cfg\nlib/io.py\n\nRequest: only commit the io change", ["lib/io.py"]),
    ),
)
_DETAILS = Question(
    'Each message asks for a git commit. Copy the commit message if the user dictates one, or else give "". '
    "Say what the commit depends on, if anything.",
    "commit",
    fields(message=TEXT, only_if=one_of("nothing", "tests pass")),
    (
        ("commit my changes", {"message": "", "only_if": "nothing"}),
        ("commit as 'Add paging' if the suite is green", {"message": "Add paging", "only_if": "tests pass"}),
        ("commit api.py with a sensible message", {"message": "", "only_if": "nothing"}),
        ("committe das, Nachricht: wip cache", {"message": "wip cache", "only_if": "nothing"}),
    ),
)


def commit(work: Work, task: Task) -> Report:
    before = project_state.read(work)
    if not before.changed:
        return failed("There is nothing to commit." if before.is_repository else "This folder is no git repository.")
    details = work.ask(_DETAILS, task.text)
    details = details if isinstance(details, dict) else {}
    depends_on_tests = task.tests_have_passed or details.get("only_if") == "tests pass"
    if depends_on_tests and not task.tests_have_passed:
        run = testing.first_run(work, Task(task.text, context=task.context))
        if not (run and run.green):
            return failed(f"Nothing was committed, since {run.words() if run else 'no tests could be run'}.")
    dictated = str(details.get("message", "")).strip()
    paths = _paths(work, task, before, _picking_words(task.text, dictated, depends_on_tests))
    message = dictated if dictated and dictated in f"{task.text}\n{task.context}" else _message(work, paths)
    reply = work.call("vcs", action="commit", message=message, paths=paths)
    if not reply.ok:
        return failed(f"The commit failed. {reply.text}")
    after = project_state.read(work)
    if after.refs == before.refs and after.changed == before.changed:
        return failed(f"No commit was made. {reply.text}")
    committed = [name for name in before.changed if name not in after.changed]
    left = f" Still uncommitted: {some(after.changed)}." if after.changed else ""
    return verified(f'Committed "{message}".', f"The new commit on {after.branch} holds {some(committed)}.{left}")


def undo(work: Work, task: Task) -> Report:
    reply = work.call("edit", action="rollback", whole_turn=True)
    if not reply.ok:
        return failed(reply.refusal.message)
    return verified(" ".join(reply.data.get("partial", ())), reply.envelope["summary"])


def draft_message(asker: Asker, diff: str) -> str:
    """Empty if the model writes none."""
    prompt = f"{fenced(tokens.shorten(diff, min(DIFF_TOKENS, asker.model.context // 4)))}\n\n{_DRAFT}"
    lines = (line.strip("`\"'* ") for line in asker.text(prompt, most=MESSAGE_TOKENS, temperature=0).text.splitlines())
    return clip(next((line for line in lines if " " in line and not line.endswith(":")), ""), 100)


def _picking_words(request: str, message: str, depends_on_tests: bool) -> set[str]:
    """Those that may name files. A small model would take "if the tests pass" as a wish to commit only test.py."""
    words = Counter(terms(request)) - Counter(terms(message))
    if depends_on_tests:
        words -= Counter(terms("tests pass"))
    return set(words)


@recorded
def _paths(work: Work, task: Task, state: project_state.State, said: set[str]) -> list[str]:
    """The changed files that the request picks. Otherwise what is staged, or else everything."""
    is_choosy = 1 < len(state.changed) <= MAX_CHOICES and any(said & set(terms(name)) for name in state.changed)
    listing = "\n".join(state.changed)
    picked = work.ask(_FILES, f"Changed files:\n{listing}\n\nRequest: {task.text}") if is_choosy else None
    named = [name for name in state.changed if isinstance(picked, list) and name in picked]
    is_staged = any(letters[0] != "." for letters in state.changed.values())
    return named or ([] if is_staged and not work.kept else ["."])


@recorded
def _message(work: Work, paths: Sequence[str]) -> str:
    preview = work.call("vcs", action="commit", message="…", paths=list(paths), dry_run=True)
    work.take_round()
    return draft_message(work.quietly, preview.detail) or "Update the project"
