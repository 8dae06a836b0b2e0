"""Finds the syntax error that an edit introduced. One that the file already had is not held against it."""

import json
import re
import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from agentic_workspace.features.syntax import check_python
from agentic_workspace.features.syntax.languages import extension_of, language_of, parser
from agentic_workspace.files.diffs import common_ends

MAX_CHARS = 1_000_000
PARSE_SECONDS = 2.0
# Macros make the C and C++ grammars cry wolf.
_TRUSTED = ("javascript", "typescript", "tsx", "go", "rust", "java")
_JSON_WITH_COMMENTS = re.compile(r"(^|/)([tj]sconfig[^/]*|\.vscode/[^/]*|\.?devcontainer|\.eslintrc|deno)\.json$")
_JSON_EXTRAS = re.compile(r'("(?:[^"\\\n]|\\.)*"?)|//[^\n]*|/\*[\s\S]*?(?:\*/|\Z)')


class Problem(NamedTuple):
    line: int
    message: str


def new_error(name: str, old: str | None, new: str) -> Problem | None:
    """`old` is None for a new file."""
    if len(new) > MAX_CHARS or (check := _checker(name)) is None:
        return None
    if old is not None and check is _python and check_python.block_is_sound(old, new):
        return None
    if not (problems := _run(check, new)) or old is None:
        return problems[0] if problems else None
    earlier = _run(check, old)
    if earlier and check is _python:
        # The compiler stops at the first error, which may only be syntax newer than it. The grammar reads on.
        grammar = partial(_grammar, "python")
        if len(found := _run(grammar, new)) > len(known := _run(grammar, old)):
            problems, earlier = found, known
    return _introduced(problems, earlier, old, new)


def _introduced(problems: list[Problem], earlier: list[Problem], old: str, new: str) -> Problem | None:
    head, tail = common_ends(old, new)
    first, last = new.count("\n", 0, head) + 1, new.count("\n", 0, len(new) - tail) + 1
    if len(problems) > len(earlier):
        return min(problems, key=lambda problem: max(first - problem.line, problem.line - last, 0))
    # As many as before: one is new only if it lies in the edit and none did.
    old_last = old.count("\n", 0, len(old) - tail) + 1
    if any(first <= problem.line <= old_last for problem in earlier):
        return None
    return next((problem for problem in problems if first <= problem.line <= last), None)


def _run(check: Callable[[str], list[Problem]], text: str) -> list[Problem]:
    try:
        return check(text if "\n" in text else text.replace("\r", "\n"))
    except (RecursionError, MemoryError, ValueError):
        return []  # Too deep or too odd for the parser, which says nothing of the file.


def _checker(name: str) -> Callable[[str], list[Problem]] | None:
    extension, language = extension_of(name), language_of(name)
    if extension == "jsonc" or _JSON_WITH_COMMENTS.search(name):
        return _json_with_comments
    if language in _TRUSTED:
        return partial(_grammar, language)
    formats = {"json": _json, "ipynb": _json, "toml": _toml, "yaml": _yaml, "yml": _yaml}
    return _python if language == "python" else formats.get(extension)


def _python(text: str) -> list[Problem]:
    if (error := check_python.first_error(text)) is None:
        return []
    if check_python.may_be_newer(error) and not _grammar("python", text):
        return []
    return [Problem(error.lineno or 1, error.msg)]


def _json(text: str) -> list[Problem]:
    try:
        json.loads(text if text.strip() else "0")
    except json.JSONDecodeError as error:
        return [Problem(error.lineno, error.msg)]
    return []


def _json_with_comments(text: str) -> list[Problem]:
    bare = _JSON_EXTRAS.sub(lambda found: found[1] or "\n" * found[0].count("\n"), text)
    return _json(re.sub(r",(?=\s*[\]}])", "", bare))


def _toml(text: str) -> list[Problem]:
    import tomllib

    try:
        tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        message, _, where = str(error).rpartition(" (at ")
        line = re.match(r"line (\d+)", where)
        return [Problem(int(line[1]) if line else text.rstrip().count("\n") + 1, message)]
    return []


def _yaml(text: str) -> list[Problem]:
    """Only parsed: nothing is constructed, and no alias is expanded."""
    try:
        import yaml
    except ImportError:
        return []  # Windows on ARM has none for Python 3.11.

    if re.search(r"\{\{-? ?(?:if|range|include|\.)|\{%", text):
        return []  # A template, which is not YAML yet.
    try:
        depth = 0
        for event in yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > 50:
                return []  # The scanner slows with depth.
    except yaml.MarkedYAMLError as error:
        if "nesting depth" in (error.problem or ""):
            return []
        mark = error.problem_mark
        line = min(mark.line + 1 if mark else 1, text.rstrip().count("\n") + 1)
        return [Problem(line, error.problem or "invalid YAML")]
    except yaml.YAMLError:
        pass  # A character that YAML forbids, with no line to name.
    return []


def _grammar(language: str, text: str) -> list[Problem]:
    data, deadline = text.encode("utf-8", "replace"), time.monotonic() + PARSE_SECONDS
    # Ending the input early is how a parse that takes too long is stopped.
    tree = parser(language).parse(lambda at, _: data[at : at + 4096] if time.monotonic() < deadline else b"")
    problems, nodes = [], [tree.root_node] if time.monotonic() < deadline else []
    while nodes:
        node = nodes.pop()
        inner = [child for child in node.children if child.has_error]
        if node.is_missing:
            problems.append(Problem(node.start_point[0] + 1, f"missing {node.type}"))
        elif node.has_error and not inner:
            start = data[node.start_byte : min(node.end_byte, node.start_byte + 40)].decode("utf-8", "ignore")
            problems.append(Problem(node.start_point[0] + 1, f"unexpected {start.partition(chr(10))[0]}".strip()))
        nodes += reversed(inner)
    return problems
