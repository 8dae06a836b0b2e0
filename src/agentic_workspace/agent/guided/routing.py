"""Which procedure a step gets. The model names its kind, and then chooses among that kind's procedures."""

from dataclasses import dataclass

from agentic_workspace.agent import clues
from agentic_workspace.agent.asking import Question
from agentic_workspace.agent.guided.intents import MAX_REQUEST_TOKENS, one_of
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
from agentic_workspace.agent.suspects.sources import file_names, is_test
from agentic_workspace.features.search import kinds
from agentic_workspace.llm import tokens

DO_BOARD = "do_task_list"
MAX_SMALL_TALK_WORDS = 4


@dataclass(frozen=True)
class Route:
    procedure: Procedure
    tool: str
    """The tool without which it cannot be done."""

    @property
    def is_gated(self) -> bool:
        return self.tool not in ("inspect", "notes", "tasks")


ROUTES = {
    "code": Route(answer.answer, "inspect"),
    "whole_project": Route(explain.project, "inspect"),
    "my_changes": Route(explain.changes, "inspect"),
    "git_history": Route(chore.look, "command"),
    "code_or_general": Route(explain.code_or_general, "inspect"),
    "small_talk": Route(explain.talk, "inspect"),
    "repair": Route(fix.fix, "edit"),
    "write_code": Route(feature.feature, "edit"),
    "new_file": Route(create.create, "edit"),
    "edit_docs_or_config": Route(text.text, "edit"),
    "add_test": Route(add_test.add_test, "edit"),
    "rename": Route(refactor.rename, "edit"),
    "move": Route(refactor.move, "edit"),
    "set_value": Route(refactor.set_value, "edit"),
    "add_parameter": Route(refactor.add_parameter, "edit"),
    "add_docstring": Route(refactor.add_docstring, "edit"),
    "shell_command": Route(chore.chore, "command"),
    "run_tests": Route(chore.run_tests, "command"),
    "commit": Route(git.commit, "vcs"),
    "undo_your_edit": Route(git.undo, "edit"),
    "start_server": Route(jobs.start, "command"),
    "watch_server": Route(jobs.wait, "command"),
    "stop_server": Route(jobs.stop, "command"),
    "save_note": Route(notes.remember, "notes"),
    "read_notes": Route(notes.recall, "notes"),
    "make_task_list": Route(notes.make_board, "tasks"),
    "web_search": Route(research.research, "research"),
}


def _choice(order: str, name: str, *examples: tuple[str, str]) -> Question:
    """The first example's answer is the usual one, and stands when the model is in doubt."""
    return Question(order, name, one_of(*dict.fromkeys(choice for _, choice in examples)), examples)


_QUESTIONS = {
    "answer": _choice(
        "Say what each question to a coding assistant is about.",
        "topic",
        ("what's the default timeout", "code"),
        ("what is this repo", "whole_project"),
        ("review my diff", "my_changes"),
        ("does it support unicode?", "code"),
        ("thanks!", "small_talk"),
        ("who touched api.py last", "git_history"),
        ("what have i got uncommitted", "my_changes"),
    ),
    "write": _choice(
        "Say what kind of edit each message asks a coding assistant for. "
        "Anything that makes the program do something new is write_code.",
        "edit",
        ("add a function that finds the last page", "write_code"),
        ("we need a Dockerfile", "new_file"),
        ("mention the cache in the readme", "edit_docs_or_config"),
        ("i'd like to be able to sort by date", "write_code"),
        ("cover slug() with a test", "add_test"),
        ("load should be called read", "rename"),
        ("let parse() take a strict flag that raises on junk", "write_code"),
        ("put slug into text.py", "move"),
        ("bump to 2.1.0", "set_value"),
        ("accept hex too, 0x10 should give 16", "write_code"),
        ("give save an unused mode=None argument", "add_parameter"),
        ("add a comment that documents load", "add_docstring"),
        ("tag it as v2", "shell_command"),
        ("remember that staging uses port 8443", "save_note"),
        ("todo list: update docs, write a.txt", "make_task_list"),
        ("añade un método peek a Stack", "write_code"),
    ),
    "operate": _choice(
        "Say what kind of job each message gives a coding assistant.",
        "job",
        ("new branch for the cache work", "shell_command"),
        ("do the tests pass", "run_tests"),
        ("commit this", "commit"),
        ("stash my changes", "shell_command"),
        ("take that back", "undo_your_edit"),
        ("start the dev server", "start_server"),
        ("wait until it prints ready", "watch_server"),
        ("kill it", "stop_server"),
        ("remember that staging uses port 8443", "save_note"),
        ("what's in your notes", "read_notes"),
        ("todo list: update docs, tag v2", "make_task_list"),
        ("work through the open items and tick them off", DO_BOARD),
        ("look up online when node 22 support ends", "web_search"),
        ("tag the last commit v2", "shell_command"),
        ("fix the wording in the readme", "edit_docs_or_config"),
        ("is the tree clean? go over my edits", "my_changes"),
    ),
}


@recorded
def choose(work: Work, task: Task, kind: str) -> str:
    """The name of a route. What the request spells out of the project's files outranks the model's choice."""
    if kind == DO_BOARD:  # `run --for` asks for it by name.
        return kind
    if kind == "repair":
        return "edit_docs_or_config" if text.is_meant(work, task, tests_too=False) else kind
    question = _QUESTIONS[kind]
    route: str = work.ask(question, tokens.shorten(task.text, MAX_REQUEST_TOKENS)) or question.examples[0][1]
    sources = work.sources()
    named = sources.named_in(task.text)
    if route in ("small_talk", "whole_project") and (named or clues.code_words(task.text)):
        return "code"
    if route == "small_talk" and len(task.text.split()) > MAX_SMALL_TALK_WORDS:
        return "code_or_general"
    if route not in ("write_code", "new_file", "edit_docs_or_config", "add_test", "add_docstring", "add_parameter"):
        return route
    missing = [name for name in file_names(task.text) if kinds.looks_like_a_file(name) and not sources.named_in(name)]
    if route == "add_test" and sources.code and all(map(is_test, missing)):
        return route
    if (not sources.code and not named) or (missing and (route == "new_file" or not named)):
        return "new_file"
    if text.is_meant(work, task):
        return "edit_docs_or_config"
    return "write_code" if named and route in ("new_file", "edit_docs_or_config") else route
