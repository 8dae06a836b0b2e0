"""Runs an example against one module, statement by statement, and prints how each check ended.

This text is sent to the project's own interpreter, so it uses only the standard library, as of Python 3.8.
"""

import ast
import json
import os
import sys
import traceback
from contextlib import contextmanager, suppress
from importlib import import_module
from inspect import isfunction
from typing import Any

ROOT = os.path.join(os.path.realpath("."), "")
MAX_EVENTS = 200_000
MAX_CHARS = 200


def project_name(path: str) -> str:
    real = os.path.realpath(path)
    is_ours = real.startswith(ROOT) and "site-packages" not in real and not path.startswith("<")
    return real[len(ROOT) :].replace(os.sep, "/") if is_ours else ""


@contextmanager
def raises(kind: Any, **options: Any) -> Any:
    try:
        yield
    except kind:
        return
    raise AssertionError("nothing was raised")


def expect_equal(actual: Any, expected: Any) -> None:
    if actual != expected:
        raise AssertionError(f"it gave {repr(actual)[:MAX_CHARS]}")


class ModuleAndFunction:
    """Where the module `parse` has a function `parse`, an example may write `parse(text)` or `parse.Result`."""

    def __init__(self, module: Any, function: Any) -> None:
        self._module, self._function = module, function

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return self._function(*arguments, **options)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._module if hasattr(self._module, name) else self._function, name)


def names_of(file: str) -> "dict[str, Any]":
    """What the example may use without importing it: the module, its package, and all that they hold."""
    folder, name = os.path.split(os.path.abspath(file))
    parts = [] if name == "__init__.py" else [name[: -len(".py")]]
    while os.path.exists(os.path.join(folder, "__init__.py")):
        folder, package = os.path.split(folder)
        parts.insert(0, package)
    sys.path[:0] = [folder, ROOT]
    package_module, module = import_module(parts[0]), import_module(".".join(parts))
    names = {**vars(package_module), **vars(module)}
    for name, each in {parts[-1]: module, parts[0]: package_module}.items():
        names[name] = ModuleAndFunction(each, names[name]) if isfunction(names.get(name)) else names.get(name, each)
    return {**names, "__name__": "example", "raises": raises, "expect_equal": expect_equal}


class Tracer:
    def __init__(self) -> None:
        self.lines: set[tuple[str, int]] = set()
        self._events = 0

    def __call__(self, frame: Any, event: str, value: Any) -> Any:
        self._events += 1
        if self._events > MAX_EVENTS:
            return sys.settrace(None)
        if event == "line":
            self.lines.add((frame.f_code.co_filename, frame.f_lineno))
        return self


def explained(statement: ast.stmt) -> ast.stmt:
    """A bare `assert a == b` does not say what `a` was."""
    test = statement.test if isinstance(statement, ast.Assert) else None
    if isinstance(test, ast.Compare) and [type(each) for each in test.ops] == [ast.Eq]:
        return ast.Expr(ast.Call(ast.Name("expect_equal", ast.Load()), [test.left, *test.comparators], []))
    return statement


def run(statement: ast.stmt, names: "dict[str, Any]") -> "dict[str, Any]":
    program = compile(ast.fix_missing_locations(ast.Module([explained(statement)], [])), "<example>", "exec")
    tracer, ending, message, frames = Tracer(), "passed", "", []
    sys.settrace(tracer)
    try:
        exec(program, names)
    except BaseException as error:
        sys.settrace(None)
        places = [(project_name(each.filename), each.lineno) for each in traceback.extract_tb(error.__traceback__)]
        frames = [place for place in reversed(places) if place[0]]
        is_mismatch = isinstance(error, AssertionError) or type(error).__name__ == "Failed"
        ending = "crashed" if frames else "mismatch" if is_mismatch else "invalid"
        message = (str(error) or "it is false") if ending == "mismatch" else f"{type(error).__name__}: {error}"
    sys.settrace(None)
    files = {path: project_name(path) for path, _ in tracer.lines}
    lines = sorted((files[path], line) for path, line in tracer.lines if files[path])
    return {"ending": ending, "message": message[: 2 * MAX_CHARS], "frames": frames, "lines": lines}


def main(file: str, example: str, mark: str) -> None:
    names, checks = names_of(file), []
    for statement in ast.parse(example).body:
        code = ast.get_source_segment(example, statement) or ""
        if isinstance(statement, (ast.Import, ast.ImportFrom)):
            with suppress(ImportError):  # A model guesses where things are, and they are at hand already.
                exec(code, names)
        elif isinstance(statement, (ast.FunctionDef, ast.ClassDef)) and statement.name in names:
            continue  # The project's own definition is the one to be tested.
        else:
            result = run(statement, names)
            if result["ending"] != "passed" or "assert" in code or "raises(" in code:
                checks.append({"code": code, **result})
    print(f"\n{mark}{json.dumps(checks)}")
