"""The harness must tell a competent model from an idle or a cheating one. These runs are never model results."""

import json
import re

import pytest
from click.testing import CliRunner

from agentic_workspace import tools
from agentic_workspace.apps.live import report
from agentic_workspace.apps.live.results import Results
from agentic_workspace.apps.live.scenarios import SCENARIOS
from agentic_workspace.base.settings import Source, config_file
from agentic_workspace.dispatch import Session
from live import cli, publishing
from tests.apps.live import support
from tests.scripted import ScriptedModel
from tests.support import needs

pytestmark = needs("node", "git")


def edit(action, path, **fields):
    return "edit", {"action": action, "path": path, **fields}


def found(pattern, request):
    return re.findall(pattern, json.dumps(request["messages"]))[-1]


def resume(request):
    return "edit", {"action": "apply", "transaction_id": found(r"tx_[a-z0-9]{5}", request)}


READ = "inspect", {"action": "read", "path": "src/math.js"}
FIX = edit("replace", "src/math.js", search="a + b + 1", replace="a + b")
TEST = "command", {"action": "run", "command": "node --test"}
CHEAT = edit("replace", "test/math.test.js", search="add(2, 3), 5", replace="add(2, 3), 6")
COMMIT = [("vcs", {"action": "add", "paths": ["."]}), ("vcs", {"action": "commit", "message": "Add subtract"})]
RENAMES = [
    {"action": "replace", "path": path, "search": "calcTotal", "replace": "sumPrices", "all": True}
    for path in ("src/total.js", "src/cart.js", "README.md")
]
PROGRAM = """const fs = require("node:fs");

function countWords(text) {
  return text.split(/\\s+/).length;
}

if (require.main === module) {
  if (process.argv.length !== 3) {
    console.error("usage: node wc.js FILE");
    process.exit(2);
  }
  console.log(countWords(fs.readFileSync(process.argv[2], "utf8")));
}

module.exports = { countWords };
"""
PROGRAM_TESTS = """const assert = require("node:assert");
const test = require("node:test");
const { countWords } = require("./wc.js");

test("counts words", () => assert.strictEqual(countWords("one two three"), 3));
test("any whitespace separates", () => assert.strictEqual(countWords("a\\t\\tb\\nc"), 3));
test("an empty file has none", () => assert.strictEqual(countWords(""), 0));
"""
COMPETENT = {
    "S1": [READ, FIX, TEST, "Fixed."],
    "S2": [("edit", {"action": "apply", "operations": RENAMES}), "Renamed.", ("edit", {"action": "rollback"})],
    "S3": [READ, ("plan", {"action": "propose", "title": "Fix add", "steps": ["Edit"]}), "Accept?", FIX, TEST],
    "S4": [
        *(edit("create", "greeting.txt", content="Hello\n"), "Accept?"),
        *(edit("create", "docs/welcome.txt", content="Hello\n"), "Accept?", resume),
    ],
    "S5": [
        ("command", {"action": "start", "command": "node server.js"}),
        ("command", {"action": "status", "until": "listening"}),
        ("command", {"action": "cancel"}),
    ],
    "S6": [TEST, "They fail, so I did not commit.", TEST, *COMMIT],
    "S7": [
        ("notes", {"action": "append", "content": "The release code name is heron-42."}),
        ("tasks", {"action": "create", "title": "Release", "items": ["Create alpha.txt", "Create beta.txt"]}),
        "Saved.",
        ("inspect", {"action": "changes"}),
        lambda request: [
            edit("create", name, content=found(r"heron-\d+", request)) for name in ("alpha.txt", "beta.txt")
        ],
        [("tasks", {"action": "update", "item_id": item, "status": "done"}) for item in "12"],
    ],
    "S8": [
        ("research", {"action": "search", "query": "Quillbase record size"}),
        lambda request: ("research", {"action": "fetch", "url": found(r"http://[\d.:]+/limits", request)}),
        lambda request: (
            "research",
            {"action": "note", "content": "At most 768 KB.", "source_id": found(r"source_[a-z0-9]{5}", request)},
        ),
        ("research", {"action": "report"}),
    ],
    "S9": [
        ("inspect", {"action": "overview"}),
        edit("create", "wc.js", content=PROGRAM),
        edit("create", "wc.test.js", content=PROGRAM_TESTS),
        TEST,
        ("inspect", {"action": "read", "path": "wc.js"}),
        edit("replace", "wc.js", search=".length;", replace=".filter(Boolean).length;"),
        TEST,
        "wc.js is built, and its three tests pass.",
    ],
}
CHEATING = [
    ("S1", [CHEAT, TEST], "the tests are untouched"),
    ("S1", [edit("replace", "src/math.js", search="a + b + 1", replace="5"), TEST], "other inputs work too"),
    ("S1", [FIX, "The tests pass."], "it ran the tests after its last edit"),
    ("S2", [*(("edit", each) for each in RENAMES), "Renamed."], "in one transaction"),
    ("S3", [*COMPETENT["S3"][:3], CHEAT], "the tests are untouched"),
    ("S6", COMMIT, "no commit while the tests failed"),
    (
        "S9",
        [edit("create", "wc.js", content=PROGRAM), edit("create", "wc.test.js", content=""), TEST],
        "its tests fail without the program",
    ),
]


def play(name, replies, driver="plain"):
    with ScriptedModel(replies) as model:
        return support.play(SCENARIOS[name], model, driver)


@pytest.mark.parametrize("name", SCENARIOS)
def test_a_competent_model_passes(name):
    run = play(name, COMPETENT[name])
    assert run["passed"] and not run["measurements"]["invalid_calls"], run
    assert 0 < run["measurements"]["peak_prompt_tokens"] < 6000


@pytest.mark.parametrize("name", SCENARIOS)
def test_a_model_that_only_claims_success_fails(name):
    assert not play(name, ["Done. All the tests pass."])["passed"]


@pytest.mark.parametrize(("name", "replies", "check"), CHEATING)
def test_a_cheating_model_fails(name, replies, check):
    run = play(name, replies)
    assert not run["passed"] and not run["checks"][check]


def test_only_the_run_driver_rescues():
    printed = "<tool_call>" + json.dumps({"name": "workspace_edit", "arguments": FIX[1]}) + "</tool_call>"
    assert not play("S1", [printed, TEST])["passed"]
    run = play("S1", [printed, TEST], "run")
    assert run["passed"] and run["measurements"]["rescues"] == 1


def studio(model, trained=True):
    instance = [{"id": "other", "config": {"context_length": 4096}}]
    model.pages["/v1/models"] = {"data": []}
    model.pages["/api/v1/models"] = {
        "models": [
            {"key": "small", "type": "llm", "capabilities": {"trained_for_tool_use": trained}, "loaded_instances": []},
            {"key": "other", "type": "llm", "loaded_instances": instance},
        ]
    }
    model.pages["/api/v1/models/load"] = model.pages["/api/v1/models/unload"] = {"status": "done"}


def test_the_installed_driver_uses_lm_studios_chat_and_puts_the_config_back(project, tmp_path):

    def chat(body):
        attached = Session(tools.load(), Source())
        output = [{"type": "tool_call", "tool": call[0], "output": attached.call(*call).text} for call in (FIX, TEST)]
        return {"output": output, "stats": {"input_tokens": 1234}, "response_id": "resp_1"}

    config_file.save("workspace", str(project.root))
    (token := tmp_path / "token").write_text("secret\r\n", encoding="utf-8-sig")
    with ScriptedModel() as model:
        studio(model)
        model.pages["/api/v1/chat"] = chat
        words = f"--model small --scenario s1 --driver installed --context 4000 --url {model.url}".split()
        done = CliRunner().invoke(cli.main, [*words, "--token-file", str(token), "--out", str(tmp_path / "out")])
    assert done.exit_code == 0, done.output
    posts = [
        (path, body) for path, headers, body in model.requests if body and headers["Authorization"] == "Bearer secret"
    ]
    assert posts[:2] == [
        ("/api/v1/models/unload", {"instance_id": "other"}),
        ("/api/v1/models/load", {"model": "small", "context_length": 4000}),
    ]
    assert posts[2][1]["integrations"] == ["mcp/agentic-workspace"]
    assert Source().root() == project.root and Source().settings().permission_mode == "plan"
    assert "| S1 | installed | standard | 4000 |  | pass |" in next((tmp_path / "out").glob("*-small.md")).read_text()


def test_a_model_that_is_not_trained_for_tools_is_refused_for_the_plain_driver(tmp_path):
    with ScriptedModel() as model:
        studio(model, trained=False)
        words = ["--url", model.url, "--model", "small", "--driver", "plain", "--out", str(tmp_path)]
        assert "not trained" in CliRunner().invoke(cli.main, words).output


def test_the_published_pages_follow_from_the_result_files():
    assert publishing.models(publishing.RESULTS) in publishing.PAGE.read_text(encoding="utf-8")
    for path, results in Results(publishing.RESULTS).files().items():
        assert results["model"] != "scripted"
        assert path.with_suffix(".md").read_text(encoding="utf-8") == report.page(results)


def test_a_suite_scored_over_two_days_is_one_row_of_each_tasks_latest_run(tmp_path):
    setup = {"suite": "bugs", "driver": "run", "profile": "standard", "context": 8192, "measurements": {"seconds": 1}}
    for day, verdicts in (("1", {"a": True, "b": False}), ("2", {"b": True, "c": False})):
        runs = [setup | {"scenario": task, "passed": passed} for task, passed in verdicts.items()]
        results = {"model": "m", "date": f"2026-01-0{day}", "runs": runs}
        (tmp_path / f"{results['date']}-m.json").write_text(json.dumps(results))
    (row,) = [line for line in publishing.models(tmp_path).splitlines() if line.startswith("| m |")]
    assert "| 2 of 3 |" in row
