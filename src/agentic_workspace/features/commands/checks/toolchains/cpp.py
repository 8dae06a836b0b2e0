"""C and C++, with CMake or Make. A test is a program here, which uses `assert`, GoogleTest, Catch2 or doctest."""

import os
import re
import shlex
import sys
from dataclasses import replace
from itertools import islice, takewhile

from agentic_workspace.features.commands.checks import layouts
from agentic_workspace.features.commands.checks.origin import Origin
from agentic_workspace.features.commands.checks.results import Failure, Results
from agentic_workspace.features.commands.checks.toolchains.toolchain import (
    EXAMPLE,
    MAX_MESSAGE_LINES,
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

MAX_BUILD_FILES = 50
_CTEST_RESULT = r" *\d+/\d+ Test +#\d+: (.+?) \.*\s*(Passed|\*\*\*.*?|\w[\w ]*\*\*\*.*?) +[\d.]+ sec$"
_SOURCE = r"(?P<path>(?:[A-Za-z]:)?[^\s:(][^:(]*?\.(?:c|cc|cpp|cxx|h|hh|hpp))"
_ASSERTIONS = (
    rf"(?:\S+: )?{_SOURCE}:(?P<line>\d{{1,9}}): .*?(?P<said>Assertion .* failed)",  # glibc
    rf"(?P<said>Assertion failed: .*?),(?: function .*,)? file {_SOURCE}, line (?P<line>\d{{1,9}})",  # macOS, Windows
    # GoogleTest, Catch2, doctest, Unity and the undefined behaviour sanitizer.
    rf"{_SOURCE}[:(](?P<line>\d{{1,9}})\)?:(?:\d+:|\w+:)? ?(?:Failure$|FAIL(?:ED)?:|(?:FATAL )?ERROR:|runtime error:)"
    r"(?P<said>.*)",
)
_SANITIZER_FRAME = rf"\s+#\d+ 0x\w+ in .* {_SOURCE}:(\d{{1,9}})"
_CRASH = r".*(?:ERROR: \w+Sanitizer: .*|terminate called .*|what\(\): .*|Segmentation fault.*)"
_EXAMPLE = """#define main the_projects_main
#include "{file}"
#undef main
#include <assert.h>
#include <stdio.h>
#include <string.h>
int main(void) {{
    puts("{started}");
    fflush(stdout);
    {statements}
}}
"""


class Cpp(Toolchain):
    title = "C and C++"
    extensions = ("c", "h", "cc", "cpp", "cxx", "hh", "hpp", "hxx")
    programs = "ctest"
    test_files = r"tests?(?:[_.-][^/]*)?\.\w+|[^/]*(?:[._-](?:unit)?tests?|Tests?)\.\w+"
    sample_assertion = 'assert(initials("ada king") == "AK");'
    builds_from_top = True

    def detect(self, folder: Folder) -> Suite | None:
        makefile = next((name for name in ("GNUmakefile", "makefile", "Makefile") if folder.has(name)), None)
        text = folder.text(makefile) if makefile else ""
        targets = set() if "CMAKE generated file" in text else set(re.findall(r"(?m)^(tests?|check)\s*:(?!=)", text))
        target = next((name for name in ("test", "tests", "check") if name in targets), None)
        cmake = self._cmake(folder) if folder.has("CMakeLists.txt") else None
        if cmake and (cmake.tests or not makefile):
            return cmake
        if target:
            return Suite(self, folder, tests=[["make", target]], covers_packages=True, is_last_resort=True)
        return Suite(self, folder, build=[["make"]], is_last_resort=True) if makefile else None

    def _cmake(self, folder: Folder) -> Suite:
        # The user's own build folder has their options, and is mostly built already.
        configured = (name for name in ("build", *sorted(folder.names)) if folder.text(f"{name}/CMakeCache.txt"))
        place = next(configured, "build")
        build = [["cmake", "-S", ".", "-B", place], ["cmake", "--build", place, f"-j{os.cpu_count() or 1}"]]
        inner = layouts.matching(r"CMakeLists\.txt|.*\.cmake", folder.path, *layouts.parts(folder.path))
        texts = map(folder.text, islice(inner, MAX_BUILD_FILES))
        has_tests = any(re.search(r"(?i)enable_testing|include\s*\(\s*CTest", text) for text in texts)
        configuration = ["-C", "Debug"] if sys.platform == "win32" else []
        tests = [["ctest", "--test-dir", place, "--output-on-failure", *configuration]] if has_tests else []
        is_extension = folder.has("pyproject.toml", "setup.py", "package.json", "Cargo.toml")
        return Suite(self, folder, build=build, tests=tests, covers_packages=True, is_last_resort=is_extension)

    def narrow(self, suite: Suite, words: Words, selection: Selection) -> Words | None:
        if words[0] != "ctest" or not selection.titles:
            return None
        programs = dict.fromkeys(title.partition(" > ")[0] for title in selection.titles)
        return [*words, "-R", f"^({'|'.join(map(re.escape, programs))})$"]

    def read(self, lines: list[str], origin: Origin) -> Results | None:
        return _read_ctest(lines, origin) or _read_googletest(lines, origin) or _read_crash(lines, origin)

    def example(self, folder: Folder, file: str, statements: str) -> Example | None:
        """It includes the source, so it works for code that needs no other file to be linked."""
        if '"' in file:
            return None
        script = _EXAMPLE.format(file=file, started=STARTED, statements=statements)
        compiler = ["cc", "-x", "c"] if file.endswith(".c") else ["c++", "-std=c++17", "-x", "c++"]
        build = shlex.join([*compiler, "-I.", "-Iinclude", "-w", "-", "-lm", "-o", EXAMPLE])
        return Example(script, f"{build} && {EXAMPLE}")


def _read_ctest(lines: list[str], origin: Origin) -> Results | None:
    if matches(r"No tests were found!", lines):
        return Results(0)
    passed, failures, is_partial = 0, [], False
    end = r" +Start +\d+: |\d+% tests passed"
    for header, body in sections(lines, _CTEST_RESULT, end):
        program, outcome = header[1], " ".join(header[2].replace("***", " ").split())
        if outcome == "Passed":
            passed += 1
        elif not re.match(r"Skipped|Not Run \(Disabled", outcome):
            cases = _read_googletest(body, origin)
            own = cases.failures if cases and cases.failures else [_failure("", body, origin)]
            is_partial = is_partial or bool(cases and cases.is_partial)
            failures += [_within(program, outcome, failure) for failure in own]
    # The cases of a program that passed are not printed.
    return Results(passed, len(failures), failures, is_partial, counts_programs=True) if passed or failures else None


def _within(program: str, outcome: str, failure: Failure) -> Failure:
    title = f"{program} > {failure.title}" if failure.title not in ("", program) else program
    return replace(failure, name=title, title=title, message=failure.message or outcome)


def _read_googletest(lines: list[str], origin: Origin) -> Results | None:
    if not matches(r"\[ RUN {6}\] ", lines):
        return None
    ended = {found[2]: found[1] for found in matches(r"\[ +(OK|FAILED|SKIPPED) +\] ([^\s,]+).* \(\d+ ms\)$", lines)}
    runs = sections(lines, r"\[ RUN {6}\] (\S+)", r"\[ +(?:OK|FAILED|SKIPPED) +\]")
    # A case that never ended has crashed the program.
    failures = [_failure(run[1], body, origin) for run, body in runs if ended.get(run[1], "FAILED") == "FAILED"]
    is_partial = any(failure.name not in ended for failure in failures)
    return Results(list(ended.values()).count("OK"), len(failures), failures, is_partial)


def _read_crash(lines: list[str], origin: Origin) -> Results | None:
    failure = _failure("", lines, origin)
    return Results(failures=[failure]) if failure.frames or matches(_CRASH, lines) else None


def _failure(name: str, lines: list[str], origin: Origin) -> Failure:
    places = [(found[1], found[2]) for found in matches(_SANITIZER_FRAME, lines)]
    said = [found[0] for found in matches(_CRASH, lines)]
    for at, line in enumerate(lines):
        if found := next(filter(None, (re.match(pattern, line) for pattern in _ASSERTIONS)), None):
            places.append((found["path"], found["line"]))
            after = lines[at + 1 : at + MAX_MESSAGE_LINES]
            explanation = takewhile(lambda each: each.strip() and not re.match(r"make\b|\S+:\d+", each), after)
            said = said or [found["said"], *explanation]
    return Failure(name, name, one_line(said or lines[-3:]), origin.frames(places), shortened(lines))
