"""Every action's example is run for real. What those calls store, and answer, must fit the published schemas."""

import json
import tarfile
from fnmatch import fnmatch

import jsonschema
import pytest

from agentic_workspace import tools
from scripts import generate
from tests.fixtures.stores import make
from tests.support import needs

pytestmark = needs("git")
# What each example lacks here: a real host, a remote, or a thing made by an earlier call. All others must work.
NOT_THERE = {
    "plan": "show complete",
    "notes": "delete",
    "tasks": "update checkpoint",
    "research": "note report show",
    "command": "check status send cancel",
    "vcs": "merge rebase cherry_pick revert fetch pull push gh_auth issue_list issue_view issue_create pr_list pr_view "
    "pr_diff pr_create pr_comment",
    "browser": "type read click screenshot",
    "agent": "message status resume cancel history",
}
LACKING = {f"{tool}.{action}": "NOT_FOUND" for tool, actions in NOT_THERE.items() for action in actions.split()}
LACKING |= dict.fromkeys(("research.search", "research.deep"), "UNAVAILABLE")
LACKING |= dict.fromkeys(("research.fetch", "browser.open", "browser.evaluate"), "NOT_ALLOWED")
SETTINGS = {
    "allow_destructive": True,
    "browser_enabled": True,
    "language_servers": True,
    "web_allowed_domains": "scenario.invalid",
    "web_search_provider": "searxng",
}


def example(tool, action):
    programs = ["gh"] if action.name.startswith(("gh_", "issue_", "pr_")) else []
    return pytest.param(tool, action, marks=needs("chromium") if tool.name == "browser" else needs(*programs))


ACTIONS = [example(tool, action) for tool in tools.load() for action in tool.actions.values()]


def validator(name):
    return jsonschema.Draft202012Validator(json.loads((generate.ROOT / f".agentic-schema/{name}.json").read_bytes()))


@pytest.mark.parametrize(("tool", "action"), ACTIONS, ids=lambda each: each.name)
def test_an_example_runs(project, model, tool, action):
    project["src/main.py"] = "def main():\n    return 1\n"
    project.commit_all()
    mode = "plan" if tool.name == "plan" else "auto"
    call = project.session(mode, model_url=model.url, searxng_url=model.url, **SETTINGS)
    if tool.name == "edit":
        call("edit", "create", path="other.txt", content="x").ok()
        call("inspect", "read", path="src/main.py").ok()
    arguments = {"action": action.name, **action.example}
    validator(f"tools/workspace_{tool.name}").validate(arguments)
    answer = call.send(tool.name, arguments)
    if action.name == "start":
        call("command", "cancel")
    assert answer.code == LACKING.get(f"{tool.name}.{action.name}"), answer.text
    validator("envelope").validate(answer.envelope)
    assert all("_" not in key for key in answer.data), "keys in data are camelCase"


def kinds_that_fit(store):
    """Validates each record in the store, and returns the kinds that it found."""
    kinds, seen = generate.record_types(), set()
    for path in store.rglob("*json"):
        name = path.relative_to(store).as_posix()
        kind = next((kind for kind, (_, glob) in kinds.items() if fnmatch(name, glob)), None)
        assert kind, f"{name} has no schema"
        seen.add(kind)
        for text in path.read_bytes().splitlines() if path.suffix == ".ndjson" else [path.read_bytes()]:
            validator(f"records/{kind}").validate(json.loads(text))
    return seen


def test_real_records_fit_their_schemas(project, model, tmp_path):
    make.fill(project, model)
    project.commit_all()
    project["later.txt"] = "later"
    project.session()("vcs", "commit", message="Add a file", paths=["later.txt"]).ok()
    seen = kinds_that_fit(project.root / ".agentic")

    # Only earlier releases wrote a run's events.
    with tarfile.open(generate.ROOT / "tests/fixtures/stores/format-1-7e9b01c.tar.gz") as archive:
        events = [member for member in archive if member.name.endswith("/events.ndjson")]
        archive.extractall(tmp_path / "released", events, filter="data")
    seen |= kinds_that_fit(tmp_path / "released/project/.agentic")
    assert set(generate.record_types()) - seen <= {"intent"}
