"""An example is built and run without a change to the project."""

import os
import shutil

import pytest

from agentic_workspace.features.commands.checks import toolchains
from agentic_workspace.features.commands.checks.toolchains.toolchain import STARTED, Folder
from tests.features.commands.toolchains.samples import SAMPLES
from tests.features.commands.toolchains.test_runners import HOME, lay_out


@pytest.mark.skipif(not os.environ.get("REAL_RUNNERS"), reason="set REAL_RUNNERS")
@pytest.mark.parametrize(
    ("name", "file", "check"),
    [
        ("go", "calc/calc.go", "assertEqual(Twice(5), {})"),
        ("cargo", "src/lib.rs", "assert_eq!(twice(5), {});"),
        ("maven", "src/main/java/shop/Calc.java", "assert Calc.twice(5) == {};"),
        ("ctest", "calc.h", "assert(twice(5) == {});"),
    ],
)
def test_an_example_passes_or_fails_by_its_assertion(project, monkeypatch, name, file, check):
    monkeypatch.setenv("HOME", str(HOME))
    if not shutil.which(SAMPLES[name].program):
        pytest.skip(f"{SAMPLES[name].program} is not installed")
    lay_out(project, SAMPLES[name])
    call = project.session(reply_seconds=600, sandbox_network=False)

    def run(value):
        example = toolchains.of_file(file).example(Folder.at(project.root, project.root), file, check.format(value))
        return call("command", "run", command=example.command, input=example.script).ok()

    failing = run(10)
    assert failing.data["exitCode"] != 0
    assert f"\n{STARTED}\n" in failing.text
    assert run(7).data["exitCode"] == 0
    assert {each for each in project.files() if not each.startswith(("target/", "Cargo.lock"))} == set(
        SAMPLES[name].files
    )
