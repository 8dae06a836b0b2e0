"""Python: pytest, unittest and Django, and projects that are tested through tox or nox."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, dropwhile, islice
from pathlib import Path

from agentic_workspace.features.commands.checks import layouts
from agentic_workspace.features.commands.checks.origin import Origin
from agentic_workspace.features.commands.checks.results import Failure, Frame, Results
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
from agentic_workspace.spawn import programs

MAX_TESTS_READ = 5
MAX_MESSAGES = 3
_FOUND_BY_PYTEST = r"test_.*\.py|.*_test\.py|conftest\.py"
_PYTEST_CONFIGS = ("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini")
_CONFIGS = (*_PYTEST_CONFIGS, "pyproject.toml", "setup.cfg", "tox.ini", "mypy.ini", ".mypy.ini")
_FRAME = r'\s*(?:E\s+)?File "(.+)", line (\d{1,9})|(\S.*?\.py):(\d{1,9}):(?: in | \w+$| ?$)'
_MESSAGE = r"E {3}\s*+(?!File |\^)(.+)|((?:\w+\.)*\w*(?:Error|Exception|DoesNotExist)\b(?::.*|$))"
# A long name leaves room for only one underscore a side. "_ _ _" is the line between two frames.
_PYTEST_HEADER = r"_+ (?!_ )(.+?) _+$"
_PYTEST_SUMMARY = r"[= ]*(?:\d+ \w+.*|no tests ran) in [\d.]+(?:s| seconds)"
_PYTEST_NAME = r"(?:FAILED|ERROR) ([^\s(][^\[]*?(?:\[.*?\])?)(?: - (.*))?$"


class Python(Toolchain):
    title = "Python"
    extensions = ("py", "pyi")
    programs = r"python[\d.]*|pytest|tox|nox"
    test_files = r"test_[^/]*\.py|[^/]*_tests?\.py|tests?\.py|conftest\.py"

    def detect(self, folder: Folder) -> Suite | None:
        config = "\n".join(folder.text(name) for name in _CONFIGS if folder.has(name))
        linters, tests = list(_linters(folder, config)), _tests(folder, config)
        return Suite(self, folder, linters, tests=tests) if linters or tests else None

    def narrow(self, suite: Suite, words: Words, selection: Selection) -> Words | None:
        files = [name for name in selection.files if self.holds_tests(name)]
        if not files:
            return None
        if words[0] == "pytest":
            return [*words, *files]
        if words[1:3] == ["manage.py", "test"]:
            return [*words, *(name.removesuffix(".py").replace("/", ".") for name in files)]
        if words[-1] == "discover":
            return [*words[:-1], *files]
        # Only discovery puts its start folder on the import path, and it takes one pattern.
        return [*words, "-p", Path(files[0]).name] if "discover" in words and len(files) == 1 else None

    def read(self, lines: list[str], origin: Origin) -> Results | None:
        return _read_pytest(lines, origin) or _read_unittest(lines, origin) or _read_traceback(lines, origin)

    def holds_tests(self, name: str) -> bool:
        return super().holds_tests(name) and not name.endswith("conftest.py")


def _section(config: str, title: str) -> str | None:
    found = re.search(rf"(?m)^\[{title}\].*\n?((?:(?!\[).*\n?)*)", config)
    return found[1] if found else None


def _linters(folder: Folder, config: str) -> Iterator[Words]:
    if _section(config, r"tool\.ruff[\w.-]*") is not None or folder.has("ruff.toml", ".ruff.toml"):
        yield ["ruff", "check", "--no-fix", "--output-format=concise"]
    if _section(config, "flake8") is not None or folder.has(".flake8"):
        yield ["flake8"]
    if (mypy := _section(config, r"(?:tool\.)?mypy")) is not None:
        yield ["mypy"] if re.search(r"(?m)^(files|packages|modules)\s*=", mypy) else ["mypy", "."]
    if _section(config, r"tool\.pyright") is not None or folder.has("pyrightconfig.json"):
        yield ["pyright"]


def _tests(folder: Folder, config: str) -> list[Words]:
    files = list(islice(chain(_beside_the_code(folder), _in_packages(folder)), MAX_TESTS_READ))
    options = _section(config, r"(?:tool[.:])?pytest[\w.]*")
    is_configured = options is not None or folder.has(*_PYTEST_CONFIGS)
    pytest = _pytest(options or "", is_configured)
    if "django" in folder.text("manage.py").lower():
        manage = ["python", "manage.py", "test", "--noinput"]
        # Only pytest-django sets Django up for pytest.
        uses_pytest = re.search(r"DJANGO_SETTINGS_MODULE|--ds\b", options or "") or folder.has("conftest.py")
        return [pytest, manage] if uses_pytest else [manage]
    if script := _own_runner(folder, files):
        return [["python", script]]
    direct = [pytest] if files or is_configured else []
    managed = _managed(folder, config)
    # Without an environment of the project's own, its dependencies are likely only in those of tox or nox.
    is_managed = folder.has(".tox", ".nox") and not programs.virtualenv(folder.root, folder.path)
    return [*(managed + direct if is_managed else direct + managed), *_unittest(folder, files)]


def _pytest(options: str, is_configured: bool) -> Words:
    # On top of the project's own -q, a second one would hide the counts.
    quiet = "--verbosity=-1" if re.search(r"(?<![\w-])-[a-z]*q|--quiet", options) else "-q"
    # Without a configuration, tests expect to import the modules at the top, as under `python -m pytest`.
    path = [] if is_configured else ["-o", "pythonpath=."]
    # pytest's cache would be a change of its own, and so the first thing that `undo` takes back.
    uses_cache = re.search(r"--(?:[lfn]f|(?:last-failed|failed-first|new-first)|sw|stepwise|cache-\w+)\b", options)
    return ["pytest", quiet, "--tb=short", *path, *([] if uses_cache else ["-p", "no:cacheprovider"])]


def _own_runner(folder: Folder, files: list[Path]) -> str:
    """A reusable Django app has a script that sets Django up. A lone file of assertions is a script too."""
    for name in ("runtests.py", "tests/runtests.py"):
        if "django" in folder.text(name) and "pytest" not in folder.text(name):
            return name
    if len(files) != 1 or files[0].name == "conftest.py" or files != list(_beside_the_code(folder)):
        return ""
    text = folder.text(files[0])
    is_script = text.strip() and not re.search(r"\bdef test|\bTestCase\b", text)
    return files[0].relative_to(folder.path).as_posix() if is_script else ""


def _managed(folder: Folder, config: str) -> list[Words]:
    if _section(config, r"(?:testenv|tool\.tox[\w.]*)") is not None or folder.has("tox.toml"):
        return [["tox", "-q", "-e", "py"]]
    session = re.search(r"(?m)^def (tests?|unit\w*|pytest)\(", folder.text("noxfile.py"))
    return [["nox", "--reuse-existing-virtualenvs", "-s", session[1]]] if session else []


def _unittest(folder: Folder, files: list[Path]) -> list[Words]:
    for path in [*files, *layouts.matching(r"tests?\.py", folder.path)]:
        if re.search(r"(?m)^(?:from unittest import .*\bTestCase|import (?:[\w.]+, *)*unittest\b)", folder.text(path)):
            return [["python", "-m", "unittest", "discover", *_start(folder, path.parent.relative_to(folder.path))]]
    return []


def _start(folder: Folder, place: Path) -> Words:
    """Where unittest must start to find the tests in `place`. Inside a package they are imported from above it."""
    if place.parts[:1] not in (("tests",), ("test",)):
        while place.parts and _is_package(folder.path / place):
            place = place.parent
    return ["-s", place.as_posix()] if place.parts else []


def _beside_the_code(folder: Folder) -> Iterator[Path]:
    yield from layouts.matching(_FOUND_BY_PYTEST, folder.path)
    yield from layouts.matching_below(_FOUND_BY_PYTEST, folder.path / "tests", folder.path / "test", among_tests=True)


def _in_packages(folder: Folder) -> Iterator[Path]:
    at_top = layouts.parts(folder.path)
    has_projects = any(layouts.has_any(each, layouts.MANIFESTS) for each in (folder.path, *at_top))
    if has_projects and not folder.has(*layouts.PYTHON_MANIFESTS):
        return  # Another language's project, or a folder of several. A package must not displace their checks.
    packages = filter(_is_package, at_top + layouts.parts(folder.path / "src"))
    yield from layouts.matching_below(_FOUND_BY_PYTEST, *packages)


def _is_package(path: Path) -> bool:
    return layouts.has_any(path, ["__init__.py"])


def _read_pytest(lines: list[str], origin: Origin) -> Results | None:
    summaries = " ".join(found[0] for found in matches(_PYTEST_SUMMARY, lines))
    reports = list(sections(lines, _PYTEST_HEADER, r"={3,} .* ={3,}$"))
    if not summaries and not matches(r"=+ (?:FAILURES|ERRORS) =+$", lines):
        return None
    listed: dict[str, list[re.Match[str]]] = defaultdict(list)
    for entry in matches(_PYTEST_NAME, dropwhile(lambda line: "short test summary info" not in line, lines)):
        listed[_title_of(entry[1])].append(entry)
    failures = []
    for header, body in reports:
        title = re.sub(r"^ERROR (?:at \w+ of|collecting) ", "", header[1])
        name = listed[title].pop(0)[1] if listed[title] else title
        failure = Failure(name, header[1], _message(body), _frames(body, origin), body, _file_of(name, origin))
        if failure.frames or failure.message or failure.file:  # Plugins print headings too, such as "coverage".
            failures.append(failure)
    for title, entries in listed.items():
        failures += [Failure(each[1], title, each[2] or "", file=_file_of(each[1], origin)) for each in entries]
    if not summaries:
        return Results(None, len(failures), failures)
    failed = total(r"(\d+) (?:failed|errors?)\b", summaries)
    is_partial = bool(matches(r"!+ (?:Interrupted|stopping after)", lines))
    return Results(total(r"(\d+) passed\b", summaries), failed, failures if failed else [], is_partial)


def _title_of(node: str) -> str:
    """`a.py::Cart::test_sum[1]` has the heading `Cart.test_sum[1]`."""
    path, bracket, parameters = node.partition("[")
    return (".".join(path.split("::")[1:]) or path) + bracket + parameters


def _file_of(node: str, origin: Origin) -> str:
    path = node.partition("::")[0]
    return (origin.name(path) or "") if path.endswith(".py") else ""


def _read_unittest(lines: list[str], origin: Origin) -> Results | None:
    if not (runs := matches(r"Ran (\d+) tests? in \S+$", lines)):
        return None
    verdicts = " ".join(found[0] for found in matches(r"(?:OK|FAILED) \(.*=\d+\)$", lines))
    failures = [
        Failure(header[1], header[2], _message(body), _frames(body, origin), body)
        for header, body in sections(lines, r"(?:FAIL|ERROR): ((\S+) \(.*)", r"={70}$|Ran \d+ tests? in ")
    ]
    # Each failing subtest is counted as a failure, although they are one test.
    failed = len({failure.name.partition(")")[0] for failure in failures})
    failed = failed or total(r"(?<!expected )(?:failures|errors)=(\d+)", verdicts)
    passed = sum(int(run[1]) for run in runs) - failed - total(r"skipped=(\d+)", verdicts)
    is_partial = any("_FailedTest" in failure.name for failure in failures)
    return Results(max(0, passed), failed, failures, is_partial)


def _read_traceback(lines: list[str], origin: Origin) -> Results | None:
    # Python's own report of a syntax error in a script has no heading, and pytest has one for conftest.py.
    heading = r'Traceback \(most recent call last\):|ImportError while loading conftest|  File ".*", line \d+$'
    first = next((at for at, line in enumerate(lines) if re.match(heading, line)), None)
    if first is None:
        return None
    body = shortened(lines[first:])
    frames = _frames(body, origin)
    return Results(failures=[Failure(message=_message(body), frames=frames, lines=body)]) if frames else None


def _frames(lines: list[str], origin: Origin) -> list[Frame]:
    """Python prints the innermost frame last."""
    return origin.frames((found[1] or found[3], found[2] or found[4]) for found in matches(_FRAME, reversed(lines)))


def _message(lines: list[str]) -> str:
    return one_line([found[1] or found[2] for found in matches(_MESSAGE, lines)][:MAX_MESSAGES])
