"""Java and the other JVM languages, with Maven or Gradle. Both write JUnit's XML, and print far less than it holds."""

import os
import re
import shlex
from collections.abc import Iterator
from itertools import islice, takewhile
from pathlib import Path, PurePosixPath
from xml.etree import ElementTree

from agentic_workspace.base.system.plain_files import open_plain
from agentic_workspace.features.commands.checks import layouts
from agentic_workspace.features.commands.checks.origin import Origin
from agentic_workspace.features.commands.checks.results import Failure, Results
from agentic_workspace.features.commands.checks.toolchains.toolchain import (
    EXAMPLE,
    STARTED,
    Example,
    Folder,
    Selection,
    Suite,
    Toolchain,
    Words,
    matches,
    one_line,
    sections,
    shortened,
)

MAX_REPORTS = 5000
MAX_REPORT_BYTES = 20_000_000
MODULE_DEPTH = 3
_GRADLE_FILES = ("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts")
_FRAME = r"\s+at (?:\S*/)?((?:[\w$]+\.)*)[\w$]+\.[^.(]+\(([\w$]+\.\w+):(\d{1,9})\)"
_MAVEN_COUNTS = r"(?:\[\w+\] )?Tests run: (\d+), Failures: (\d+), Errors: (\d+), Skipped: (\d+)(?:, Flakes: \d+)?$"
_EXAMPLE = """{package}
import java.util.*;
class AgenticExample {{
    public static void main(String[] args) throws Exception {{
        System.out.println("{started}");
        {statements}
    }}
}}
"""


class Java(Toolchain):
    title = "Java"
    extensions = ("java", "kt", "groovy", "scala")
    programs = "mvnw?|gradlew?|java"
    test_files = r"Test[A-Z\d][^/]*|[^/]*(?:Tests?|TestCase|[a-z]IT)\.\w+|src/\w+Test/.*"
    sample_assertion = 'assert Names.initials("ada king").equals("AK");'
    builds_from_top = True

    def detect(self, folder: Folder) -> Suite | None:
        if folder.has("pom.xml"):
            tests = [[each, "--batch-mode", "--quiet", "--fail-at-end", "test"] for each in _starters(folder, "mvn")]
        elif folder.has(*_GRADLE_FILES):
            # Without cleanTest, a module that is up to date writes no report, and its tests would go uncounted.
            flags = ["--no-daemon", "--console=plain", "--continue", "cleanTest", "test"]
            tests = [[each, *flags] for each in _starters(folder, "gradle")]
        else:
            return None
        return Suite(self, folder, tests=tests, covers_packages=True)

    def narrow(self, suite: Suite, words: Words, selection: Selection) -> Words | None:
        classes = [PurePosixPath(name).stem for name in selection.files]
        if not classes:
            return None
        if "mvn" in words[0]:
            return [*words, f"-Dtest={','.join(classes)}", "-Dsurefire.failIfNoSpecifiedTests=false"]
        # Gradle fails in each module where a filter finds nothing, so every module gets its own.
        tasks = words[:-1]
        for name in selection.files:
            module = f"/{name}".partition("/src/")[0].replace("/", ":")
            tasks += [] if f"{module}:test" in tasks else [f"{module}:test"]
            tasks.insert(tasks.index(f"{module}:test") + 1, f"--tests={PurePosixPath(name).stem}")
        return tasks

    def read(self, lines: list[str], origin: Origin) -> Results | None:
        return _read_reports(lines, origin) or _read_maven(lines) or _read_crash(lines, origin)

    def example(self, folder: Folder, file: str, statements: str) -> Example | None:
        """The project's own sources are compiled as they are needed. Its dependencies are not at hand."""
        package = re.search(r"(?m)^package ([\w.]+);", folder.text(file))
        parts = package[1].split(".") if package else []
        folders = PurePosixPath(file).parents
        if not file.endswith(".java") or len(parts) >= len(folders):
            return None
        top = str(folders[len(parts)])
        script = _EXAMPLE.format(package=package[0] if package else "", started=STARTED, statements=statements)
        build = shlex.join(["javac", "-d", f"{EXAMPLE}.d", "-Xprefer:source", "-sourcepath", top, f"{EXAMPLE}.java"])
        run = shlex.join(["java", "-ea", "-cp", f"{EXAMPLE}.d", ".".join([*parts, "AgenticExample"])])
        return Example(script, f"cat > {EXAMPLE}.java && {build} && {run}")


def _starters(folder: Folder, program: str) -> list[str]:
    """The project's wrapper has the right version, but runs only in the sandbox."""
    above = layouts.upwards(folder.root, folder.path)
    wrappers = (path / f"{program}w" for path in above if layouts.has_any(path, [f"{program}w"]))
    own = [Path(os.path.relpath(path, folder.path)).as_posix() for path in islice(wrappers, 1)]
    return [*(name if "/" in name else f"./{name}" for name in own), program]


def _reports(folder: Path, depth: int = MODULE_DEPTH) -> Iterator[Path]:
    yield from folder.glob("target/surefire-reports/TEST-*.xml")
    yield from folder.glob("build/test-results/*/TEST-*.xml")
    for module in layouts.parts(folder) if depth else ():
        if module.name != "src":
            yield from _reports(module, depth - 1)


def _cases(path: Path, origin: Origin) -> list[ElementTree.Element]:
    try:
        if not (origin.wrote(path) and path.resolve().is_relative_to(origin.root)):
            return []
        with open_plain(path) as file:
            return list(ElementTree.fromstring(file.read(MAX_REPORT_BYTES)).iter("testcase"))
    except (OSError, ValueError, LookupError, ElementTree.ParseError):
        return []


def _read_reports(lines: list[str], origin: Origin) -> Results | None:
    # A quiet Maven prints nothing when all is well, so the folder must tell whether reports are to be expected.
    if not layouts.has_any(origin.cwd, ("pom.xml", *_GRADLE_FILES)):
        return None
    cases = [case for path in sorted(islice(_reports(origin.cwd), MAX_REPORTS)) for case in _cases(path, origin)]
    if not cases:
        return None
    passed, failures = 0, []
    for case in cases:
        problem = next((each for each in case if each.tag in ("failure", "error")), None)
        if problem is None:
            passed += case.find("skipped") is None
        else:
            owner, method = case.get("classname", ""), case.get("name", "").removesuffix("()")
            title = f"{owner.rpartition('.')[2]}.{method}"
            trace = problem.text or problem.get("message", "")
            failures.append(_failure(f"{owner}.{method}", title, trace.split("\n"), origin))
    skipped_modules = bool(matches(r".* -rf :", lines))
    return Results(passed, len(failures), failures, skipped_modules)


def _read_maven(lines: list[str]) -> Results | None:
    """For a build that writes no reports, or writes them elsewhere."""
    if not (counts := matches(_MAVEN_COUNTS, lines)):
        return None
    run, wrong, crashed, skipped = (sum(int(found[column]) for found in counts) for column in range(1, 5))
    listed = matches(r"\[ERROR\] {3}([\w$.]+)\S* (.*)", lines)
    failures = [Failure(found[1], found[1], found[2], lines=[found.string]) for found in listed]
    return Results(run - wrong - crashed - skipped, wrong + crashed, failures)


def _read_crash(lines: list[str], origin: Origin) -> Results | None:
    crashes = sections(lines, r'Exception in thread ".*?" (.*)', r"make\b")
    failures = [_failure("", "", [header[1], *body], origin) for header, body in crashes]
    return Results(failures=failures) if failures else None


def _failure(name: str, title: str, trace: list[str], origin: Origin) -> Failure:
    said = list(takewhile(lambda line: not re.match(r"\s+at ", line), trace))
    causes = list(sections(trace, "Caused by: .*"))
    # The last cause is where it began, and a frame gives its class's package in place of a folder.
    stack = [line for _, body in reversed(causes) for line in body] + trace
    frames = origin.frames((found[1].replace(".", "/") + found[2], found[3]) for found in matches(_FRAME, stack))
    said += [header[0] for header, _ in causes[-1:]]
    message = re.sub(r"\b(?:[a-z]\w*\.)+(?=\w*(?:Error|Exception|Failure)\b)", "", one_line(said))
    return Failure(name, title, message, frames, shortened(said))
