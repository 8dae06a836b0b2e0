"""Adds a parameter with a default, so that the function's callers go on working."""

from agentic_workspace.base.texts.text import Span
from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal
from agentic_workspace.features.refactoring import collisions
from agentic_workspace.features.refactoring.project import Index, Project, Refactoring, family_of, title_of
from agentic_workspace.features.refactoring.scopes import Word, is_within
from agentic_workspace.features.syntax import lists
from agentic_workspace.features.syntax.items import Item
from agentic_workspace.features.syntax.parsed import code_in
from agentic_workspace.features.syntax.style import restyled

_IN_PYTHON = {"true": "True", "false": "False", "null": "None"}


def add_parameter(
    project: Project, file: str, function: str, name: str, default: str, annotation: str = ""
) -> Refactoring:
    """`default` and `annotation` are code. The function's body is left for the caller to change."""
    index = Index(project)
    found = index.definitions(file, function)
    if family_of(file) not in ("python", "javascript"):
        raise Refusal(
            "UNSUPPORTED", "A parameter with a default can be added only in Python, JavaScript and TypeScript."
        )
    if found[0].kind == "type":
        found = index.definitions(
            file, f"{found[0].name}.{'__init__' if family_of(file) == 'python' else 'constructor'}"
        )
    collisions.check_name(file, name)
    spellings = _IN_PYTHON if family_of(file) == "python" else {python: own for own, python in _IN_PYTHON.items()}
    default = restyled(spellings.get(default.strip(), default.strip()), found[0].parsed)
    texts = index.applied({file: [span for each in found for span in _spans(each, name, default, annotation)]})
    for before, after in zip(found, index.after(texts).definitions(file, title_of(found[0])), strict=False):
        if _count(after) != _count(before) + 1 or len(after.members) != len(before.members):
            raise Refusal("INVALID_INPUT", f"{clip(default)} is not one value.")
    evidence = (
        f"{title_of(found[0])} now has the parameter {name}, whose default is {clip(default)}, and {file} parses."
    )
    return Refactoring(texts, evidence)


def _count(function: Item) -> int:
    parameters = function.function.child_by_field_name("parameters") if function.function else None
    return len(code_in(parameters)) if parameters else 1


def _spans(item: Item, name: str, default: str, annotation: str) -> list[Span]:
    parsed, function = item.parsed, item.function
    if function is None:
        raise Refusal("INVALID_INPUT", f"{clip(title_of(item))} is not a function.")
    if any(is_within(node, function) for node in Word(parsed, name).variables):
        raise Refusal("ALREADY_EXISTS", f"{title_of(item)} already uses the name {name}. Choose another name.")
    annotation = f": {annotation}" if annotation and parsed.language != "javascript" else ""
    if parsed.language == "python":
        entry = f"{name}{annotation} = {default}" if annotation else f"{name}={default}"
    elif function.child_by_field_name("body"):
        entry = f"{name}{annotation} = {default}"
    else:
        entry = f"{name}?{annotation}"  # An overload's signature cannot have a default.
    if single := function.child_by_field_name("parameter"):
        return [Span(single.start_byte, single.end_byte, f"({parsed.of(single)}, {entry})")]
    parameters = function.child_by_field_name("parameters")
    assert parameters
    if not code_in(parameters):
        return [Span(parameters.start_byte + 1, parameters.start_byte + 1, entry)]
    last = code_in(parameters)[-1]
    if parsed.of(last).startswith("..."):
        raise Refusal("UNSUPPORTED", f"{title_of(item)} takes any number of arguments, so a new one would shift them.")
    if parsed.of(last).startswith("**"):
        return lists.inserted_before(parsed, last.start_byte, [entry])
    return lists.inserted_after(parsed, last.start_byte, last.end_byte, [entry])
