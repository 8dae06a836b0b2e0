"""Rust, with Cargo. Stable Rust has no machine-readable report of tests."""

import os
import re
import shlex
from itertools import takewhile
from pathlib import Path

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
    total,
)

_PANIC = r"thread '.*?'(?: \(\d+\))? panicked at (?:'(.*)', )?(.+?):(\d{1,9}):\d+"
_PLACE = r"\s+(?:at|-->) (.+?):(\d{1,9})(?::\d+)?$"
_LABEL = r"\s+\|[\s|_-]*\^+[\s^-]* (\S.*)"
"""What rustc writes under the code at fault."""


class Rust(Toolchain):
    title = "Rust"
    extensions = ("rs",)
    programs = "cargo|rustc"
    test_files = r"tests?\.rs|[^/]*_tests?\.rs|test_[^/]*\.rs"
    sample_assertion = 'assert_eq!(initials("ada king"), "AK");'

    def detect(self, folder: Folder) -> Suite | None:
        if not folder.has("Cargo.toml"):
            return None
        is_workspace = bool(re.search(r"(?m)^\[workspace[.\]]", folder.text("Cargo.toml")))
        scope = ["--workspace"] if is_workspace else []
        linter = ["cargo", "clippy" if folder.has("clippy.toml", ".clippy.toml") else "check", "--quiet", *scope]
        # Without --no-fail-fast, one failure hides the tests of every later binary.
        tests = ["cargo", "test", "--quiet", "--no-fail-fast", *scope]
        return Suite(self, folder, [linter], tests=[tests], covers_packages=is_workspace)

    def narrow(self, suite: Suite, words: Words, selection: Selection) -> Words | None:
        """Each file in `tests/` is a binary to link, and each example in the docs is one too."""
        if suite.covers_packages or any(" - " in title for title in selection.titles):
            return None
        # A test that panics in the code under test has no frame in its own file, so that is searched for.
        functions = [f"fn {title.rpartition('::')[2]}(" for title in selection.titles]
        binaries = [
            path.stem
            for path in layouts.matching(r".*\.rs", suite.folder.path / "tests")
            if f"tests/{path.name}" in selection.files or any(each in suite.folder.text(path) for each in functions)
        ]
        units = ["--lib"] if suite.folder.text("src/lib.rs") else ["--bins"]
        return [*words, *units, *(f"--test={name}" for name in binaries)]

    def read(self, lines: list[str], origin: Origin) -> Results | None:
        errors = _compiler_errors(lines, origin)
        if not (counts := " ".join(found[0] for found in matches(r"test result: .*", lines))):
            crashes = [_failure("", lines, origin)] if matches(_PANIC, lines) else errors
            return Results(failures=crashes) if crashes else None
        reports = sections(lines, r"---- (.+) stdout ----$", r"failures:$|test result: ")
        failures = {header[1]: _failure(header[1], body, origin) for header, body in reports}
        for found in matches(r"test (.+) \.\.\. FAILED$|(.+) --- FAILED$", lines):
            name = found[1] or found[2]
            failures.setdefault(name, Failure(name, name))
        # A stack overflow ends its binary, which then prints no counts.
        aborted = [
            Failure(found[1], found[1], "stack overflow") for found in matches(r"thread '(.+)'.* has overflowed", lines)
        ]
        failed = total(r"(\d+) failed", counts) + len(aborted)
        return Results(total(r"(\d+) passed", counts), failed, [*failures.values(), *aborted], bool(aborted))

    def example(self, folder: Folder, file: str, statements: str) -> Example | None:
        name = re.search(r'(?m)^name\s*=\s*"([\w-]+)"', folder.text("Cargo.toml"))
        if not (name and folder.text("src/lib.rs")):
            return None  # Nothing can call into a program that has no library.
        crate = name[1].replace("-", "_")
        module = [part for part in file.removesuffix(".rs").split("/")[1:] if part not in ("lib", "mod")]
        script = f'use {"::".join([crate, *module])}::*;\nfn main() {{\nprintln!("{STARTED}");\n{statements}\n}}\n'
        # A workspace keeps its output at its top.
        top = [path for path in layouts.upwards(folder.root, folder.path) if layouts.has_any(path, ["Cargo.toml"])][-1]
        built = Path(os.path.relpath(top / "target/debug", folder.path)).as_posix()
        library = [f"--extern={crate}={built}/lib{crate}.rlib", f"-L{built}/deps"]
        build = shlex.join(["rustc", "--edition=2021", "-Awarnings", *library, "-o", EXAMPLE, "-"])
        return Example(script, f"cargo build --quiet --lib && {build} && {EXAMPLE}")

    def holds_tests(self, name: str) -> bool:
        return bool(re.fullmatch(r"tests/[^/]+\.rs", name))

    def first_inline_test(self, source: str) -> int | None:
        found = re.search(r"(?m)^#\[cfg\(test\)\]\s*(?:pub )?mod \w+ \{|^#\[test\]", source)
        return source.count("\n", 0, found.start()) + 1 if found else None


def _failure(name: str, lines: list[str], origin: Origin) -> Failure:
    panic = next(iter(matches(_PANIC, lines)), None)
    after = lines[lines.index(panic.string) + 1 :] if panic else lines
    said = list(takewhile(lambda line: not line.startswith(("note: run with", "stack backtrace:")), after))
    places = [(panic[2], panic[3])] if panic else []
    places += [(found[1], found[2]) for found in matches(_PLACE, lines)]
    if documented := re.fullmatch(r"(.+) - .*\(line (\d{1,9})\)", name):
        places = [(documented[1], documented[2])]  # The panic's line is counted within the example.
    message = panic[1] if panic and panic[1] else one_line(said)
    # An edit above an example in the docs moves its line, and it is still the same test.
    return Failure(re.sub(r" \(line \d+\)$", "", name), name, message, origin.frames(places), lines)


def _compiler_errors(lines: list[str], origin: Origin) -> list[Failure]:
    errors = []
    for header, body in sections(lines, r"error(?:\[\w+\])?: .+", r"warning\b|$"):
        if frames := origin.frames((found[1], found[2]) for found in matches(_PLACE, body)):
            message = ": ".join([header[0], *(found[1] for found in matches(_LABEL, body)[:1])])
            errors.append(Failure(message=message, frames=frames, lines=[header[0], *body]))
    return errors
