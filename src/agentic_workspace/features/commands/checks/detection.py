"""Finds a project's own linters, type checker and tests from its files. Nothing is run to find them."""

import json
import os
import re
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path

from agentic_workspace.base.texts import small_files
from agentic_workspace.features.commands.checks import layouts

MAX_BYTES = 500_000
MAX_FOLDERS = 50
MAX_CHECKS = 12
MAX_TESTS_READ = 5
_LOCK_FILES = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn"}

_text = partial(small_files.read, most_chars=MAX_BYTES)


def detect(root: Path) -> list[list[str]]:
    """Quick ones first and tests last, for each language."""
    names = set(layouts.names(root))
    found = _python(root, names) + (_node(root, names) if "package.json" in names else [])
    if not names.isdisjoint(("deno.json", "deno.jsonc")):
        found += [["deno", "lint"], ["deno", "test"]]
    elif not any(words[1:] == ["test"] for words in found) and _has_node_tests(root):
        found.append(["node", "--test"])
    if "Cargo.toml" in names:
        lint = "check" if names.isdisjoint(("clippy.toml", ".clippy.toml")) else "clippy"
        found += [["cargo", lint, "--quiet"], ["cargo", "test", "--quiet"]]
    if "go.mod" in names:
        found += [["go", "vet", "./..."], ["go", "test", "./..."]]
    return found or _builds(root, names)


def nearby(root: Path) -> list[tuple[Path, list[str]]]:
    """Each check and its folder: those of `root`, or else of the folders in it."""
    if found := detect(root):
        return [(root, words) for words in found]
    folders = layouts.parts(root)[:MAX_FOLDERS]
    return [(folder, words) for folder in folders for words in detect(folder)][:MAX_CHECKS]


def _builds(root: Path, names: set[str]) -> list[list[str]]:
    """Only where no other check is found, since a Makefile mostly wraps those."""
    if "pom.xml" in names:
        return [["./mvnw" if "mvnw" in names else "mvn", "--batch-mode", "--quiet", "test"]]
    if any(re.fullmatch(r"(build|settings)\.gradle(\.kts)?", name) for name in names):
        return [["./gradlew" if "gradlew" in names else "gradle", "--no-daemon", "--console=plain", "test"]]
    if any(name.endswith((".sln", ".slnx", ".csproj", ".fsproj")) for name in names):
        return [["dotnet", "build", "--nologo"], ["dotnet", "test", "--nologo", "--no-build"]]
    if makefile := next((name for name in ("GNUmakefile", "makefile", "Makefile") if name in names), None):
        targets = re.findall(r"(?m)^(test|check)\s*:(?!=)", _text(root / makefile))
        return [["make", *sorted(targets)[-1:]]]
    if "CMakeLists.txt" in names:
        has_tests = re.search(r"(?i)enable_testing|include\s*\(\s*CTest", _text(root / "CMakeLists.txt"))
        tests = [["ctest", "--test-dir", "build", "--output-on-failure"]] if has_tests else []
        return [["cmake", "-S", ".", "-B", "build"], ["cmake", "--build", "build"], *tests]
    return []


def test_commands(root: Path) -> list[list[str]]:
    """The ways to run the tests alone, the likeliest first."""
    found = [words for words in detect(root) if not {"pytest", "test", "--test"}.isdisjoint(words)]
    # pytest's cache would be a change of its own, and so the first thing that `undo` takes back.
    found = [[*words, "-p", "no:cacheprovider"] if words[0] == "pytest" else words for words in found]
    return _test_script(root) + [each for words in found for each in (words, fallback(words, root)) if each]


def _test_script(root: Path) -> list[list[str]]:
    """A lone test file that defines no test is a script of assertions, in which pytest would find nothing."""
    files = list(islice(layouts.python_tests(root), 2))
    if len(files) != 1 or files[0].name == "conftest.py" or re.search(r"\bdef test", _text(files[0])):
        return []
    return [["python", files[0].relative_to(root).as_posix()]]


def _has_node_tests(root: Path) -> bool:
    files = islice(layouts.node_tests(root), MAX_TESTS_READ)
    return any(re.search(r"""["'](?:node:test|(?:node:)?assert(?:/strict)?)["']""", _text(path)) for path in files)


def fallback(words: list[str], root: Path) -> list[str] | None:
    """What can stand in for a check whose program is not installed."""
    if words[0] != "pytest":
        return None
    for path in _some_tests(root):
        if re.search(r"(?m)^(import|from) unittest\b", _text(path)):
            return ["python", "-m", "unittest", "discover", *_discovery(root, path.parent.relative_to(root))]
    return None


def _discovery(root: Path, folder: Path) -> list[str]:
    """Where unittest must start to find the tests in `folder`. Inside a package they are imported from above it."""
    if folder.parts[:1] not in (("tests",), ("test",)):
        while folder.parts and layouts.is_package(root / folder):
            folder = folder.parent
    return ["-s", folder.as_posix()] if folder.parts else []


def _python(root: Path, names: set[str]) -> list[list[str]]:
    files = ("pyproject.toml", "setup.cfg", "tox.ini", "mypy.ini", ".mypy.ini")
    config = "\n".join(_text(root / name) for name in files if name in names)

    def section(title: str) -> re.Match[str] | None:
        return re.search(rf"(?m)^\[{title}\].*\n?((?:(?!\[).*\n?)*)", config)

    found = []
    if section(r"tool\.ruff[\w.-]*") or not names.isdisjoint(("ruff.toml", ".ruff.toml")):
        found.append(["ruff", "check", "--no-fix", "--output-format=concise"])
    if section("flake8") or ".flake8" in names:
        found.append(["flake8"])
    if mypy := section(r"(?:tool\.)?mypy"):
        found.append(["mypy"] if re.search(r"(?m)^(files|packages|modules)\s*=", mypy[1]) else ["mypy", "."])
    if section(r"tool\.pyright") or "pyrightconfig.json" in names:
        found.append(["pyright"])
    if section(r"(?:tool[.:])?pytest[\w.]*") or not names.isdisjoint(("pytest.ini", "pytest.toml")):
        found.append(["pytest", "-q", "--tb=short"])
    elif any(_some_tests(root)):
        # Without a configuration, tests expect to import the modules at the top, as under `python -m pytest`.
        found.append(["pytest", "-q", "--tb=short", "-o", "pythonpath=."])
    return found


def _some_tests(root: Path) -> Iterator[Path]:
    return islice(chain(layouts.python_tests(root), layouts.packaged_tests(root)), MAX_TESTS_READ)


def _node(root: Path, names: set[str]) -> list[list[str]]:
    try:
        scripts = dict(json.loads(_text(root / "package.json"))["scripts"])
    except (ValueError, KeyError, TypeError, RecursionError):
        scripts = {}
    manager = next((program for name, program in _LOCK_FILES.items() if name in names), "npm")
    found = []
    if "lint" in scripts:
        found.append([manager, "run", "lint"])
    elif any(name.startswith(("eslint.config.", ".eslintrc")) for name in names):
        found.append(["eslint", "."])
    if types := next((name for name in ("typecheck", "type-check", "check-types", "tsc") if name in scripts), None):
        found.append([manager, "run", types])
    elif "tsconfig.json" in names:
        found.append(["tsc", "--noEmit"])
    if "test" in scripts and "no test specified" not in str(scripts["test"]):
        found.append([manager, "test"])
    return found


def lacks_packages(folder: Path) -> bool:
    """Whether package.json names packages, and none are installed here or in a folder above."""
    declared = re.search(r'ependencies"\s*:\s*{\s*"', _text(folder / "package.json"))
    homes = (above / name for above in (folder, *folder.parents) for name in ("node_modules", ".pnp.cjs"))
    return bool(declared) and not any(map(os.path.exists, homes))
