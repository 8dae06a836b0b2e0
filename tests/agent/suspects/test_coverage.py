"""The fault is two calls away from a test that only compares values, so no frame and no name points to it."""

import os
import shutil

import pytest

from agentic_workspace.agent.suspects import coverage, ranking
from agentic_workspace.agent.suspects.failure import Failure
from agentic_workspace.agent.suspects.sources import Sources
from agentic_workspace.base.settings import Settings
from agentic_workspace.features.commands import job_results, jobs, output
from agentic_workspace.features.commands.checks import detection
from agentic_workspace.store.opening import workspace_at

JS = """const unused = (x) => x;
function plain(price) {
  return price;
}
function member(price) {
  return price + 1;
}
const RULES = { plain, member };
exports.total = function total(kind, price) {
  return RULES[kind](price);
};
"""
JS_TESTS = """const { total } = require("../shop.js"), assert = require("node:assert");
it("as usual", () => assert.equal(total("plain", 5), 5));
it("is cheaper (a bit)", () => assert.equal(total("mem" + "ber", 5), 4));
"""
GO = """package shop
func plain(price int) int {
	return price
}
func member(price int) int {
	return price + 1
}
var rules = []func(int) int{plain, member}
func Total(kind, price int) int {
	return rules[kind](price)
}
"""
GO_TESTS = """package shop
import "testing"
func TestTotal(t *testing.T) {
	t.Run("as usual", func(t *testing.T) { if Total(0, 5) != 5 { t.Error("wrong") } })
	t.Run("is cheaper", func(t *testing.T) { if Total(1, 5) != 4 { t.Error("wrong") } })
}
"""


def node(script, imports=""):
    package = f'{{"scripts": {{"test": "{script}"}}}}'
    return {"package.json": package, "shop.js": JS, "test/shop.test.js": imports + JS_TESTS}


PROJECTS = {
    "node": node("node --test", 'const { it } = require("node:test");'),
    "mocha": node("mocha"),
    "jest": node("jest"),
    "go": {"go.mod": "module example.com/shop\ngo 1.19\n", "shop.go": GO, "shop_test.go": GO_TESTS},
}


@pytest.mark.parametrize("runner", PROJECTS)
def test_the_function_that_only_the_failing_test_runs_is_the_first_suspect(project, runner):
    if not shutil.which(runner) or (runner != "node" and not os.environ.get("REAL_RUNNERS")):
        pytest.skip(f"set REAL_RUNNERS, and install {runner}")
    for name, text in PROJECTS[runner].items():
        project[f"app/{name}"] = text
    call = project.session(reply_seconds=600)

    def run(words, input=""):
        return call("command", "run", command=words, input=input, cwd="app").ok().data["jobId"]

    [suite] = detection.nearby(project.root, project.root)
    [failure] = job_results.of_job(project.store, run(suite.tests[0])).failures
    probes = coverage.probes(suite.folder, suite.tests[0], [failure])
    outputs = [output.whole(jobs.logs(project.store, run(*probe))) for probe in probes]
    scores = coverage.scores(suite.folder, *outputs)
    sources = Sources(workspace_at(project.root, Settings()))
    first, *others = ranking.rank(sources, Failure(failure.title, failure.message, failure.frames), scores=scores)
    assert (first.title, first.ran[0]) == ("member", 6)
    assert "plain" not in [spot.title for spot in others]
