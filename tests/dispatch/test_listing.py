import json

import pytest

from agentic_workspace import tools
from agentic_workspace.dispatch.repair import Repair
from tests.support import suggested_calls

ACTIONS = [(tool, action) for tool in tools.load() for action in tool.actions.values()]


def listed(project, mode="plan", **settings):
    return {
        tool["name"].removeprefix("workspace_"): tool for tool in project.session(mode, **settings).session.listing()
    }


def size(listing):
    functions = [
        {"name": t["name"], "description": t["description"], "parameters": t["inputSchema"]} for t in listing.values()
    ]
    return len(json.dumps([{"type": "function", "function": each} for each in functions], separators=(",", ":")))


def keywords(schema):
    yield from schema
    for child in [*schema.get("properties", {}).values(), *filter(None, [schema.get("items")])]:
        yield from keywords(child)


def test_the_profiles_fit_their_budgets(project):
    standard, core = listed(project), listed(project, tool_profile="core")
    assert list(core) == ["inspect", "edit", "plan", "command"] and len(standard) == 9
    assert size(standard) <= 6000 and size(core) <= 3300 and len(tools.INSTRUCTIONS) <= 550


def test_every_runtime_can_take_the_schemas(project):
    full = listed(project, tool_profile="full", browser_enabled=True)
    assert len(full) == 10 and "expected_sha256" in full["edit"]["inputSchema"]["properties"]
    for tool in full.values():
        assert set(keywords(tool["inputSchema"])) <= {"type", "properties", "description", "enum", "items", "required"}


def test_settings_decide_which_tools_exist(project):
    assert not {"plan", "command", "vcs"} & set(listed(project, "auto", commands_enabled=False))
    assert "config set browser_enabled on" in project.session()("browser", "read").refused("NOT_ALLOWED").text
    assert "Auto" in project.session()("plan", "list").refused("NOT_ALLOWED").text


@pytest.mark.parametrize(("tool", "action"), ACTIONS, ids=lambda each: each.name)
def test_help_gives_an_example_that_needs_only_published_fields(project, tool, action):
    answer = project.session("plan", browser_enabled=True)("inspect", "help", query=f"{tool.name} {action.name}").ok()
    assert all(name in answer.text for name in action.args.model_fields)
    name, form = answer.calls[-1]
    assert name == tool.name and list(form) == ["action", *action.example]
    assert set(action.example) <= set(tool.fields)
    assert Repair(tool, []).read(form | action.example)[0] is action


def test_descriptions_hold_no_example_that_the_tests_do_not_run():
    assert not suggested_calls(" ".join(tool.description for tool in tools.load()))
