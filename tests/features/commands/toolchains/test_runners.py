"""Each runner's output gives the same facts. CI reads recorded output, and REAL_RUNNERS starts the runners.

`REAL_RUNNERS=run` runs those that are installed through `check`. `REAL_RUNNERS=record` also saves what they print.
"""

import os
import re
import shutil
from pathlib import Path

import pytest

from agentic_workspace.features.commands import job_results, jobs, output
from agentic_workspace.features.commands.checks import detection, toolchains
from agentic_workspace.features.commands.checks.origin import Origin
from tests.features.commands.toolchains.samples import SAMPLES

RECORDED = Path(__file__).with_name("recorded")
REAL = os.environ.get("REAL_RUNNERS")
HOME = Path.home()


def lay_out(project, sample):
    for name, text in sample.files.items():
        project[name] = text


def assert_facts(results, sample):
    assert (results.passed, results.failed) == (sample.passed, len(sample.failures))
    places = {each.title: "{}:{}".format(*each.frames[0]) for each in results.failures}
    assert places == {title: place for title, (place, _) in sample.failures.items()}
    for failure in results.failures:
        assert sample.failures[failure.title][1] in failure.message


def replayed(project, name):
    """The recorded output, with its report put where the runner wrote it."""
    reports = {"maven": "target/surefire-reports", "gradle": "build/test-results/test"}
    if name in reports:
        project[f"{reports[name]}/TEST-shop.CalcTest.xml"] = (RECORDED / f"{name}.xml").read_bytes()
    root = project.root.as_posix() if name == "go" else str(project.root)  # Go prints forward slashes on Windows too.
    return (RECORDED / f"{name}.txt").read_text(encoding="utf-8").replace("ROOT", root)


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.parametrize("command", ["as detected", "make test"])
def test_recorded_output(project, name, command):
    lay_out(project, SAMPLES[name])
    if command == "as detected":
        command = detection.described(project.root)[-1]
    assert_facts(toolchains.read(command, replayed(project, name), Origin(project.root, project.root)), SAMPLES[name])


def test_the_report_of_an_earlier_run_is_not_read(project):
    lay_out(project, SAMPLES["gradle"])
    replayed(project, "gradle")
    later = Origin(project.root, project.root, began=(project.root / "build").stat().st_mtime + 60)
    assert toolchains.read("gradle test", "BUILD FAILED", later).passed is None


def test_maven_without_its_reports_still_gives_counts_and_names(project):
    lay_out(project, SAMPLES["maven"])
    printed = (RECORDED / "maven.txt").read_text(encoding="utf-8")
    results = toolchains.read("mvn test", printed, Origin(project.root, project.root))
    assert (results.passed, sorted(results.names)) == (1, ["CalcTest.first", "CalcTest.twice"])


@pytest.mark.skipif(not REAL, reason="set REAL_RUNNERS")
@pytest.mark.parametrize("name", SAMPLES)
def test_the_real_runner(project, monkeypatch, name):
    sample = SAMPLES[name]
    monkeypatch.setenv("HOME", str(HOME))  # For the toolchains and the package caches.
    if not (program := shutil.which(sample.program)):
        pytest.skip(f"{sample.program} is not installed")
    monkeypatch.setenv("PATH", os.path.dirname(program) + os.pathsep + os.environ["PATH"])
    lay_out(project, sample)
    if name == "vitest":  # Its tests import it.
        shutil.copytree(Path(program).parents[1], project.root / "node_modules", symlinks=True, copy_function=os.link)
    call = project.session(reply_seconds=600, sandbox_network=False, readable_folders=str(HOME / ".m2"))
    answer = call("command", "check").ok()
    if REAL == "record":
        record(project, name, answer.data["jobId"])
    assert_facts(job_results.of_job(project.store, answer.data["jobId"]), sample)
    for place, _ in sample.failures.values():
        assert f"\n{place}: " in answer.text


def record(project, name, job):
    printed = output.whole(jobs.logs(project.store, job))
    printed = printed.replace(str(project.root), "ROOT").replace(project.root.as_uri(), "file://ROOT")
    # Where this machine keeps a toolchain says nothing about its runner.
    printed = re.sub(r"/(?:var|root|home|opt|Users)/\S*?/(?=node_modules/|src/|lib/)", "/tools/", printed)
    (RECORDED / f"{name}.txt").write_text(printed, encoding="utf-8")
    for report in project.root.rglob("TEST-*.xml"):
        text = re.sub(r'(?s)<properties>.*</properties>| hostname=".*?"', "", report.read_text(encoding="utf-8"))
        (RECORDED / f"{name}.xml").write_text(text, encoding="utf-8")
