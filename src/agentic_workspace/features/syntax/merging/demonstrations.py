"""Small models like to end with an example or a test of their code. That is no part of the change."""

import re

from agentic_workspace.features.syntax import imports, shapes
from agentic_workspace.features.syntax.items import Item
from agentic_workspace.features.syntax.languages import SCRIPTS
from agentic_workspace.features.syntax.likeness import likeness, normal
from agentic_workspace.features.syntax.merging.brief import Brief

_OUTPUT = re.compile(r"\b(?:p?print|console\.\w+|assert)\b")
_EXPORT = re.compile(r"(?:module\.)?exports\b|export\b|__all__")
_INTRODUCTION = re.compile(r"(?i)\W*(?:example|usage|demo|test)")
_NEARLY_THE_SAME = 0.8


def left_out(sent: list[Item], file: Item, brief: Brief) -> list[Item]:
    """`sent` without its demonstration, and without the imports that only the demonstration uses."""
    defining = [each for each in sent if each.kind in ("function", "type")]
    defining = [each for each in defining if not _is_example_function(each, file, brief)]
    if not defining:
        return sent
    trailing = [each for each in sent if each.start > defining[-1].start and not _belongs(each, sent, file, brief)]
    example = _example(trailing, defining, sent, file, brief)
    kept = [each for each in sent if each not in example]
    for_example = {name for each in example for name in each.identifiers}
    for_example -= {name for each in kept if each.kind != "import" for name in each.identifiers}
    named = [each for each in kept if each.kind == "import" and imports.bindings(each)]
    return [each for each in kept if each not in named or not imports.is_used(each, for_example)]


def _is_example_function(item: Item, file: Item, brief: Brief) -> bool:
    """A `main` in a compiled language, or a test outside a file of tests, that nobody asked for."""
    if item.kind != "function" or brief.names(item.name) or any(file.named(item.name)):
        return False
    if item.name == "main":
        return item.parsed.language not in ("python", *SCRIPTS) and any(each.is_definition for each in file.members)
    is_about_tests = not brief.request or "test" in brief.request.lower() or re.search(r"\btest_\w+\(", file.code)
    return item.name.startswith("test_") and not is_about_tests


def _belongs(item: Item, sent: list[Item], file: Item, brief: Brief) -> bool:
    """Whether it is an export, or a version of something that the file has."""
    known = imports.home(file).members
    if _EXPORT.match(item.code) or any(normal(old.code) == normal(item.code) for old in known):
        return True
    shown = [old for old in known if brief.target and brief.shows(*old.lines)]
    if item.name:
        return any(old.name == item.name for old in shown)
    repeated = {each.code for each in sent}
    statements = (old.code for old in shown if old.kind == "statement" and old.code not in repeated)
    return any(likeness(old, item.code) > _NEARLY_THE_SAME for old in statements)


def _example(trailing: list[Item], defining: list[Item], sent: list[Item], file: Item, brief: Brief) -> list[Item]:
    known = {normal(old.code) for old in imports.home(file).members if old.kind == "statement"}
    is_script = any(normal(each.code) in known for each in sent)
    prints_by_request = brief.names("print") and not any(_OUTPUT.search(each.code) for each in defining)
    defined = {each.name for each in defining} | {each.name for each in trailing if each.kind == "function"}
    needed = {name for each in sent if each not in trailing for name in each.identifiers}
    variables = [each for each in trailing if each.kind == "value" and each.name.islower() and each.name.isidentifier()]
    variables = [each for each in variables if each.name not in needed and not brief.names(each.name)]
    example = [each for each in trailing if each.kind == "function"]
    for at, each in enumerate(trailing):
        said = [*map(each.parsed.of, each.comments), *([each.code] if each.kind == "comment" else [])]
        if any(map(_INTRODUCTION.match, said)) and not each.function and not brief.names(each.name):
            example += trailing[at:]
        elif is_script or prints_by_request:
            continue
        elif _tries_out(each, defined, brief) or (each in variables and each.identifiers & defined):
            example.append(each)
    # Whatever shares a variable with the example is a part of it.
    while True:
        shared = {name for each in example for name in each.identifiers} & {each.name for each in variables}
        joining = [each for each in trailing if each not in example and each.identifiers & shared]
        if not joining:
            return example + [each for each in trailing if each.kind == "comment" and example]
        example += joining


def _tries_out(item: Item, defined: set[str], brief: Brief) -> bool:
    called = shapes.callee(item.parsed, item.node)
    if item.kind != "statement" or item.function or ("__main__" in item.code and brief.names("__main__")):
        return False
    if _OUTPUT.search(item.code):
        return called == "print" or not brief.names(called)
    return "main" not in item.identifiers and (called in defined or "__main__" in item.code)
