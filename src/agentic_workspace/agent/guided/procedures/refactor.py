"""Mechanical changes. The model only says what is to be changed, and we make the edit by syntax.

Where its answer does not fit the project, the request was probably not mechanical, and becomes an ordinary change.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import PurePosixPath

from agentic_workspace.agent import clues
from agentic_workspace.agent.asking import Question
from agentic_workspace.agent.guided import attempts, drafting, finding, showing, testing
from agentic_workspace.agent.guided.attempts import Edit
from agentic_workspace.agent.guided.intents import TEXT, fields, one_of
from agentic_workspace.agent.guided.procedures import feature, text
from agentic_workspace.agent.guided.proving import Proof
from agentic_workspace.agent.guided.search import try_one
from agentic_workspace.agent.guided.showing import joined
from agentic_workspace.agent.guided.tasks import Report, Task, failed
from agentic_workspace.agent.guided.work import Unusable, Work, recorded
from agentic_workspace.agent.suspects.ranking import Spot
from agentic_workspace.agent.suspects.sources import PROSE, Sources
from agentic_workspace.base.texts.words import some
from agentic_workspace.errors import Refusal
from agentic_workspace.features import refactoring
from agentic_workspace.features.refactoring import Refactoring
from agentic_workspace.features.refactoring.project import is_record

SUBJECT_TOKENS = 400
DOCSTRING_TOKENS = 80
MAX_SETTINGS = 8
_RENAME = Question(
    "Copy the present name and the new name from the request.",
    "rename",
    fields(old=TEXT, new=TEXT),
    (
        ("load is a poor name, read would be better", {"old": "load", "new": "read"}),
        ("rename util.py to text.py", {"old": "util.py", "new": "text.py"}),
    ),
)
_MOVE = Question(
    "Copy from the request what is to be moved, and the path that it goes to.",
    "move",
    fields(what=TEXT, to=TEXT),
    (
        ("slug belongs in text.py", {"what": "slug", "to": "text.py"}),
        ("move cli.py into tools/", {"what": "cli.py", "to": "tools/"}),
    ),
)
_PARAMETER = Question(
    "Copy the new parameter's name and default value from the request, as code. Say whether the function must use it.",
    "parameter",
    fields(name=TEXT, default=TEXT, function_must=one_of("use it", "only accept it")),
    (
        (
            "give save a mode argument, default 'w', unused for now",
            {"name": "mode", "default": "'w'", "function_must": "only accept it"},
        ),
        (
            "parse needs a strict flag that raises on junk",
            {"name": "strict", "default": "False", "function_must": "use it"},
        ),
    ),
)
_VALUE = Question(
    "The lines of a project come before a request. Copy the value that must change, and give its new value. "
    'If the request is not to replace one of these values, give "" for both.',
    "value",
    fields(old=TEXT, new=TEXT),
    (
        ('RETRIES = 3\n__version__ = "1.4.2"\n\nRequest: bump the minor version', {"old": "1.4.2", "new": "1.5.0"}),
        ("SIZES = [8, 16]\n\nRequest: add 32 to the sizes", {"old": "", "new": ""}),
        ("def get(url, timeout=30):\nLIMIT = 100\n\nRequest: wait 5 seconds by default", {"old": "30", "new": "5"}),
    ),
)
_SETTING = re.compile(
    r"""([\w$-]+)["']?(?:: *[\w\[\].]+)? *[=:] *["']?(v?\d[\w.+-]*|[Tt]rue|[Ff]alse|(?<=["'])[^"'\n]{1,60})"""
)
_VERSION = re.compile(r"""(?i)^\W*(?:\w+ )?\w*version\w*["']? *[=:] *["']?\d+\.\d+""")
_DOCUMENT = "Say in one sentence what this does, for its docstring. Begin with a verb, and write nothing else."
_DOCUMENTED = (
    f"def last_page(items, size):\n    return -(-len(items) // size)\n\n{_DOCUMENT}",
    "Return the number of pages that the items fill.",
)


@dataclass(frozen=True)
class Change:
    edit: Edit
    evidence: str
    leftovers: list[str]


def rename(work: Work, task: Task) -> Report:
    return _apply(work, task, _rename)


def move(work: Work, task: Task) -> Report:
    return _apply(work, task, _move)


def set_value(work: Work, task: Task) -> Report:
    return _apply(work, task, _set_value)


def add_parameter(work: Work, task: Task) -> Report:
    return _apply(work, task, _add_parameter)


def add_docstring(work: Work, task: Task) -> Report:
    return _apply(work, task, _add_docstring)


Planner = Callable[[Work, Task, Sources], Refactoring | None]


def _apply(work: Work, task: Task, planner: Planner) -> Report:
    since = len(work.kept)
    try:
        change = _plan(work, task, planner)
        if not change:
            return text.text(work, task) if text.is_meant(work, task) else feature.feature(work, task)
        proof = Proof(work, testing.first_run(work, task, change.edit.files))
        fault = try_one(work, change.edit, proof.tests_fault)
    except Unusable as why:
        fault = str(why)
    if fault or not change:
        return failed(f"The change was not made: {fault.rstrip('.')}. {attempts.changes(work, since)}")
    left = f" These places were left alone: {some(change.leftovers)}." if change.leftovers else ""
    return proof.report(attempts.changes(work, since) + left, "", parsed=change.evidence)


@recorded
def _plan(work: Work, task: Task, planner: Planner) -> Change | None:
    sources = work.sources()
    try:
        result = planner(work, task, sources)
    except Refusal as refusal:
        if refusal.code in ("UNAVAILABLE", "TOO_LARGE"):
            raise
        if refusal.code == "UNSUPPORTED":
            return None
        raise Unusable(refusal.message) from None
    if not result:
        return None
    return Change(drafting.edit(sources, result.texts, moves=result.moves), result.evidence, result.leftovers)


def _copied(work: Work, task: Task, question: Question, *names: str) -> list[str] | None:
    """The answer's fields, if each of them really stands in the request."""
    request = drafting.request_of(work, Task(task.text))
    answer = work.ask(question, request)
    values = (
        [str(answer.get(name, "")).strip().removesuffix("()") for name in names] if isinstance(answer, dict) else []
    )
    return values if values and all(value and value in f"{request} {task.context}" for value in values) else None


def _file(sources: Sources, name: str) -> str:
    """The project's file that `name` stands for, with or without its extension."""
    modules = [file for file in sources.code if PurePosixPath(file).stem == name]
    is_defined = any(each.name == name for file in modules for each in sources.definitions(file))
    return next(iter(sources.named_in(name) or ([] if is_defined else modules)), "")


def _beside(sources: Sources, file: str, target: str) -> str:
    """A bare name means the same folder, and the same extension."""
    if existing := sources.named_in(target):
        return existing[0]
    if "/" in target or (sources.workspace.root / target).is_dir():
        return target
    path = PurePosixPath(file)
    return str(path.with_name(target if "." in target else target + path.suffix))


def _rename(work: Work, task: Task, sources: Sources) -> Refactoring | None:
    if not (names := _copied(work, task, _RENAME, "old", "new")):
        return None
    old, new = names
    if file := _file(sources, old):
        return refactoring.move_file(sources, file, _beside(sources, file, new))
    within = next((name for name in sources.named_in(task.text) if name in sources.code), "")
    return _with_documents(sources, refactoring.rename_symbol(sources, old, new, within), old, new)


def _with_documents(sources: Sources, result: Refactoring, old: str, new: str) -> Refactoring:
    """In prose, a name such as `calcTotal` can only mean the code. A plain word such as `total` is left alone."""
    old, new = old.rpartition(".")[2], new.rpartition(".")[2]
    if old not in clues.code_words(old):
        return result
    prose = [name for name in sources.names if name.endswith(PROSE) and not is_record(name)]
    mention = re.compile(rf"(?<![\w$]){re.escape(old)}(?![\w$])")
    texts = {name: mention.sub(new, sources.text(name)) for name in prose if mention.search(sources.text(name))}
    leftovers = [place for place in result.leftovers if place.rpartition(":")[0] not in texts]
    return Refactoring(result.texts | texts, result.evidence, result.moves, leftovers)


def _move(work: Work, task: Task, sources: Sources) -> Refactoring | None:
    if not (names := _copied(work, task, _MOVE, "what", "to")):
        return None
    what, target = names
    if file := _file(sources, what):
        return refactoring.move_file(sources, file, _beside(sources, file, target))
    homes = [file for file in sources.code if any(each.name == what for each in sources.definitions(file))]
    if not homes:
        raise Refusal("NOT_FOUND", f"The project has no definition or file called {what}")
    return refactoring.move_definition(sources, homes[0], what, _beside(sources, homes[0], target))


def _set_value(work: Work, task: Task, sources: Sources) -> Refactoring | None:
    settings = _settings(work, task, sources)
    answer = work.ask(_VALUE, joined("\n".join(settings), f"Request: {task.text}")) if settings else None
    old, new = (
        (str(answer.get(name, "")).strip("\"' ") for name in ("old", "new")) if isinstance(answer, dict) else ("", "")
    )
    found = (match for line in settings for match in _SETTING.finditer(line))
    key = next((match[1] for match in found if match[2] == old), "")
    if not (key and new and new != old):
        return None
    is_version = "version" in key.lower()
    if not (is_version or new.lower() in task.text.lower()):
        return None
    return refactoring.change_value(sources, old, new, "version" if is_version else key)


def _settings(work: Work, task: Task, sources: Sources) -> list[str]:
    """The lines that give a name a plain value: those near the request's words, and the project's version."""
    places = [(spot.file, line) for spot in finding.spots(work, task)[:5] for line in spot.hot]
    manifests = [name for name in sources.names if "/" not in name and not is_record(name) and not name.endswith(PROSE)]
    files = dict.fromkeys([*manifests, *sources.code])
    versions = [(file, at) for file in files for at, line in enumerate(sources.lines(file), 1) if _VERSION.match(line)]
    lines = {place: sources.lines(place[0])[place[1] - 1].strip()[:120] for place in [*places, *versions[:2]]}
    stated = [(place, line) for place, line in lines.items() if _SETTING.search(line)][-MAX_SETTINGS:]
    return list(dict.fromkeys(line for (file, at), line in stated if work.may_show(Spot(file, at, at))))


def _subject(work: Work, task: Task, sources: Sources) -> Spot | None:
    spots = [spot for spot in finding.spots(work, task) if spot.file in sources.code and spot.title]
    named = [spot for spot in spots if clues.has_word(task.text, spot.title.rpartition(".")[2])]
    # In "the load method of Cart", the class is only where the method is.
    named.sort(key=lambda spot: any(other.title.startswith(f"{spot.title}.") for other in named))
    return next(iter(named or spots), None)


def _add_parameter(work: Work, task: Task, sources: Sources) -> Refactoring | None:
    answer, subject = work.ask(_PARAMETER, task.text), _subject(work, task, sources)
    if not (subject and isinstance(answer, dict)) or answer.get("function_must") != "only accept it":
        return None
    name, default = str(answer.get("name")), str(answer.get("default"))
    if not clues.has_word(task.text, name):
        return None
    return refactoring.add_parameter(sources, subject.file, subject.title, name, default)


def _add_docstring(work: Work, task: Task, sources: Sources) -> Refactoring | None:
    subject = _subject(work, task, sources)
    definition = subject and showing.definition_at(sources, subject)
    if not (subject and definition and definition.kind != "value" and work.may_show(subject)):
        return None
    prompt = joined(showing.excerpt(sources, subject, SUBJECT_TOKENS), f"Request: {task.text}", _DOCUMENT)
    work.take_round()
    system = drafting.system_of(work, subject.file)
    said = work.asker.text(prompt, system, DOCSTRING_TOKENS, examples=[_DOCUMENTED], temperature=0).text
    sentences = (line.strip("\"'`/* ") for line in said.split("\n") if not line.lstrip().startswith(("```", "def ")))
    if not (sentence := next((each for each in sentences if " " in each and not each.endswith((":", "{"))), "")):
        raise Unusable("the model wrote no description")
    return refactoring.set_docstring(sources, subject.file, subject.title, sentence)
