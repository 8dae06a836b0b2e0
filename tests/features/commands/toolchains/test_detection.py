import json

import pytest

from agentic_workspace.base.settings import Settings
from agentic_workspace.features.commands.checks import detection, health, related, toolchains
from agentic_workspace.features.commands.checks.origin import Origin
from agentic_workspace.features.commands.checks.runners import identify
from tests.features.commands.toolchains.samples import SAMPLES
from tests.features.commands.toolchains.test_runners import lay_out, replayed

PACKAGE = json.dumps({"scripts": {"lint": "x", "test": "y"}})
TEST = "def test_a(): ...\n"


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"README.md": "", "package.json": "[", "tests/data.txt": ""}, []),
        (
            {"pyproject.toml": "[tool.ruff.lint]\n[tool.mypy]\nfiles = ['a']\n[tool.pytest.ini_options]"},
            ["ruff check", "mypy", "pytest -q"],
        ),
        ({"mypy.ini": "[mypy]\n[other]\nfiles = a", "tests/unit/test_a.py": ""}, ["mypy .", "pytest -q"]),
        (
            {"package.json": PACKAGE, "pnpm-lock.yaml": "", "tsconfig.json": ""},
            ["pnpm run", "tsc --noEmit", "pnpm test"],
        ),
        ({"package.json": '{"scripts": {"test": "echo no test specified"}}', "eslint.config.js": ""}, ["eslint ."]),
        ({"Cargo.toml": "", "go.mod": ""}, ["cargo check", "cargo test", "go vet", "go test"]),
        ({"tests/unit/billing/test_a.py": ""}, ["pytest -q"]),
        ({"shop/__init__.py": "", "shop/tests/test_a.py": ""}, ["pytest -q"]),
        ({"setup.py": "", "Makefile": "", "src/shop/__init__.py": "", "src/shop/cart/test_a.py": ""}, ["pytest -q"]),
        ({"venv/__init__.py": "", "venv/test_a.py": ""}, []),
        ({"package.json": PACKAGE, "tools/__init__.py": "", "tools/test_a.py": ""}, ["npm run", "npm test"]),
        ({"package.json": "{}", "src/cart/a.test.js": "require('node:test')"}, ["node --test"]),
        ({"manage.py": "import django", "shop/tests.py": ""}, ["python manage.py"]),
        ({"manage.py": "import django", "pytest.ini": "[pytest]\nDJANGO_SETTINGS_MODULE = a"}, ["pytest -q"]),
        ({"runtests.py": "import django", "tests/test_a.py": "def test_a(): ..."}, ["python runtests.py"]),
        ({"test_a.py": "assert 1"}, ["python test_a.py"]),
        ({"tests.py": "import os, unittest"}, ["python -m"]),
        ({"tox.ini": "[testenv]", ".tox/py/a": "", "tests/test_a.py": ""}, ["tox -q"]),
        (
            {"tox.ini": "[testenv]", ".tox/py/a": "", ".venv/bin/a": "", ".venv/Scripts/a": "", "test_a.py": ""},
            ["pytest -q"],
        ),
        ({"noxfile.py": "def tests(session): ..."}, ["nox --reuse-existing-virtualenvs"]),
        ({"package.json": '{"packageManager": "yarn@4.1.0", "scripts": {"test": "a"}}'}, ["yarn test"]),
        ({"package.json": "{}", "vitest.config.ts": ""}, ["vitest run"]),
        ({"ruff.toml": "", "Makefile": "check:\n"}, ["ruff check", "make check"]),
        ({"ruff.toml": "", "Makefile": "all:\n"}, ["ruff check"]),
        ({"gradlew": "", "build.gradle.kts": ""}, ["./gradlew --no-daemon"]),
        ({"Shop.sln": ""}, ["dotnet build", "dotnet test"]),
        ({"pom.xml": "", "src/main/a.test.js": "require('node:test')"}, ["mvn --batch-mode"]),
    ],
)
def test_detection(project, files, expected):
    for name, text in files.items():
        project[name] = text
    assert [" ".join(line.split()[:2]) for line in detection.described(project.root)] == expected


@pytest.mark.parametrize("name", SAMPLES)
def test_a_detected_command_counts_as_a_run_of_all_tests(project, name):
    lay_out(project, SAMPLES[name])
    assert identify(detection.described(project.root)[-1]).targets in ([], ["-s", "tests"])


@pytest.mark.parametrize("name", ["pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml"])
def test_the_import_path_of_a_configured_pytest_is_left_alone(project, name):
    project[name], project["tests/test_a.py"] = "[pytest]\n", TEST
    assert "pythonpath" not in detection.described(project.root)[-1]


def test_dotnet_builds_what_it_tests(project):
    project["Shop.sln"] = ""
    assert "--no-build" not in detection.described(project.root)[-1]


@pytest.mark.parametrize("folder, is_found", [("examples", True), ("build", True), ("docs", True), ("vendor", False)])
def test_a_folder_of_tests_may_be_named_after_what_it_tests(project, folder, is_found):
    project[f"tests/{folder}/test_a.py"] = TEST
    assert bool(detection.described(project.root)) == is_found


def test_a_package_does_not_hide_the_project_beside_it(project):
    project["server/__init__.py"] = project["server/tests/test_a.py"] = ""
    project["web/package.json"] = PACKAGE
    assert [suite.folder.path.name for suite in detection.nearby(project.root, project.root)] == ["server", "web"]


def test_a_helper_in_a_package_is_not_taken_for_a_script_of_assertions(project):
    project["shop/__init__.py"] = project["shop/test_helpers.py"] = "X = 1"
    assert detection.described(project.root)[0].startswith("pytest")


@pytest.mark.parametrize(
    ("top", "expected"), [("{}", ["cd packages/web && pnpm test"]), ('{"scripts": {"test": "a"}}', ["pnpm test"])]
)
def test_a_workspace_tests_each_package_once(project, top, expected):
    project["package.json"], project["pnpm-workspace.yaml"] = top, ""
    project["packages/web/package.json"] = '{"scripts": {"test": "a"}}'
    found = detection.nearby(project.root, project.root, ["packages/web/a.js"])
    assert [detection.line_for(suite, suite.tests) for suite in found] == expected


@pytest.mark.parametrize(
    ("files", "changed", "folder"),
    [
        ({"api/pyproject.toml": "", "api/test_a.py": TEST}, "api/calc.py", "api"),
        ({"api/test_a.py": TEST}, "api/calc.py", "api"),
        ({"tests/requirements.txt": "", "tests/test_a.py": TEST}, "tests/test_a.py", "."),
        ({"package.json": PACKAGE, "packages/web/package.json": PACKAGE}, "packages/web/src/a.ts", "packages/web"),
        ({"package.json": PACKAGE, "packages/web/package.json": "{}"}, "packages/web/src/a.ts", "."),
        ({"pom.xml": "", "core/pom.xml": ""}, "core/src/main/java/A.java", "."),
        ({"go.mod": "", "web/package.json": PACKAGE}, "web/embed.go", "."),
    ],
)
def test_the_suite_that_holds_a_file(project, files, changed, folder):
    for name, text in files.items():
        project[name] = text
    assert detection.holding(project.root, changed).folder.path == project.root / folder


@pytest.mark.parametrize(
    ("name", "added"),
    [
        ("pytest", ["tests/test_calc.py"]),
        ("unittest", ["tests.py"]),
        ("django", ["shop.tests"]),
        ("jest", ["--", "test/calc.test.js"]),
        ("mocha", ["--", "test/calc.test.js"]),
        ("go", ["./calc"]),
        ("cargo", ["--lib", "--test=first"]),
        ("maven", ["-Dtest=CalcTest", "-Dsurefire.failIfNoSpecifiedTests=false"]),
        ("gradle", [":test", "--tests=CalcTest"]),
        ("ctest", ["-R", "^(twice|first)$"]),
    ],
)
def test_a_run_is_narrowed_to_the_failing_tests(project, name, added):
    lay_out(project, SAMPLES[name])
    [suite] = detection.suites(project.root, project.root)
    results = toolchains.read("", replayed(project, name), Origin(project.root, project.root))
    words = suite.toolchain.narrow(suite, suite.tests[0], related.selection(suite, results.failures, []))
    assert [word for word in words if word not in suite.tests[0]] == added


@pytest.mark.parametrize(("changed", "expected"), [("shop/cart.py", "test_cart.py"), ("shop/tax.py", "test_sums.py")])
def test_related_tests_are_named_after_the_code_or_import_it(project, changed, expected):
    project["test_cart.py"], project["test_other.py"] = TEST, f"# cart, tax\n{TEST}"
    project["test_sums.py"] = f"from shop import cart, tax\n{TEST}"
    [suite] = detection.suites(project.root, project.root)
    assert related.selection(suite, [], [changed]).files == [expected]


@pytest.mark.parametrize(
    "name",
    [
        *("tests/util.py", "test_a.py", "shop/tests.py", "conftest.py", "unit_tests/a.py", "a_test.go", "a.spec.ts"),
        *("e2e/login.ts", "src/ATest.java", "src/androidTest/A.kt", "Shop.Tests/A.cs", "a_unittest.cc", "a_spec.rb"),
    ],
)
def test_a_test_file(name):
    assert toolchains.is_test(name)


@pytest.mark.parametrize(
    "name", ["contest.py", "latest.js", "testing_tools.py", "src/attest/a.py", "openapi_spec.py", "Testimony.java"]
)
def test_no_test_file(name):
    assert not toolchains.is_test(name)


def test_doctor_shows_the_command_or_how_to_state_one(project):
    assert "test_command" in health.findings(project.root, Settings())[0].cure
    project["api/test_a.py"] = "assert 1"
    assert health.findings(project.root, Settings())[0].text == "cd api && python test_a.py"
