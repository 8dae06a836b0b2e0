"""Tests of a new program, made from examples. A small model gives usable examples, and wrong code around them."""

import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

from agentic_workspace.agent.asking import Question
from agentic_workspace.agent.guided import drafting, testing
from agentic_workspace.agent.guided.attempts import Edit
from agentic_workspace.agent.guided.example_tests import Example, example_in, expecting, node_tests, python_tests
from agentic_workspace.agent.guided.tasks import Task
from agentic_workspace.agent.guided.testing import TestRun
from agentic_workspace.agent.guided.work import Work, recorded
from agentic_workspace.agent.suspects.failure import Failure
from agentic_workspace.agent.suspects.ranking import Spot
from agentic_workspace.agent.suspects.sources import Sources
from agentic_workspace.base.texts import display
from agentic_workspace.features.commands.checks import runners
from agentic_workspace.features.commands.checks.toolchains import is_test
from agentic_workspace.features.syntax.languages import language_of
from agentic_workspace.store import records

MAX_EXAMPLES = 5
_OTHER_FRAMEWORKS = re.compile(r"(?i)\b(?:jest|vitest|mocha|jasmine|ava)\b")


class Failed(NamedTuple):
    file: str
    line: int
    example: Example


def _shown(*examples: Example) -> list[Any]:
    return list(map(asdict, examples))


_KIND = Question(
    "Say what the program that the user asks for does with its result.",
    "it",
    {"type": "string", "enum": ["prints", "writes files", "keeps running"]},
    (
        ("`python shrink.py PHOTO` saves a smaller copy beside it. Add tests.", "writes files"),
        ("Make `node days.js DATE` say how many days are left.", "prints"),
        ("Write a chat server, started with `node chat.js PORT`, and test it.", "keeps running"),
    ),
)
_TEXT = {"type": "string"}
_FIELDS = {
    "rule": _TEXT,
    "files": {"type": "object", "additionalProperties": _TEXT},
    "arguments": {"type": "array", "items": _TEXT},
    "prints": _TEXT,
}
_EXAMPLE = {"type": "object", "properties": _FIELDS, "required": list(_FIELDS), "additionalProperties": False}
_QUESTION = Question(
    "Give one short example for each rule that the request states for the program, and for no other. "
    "Quote the rule. Give the files that the program reads, its arguments, and exactly what it prints.",
    "examples",
    {"type": "array", "items": _EXAMPLE, "maxItems": MAX_EXAMPLES},
    (
        (
            "Write greet.py: `python greet.py NAME` prints Hello and NAME. With --loud it uses capitals. Add tests.",
            _shown(
                Example("prints Hello and NAME", {}, ["Big Bird"], "Hello Big Bird"),
                Example("With --loud it uses capitals", {}, ["Bird", "--loud"], "HELLO BIRD"),
            ),
        ),
        (
            "`node get.js KEY CONFIG` prints KEY's value in CONFIG, whose lines are KEY=VALUE, where the last one wins "
            "and a missing key gives unset. Test it in get.test.js.",
            _shown(
                Example("prints KEY's value in CONFIG", {"a.conf": "port=80\n"}, ["port", "a.conf"], "80"),
                Example("the last one wins", {"a.conf": "port=80\nport=81\n"}, ["port", "a.conf"], "81"),
                Example("a missing key gives unset", {"a.conf": "port=80\n"}, ["host", "a.conf"], "unset"),
            ),
        ),
    ),
)


def _input(example: Example) -> str:
    files = (
        f"{name}:\n{display.fenced(text)}" if text else f"{name} is empty." for name, text in example.files.items()
    )
    return "\n".join([f"Its arguments are `{shlex.join(example.arguments)}`.", *files])


def _given(request: str, example: Example) -> str:
    return f"{request}\n\n{_input(example)}"


_WORKING = Question(
    "Work out by hand what the program must print for this input. Go through the input piece by piece.",
    "answer",
    {"type": "object", "properties": {"steps": _TEXT, "prints": _TEXT}, "required": ["steps", "prints"]},
    (
        (
            _given(
                "`python even.py FILE` prints the sum of the even numbers in FILE. Add tests.",
                Example("", {"a.txt": "4,7\n10"}, ["a.txt"], ""),
            ),
            {"steps": "4 is even (4). 7 is odd. 10 is even (14).", "prints": "14"},
        ),
        (
            _given(
                "Write long.js: `node long.js N FILE` prints the lines longer than N.",
                Example("", {"a.txt": "abc\nd\nefgh"}, ["2", "a.txt"], ""),
            ),
            {"steps": "abc has 3, so print it. d has 1. efgh has 4, so print it.", "prints": "abc\nefgh"},
        ),
    ),
)


def tests_for(work: Work, task: Task, file: str, drafted: Mapping[str, str]) -> str:
    """The text of the new file of tests `file`, or nothing if it cannot be made of examples."""
    request, package = (
        drafting.request_of(work, task),
        drafted.get("package.json") or work.sources().text("package.json"),
    )
    program = "" if _OTHER_FRAMEWORKS.search(f"{request} {package}") else _program(request, file, drafted)
    if not program or work.ask(_KIND, request) != "prints":
        return ""
    try:
        offered = records.loads(list[Example], records.dumps(work.ask(_QUESTION, request)))
    except ValueError:
        return ""
    by_input: dict[str, Example] = {}
    for each in offered[:MAX_EXAMPLES]:
        if _is_sound(each, request):
            by_input.setdefault(repr((each.arguments, each.files)), each)
    if not (examples := list(by_input.values())):
        return ""
    if language_of(file) == "python":
        return python_tests(program, examples)
    return node_tests(program, examples, _is_module(package, file))


def in_plain_words(sources: Sources, failure: Failure, files: Sequence[str]) -> str:
    """The example that failed, without the test's line. Shown that, a small model sets about mending the test."""
    if not (failed := _failed(sources, failure, files)):
        return ""
    report = "\n".join(line for line in failure.text.split("\n") if not example_in(line))
    expected = display.fenced(failed.example.prints)
    return f"{_input(failed.example)}\nIt must print:\n{expected}\nBut:\n{display.fenced(report)}"


@recorded
def corrections(work: Work, task: Task, run: TestRun, files: Sequence[str]) -> list[Edit]:
    """The example is worked out afresh, in steps. What the program printed is not shown, so cannot sway it."""
    sources = work.sources()
    failed = _failed(sources, testing.first_failure(work, run), files)
    if not failed or not work.may_show(Spot(failed.file, failed.line, failed.line)):
        return []
    answer = work.ask(_WORKING, _given(drafting.request_of(work, task), failed.example))
    prints = answer.get("prints") if isinstance(answer, dict) else None
    if not isinstance(prints, str) or prints.strip() == failed.example.prints:
        return []
    line = sources.lines(failed.file)[failed.line - 1]
    new = sources.text(failed.file).replace(line, expecting(line, prints.strip()))
    return [drafting.edit(sources, {failed.file: new}, f"an example in {failed.file}")]


def _failed(sources: Sources, failure: Failure, files: Sequence[str]) -> Failed | None:
    for file, number in failure.frames:
        line = "".join(sources.lines(file)[number - 1 : number])
        if file in files and (example := example_in(line)):
            return Failed(file, number, example)
    return None


def _program(request: str, tests: str, drafted: Mapping[str, str]) -> str:
    """The new program that the request shows how to start, if our forms of test suit its language.

    An existing program may need its project around it, and the tests start it in a scratch folder.
    """
    started = [name for name in drafted if not is_test(name) and runners.start_in(request, name)]
    is_suited = len(started) == 1 and language_of(started[0]) == language_of(tests) in ("python", "javascript")
    return started[0] if is_suited else ""


def _is_sound(example: Example, request: str) -> bool:
    """A model also makes up rules, which the program would then be bent to meet."""
    is_asked_for = _words(example.rule) <= _words(request)
    return is_asked_for and all(re.fullmatch(r"\w[\w.-]*", name) for name in example.files)


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))


def _is_module(package: str, file: str) -> bool:
    is_default = bool(re.search(r'"type"\s*:\s*"module"', package))
    return file.endswith(".mjs") or (file.endswith(".js") and is_default)
