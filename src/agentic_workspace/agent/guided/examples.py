"""Tests of a new program, made from examples. A small model gives usable examples, and wrong code around them."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any, NamedTuple

from agentic_workspace.agent.asking import Question
from agentic_workspace.agent.guided import drafting
from agentic_workspace.agent.guided.example_tests import Example, example_in, expecting, node_tests, python_tests
from agentic_workspace.agent.guided.progress import Trial
from agentic_workspace.agent.guided.work import GuidedWork
from agentic_workspace.agent.suspects.failure import Failure
from agentic_workspace.agent.suspects.ranking import Spot
from agentic_workspace.agent.suspects.sources import Sources, is_test
from agentic_workspace.base.texts import display
from agentic_workspace.features.commands.checks import runners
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


def tests_for(work: GuidedWork, file: str) -> str:
    """The text of the new file of tests `file`, or nothing if it cannot be made of examples."""
    program, request = _program(work, file), drafting.request_of(work)
    if not program or work.asker.typed(_KIND, request) != "prints":
        return ""
    answer = work.asker.typed(_QUESTION, request)
    try:
        offered = records.loads(list[Example], records.dumps(answer))
    except ValueError:
        return ""
    by_input: dict[str, Example] = {}
    for each in offered[:MAX_EXAMPLES]:
        if _is_sound(each, work.progress.request):
            by_input.setdefault(repr((each.arguments, each.files)), each)
    if not (examples := list(by_input.values())):
        return ""
    if language_of(file) == "python":
        return python_tests(program, examples)
    return node_tests(program, examples, _is_module(work, file))


def failed(work: GuidedWork, sources: Sources, failure: Failure) -> Failed | None:
    for file, number in failure.frames:
        line = "".join(sources.lines(file)[number - 1 : number])
        if file in work.progress.examples and (example := example_in(line)):
            return Failed(file, number, example)
    return None


def in_plain_words(example: Example, failure: Failure) -> str:
    """Without the test's line. Shown that, a small model sets about mending the test."""
    report = "\n".join(line for line in failure.text.split("\n") if not example_in(line))
    return f"{_input(example)}\nIt must print:\n{display.fenced(example.prints)}\nBut:\n{display.fenced(report)}"


def corrections(work: GuidedWork, sources: Sources, failed: Failed) -> Iterator[Trial]:
    """The example is worked out afresh, in steps. What the program printed is not shown, so cannot sway it."""
    file, number, example = failed
    if not work.may_show(Spot(file, number, number)):
        return
    answer = work.asker.typed(_WORKING, _given(drafting.request_of(work), example))
    prints = answer.get("prints") if isinstance(answer, dict) else None
    if isinstance(prints, str) and prints.strip() != example.prints:
        old, line = sources.text(file), sources.lines(file)[number - 1]
        new = old.replace(line, expecting(line, prints.strip()))
        yield Trial([drafting.operation(sources, file, old, new)], f"an example in {file}")


def _program(work: GuidedWork, tests: str) -> str:
    """The new one that the request shows how to start, if our forms of test suit the project."""
    request, language = work.progress.request, language_of(tests)
    if language not in ("python", "javascript") or _OTHER_FRAMEWORKS.search(f"{request} {_package(work)}"):
        return ""
    # An existing program may need its project around it, and the tests start it in a scratch folder.
    new = (name for name, draft in work.progress.drafts.items() if draft.get("action") == "create")
    started = [name for name in new if not is_test(name) and runners.start_in(request, name)]
    return started[0] if len(started) == 1 and language_of(started[0]) == language else ""


def _package(work: GuidedWork) -> str:
    drafted = work.progress.drafts.get("package.json", {})
    return str(drafted.get("content") or work.sources().text("package.json"))


def _is_sound(example: Example, request: str) -> bool:
    """A model also makes up rules, which the program would then be bent to meet."""
    is_asked_for = _words(example.rule) <= _words(request)
    return is_asked_for and all(re.fullmatch(r"\w[\w.-]*", name) for name in example.files)


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))


def _is_module(work: GuidedWork, file: str) -> bool:
    is_default = bool(re.search(r'"type"\s*:\s*"module"', _package(work)))
    return file.endswith(".mjs") or (file.endswith(".js") and is_default)
