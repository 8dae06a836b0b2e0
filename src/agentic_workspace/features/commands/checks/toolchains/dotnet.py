""".NET. `dotnet test` builds first, and prints alike for xUnit, NUnit and MSTest."""

import re
from itertools import takewhile
from pathlib import PurePosixPath

from agentic_workspace.features.commands.checks.origin import Origin
from agentic_workspace.features.commands.checks.results import Failure, Results
from agentic_workspace.features.commands.checks.toolchains.toolchain import (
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

_FRAME = r"\s*(?:\d+\) +)?at .* in (.+):(?:line )?(\d{1,9})$"
# Each in the form of VSTest, then in that of Microsoft.Testing.Platform.
_COUNTS = r"(?:Passed|Failed|Skipped)! +- Failed: .*|  (?:failed|succeeded): \d+$"
_FAILED = r" *(?:Failed (.+) \[[^\[\]]*\]|failed (.+) \(\d[\w ]*s\))$"
_END = r" *(?:(?:Passed|Failed|Skipped)!|(?:Passed|Skipped) \S|Test run summary|\[xUnit\.net )"


class Dotnet(Toolchain):
    title = ".NET"
    extensions = ("cs", "fs", "vb")
    programs = "dotnet"
    test_files = r"[^/]*Tests?\.\w+|[^/]*[a-z]Tests/.*"
    builds_from_top = True

    def detect(self, folder: Folder) -> Suite | None:
        names = sorted(folder.names)
        solutions = [name for name in names if name.endswith((".sln", ".slnx"))]
        projects = [name for name in names if name.endswith((".csproj", ".fsproj", ".vbproj"))]
        if not (found := solutions + projects):
            return None
        target = found[:1] if len(found) > 1 else []  # dotnet refuses to choose among several.
        build = ["dotnet", "build", "--nologo", *target]  # It also covers the projects that no test uses.
        return Suite(self, folder, [build], tests=[["dotnet", "test", "--nologo", *target]], covers_packages=True)

    def narrow(self, suite: Suite, words: Words, selection: Selection) -> Words | None:
        filters = [f"FullyQualifiedName~{PurePosixPath(name).stem}" for name in selection.files]
        return [*words, "--filter", "|".join(filters)] if filters else None

    def read(self, lines: list[str], origin: Origin) -> Results | None:
        if not (counts := " ".join(found[0] for found in matches(_COUNTS, lines))):
            crashes = sections(lines, r"Unhandled exception\. (.*)")
            failures = [_failure("", [header[1], *body], origin) for header, body in crashes]
            return Results(failures=failures) if failures else None
        failures = [_failure(header[1] or header[2], body, origin) for header, body in sections(lines, _FAILED, _END)]
        return Results(total(r"(?:Passed|succeeded): +(\d+)", counts), total(r"[Ff]ailed: +(\d+)", counts), failures)


def _failure(name: str, lines: list[str], origin: Origin) -> Failure:
    told = [line for line in lines if line.strip() != "Error Message:"]
    said = takewhile(lambda line: not re.match(r"\s*(?:Stack Trace:|at \S+\()", line), told)
    frames = origin.frames((found[1], found[2]) for found in matches(_FRAME, lines))
    return Failure(name, name, one_line(said), frames, told)
