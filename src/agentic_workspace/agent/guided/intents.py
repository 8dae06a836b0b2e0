"""What the user wants. The model is asked, in any language, and no rule of ours reads the wording."""

from typing import Any, NamedTuple

from agentic_workspace.agent.asking import Asker, Question
from agentic_workspace.llm import tokens

MAX_REQUEST_TOKENS = 400
MAX_RULES_TOKENS = 300
MAX_STEPS = 8
TEXT = {"type": "string"}


def one_of(*choices: str) -> dict[str, Any]:
    return {"type": "string", "enum": list(choices)}


def fields(**schemas: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": schemas, "required": list(schemas), "additionalProperties": False}


class Intent(NamedTuple):
    kind: str
    """One of `KINDS`, or `unclear`. Empty if the model gave no usable answer."""
    then: str = ""
    """The kind of a second job, if there is one."""
    topic: str = "code"
    """What an `answer` is about: the code, or one of `TOPICS`."""

    @property
    def edits(self) -> bool:
        return bool({self.kind, self.then} & {"repair", "write"})


KINDS = ("answer", "repair", "write", "operate")
TOPICS = ("explain_project", "review_changes", "git_history", "small_talk")
# A question needs no second step to be routed. Naming every kind of edit here too made a small model misjudge more.
_OPENING = Question(
    """Each message was sent to a coding assistant. List the jobs that it asks for, in order:
answer: it asks a question about the code
explain_project: it asks what the whole project is
review_changes: it asks about the user's uncommitted edits
git_history: it asks about past commits
small_talk: it only greets or thanks
repair: it reports a bug, a crash or a failing test
write: it wants something added or changed in the code or files
operate: run tests, git or other commands, undo, search the web, keep notes or a task list""",
    "asks_to",
    one_of(*KINDS, *TOPICS, *(f"{first}, {second}" for first in KINDS for second in KINDS), "unclear"),
    (
        ("parse_date('') gives None, should be today", "repair"),
        ("why does the login test fail", "answer"),
        ("the csv export should have a date column too", "write"),
        ("la última fila desaparece", "repair"),
        ("run the tests and push only if they pass", "operate, operate"),
        ("wo wird der Timeout gesetzt?", "answer"),
        ("get the suite green, then commit", "repair, operate"),
        ("new branch for the cache work", "operate"),
        ("what is this repo", "explain_project"),
        ("how would i tag a release? don't do it", "answer"),
        ("si la lista está vacía, el total se cae con un IndexError", "repair"),
        ("discard my edits to api.py", "operate"),
        ("can you make load() take a url too and return a dict", "write"),
        ("the other one", "unclear"),
        ("add last_page and a test for it", "write, write"),
        ("check my edits for mistakes", "review_changes"),
    ),
)
# Asked for a yes or no, a small model says "forbids" of almost anything.
_FORBIDS = Question(
    """Each message was sent to a coding assistant. Say what it forbids:
nothing, editing (some files or changes), or running (tests, scripts or commands).""",
    "forbids",
    one_of("nothing", "editing", "running"),
    (
        ("The build is broken. Repair it.", "nothing"),
        ("Fix the parser. Do not edit the tests.", "editing"),
        ("Fix the import, but don't execute anything: the suite hits production.", "running"),
        ("Mend the date filter, then run `make check` to see that it works.", "nothing"),
        ("Ajoute un cache, puis lance les tests.", "nothing"),
        ("Add paging with no new dependencies, and run the suite.", "editing"),
        ("Corrige el error sin ejecutar las pruebas.", "running"),
        ("Keep running tox until it is green.", "nothing"),
    ),
)


def _step(do: str, kind: str, only_if: str = "nothing") -> dict[str, str]:
    return {"do": do, "kind": kind, "only_if": only_if}


SPLIT = Question(
    "Split the message into its separate jobs, in order. Copy the user's words, with every name, value and example. "
    "Add no job of your own, and leave out what the user says not to do. Give each job's kind: "
    "write edits files, repair fixes a bug, answer tells something, and operate is all else.",
    "steps",
    {
        "type": "array",
        "items": fields(do=TEXT, kind=one_of(*KINDS), only_if=one_of("nothing", "tests pass", "tests fail")),
        "maxItems": MAX_STEPS,
    },
    (
        (
            "branch off as paging, add last_page(items) that gives 3 for 25 items and commit if tests are green",
            [
                _step("branch off as paging", "operate"),
                _step("add last_page(items) that gives 3 for 25 items", "write"),
                _step("commit", "operate", "tests pass"),
            ],
        ),
        (
            "parse() crashes on spaces, fix that. don't push",
            [_step("parse() crashes on spaces, fix that", "repair")],
        ),
        (
            "version 2.1, test for load, commit as 'Release'",
            [
                _step("version 2.1", "write"),
                _step("write a test for load", "write"),
                _step("commit as 'Release'", "operate"),
            ],
        ),
    ),
)
FOLLOW_UP = Question(
    "Each user message follows an earlier request. Write what the user wants now as one request that is clear alone. "
    'If it is clear already, give "".',
    "in_full",
    TEXT | {"maxLength": 300},
    (
        ("Before: add a docstring to load\nNow: same for save", "add a docstring to save"),
        ("Before: what does slug() do\nNow: run the tests", ""),
        ("Before: put 'png' in the list of allowed types\nNow: gif too", "put 'gif' in the list of allowed types"),
        ("Before: how long is the retry delay?\nNow: make it 5", "make the retry delay 5"),
        ("Before: rename load to read\nNow: and save to write", "rename save to write"),
        ("Before: fix the date bug\nNow: how are plugins loaded?", ""),
        ("Before: what does slug() do\nNow: and with an empty string?", "what does slug() do with an empty string?"),
        ('Before: add "the" to the stop words\nNow: likewise for an', 'add "an" to the stop words'),
    ),
)


def of(asker: Asker, request: str) -> Intent:
    answer = asker.typed(_OPENING, tokens.shorten(request, MAX_REQUEST_TOKENS)) or ""
    first, _, rest = answer.partition(", ")
    return Intent("answer", topic=first) if first in TOPICS else Intent(first, rest)


def read_ahead(asker: Asker) -> None:
    """Every request begins with the same question, so the server can read it while the user types."""
    asker.read_ahead(".", *_OPENING.opening())


def allow_running(asker: Asker, request: str, rules: str) -> bool:
    """`rules` are the user's standing instructions, which may forbid it too. Doubt means no."""
    said = "\n\n".join(filter(None, (tokens.shorten(rules, MAX_RULES_TOKENS), request)))
    if tokens.estimate(said) > asker.model.context // 2:
        return False  # The part that would be cut may be the one that forbids it.
    return asker.typed(_FORBIDS, said) in ("nothing", "editing")
