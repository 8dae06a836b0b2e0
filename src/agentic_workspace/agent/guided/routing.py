"""Which procedure a step gets. The model names its kind, and then chooses among that kind's procedures."""

import re
from dataclasses import dataclass
from functools import partial

from agentic_workspace.agent import clues
from agentic_workspace.agent.asking import Question
from agentic_workspace.agent.guided.intents import MAX_REQUEST_TOKENS, Intent, one_of
from agentic_workspace.agent.guided.procedures import (
    add_test,
    answer,
    chore,
    create,
    explain,
    feature,
    fix,
    git,
    jobs,
    notes,
    refactor,
    research,
    text,
)
from agentic_workspace.agent.guided.tasks import Procedure, Task
from agentic_workspace.agent.guided.work import Work, recorded
from agentic_workspace.agent.suspects.sources import file_names
from agentic_workspace.features.commands.checks.toolchains import is_test
from agentic_workspace.features.search import kinds
from agentic_workspace.llm import tokens

_GIT_VERB = re.compile(r"(?i)\b(?:commit(?!s\b|ted\b)|branch|stash|tag (?=(?:\w+ ){0,3}v?\d))")
_MORE_THAN_A_COMMIT = re.compile(r"(?i) --?[a-z]|\b(?:amend|push)")
DO_BOARD = "todo_work"
TWO_JOBS = "two_jobs"
"""No route: the request has to be split. The opening question misses about one such request in three."""
MAX_SMALL_TALK_WORDS = 4
MAX_TERSE_WORDS = 10
_CODE_EDITS = ("feature", "test", "rename", "move", "value", "parameter")


@dataclass(frozen=True)
class Route:
    procedure: Procedure
    tool: str
    """The tool without which it cannot be done."""
    only_reads: bool = False

    @property
    def is_gated(self) -> bool:
        return not self.only_reads and self.tool not in ("inspect", "notes", "tasks")


ROUTES = {
    "code": Route(answer.answer, "inspect"),
    "explain_project": Route(explain.project, "inspect"),
    "review_changes": Route(explain.changes, "inspect"),
    "git_history": Route(chore.look, "command", only_reads=True),
    "code_or_general": Route(explain.code_or_general, "inspect"),
    "unclear": Route(explain.ask_back, "inspect"),
    "small_talk": Route(explain.talk, "inspect"),
    "repair": Route(fix.fix, "edit"),
    "bug": Route(partial(fix.fix, is_described=True), "edit"),
    "feature": Route(feature.feature, "edit"),
    "new_file": Route(create.create, "edit"),
    "docs_or_config": Route(text.text, "edit"),
    "test": Route(add_test.add_test, "edit"),
    "rename": Route(refactor.rename, "edit"),
    "move": Route(refactor.move, "edit"),
    "value": Route(refactor.set_value, "edit"),
    "parameter": Route(refactor.add_parameter, "edit"),
    "docstring": Route(refactor.add_docstring, "edit"),
    "shell_command": Route(chore.chore, "command"),
    "tests": Route(chore.run_tests, "command"),
    "commit": Route(git.commit, "vcs"),
    "undo": Route(git.undo, "edit"),
    "server_start": Route(jobs.start, "command"),
    "server_wait": Route(jobs.wait, "command"),
    "server_stop": Route(jobs.stop, "command"),
    "memory_save": Route(notes.remember, "notes"),
    "memory_read": Route(notes.recall, "notes"),
    "todo_create": Route(notes.make_board, "tasks"),
    "web": Route(research.research, "research"),
}


def _choice(order: str, name: str, *examples: tuple[str, str]) -> Question:
    """The first example's answer is the usual one, and stands when the model is in doubt."""
    return Question(order, name, one_of(*dict.fromkeys(choice for _, choice in examples)), examples)


_PROBLEM = _choice(
    "Each message reports a problem to a coding assistant. Say what it is about:\n"
    "tests: it says that tests or the build fail, or does not say what is wrong\n"
    "behaviour: it describes something that the code does wrong\n"
    "addition: nothing is broken, but it wants something new, or another name",
    "about",
    ("ci is red, sort it out", "tests"),
    ("totals are one cent too low when there is a coupon", "behaviour"),
    ("there's a bug somewhere, find it", "tests"),
    ("the export should have the date too", "addition"),
    ("pad('a', 3) should give 'a  ' but loses a space", "behaviour"),
    ("get_data should be named load_rows", "addition"),
    ("stürzt bei leerer Liste ab", "behaviour"),
)
_STATEMENT = _choice(
    "Say whether each message to a coding assistant asks something, or tells of something that goes wrong.",
    "message",
    ("i wonder what it does with the last row when the file has no newline", "question"),
    ("odd, it drops the last row when the file has no newline", "bug_report"),
    ("si la lista está vacía, el total sale con un error", "bug_report"),
    ("explain why the export fails when a row is empty", "question"),
)
_QUESTIONS = {
    "write": _choice(
        "Say what kind of edit each message asks a coding assistant for. "
        "Anything that makes the program do something new is a feature. "
        "If it asks for two separate things, say two_jobs.",
        "edit",
        ("add a function that finds the last page", "feature"),
        ("we need a Dockerfile", "new_file"),
        ("mention the cache in the readme", "docs_or_config"),
        ("i'd like to be able to sort by date", "feature"),
        ("add paging and describe it in the docs", TWO_JOBS),
        ("cover slug() with a test", "test"),
        ("load should be called read", "rename"),
        ("let parse() take a strict flag that raises on junk", "feature"),
        ("put slug into text.py", "move"),
        ("bump to 2.1.0", "value"),
        ("accept hex too, 0x10 should give 16", "feature"),
        ("give save an unused mode=None argument", "parameter"),
        ("add a comment that documents load", "docstring"),
        ("add 'png' to the allowed types", "feature"),
        ("write me a short description of api.js here in the chat", "only_explain"),
        ("tag it as v2", "shell_command"),
        ("remember that staging uses port 8443", "memory_save"),
        ("let sort take a key, and cover that with a test", TWO_JOBS),
        ("todo list: update docs, write a.txt", "todo_create"),
        ("añade un método peek a Stack", "feature"),
    ),
    "operate": _choice(
        "Say what kind of job each message gives a coding assistant. If it asks for two separate things, say two_jobs.",
        "job",
        ("new branch for the cache work", "shell_command"),
        ("do the tests pass", "tests"),
        ("commit this", "commit"),
        ("stash my changes", "shell_command"),
        ("pull and reinstall the packages", TWO_JOBS),
        ("take that back", "undo"),
        ("start the dev server", "server_start"),
        ("wait until it prints ready", "server_wait"),
        ("kill it", "server_stop"),
        ("remember that staging uses port 8443", "memory_save"),
        ("what's in your notes", "memory_read"),
        ("todo list: update docs, tag v2", "todo_create"),
        ("work through the open items and tick them off", DO_BOARD),
        ("look up online when node 22 support ends", "web"),
        ("tag the last commit v2", "shell_command"),
        ("fix the wording in the readme", "docs_or_config"),
        ("check out dev, then list its files", TWO_JOBS),
        ("bump to 2.1.0", "value"),
        ("is the tree clean?", "review_changes"),
    ),
}


def git_verbs(text: str) -> set[str]:
    """Git's own commands keep their names in every language. A tag counts only beside a version."""
    return {word.lower()[:6].strip() for word in _GIT_VERB.findall(text)}


@recorded
def choose(work: Work, task: Task, intent: Intent, *, may_be_two: bool = False, other_than: str = "") -> str:
    """The name of a route, or `TWO_JOBS`. What the request spells out of the project outranks the model's choice."""
    if intent.kind in (DO_BOARD, "unclear"):  # `run --for` asks for the board by name.
        return intent.kind
    if intent.kind == "answer":
        return _question_route(work, task, intent.topic)
    if intent.kind == "repair":
        if text.is_meant(work, task, tests_too=False):
            return "docs_or_config"
        about = _ask(work, task, _PROBLEM)
        if about != "addition":
            return "bug" if about == "behaviour" else "repair"
    question = _QUESTIONS["operate" if intent.kind == "operate" else "write"]
    route = _ask(work, task, question, other_than, "" if may_be_two else TWO_JOBS)
    if route == "shell_command" and _is_a_plain_commit(task.text):
        return "commit"
    if may_be_two and route in _CODE_EDITS and text.names_a_document(work, task):
        return TWO_JOBS
    if route == "only_explain":
        return "code"
    verbs = git_verbs(task.text)
    if route in ("commit", "value") and verbs and "commit" not in verbs:
        return "shell_command"
    if route in ("feature", "new_file", "docs_or_config", "test", "docstring", "parameter"):
        return _edit_route(work, task, route)
    return route


def _is_a_plain_commit(text: str) -> bool:
    return text.lower().startswith("commit ") and git_verbs(text) == {"commit"} and not _MORE_THAN_A_COMMIT.search(text)


def _ask(work: Work, task: Task, question: Question, *ruled_out: str) -> str:
    choices = [choice for choice in question.schema["enum"] if choice not in ruled_out]
    question = question._replace(schema=one_of(*choices))
    return str(work.ask(question, tokens.shorten(task.text, MAX_REQUEST_TOKENS)) or question.examples[0][1])


def _question_route(work: Work, task: Task, topic: str) -> str:
    names_code = work.sources().named_in(task.text) or clues.code_words(task.text)
    if topic in ("small_talk", "explain_project") and names_code:
        return "code"
    if topic == "small_talk" and len(task.text.split()) > MAX_SMALL_TALK_WORDS:
        return "code_or_general"
    # A small model takes many a long description of a bug for a question.
    may_be_a_report = topic == "code" and "?" not in task.text and len(task.text.split()) > MAX_TERSE_WORDS
    return "bug" if may_be_a_report and _ask(work, task, _STATEMENT) == "bug_report" else topic


def _edit_route(work: Work, task: Task, route: str) -> str:
    """Goes by which files the request names, and whether they exist."""
    sources = work.sources()
    named = sources.named_in(task.text)
    missing = [name for name in file_names(task.text) if kinds.looks_like_a_file(name) and not sources.named_in(name)]
    if route == "test" and sources.code and all(map(is_test, missing)):
        return route
    if (not sources.code and not named) or (missing and (route == "new_file" or not named)):
        return "new_file"
    if text.is_meant(work, task):
        return "docs_or_config"
    return "feature" if named and route in ("new_file", "docs_or_config") else route
