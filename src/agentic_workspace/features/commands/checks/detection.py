"""Finds the projects in a workspace, and the checks of each. Nothing is run to find them."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

from agentic_workspace.errors import command_line
from agentic_workspace.features.commands.checks import layouts, toolchains
from agentic_workspace.features.commands.checks.toolchains.toolchain import Folder, Suite, Words

MAX_FOLDERS = 100
MAX_SUITES = 12
MAX_CHANGED_FOLDERS = 20


def suites(root: Path, path: Path) -> list[Suite]:
    """Those of this very folder."""
    folder = Folder.at(root, path)
    found = [suite for toolchain in toolchains.ALL if (suite := toolchain.detect(folder))]
    own = [suite for suite in found if not suite.is_last_resort]
    if any(suite.tests for suite in own):
        return own
    return [suite for suite in found if not suite.is_last_resort or suite.tests or not own]


def nearby(root: Path, cwd: Path, changed: Iterable[str] = ()) -> list[Suite]:
    """What `check` runs in `cwd`: its own suites, and those of the packages that hold the `changed` files.

    If `cwd` has no tests of its own, the packages up to two folders down are added too.
    """
    found = suites(root, cwd)
    one_of_each_folder = {Path(name).parent: name for name in changed if (root / name).is_relative_to(cwd)}
    holders = (holding(root, name) for name in islice(one_of_each_folder.values(), MAX_CHANGED_FOLDERS))
    others = [suite for suite in holders if suite and suite.folder.path.is_relative_to(cwd)]
    if not any(suite.tests for suite in found):
        others += [suite for suite in _below(root, cwd) if suite.tests or not found]
    for suite in others:
        if not any(_covers(earlier, suite) for earlier in found):
            found.append(suite)
    return found[:MAX_SUITES]


def holding(root: Path, file: str) -> Suite | None:
    """The suite that tests a file: that of the nearest package around it, in the file's language if there is one."""
    around = [suite for path in layouts.upwards(root, (root / file).parent) for suite in suites(root, path)]
    tested = [suite for suite in around if suite.tests]
    candidates = [suite for suite in tested if suite.toolchain is toolchains.of_file(file)] or tested
    if not candidates:
        return None
    nearest = next(filter(_is_package, candidates), candidates[-1])
    if nearest.toolchain.builds_from_top:
        return [suite for suite in candidates if suite.toolchain is nearest.toolchain][-1]
    return nearest


def without_tests(found: list[Suite]) -> list[Suite]:
    """For when the user has stated the command that builds and tests."""
    return [replace(suite, build=[], tests=[]) for suite in found]


def described(root: Path, stated: str = "") -> list[str]:
    """The checks as lines to run at the top of the workspace. `stated` is the user's own test command."""
    found = nearby(root, root)
    lines = []
    for suite in without_tests(found) if stated else found:
        lines += [line_for(suite, [words]) for words in suite.linters]
        if suite.build or suite.tests:
            lines.append(test_line(suite))
    return [*lines, stated] if stated else lines


def test_line(suite: Suite) -> str:
    """Builds and tests, as a person would type it at the top of the workspace."""
    tests = [[word for word in words if word not in suite.toolchain.report_flags] for words in suite.tests[:1]]
    return line_for(suite, [*suite.build, *tests])


def line_for(suite: Suite, steps: list[Words], cwd: Path | None = None) -> str:
    """Runs each step if the one before succeeded. It starts in `cwd`, or else at the top of the workspace."""
    place = suite.folder.path.relative_to(cwd or suite.folder.root)
    moves = [["cd", place.as_posix()]] if place.parts else []
    return " && ".join(map(command_line, [*moves, *steps]))


def _below(root: Path, cwd: Path) -> Iterator[Suite]:
    """The second level is for folders such as `packages/` and `services/`, which hold projects and are none."""
    plain = []
    for path in layouts.parts(cwd)[:MAX_FOLDERS]:
        yield from (found := suites(root, path))
        plain += [] if found else layouts.parts(path)
    for path in plain[:MAX_FOLDERS]:
        yield from (suite for suite in suites(root, path) if suite.tests and _is_package(suite))


def _is_package(suite: Suite) -> bool:
    """A folder of tests may have a requirements.txt, and is still a part of the project above it."""
    inside = suite.folder.path.relative_to(suite.folder.root) / "file"
    has_manifest = suite.folder.has(*layouts.MANIFESTS) or suite.toolchain.builds_from_top
    return has_manifest and not toolchains.is_test(inside.as_posix())


def _covers(outer: Suite, inner: Suite) -> bool:
    if outer.toolchain is not inner.toolchain or not inner.folder.path.is_relative_to(outer.folder.path):
        return False
    is_whole = outer.covers_packages and (bool(outer.tests) or outer.toolchain.builds_from_top)
    return is_whole or outer.folder.path == inner.folder.path
