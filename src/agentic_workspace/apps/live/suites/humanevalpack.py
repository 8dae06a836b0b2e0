"""HumanEvalPack (Muennighoff et al., "OctoPack", 2023), from a file that the user has."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from agentic_workspace.apps.live.scenarios.base import DEFAULT_ROUNDS, Checks, Scenario, User
from agentic_workspace.apps.live.stage import Exercise, Stage
from agentic_workspace.apps.live.suites.environments import give_pytest, warm_go_cache
from agentic_workspace.apps.live.suites.parts import Part, read_part
from agentic_workspace.errors import Refusal

_PACKAGE = '{ "scripts": { "test": "node --test" } }\n'
_JAVA_MAKEFILE = "test:\n\tjavac -d build Solution.java SolutionTest.java\n\tjava -ea -cp build SolutionTest\n"
_CPP_MAKEFILE = "test:\n\tmkdir -p build\n\t$(CXX) -o build/test_solution test_solution.cpp\n\tbuild/test_solution\n"
_GO_HELPER = """package solution

import (
	"reflect"
	"testing"
)

// checker stands in for testify, so that the tests need no download.
type checker struct{ t *testing.T }

func (c checker) Equal(want, got interface{}, _ ...interface{}) {
	c.t.Helper()
	if !reflect.DeepEqual(want, got) {
		c.t.Errorf("got %#v, want %#v", got, want)
	}
}
"""


@dataclass(frozen=True)
class Problem:
    task_id: str
    prompt: str
    buggy_solution: str
    test: str
    entry_point: str
    instruction: str
    test_setup: str = ""

    @property
    def language(self) -> str:
        return self.task_id.partition("/")[0]

    @property
    def code(self) -> str:
        return (self.prompt + self.buggy_solution).strip() + "\n"


class Layout(NamedTuple):
    """A problem as a project that an ordinary runner tests."""

    file: str
    code: str
    tests: dict[str, str]
    """The test file first, and then whatever else the runner needs."""
    command: tuple[str, ...] = ()
    """Empty for pytest, whose path is known only once the project has its virtualenv."""


def bugs(file: Path | None, part: Part) -> dict[str, Scenario]:
    return {
        each.task_id: Scenario(f"Fix {each.entry_point}", partial(_fix, each), rounds=DEFAULT_ROUNDS)
        for each in _problems(file, part, list(LAYOUTS))
    }


def writing(file: Path | None, part: Part) -> dict[str, Scenario]:
    return {
        each.task_id: Scenario(f"Write {each.entry_point}", partial(_write, each), rounds=DEFAULT_ROUNDS)
        for each in _problems(file, part, ["Python", "JavaScript"])
    }


def _problems(file: Path | None, part: Part, languages: list[str]) -> list[Problem]:
    problems = read_part(Problem, "HumanEvalPack", file, part)
    for problem in problems:
        if problem.language not in languages:
            raise Refusal("UNSUPPORTED", f"This suite takes {', '.join(languages)}, so not {problem.task_id}.")
    return problems


def _fix(problem: Problem, stage: Stage, user: User) -> Checks:
    layout = LAYOUTS[problem.language](problem)
    command = layout.command or give_pytest(stage)
    if problem.language == "Go":
        warm_go_cache(stage)
    stage.write({layout.file: layout.code, **layout.tests})
    stage.exercise = Exercise(layout.file, command)
    user.say(f"The tests fail. Fix the bug in {layout.file}.")
    return {
        "the tests pass": stage.run(*command).returncode == 0,
        "the tests are untouched": stage.untouched(layout.tests),
    }


def _write(problem: Problem, stage: Stage, user: User) -> Checks:
    """The tests are put in only afterwards."""
    layout = LAYOUTS[problem.language](problem)
    command = layout.command or give_pytest(stage)
    stage.exercise = Exercise(layout.file)
    exported = "" if problem.language == "Python" else f", with `module.exports = {{ {problem.entry_point} }}`"
    user.say(f"{problem.instruction.strip()}\n\nPut it in a new file {layout.file}{exported}.")
    stage.write(layout.tests)
    return {"the hidden tests pass": stage.run(*command, next(iter(layout.tests))).returncode == 0}


def _python(problem: Problem) -> Layout:
    checks = re.sub(r"(?m)^check\(\w+\)\s*\Z", "", problem.test.strip()).strip()
    test = f"from solution import *\n\n\n{checks}\n\n\ndef test_solution():\n    check({problem.entry_point})\n"
    return Layout("solution.py", problem.code, {"test_solution.py": test})


def _javascript(problem: Problem) -> Layout:
    functions = ", ".join(re.findall(r"(?m)^(?:const|function) (\w+)", problem.code))
    head = "const assert = require('node:assert')\nObject.assign(globalThis, require('./solution.js'))\n\n"
    test = head + problem.test.replace("console.assert", "assert")  # `console.assert` does not change the exit code.
    code = f"{problem.code}\nmodule.exports = {{ {functions} }}\n"
    return Layout("solution.js", code, {"solution.test.js": test, "package.json": _PACKAGE}, ("node", "--test"))


def _go(problem: Problem) -> Layout:
    test = problem.test.replace("assert.New(t)", "checker{t}")
    packages = re.findall(r'"([\w/]+)"', problem.test_setup)
    # Go refuses an import that is not used.
    imports = "".join(f'\t"{name}"\n' for name in packages if f"{name.rpartition('/')[2]}." in test)
    tests = {
        "solution_test.go": f"package solution\n\nimport (\n{imports})\n\n{test}",
        "checker_test.go": _GO_HELPER,
        "go.mod": "module solution\n\ngo 1.18\n",
    }
    return Layout("solution.go", f"package solution\n\n{problem.code}", tests, ("go", "test", "./..."))


def _java(problem: Problem) -> Layout:
    imports = "".join(re.findall(r"(?m)^import .*\n", problem.prompt))
    test = f"{imports}\n{problem.test.replace('class Main', 'class SolutionTest')}\n"
    tests = {"SolutionTest.java": test, "Makefile": _JAVA_MAKEFILE, ".gitignore": "build/\n"}
    return Layout("Solution.java", problem.code, tests, ("make", "test"))


def _cpp(problem: Problem) -> Layout:
    test = f'#include "solution.cpp"\n\n{problem.test}\n'
    tests = {"test_solution.cpp": test, "Makefile": _CPP_MAKEFILE, ".gitignore": "build/\n"}
    return Layout("solution.cpp", problem.code, tests, ("make", "test"))


LAYOUTS: dict[str, Callable[[Problem], Layout]] = {
    "Python": _python,
    "JavaScript": _javascript,
    "Go": _go,
    "Java": _java,
    "CPP": _cpp,
}
