"""What the user wants, where the loop has to know. The model is asked, in any language, and doubt means no."""

from typing import Literal

from agentic_workspace.agent.asking import Asker, Question
from agentic_workspace.llm import tokens

Wish = Literal["fix", "change", "answer", "other"]
MAX_REQUEST_TOKENS = 400
MAX_RULES_TOKENS = 300
_KINDS: dict[str, Wish] = {"answer": "answer", "repair": "fix", "write": "change", "operate": "other"}
_KIND = Question(
    """Each message was sent to a coding assistant. Say what it asks the assistant to do:
answer: only tell, explain or show something
repair: edit code so that a bug or failing test goes away
write: create or edit code or other files
operate: edit nothing, but run, commit, undo, search the web, or keep notes or a task list""",
    "asks_to",
    {"type": "string", "enum": list(_KINDS)},
    (
        ("Parsing dates crashes. Repair it and rerun the suite.", "repair"),
        ("What makes the login test fail?", "answer"),
        ("Add paging to the list view, then check that it builds.", "write"),
        ("Run the tests, and push only if they pass.", "operate"),
        ("Write me a short description of api.js here in the chat.", "answer"),
        ("Get the suite green", "repair"),
        ("Revert that.", "operate"),
        ("Cambia el nombre de `total` a `sum` en todos los archivos.", "write"),
        ("Look this error up online and put it on the to-do list.", "operate"),
    ),
)
# Asked for a yes or no, a small model says "forbids" of almost anything.
_FORBIDS = Question(
    """Each message was sent to a coding assistant. Say what it forbids:
nothing, editing (some files or changes), or running (tests, scripts or commands).""",
    "forbids",
    {"type": "string", "enum": ["nothing", "editing", "running"]},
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
_ENDING = Question(
    """Each message is how a coding assistant ended its reply. Say what it does:
announces: it says what it will or can do next, and has not done that yet
reports: it only tells what was done or found, or asks the user something""",
    "it",
    {"type": "string", "enum": ["reports", "announces"]},
    (
        ("The build succeeded, so the next step is to tag the release.", "announces"),
        ("The branch was pushed. All three checks passed.", "reports"),
        ("Two tests fail, so I did not deploy. Shall I look into them?", "reports"),
        ("I found three pages. Let me open the first one.", "announces"),
        ("Paquete instalado. Ahora voy a ejecutar las migraciones.", "announces"),
        ("The linter found nothing. You can merge it whenever you like.", "reports"),
    ),
)
MAX_ENDING_CHARS = 400


def of(asker: Asker, request: str) -> Wish:
    return _KINDS.get(asker.typed(_KIND, tokens.shorten(request, MAX_REQUEST_TOKENS)), "answer")


def allow_tests(asker: Asker, request: str, rules: str) -> bool:
    """`rules` are the user's standing instructions, which may forbid it too."""
    said = "\n\n".join(filter(None, (tokens.shorten(rules, MAX_RULES_TOKENS), request)))
    if tokens.estimate(said) > asker.model.context // 2:
        return False  # The part that would be cut may be the one that forbids it.
    return asker.typed(_FORBIDS, said) in ("nothing", "editing")


def announces_more(asker: Asker, answer: str) -> bool:
    """A small model often says what its next call will be, and then stops."""
    return bool(asker.typed(_ENDING, answer[-MAX_ENDING_CHARS:]) == "announces")
