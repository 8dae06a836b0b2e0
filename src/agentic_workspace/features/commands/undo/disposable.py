"""What tools make and can make again. Where the project ignores such a path, undo does not save it."""

import os
import re

from agentic_workspace.files import ignores

_FOLDERS = frozenset(
    {*ignores.USUAL, "dist", "obj", "_build", ".build", ".output", "DerivedData", "zig-out", "dist-newstyle"}
    | {"vendor", "Pods", "deps", "jspm_packages", "elm-stuff", ".yarn", ".pnpm-store", ".bundle", ".pixi", ".eggs"}
    | {".cache", ".dart_tool", ".angular", ".expo", ".docusaurus", ".astro", ".vite", ".zig-cache", ".stack-work"}
    | {"coverage", "htmlcov", ".nyc_output", "_site", "storybook-static", ".idea", ".vs", ".direnv"}
)
_FOLDER_FORMS = re.compile(r"cmake-build-.*|.*\.egg-info")
_MARKS = (*ignores.MARKS, "pyvenv.cfg", "conda-meta")
"""A folder that holds one of these belongs to a tool, whatever its name."""
_FILES = re.compile(
    r".*\.(?:py[co]|o|class|tsbuildinfo|sw[op])|\.coverage(?:\..*)?|\.eslintcache|\.DS_Store|Thumbs\.db", re.DOTALL
)


def is_folder(path: str) -> bool:
    parent, name = os.path.split(path)
    if name in _FOLDERS or _FOLDER_FORMS.fullmatch(name):
        return True
    if name == "bin":  # .NET builds into bin and obj. Elsewhere bin holds scripts.
        return os.path.isfile(os.path.join(parent, "obj", "project.assets.json"))
    return any(os.path.lexists(os.path.join(path, mark)) for mark in _MARKS)


def is_file(name: str) -> bool:
    return bool(_FILES.fullmatch(name.rpartition("/")[2]))
