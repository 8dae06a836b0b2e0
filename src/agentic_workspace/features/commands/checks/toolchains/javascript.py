"""JavaScript and TypeScript: node:test, Jest, Vitest and Mocha, under npm, pnpm, Yarn or Bun."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice, takewhile
from pathlib import Path
from typing import Any

from agentic_workspace.features.commands.checks import layouts
from agentic_workspace.features.commands.checks.origin import Origin
from agentic_workspace.features.commands.checks.results import Failure, Frame, Results, combined
from agentic_workspace.features.commands.checks.toolchains.toolchain import (
    Folder,
    Selection,
    Suite,
    Toolchain,
    Words,
    matches,
    one_line,
    sections,
    shortened,
    total,
)

MAX_TESTS_READ = 5
_LOCK_FILES = {"pnpm-lock.yaml": "pnpm", "pnpm-workspace.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun"}
_LOCK_FILES |= {"bun.lockb": "bun", "package-lock.json": "npm"}
_FOUND_BY_NODE = r".*[.\-_]test\.[cm]?js|test(?:-.*)?\.[cm]?js"
_PLAIN_RUNNER = r"(jest|vitest(?: run)?|mocha|node --test)((?: +--?[\w-]+(?:=[\w./-]+)?)*)"
_FRAME = r"\s*(?:at:? |❯ |(?=\S.*:\d+:\d+\)?$))(?:[^(]*\(|async |\S+ (?=\S+$))?(.+?\.\w+):(\d{1,9}):\d+\)?(?: \{)?$"
_NODE_ERROR = r"(?: Exception during run: )?(\S.*\.[cm]?[jt]s):(\d{1,9})$"
_BABEL_ERROR = r"\s*SyntaxError: (.+?\.\w+): .* \((\d{1,9}):\d+\)$"
_AFTER_MESSAGE = r"\s*(?:at .*[:)]|❯ |>? *\d* *\|)"
_DIFF_HEADING = r"\s*[-+] (?:[Ee]xpected|Received|actual)\b(?!:)"
# How pnpm, Turborepo and Yarn mark the lines of each package, when they test several.
_PACKAGE = re.compile(r"(?:([\w./-]+) test(?::[\w-]+)?|(@?[\w./-]+):test|\[(@?[\w./-]+)\]):(?: |$)")


class JavaScript(Toolchain):
    title = "JavaScript and TypeScript"
    extensions = ("js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts", "vue", "svelte")
    programs = "node|npm|npx|pnpm|yarn|bun|jest|vitest|mocha"
    test_files = r"tests?(?:[_.-][^/]*)?\.\w+|[^/]*(?:[._-](?:tests?|spec)|\.cy|\.test-d|Tests?|Spec)\.\w+"

    def detect(self, folder: Folder) -> Suite | None:
        package, manager = _package(folder), _manager(folder)
        scripts = _table(package, "scripts")
        linters = list(_linters(folder, scripts, manager)) if folder.has("package.json") else []
        tests = []
        if "test" in scripts and "no test specified" not in str(scripts["test"]):
            tests.append([manager, "run", "test"] if manager == "bun" else [manager, "test"])
        elif folder.has("deno.json", "deno.jsonc"):
            linters.append(["deno", "lint"])
            tests.append(["deno", "test"])
        elif _has_node_tests(folder):
            tests.append(["node", "--test"])
        elif runner := _configured_runner(folder):
            tests.append(runner)
        is_workspace = "workspaces" in package or folder.has("pnpm-workspace.yaml")
        return Suite(self, folder, linters, tests=tests, covers_packages=is_workspace) if linters or tests else None

    def narrow(self, suite: Suite, words: Words, selection: Selection) -> Words | None:
        if not selection.files:
            return None
        if words[0] in ("node", "deno", "jest", "vitest", "mocha"):
            return [*words, *selection.files]
        if not runner_of(suite.folder, words):
            return None  # Files could go to the wrong program, or be added to those that the script names.
        return [*words, *(["--"] if words[0] == "npm" else []), *selection.files]

    def read(self, lines: list[str], origin: Origin) -> Results | None:
        readers = (_read_tap, _read_spec, _read_jest, _read_vitest, _read_mocha)
        runs = (reader(own, place) for own, place in _by_package(lines, origin) for reader in readers)
        return combined(runs) or _read_crash(lines, origin)

    def holds_tests(self, name: str) -> bool:
        return super().holds_tests(name) or bool(re.search(r"(?:^|/)(?:test|__tests__)/[^/]+$", name))


def runner_of(folder: Folder, words: Words) -> Words | None:
    """The runner's own command, if `words` start nothing else and name no files."""
    is_script = words[0] in ("npm", "pnpm", "yarn", "bun") and words[1:] in (["test"], ["run", "test"])
    line = str(_table(_package(folder), "scripts").get("test", "")) if is_script else " ".join(words)
    return line.split() if re.fullmatch(_PLAIN_RUNNER, line.strip()) else None


def lacks_packages(path: Path) -> bool:
    """Whether package.json names packages, and none are installed here or in a folder above."""
    package = _package(Folder.at(path, path))
    homes = (above / name for above in (path, *path.parents) for name in ("node_modules", ".pnp.cjs"))
    declared = _table(package, "dependencies") or _table(package, "devDependencies")
    return bool(declared) and not any(map(os.path.exists, homes))


def _package(folder: Folder) -> dict[str, Any]:
    try:
        return dict(json.loads(folder.text("package.json")))
    except (ValueError, TypeError, RecursionError):
        return {}


def _table(package: dict[str, Any], name: str) -> dict[str, Any]:
    return table if isinstance(table := package.get(name), dict) else {}


def _manager(folder: Folder) -> str:
    """A package of a workspace has no lock file of its own, so the folders above it are asked too."""
    for path in layouts.upwards(folder.root, folder.path):
        above = Folder.at(folder.root, path)
        if declared := re.match(r"(npm|pnpm|yarn|bun)@", str(_package(above).get("packageManager"))):
            return declared[1]
        if manager := next((program for name, program in _LOCK_FILES.items() if above.has(name)), None):
            return manager
    return "npm"


def _linters(folder: Folder, scripts: dict[str, Any], manager: str) -> Iterator[Words]:
    if "lint" in scripts:
        yield [manager, "run", "lint"]
    elif any(name.startswith(("eslint.config.", ".eslintrc")) for name in folder.names):
        yield ["eslint", "."]
    if types := next((name for name in ("typecheck", "type-check", "check-types", "tsc") if name in scripts), None):
        yield [manager, "run", types]
    elif folder.has("tsconfig.json"):
        yield ["tsc", "--noEmit"]


def _has_node_tests(folder: Folder) -> bool:
    homes = [folder.path / name for name in ("test", "tests", "src", "lib")]
    # In another language's project, a script deep in `src` is no sign of how that is tested.
    search = layouts.matching_below if folder.has("package.json") else layouts.matching
    files = islice(chain(layouts.matching(_FOUND_BY_NODE, folder.path), search(_FOUND_BY_NODE, *homes)), MAX_TESTS_READ)
    imports = (
        r"""["'](?:node:test)["']""" if _configured_runner(folder) else r"""["'](?:node:test|(?:node:)?assert)\b"""
    )
    return any(re.search(imports, folder.text(path)) for path in files)


def _configured_runner(folder: Folder) -> Words | None:
    for start, words in (("vitest.config.", ["vitest", "run"]), ("jest.config.", ["jest"]), (".mocharc.", ["mocha"])):
        if any(name.startswith(start) for name in folder.names):
            return words
    return None


def _by_package(lines: list[str], origin: Origin) -> Iterator[tuple[list[str], Origin]]:
    packages: dict[str, list[str]] = defaultdict(list)
    for line in lines:
        mark = _PACKAGE.match(line)
        packages[mark[mark.lastindex or 0] if mark else ""].append(line[mark.end() :] if mark else line)
    for name, own in packages.items():
        path = Path(os.path.normpath(origin.cwd / name))
        is_folder = name and path.is_relative_to(origin.root) and path.is_dir()
        yield own, replace(origin, cwd=path) if is_folder else origin


def _failure(title: str, file: str, lines: list[str], origin: Origin, said: list[str] | None = None) -> Failure:
    """`said` are the lines of its message, unless those are all that comes before the stack."""
    frames = _frames(lines, origin)
    file = (file and origin.name(file)) or ""
    name = f"{file} > {title}" if file and title != file else title
    return Failure(name, title, _message(lines if said is None else said), frames, lines, file)


def _frames(lines: list[str], origin: Origin) -> list[Frame]:
    """A syntax error's place is in no frame. Node prints it first, and Babel in the message."""
    places = [*matches(_NODE_ERROR, lines), *matches(_BABEL_ERROR, lines), *matches(_FRAME, lines)]
    return origin.frames((found[1], found[2]) for found in places)


def _message(lines: list[str]) -> str:
    """Of a difference between two objects, only the lines that differ."""
    before_stack = takewhile(lambda line: not re.match(_AFTER_MESSAGE, line), lines)
    said = [line.strip() for line in before_stack if line.strip() and not re.match(_DIFF_HEADING, line)]
    differing = [line for line in said[1:] if line.startswith(("-", "+"))]
    return one_line([*said[:1], *differing] if differing else said)


def _read_tap(lines: list[str], origin: Origin) -> Results | None:
    """What node:test prints into a pipe before Node 23, and what tape prints."""
    counts = " ".join(found[0] for found in matches(r"# (?:pass|fail) +\d+$", lines))
    failures = []
    for header, body in sections(_with_comments_below(lines), r"\s*not ok \d+ (?:- )?(.+)", r"\s*(?:\.\.\.$|ok \d)"):
        text = "\n".join(body)
        if "'subtestsFailed'" in text or " # TODO" in header[1]:
            continue
        place = re.search(r"location: '(.+):(\d+):\d+'", text)
        crash = _crash_message(body) if "exitCode: " in text else []
        title = (crash and origin.name(header[1])) or header[1]
        failure = _failure(title, place[1] if place else "", body, origin, crash or _tap_message(text))
        if place and not failure.frames:
            failure = replace(failure, frames=origin.frames([(place[1], place[2])]))
        failures.append(failure)
    if not counts and not failures:
        return None
    passed = total(r"pass +(\d+)", counts) if counts else None
    is_partial = any(failure.title == failure.file for failure in failures)
    return Results(passed, max(total(r"fail +(\d+)", counts), len(failures)), failures, is_partial)


def _with_comments_below(lines: list[str]) -> Iterator[str]:
    """Why a file of tests crashed is told in comments above its `not ok`."""
    comments: list[str] = []
    for line in lines:
        if line.startswith("# "):
            comments += [] if line.startswith("# Subtest: ") else [line.removeprefix("# ")]
            continue
        yield line
        if line.startswith("not ok"):
            yield from comments
        comments = []


def _tap_message(text: str) -> list[str]:
    """From the YAML below a test, in which a value is quoted or is an indented block."""
    fields = re.findall(r"(?m)^( +)(error|expected|actual): +(?:\|-?((?:\n\1 .*|\n(?=\n))+)|(.+))", text)
    values = {name: block or re.sub(r"""^(["'`])(.*)\1$""", r"\2", plain) for _, name, block, plain in fields}
    return values["error"].split("\n") if "error" in values else [f"{name}: {value}" for name, value in values.items()]


def _read_spec(lines: list[str], origin: Origin) -> Results | None:
    """What node:test prints from Node 23 on."""
    if not (counts := " ".join(found[0] for found in matches(r"ℹ (?:pass|fail) \d+$", lines))):
        return None
    failures = []
    for place, body in sections(lines, r"test at (.+):(\d+):\d+$"):
        title = re.sub(r"^✖ | \([\d.]+ms\)$", "", "".join(body[:1]))
        # A file that crashed has only "test failed" here. Its stack was printed earlier.
        crash = _read_crash(lines, origin) if origin.name(title) else None
        own = crash.failures[0].lines if crash else body[1:]
        failure = _failure(title, place[1], own, origin, _crash_message(own) if crash else None)
        failures.append(replace(failure, frames=failure.frames or origin.frames([(place[1], place[2])])))
    is_partial = any(failure.title == failure.file for failure in failures)
    return Results(total(r"pass (\d+)", counts), total(r"fail (\d+)", counts), failures, is_partial)


def _read_jest(lines: list[str], origin: Origin) -> Results | None:
    if not (counts := " ".join(found[0] for found in matches(r"Tests: +.*\d+ total$", lines))):
        return None
    failures, file = {}, ""
    for header, body in sections(lines, r"FAIL (?:\S+ )??(\S+\.\w+)(?: \(.*\))?$|  ● (.+)", r"PASS |Test Suites: "):
        file = header[1] or file
        if header[2] and header[2] != "Console":
            if header[2] == "Test suite failed to run":
                failure = _failure(origin.name(file) or file, file, _crash_message(body) or body, origin)
            else:
                failure = _failure(header[2], file, body, origin)
            failures[failure.name] = failure  # A long run repeats them at its end.
    return _counted(counts, list(failures.values()))


def _read_vitest(lines: list[str], origin: Origin) -> Results | None:
    if not (counts := " ".join(found[0] for found in matches(r" +Tests +(?:\d+ \w+.*\(\d+\)|no tests)$", lines))):
        return None
    reports = list(sections(lines, r" *FAIL +(?:\|.*?\| |\S+  )?(.+?)(?: > (.+)| \[ .* \])$", r"⎯{3,}"))
    failures: list[Failure] = []
    shared: list[str] = []
    for header, body in reversed(reports):
        shared = body or shared  # Tests that failed alike are listed above one report.
        failures.insert(0, _failure(header[2] or header[1], header[1], shared, origin))
    return _counted(counts, failures)


def _counted(counts: str, failures: list[Failure]) -> Results:
    """Jest and Vitest leave a file that did not load out of their count of tests."""
    failed = total(r"(\d+) failed", counts)
    return Results(total(r"(\d+) passed", counts), max(failed, len(failures)), failures, len(failures) > failed)


def _read_mocha(lines: list[str], origin: Origin) -> Results | None:
    if not (passing := matches(r" {2}(\d+) passing \(", lines)):
        return None
    failures = []
    is_listing = False
    for header, body in sections(lines, r" {2}(?:\d+ (passing|failing)\b|\d+\) (.*))"):
        is_listing = header[1] == "failing" if header[1] else is_listing
        if is_listing and not header[1]:
            # Each enclosing suite has a line, and the test's own ends with a colon.
            heading = [header[2], *body]
            last = next((at for at, line in enumerate(heading) if line.endswith(":")), 0)
            title = " ".join(line.strip() for line in heading[: last + 1]).removesuffix(":")
            failures.append(_failure(title, "", body[last:], origin))
    failed = sum(int(found[1]) for found in matches(r" {2}(\d+) failing$", lines))
    return Results(sum(int(found[1]) for found in passing), failed, failures)


def _read_crash(lines: list[str], origin: Origin) -> Results | None:
    said = _crash_message(lines)
    frames = _frames(lines, origin)
    if not (said and frames and matches(r"\s+at .*:\d+:\d+", lines)):
        return None
    return Results(failures=[Failure(message=_message(said), frames=frames, lines=shortened(lines))])


def _crash_message(lines: list[str]) -> list[str]:
    first = next((at for at, line in enumerate(lines) if re.match(r".{0,40}\b\w*Error\b( \[\w+\])?: ", line)), None)
    return [] if first is None else lines[first:]
