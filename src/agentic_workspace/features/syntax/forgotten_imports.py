"""Adds the imports of Python's standard library that new code has forgotten."""

import ast
import re
import sys

from agentic_workspace.features.syntax import merging
from agentic_workspace.features.syntax.languages import language_of


def added(file: str, old: str, new: str) -> str:
    """Only a module whose name is new to the file, and is used for nothing but its attributes, counts as forgotten."""
    if language_of(file) != "python":
        return new
    try:
        nodes = list(ast.walk(ast.parse(new)))
    except (SyntaxError, ValueError, RecursionError):
        return new
    holders = [node.value for node in nodes if isinstance(node, ast.Attribute)]
    used = [each.id for each in holders if isinstance(each, ast.Name) and each.id in sys.stdlib_module_names]
    for name in sorted(set(used)):
        word = re.compile(rf"(?<![\w.]){name}\b")
        if not word.search(old) and len(word.findall(new)) == used.count(name):
            new = merging.merge(file, new, f"import {name}")
    return new
