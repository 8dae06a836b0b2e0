"""Mechanical changes, where a model has chosen what to do and we make the edit.

Each function reads a `Project` and writes nothing. It returns a `Refactoring`, or raises `Refusal` with the cause.
"""

from agentic_workspace.features.refactoring.documenting import set_docstring
from agentic_workspace.features.refactoring.exporting import export_like
from agentic_workspace.features.refactoring.moving_definitions import move_definition
from agentic_workspace.features.refactoring.moving_files import move_file
from agentic_workspace.features.refactoring.parameters import add_parameter
from agentic_workspace.features.refactoring.project import Project, Refactoring
from agentic_workspace.features.refactoring.renaming import rename_symbol
from agentic_workspace.features.refactoring.values import change_value

__all__ = [
    "Project",
    "Refactoring",
    "add_parameter",
    "change_value",
    "export_like",
    "move_definition",
    "move_file",
    "rename_symbol",
    "set_docstring",
]
