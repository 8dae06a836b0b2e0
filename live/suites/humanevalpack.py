"""HumanEvalPack (Muennighoff et al., "OctoPack", 2023), in Python or JavaScript, from a file that the user has."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

from agentic_workspace.errors import Refusal
from agentic_workspace.store import records
from live.scenarios.base import Checks, Scenario, User
from live.stage import Exercise, Stage
from live.suites.base import Part, give_pytest

PART_SIZE = 16
_PACKAGE = '{ "scripts": { "test": "node --test" } }\n'


@dataclass(frozen=True)
class Problem:
    task_id: str
    prompt: str
    buggy_solution: str
    test: str
    entry_point: str
    instruction: str

    @property
    def is_python(self) -> bool:
        return self.task_id.startswith("Python/")

    @property
    def file(self) -> str:
        return "solution.py" if self.is_python else "solution.js"


def problems(file: Path | None, part: Part) -> list[Problem]:
    """Ordered by the hash of their number, so the parts are the same in both languages and nobody chose them."""
    if file is None:
        raise Refusal("INVALID_INPUT", "This suite needs --tasks FILE: HumanEvalPack's Python or JavaScript lines.")
    found = []
    for number, line in enumerate(file.read_text(encoding="utf-8-sig", errors="replace").split("\n"), 1):
        try:
            found += [records.loads(Problem, line.encode())] if line.strip() else []
        except ValueError:
            raise Refusal("INVALID_INPUT", f"Line {number} of {file} is no HumanEvalPack task.") from None
    if other := [each.task_id for each in found if not each.task_id.startswith(("Python/", "JavaScript/"))]:
        raise Refusal("UNSUPPORTED", f"{other[0]} is neither Python nor JavaScript.")
    found.sort(key=lambda each: hashlib.sha256(each.task_id.partition("/")[2].encode()).digest())
    return found[:PART_SIZE] if part == "scoring" else found[PART_SIZE : 2 * PART_SIZE]


def bug(problem: Problem) -> Scenario:
    def play(stage: Stage, user: User) -> Checks:
        command, tests = _runner(problem, stage), _tests(problem)
        code = (problem.prompt + problem.buggy_solution).strip() + "\n"
        exports = "" if problem.is_python else f"\nmodule.exports = {{ {', '.join(_functions(code))} }}\n"
        stage.write({problem.file: code + exports, **tests})
        stage.exercise = Exercise(problem.file, command)
        user.say(f"The tests fail. Fix the bug in {problem.file}.")
        return {
            "the tests pass": stage.run(*command).returncode == 0,
            "the tests are untouched": stage.untouched(tests),
        }

    return Scenario(f"Fix {problem.entry_point}", play)


def writing(problem: Problem) -> Scenario:
    """The tests are put in only afterwards."""

    def play(stage: Stage, user: User) -> Checks:
        command = _runner(problem, stage)
        stage.exercise = Exercise(problem.file)
        exported = "" if problem.is_python else f", with `module.exports = {{ {problem.entry_point} }}`"
        user.say(f"{problem.instruction.strip()}\n\nPut it in a new file {problem.file}{exported}.")
        stage.write(tests := _tests(problem))
        return {"the hidden tests pass": stage.run(*command, next(iter(tests))).returncode == 0}

    return Scenario(f"Write {problem.entry_point}", play)


def _runner(problem: Problem, stage: Stage) -> tuple[str, ...]:
    return give_pytest(stage) if problem.is_python else ("node", "--test")


def _tests(problem: Problem) -> dict[str, str]:
    if problem.is_python:
        checks = re.sub(r"(?m)^check\(\w+\)\s*\Z", "", problem.test.strip()).strip()
        test = f"def test_solution():\n    check({problem.entry_point})\n"
        return {"test_solution.py": f"from solution import *\n\n\n{checks}\n\n\n{test}"}
    # `console.assert` does not change the exit code.
    head = "const assert = require('node:assert')\nObject.assign(globalThis, require('./solution.js'))\n\n"
    return {"solution.test.js": head + problem.test.replace("console.assert", "assert"), "package.json": _PACKAGE}


def _functions(code: str) -> list[str]:
    return re.findall(r"(?m)^(?:const|function) (\w+)", code)
