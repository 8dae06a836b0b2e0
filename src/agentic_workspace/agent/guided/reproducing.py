"""Turns a request into a small example that can be run. One that fails before a change and passes after it is proof."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from importlib.resources import files
from pathlib import PurePosixPath
from typing import Literal

from agentic_workspace.agent import check, clues
from agentic_workspace.agent.check import EXAMPLE_RESULTS, Check
from agentic_workspace.agent.guided import assertions, attempts, drafting, testing
from agentic_workspace.agent.guided.showing import joined
from agentic_workspace.agent.guided.tasks import Task
from agentic_workspace.agent.guided.work import Denied, Unusable, Work, recorded
from agentic_workspace.agent.suspects.ranking import Spot
from agentic_workspace.agent.suspects.sources import Sources
from agentic_workspace.base.texts.words import clip
from agentic_workspace.features.commands import job_results
from agentic_workspace.features.commands.checks import detection, toolchains
from agentic_workspace.features.commands.checks.toolchains import is_test
from agentic_workspace.features.commands.checks.toolchains.toolchain import EXAMPLE, STARTED, Folder
from agentic_workspace.features.syntax import replies
from agentic_workspace.features.syntax.check import new_error
from agentic_workspace.features.syntax.definitions import Definition, definitions
from agentic_workspace.features.syntax.languages import language_of, parser
from agentic_workspace.store import records

SECONDS = 15
BUILD_SECONDS = 90
EXAMPLE_TOKENS = 160
MAX_USES = 2
MAX_CALLS = 4
MAX_MESSAGE_CHARS = 400
MAX_MEMBERS_CHARS = 250
ROLE = (
    "Turn the request into one or two assertions that will pass once the request is met. Use the user's own inputs and "
    "expected values wherever they give any. Everything is imported already. Reply with one code block."
)
_ONLY_THAT = "Write only the assertion, and not the function."
_FIELD = re.compile(r"\b(?:self|this)\.(\w+)(?::[^=\n]+)? = ")
_CONSTANT = re.compile(r"\b(?:[Tt]rue|[Ff]alse|None|null|undefined)\b")
_ALREADY_THERE = re.compile(r"import\b|(?:const|let|var) assert\b")


@dataclass(frozen=True)
class Result:
    """How one statement of an example ended. It `crashed` inside the project, and was `invalid` before it got there."""

    code: str
    ending: Literal["passed", "mismatch", "crashed", "invalid"]
    message: str = ""
    frames: list[tuple[str, int]] = field(default_factory=list)
    lines: list[tuple[str, int]] = field(default_factory=list)
    """The project's lines that it ran."""

    def words(self) -> str:
        return f"{self.code}\n{self.message}"


@dataclass(frozen=True)
class Example:
    file: str
    code: str
    failing: list[Result]
    """The checks that must pass after the change, as they ended before it."""
    is_users: bool
    """Whether their values stand in the request. If the model made them up, they may be what is wrong."""
    is_users_call: bool = False
    """Whether it checks a call that the user wrote out, and that raises an error."""

    def still_failing(self, results: Sequence[Result] | None) -> list[Result]:
        if results is None:
            return [Result(self.failing[0].code, "crashed", "The example did not run to its end.")]
        deciding = {each.code for each in self.failing}
        return [each for each in results if each.code in deciding and each.ending != "passed"]

    def proof(self) -> str:
        checks = "; ".join(" ".join(each.code.split()) for each in self.failing[:3])
        return f"`{clip(checks, 300)}` failed before the change and passes now."


def is_possible(work: Work, task: Task, file: str) -> bool:
    is_runnable = language_of(file) in assertions.QUESTIONS or bool(_compiled_sample(file))
    return task.may_run and work.has("command") and is_runnable and not is_test(file)


def make(work: Work, task: Task, file: str, interface: str, *, is_new: bool, tries: int = 2) -> Example | None:
    """An example that fails now. `interface` shows what can be called.

    Where the code `is_new`, a missing name is a failure like any other. Otherwise it is the example's own fault.
    """
    advice = ""
    for _ in range(tries if is_possible(work, task, file) else 0):
        try:
            code = _write(work, task, file, interface, advice, is_new=is_new)
            code += _second_case(work, task, file, interface, code) if is_new else ""
            results = run(work, file, code)
        except Unusable as why:
            work.note(f"The example was dropped: {why}.")
            advice = f"Your last example was of no use, because {why}."
            continue
        except Denied:
            break
        if results is None:
            break
        failing = [each for each in results if each.ending != "passed" and (is_new or _is_the_bug(each, code, task))]
        if failing:
            users = [each for each in failing if _is_from(each.code, f"{task.text}\n{task.context}", is_new)]
            work.note(f"This example fails now: {clip(' '.join((users or failing)[0].code.split()), 200)}")
            return Example(file, code, users or failing, bool(users))
        errors = [each.words() for each in results if each.ending != "passed"]
        fault = f"is wrong:\n{errors[0]}" if errors else f"passes already, so it does not show the request:\n{code}"
        advice = f"Your last example {fault}"
    return None


def _second_case(work: Work, task: Task, file: str, interface: str, code: str) -> str:
    """The user's other call of the same function. One case alone lets through code that always gives its answer."""
    calls = [call for call in clues.whole_calls(task.text) if clues.called(call)[0] in clues.called(code)]
    others = [call for call in calls if not set(clues.literals(call)) <= set(clues.literals(code))]
    if not others or language_of(file) not in assertions.QUESTIONS:
        return ""
    try:
        second = _write(work, task, file, interface, f"Give the example for {others[0]}.", is_new=True)
    except Unusable:
        return ""
    return second if second.count("\n") == 1 and _is_from(second, task.text, is_new=True) else ""


def _is_the_bug(failure: Result, example: str, task: Task) -> bool:
    """A crash while the example only prepares is the model's misuse, unless its values or its error are the user's."""
    if failure.ending != "crashed" or example.rstrip().endswith(failure.code.rstrip()):
        return failure.ending != "invalid"
    is_reported = clues.error_names(failure.message) & clues.error_names(task.text)
    return bool(is_reported) or _is_from(failure.code, task.text, is_new=False)


def from_traceback(work: Work, task: Task, file: str) -> Example | None:
    """The user's own call in a pasted traceback, if it crashes here with the same error. It needs no model."""
    calls = [line for line in clues.traceback_lines(task.text) if clues.called(line) and clues.literals(line)]
    code = next((f"{line}\n" for line in calls if not new_error(file, None, line)), "")
    if not (code and language_of(file) == "python" and is_possible(work, task, file)):
        return None
    try:
        results = run(work, file, code) or []
    except Denied:
        return None
    reported = clues.error_names(task.text)
    same = [each for each in results if each.ending == "crashed" and clues.error_names(each.message) & reported]
    return Example(file, code, same, is_users=True) if same else None


def from_written_call(work: Work, task: Task, file: str, interface: str) -> Example | None:
    """A call that the request writes out, if it raises an error here. The model says only what it should give.

    The error may be the right one, as in "f(0) should raise like f(-1)", so the crash alone is not taken for the bug.
    """
    if language_of(file) not in assertions.QUESTIONS or not is_possible(work, task, file):
        return None
    calls = [call for call in clues.whole_calls(task.text) if clues.literals(call) and not new_error(file, None, call)]
    reported = clues.error_names(task.text)
    try:
        raised = run(work, file, "\n".join(calls[:MAX_CALLS])) if calls else None
        for each in raised or []:
            if each.ending == "crashed" or (each.ending == "invalid" and clues.error_names(each.message) & reported):
                advice = f"Give the value that {each.code} should have after the fix."
                code = assertions.write(work, task, file, interface, advice, is_new=False, call=each.code)
                failing = [result for result in run(work, file, code) or [] if result.ending != "passed"]
                if failing and _is_from(code, task.text, is_new=True):
                    work.note(f"This example fails now: {clip(' '.join(code.split()), 200)}")
                    return Example(file, code, failing, is_users=True, is_users_call=True)
    except (Denied, Unusable):
        pass
    return None


@recorded
def run(work: Work, file: str, code: str) -> list[Result] | None:
    """None if the example could not be run, or never ended."""
    with attempts.leaving_nothing(work):
        return (_interpret if language_of(file) in assertions.QUESTIONS else _build_and_run)(work, file, code)


def _interpret(work: Work, file: str, code: str) -> list[Result] | None:
    # It runs in the package that holds the file, since that has the environment.
    root = work.bench.workspace().root
    suite = detection.holding(root, file)
    cwd = PurePosixPath(suite.folder.path.relative_to(root).as_posix() if suite else ".")
    runners, inside = files("agentic_workspace.agent.guided.runners"), str(PurePosixPath(file).relative_to(cwd))
    if language_of(file) == "python":
        command, script = "python -B -", runners.joinpath("example.py").read_text(encoding="utf-8")
        call = f"main({inside!a}, {code!a}, {EXAMPLE_RESULTS!a})"
    else:
        command, script = "node -", runners.joinpath("example.js").read_text(encoding="utf-8")
        names = _entry_name(work.sources(), file), _aliases(work.sources(), file)
        call = f"main(...{json.dumps([inside, _statements(code), EXAMPLE_RESULTS, *names])});"
    reply = work.run(Check(command, seconds=SECONDS, input=f"{script}\n{call}\n", is_evidence=False, cwd=str(cwd)))
    if not reply.ok:
        return None
    printed = testing.printed(work, reply.data["jobId"]).rpartition(EXAMPLE_RESULTS)[2].partition("\n")[0]
    try:
        results = records.loads(list[Result], printed.encode())
    except ValueError:
        return None

    def from_the_top(places: list[tuple[str, int]]) -> list[tuple[str, int]]:
        return [(str(cwd / name), line) for name, line in places]

    return [replace(each, frames=from_the_top(each.frames), lines=from_the_top(each.lines)) for each in results]


@recorded
def interface(work: Work, spots: Sequence[Spot], new_text: str = "") -> str:
    """The signatures at `spots`, and how the tests call them. An example would copy the faults of their bodies.

    With `new_text`, the spots are in that version of their file.
    """
    sources, lines, names = work.sources(), list[str](), list[str]()
    for spot in spots:
        known = definitions(spot.file, new_text) if new_text else sources.definitions(spot.file)
        for each in (each for each in known if spot.first <= each.line <= spot.last and len(each.parents) < 2):
            holder = each.parents[-1] if each.parents and each.parents[-1].kind == "type" else None
            makers = [it for it in known if it.parents[-1:] == (holder,) and it.name in ("__init__", "constructor")]
            lines += [it.signature for it in (holder, *makers, each) if it]
            lines += [_members(sources, spot.file, holder)] if holder else []
            names += [each.name, holder.name] if holder else [each.name]
    if spots and language_of(spots[0].file) == "javascript":
        names.append(_entry_name(sources, spots[0].file))
    uses = _uses(sources, names)
    return joined("\n".join(list(dict.fromkeys(lines))[:12]), uses and f"The tests call it like this:\n{uses}")


def _members(sources: Sources, file: str, holder: Definition) -> str:
    """The public fields and methods of a class, by which an example can prepare an object and look into it."""
    inside = [each for each in sources.definitions(file) if [it.name for it in each.parents[-1:]] == [holder.name]]
    code = "\n".join(line for each in inside for line in sources.lines(file)[each.first - 1 : each.last])
    names = dict.fromkeys([*_FIELD.findall(code), *(each.name for each in inside)])
    return f"Its other members: {clip(', '.join(name for name in names if name[0] != '_'), MAX_MEMBERS_CHARS)}"


@recorded
def _write(work: Work, task: Task, file: str, interface: str, advice: str, *, is_new: bool) -> str:
    if not (sample := _compiled_sample(file)):
        return assertions.write(work, task, file, interface, advice, is_new=is_new)
    request = "initials(name)\n\nRequest: initials of ada king come out as A, should be AK"
    prompt = joined(interface, f"Request: {drafting.request_of(work, task)}", advice, _ONLY_THAT)
    examples, enough = [(joined(request, _ONLY_THAT), replies.fenced(file, sample))], replies.until(file, bool)
    work.take_round()
    answer = work.asker.text(prompt, ROLE, EXAMPLE_TOKENS, enough, examples, temperature=None if advice else 0)
    # Bare statements are no whole file, so only the compiler can judge their syntax.
    if "assert" not in (code := next(iter(replies.found(file, answer.text)), "")):
        raise Unusable("it holds no assertion that can be run")
    return code


def _compiled_sample(file: str) -> str:
    toolchain = toolchains.of_file(file)
    return toolchain.sample_assertion if toolchain and language_of(file) not in assertions.QUESTIONS else ""


def _build_and_run(work: Work, file: str, code: str) -> list[Result] | None:
    """A compiled example is one program, so all its statements end alike."""
    root, toolchain = work.bench.workspace().root, toolchains.of_file(file)
    suite = detection.holding(root, file)
    place = suite.folder.path if suite else root
    inside = (root / file).relative_to(place).as_posix()
    if not (toolchain and (example := toolchain.example(Folder.at(root, place), inside, code))):
        return None
    cwd = place.relative_to(root).as_posix()
    reply = work.run(Check(example.command, seconds=BUILD_SECONDS, input=example.script, is_evidence=False, cwd=cwd))
    if not reply.ok:
        return None
    output = testing.printed(work, reply.data["jobId"])
    before, started, after = f"\n{output}".partition(f"\n{STARTED}\n")
    if check.passed(reply):
        return [Result(code, "passed")] if started else None
    failures = job_results.of_job(work.store, reply.data["jobId"]).failures
    frames = [frame for each in failures for frame in each.frames]
    message = clip(after.replace(EXAMPLE, "example"), MAX_MESSAGE_CHARS)
    if started:
        return [Result(code, "crashed" if frames else "mismatch", message, frames)]
    # An error in the project's own files, or from the linker, means that no example can be built this way.
    return None if failures else [Result(code, "invalid", clip(before, MAX_MESSAGE_CHARS))]


def _is_from(assertion: str, request: str, is_new: bool) -> bool:
    """Of a bug, a wrong truth value implies the right one. Of new code, the user must have stated that too."""
    if is_new and not all(clues.has_word(request.lower(), word.lower()) for word in _CONSTANT.findall(assertion)):
        return False
    values = [value.strip() for value in clues.literals(assertion)]
    return any(values) and all(clues.has_word(request, value) for value in values if value)


def _uses(sources: Sources, names: Sequence[str]) -> str:
    """The shortest line of the tests that calls each name."""
    lines = [line.strip() for file in sources.names if is_test(file) for line in sources.lines(file) if len(line) < 140]
    found = []
    for name in dict.fromkeys(names):
        calls = [
            line for line in lines if f"{name}(" in line and name in clues.called(line) and line.endswith((")", ";"))
        ]
        found += sorted(calls, key=len)[len(calls) // 4 :][:1]
    return "\n".join(list(dict.fromkeys(found))[:MAX_USES])


def _statements(code: str) -> list[str]:
    """Each runs alone, so that one wrong check does not hide the others. As `var`, a name may be declared again."""
    nodes = parser("javascript").parse(code.encode()).root_node.named_children
    texts = [(node.text or b"").decode() for node in nodes if node.type not in ("comment", "function_declaration")]
    return [re.sub(r"^(?:const|let) ", "var ", text) for text in texts if not _ALREADY_THERE.match(text)]


def _aliases(sources: Sources, file: str) -> list[str]:
    """The names under which the tests hold this very module."""
    stem = re.escape(PurePosixPath(file).stem)
    binding = re.compile(rf"""(\w+)(?: = require\(| from )['"]\.[./\w-]*/{stem}(?:\.\w+)?['"]""")
    return sorted({name for test in sources.names if is_test(test) for name in binding.findall(sources.text(test))})


def _entry_name(sources: Sources, file: str) -> str:
    """The name under which the tests hold the package, or else its own name in camel case."""
    texts = (sources.text(name) for name in sources.names if is_test(name) or name.lower().startswith("readme"))
    package = re.search(r'"name"\s*:\s*"(?:@[^/"]+/)?([^"]+)"', sources.text("package.json"))
    own = package[1] if package else PurePosixPath(file).stem
    path = rf"""['"](?:\.\.?/?(?:index(?:\.js)?)?|{re.escape(own)})['"]"""
    bindings = (re.search(rf"(\w+)(?: = require\(| from ){path}", text) for text in texts)
    return next((found[1] for found in bindings if found), re.sub(r"\W+(\w?)", lambda found: found[1].upper(), own))
