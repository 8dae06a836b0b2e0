"""Calls as small models really send them."""

import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from agentic_workspace import tools
from agentic_workspace.dispatch.repair import Repair
from agentic_workspace.errors import Refusal
from agentic_workspace.store import journal
from tests.support import needs

SOURCE = "export function add(a, b) {\n  return a + b + 1;\n}\n"
FIXED = {"src/math.js": SOURCE.replace(" + 1", "").encode()}
EDIT = {"path": "src/math.js", "search": "a + b + 1", "replace": "a + b"}
CALL = {"action": "replace", **EDIT}


@pytest.fixture
def call(project):
    project["src/math.js"] = SOURCE
    return project.session()


@pytest.mark.parametrize(
    "arguments",
    [
        json.dumps(CALL),
        {"action": "rewrite", **EDIT},
        {"action": "splice", "start_line": 15, "end_line": 20, "content": "", **EDIT},
        {"action": "rewrite", "path": "src/math.js", "old_string": "a + b + 1", "new_string": "a + b"},
        {"action": "apply", "operations": [{"action": "patch", **EDIT}]},
        repr(CALL),
        EDIT,
        {"arguments": CALL},
        {"name": "workspace_edit", "arguments": json.dumps(CALL)},
        {"action": "replace", "params": EDIT},
        {"replace": EDIT},
        {"workspace_edit": CALL},
        {"Action": "REPLACE", "Path": "src/math.js", "oldString": "a + b + 1", "NEW_STRING": "a + b"},
        {"command": "str_replace", "path": "src/math.js", "old_str": "a + b + 1", "new_str": "a + b"},
        {"action": "apply", "operations": json.dumps([CALL])},
        {"action": "apply", "operations": repr([CALL | {"all": False}])},
        {"action": "apply", "operations": [json.dumps(CALL)]},
        {"action": "apply", "operations": {"type": "replace", **EDIT}},
        {"action": "apply", "path": "src/math.js", "operations": [{"search": "a + b + 1", "replace": "a + b"}]},
        {"action": "replace", "operations": [EDIT]},
        {"action": "replace", "operations": [CALL], "search": "", "replace": "", "path": ""},
        {"action": "apply", "operations": [CALL], "transaction_id": "null", "content": ""},
        CALL | {"all": "False", "operations": [], "content": "", "start_line": 0, "destination": None},
        CALL | {"operations": "[]", "start_line": 2, "content": "commentary", "explanation": "Why", "dry_run": "false"},
        CALL | {"old_string": "a + b + 1", "new_string": ""},
        {"action": "replace", "path": ["src/math.js"], "search": "a + b + 1", "content": "a + b"},
        {"action": "replace", "path": "src/math.js", "search": "+1", "replace": ""},
    ],
)
def test_one_meaning_lands(project, call, arguments):
    call.send("edit", arguments).ok()
    assert project["src/math.js"].replace(b" ;", b";") == FIXED["src/math.js"] and len(project.files()) == 1


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        ({}, "action is missing"),
        ("{broken", "not a JSON object"),
        ({"path": "b.js", "content": "x"}, "create, rewrite"),
        ({"path": "src/math.js", "start_line": 2}, "action is missing"),
        ({"force": True}, "action is missing"),
        (CALL | {"old_string": "return"}, "disagree"),
        (CALL | {"replace": "", "content": "a - b"}, "disagree"),
        (CALL | {"type": "create"}, "Two actions"),
        (CALL | {"operations": [CALL]}, "one or the other"),
        ({"action": "create", "arguments": CALL}, "twice"),
        (CALL | {"backup": True}, "no field backup"),
        (CALL | {"all": "some"}, "true or false"),
        (CALL | {"replace": ["a", "b"]}, "one string"),
        (CALL | {"replace": None}, "replace is missing"),
        (CALL | {"path": "src/math.js</parameter>"}, "markup"),
        (CALL | {"action": "replace<|im_end|>"}, "markup"),
        ({"action": "apply", "operations": '[{"action": "replace"'}, "valid JSON list"),
        ({"action": "apply", "operations": [{"action": "apply", "operations": [CALL]}]}, "no operation apply"),
        ({"action": "replase", **EDIT}, '"action":"replace"'),
        ({"action": "commit", "message": "Fix"}, 'workspace_vcs {"action":"commit","message":"Fix"}'),
        ({"action": "run", "command": "npm test"}, 'workspace_command {"action":"run","command":"npm test"}'),
    ],
)
def test_two_meanings_or_none_write_nothing(project, call, arguments, says):
    text = call.send("edit", arguments).refused("INVALID_INPUT").text
    assert says in text and len(text) < 700 and project.files() == {"src/math.js": SOURCE.encode()}


@pytest.mark.parametrize(
    "arguments", [CALL | {"dryRun": True}, {"action": "apply", "operations": [CALL | {"dry_run": 1}]}]
)
def test_a_dry_run_is_honoured(project, call, arguments):
    assert "+  return a + b;" in call.send("edit", arguments).ok().text
    assert project["src/math.js"] == SOURCE.encode()


@pytest.mark.parametrize("content", ["[]", "null", "", '{"a":1}', "['a']", "<tool_call>"])
def test_a_text_field_is_never_parsed(project, call, content):
    call("edit", "create", path="f.txt", content=content).ok()
    assert project["f.txt"] == content.encode()


@pytest.mark.parametrize("name", ["edit", "mcp__agentic__workspace_edit", "Workspace-Edit", "workspace_edit.replace"])
def test_a_tool_is_found_by_what_hosts_and_models_call_it(project, call, name):
    call.send(name, EDIT).ok()
    assert project.files() == FIXED


def test_another_servers_tool_name_works(call):
    assert "a + b + 1" in call.send("view_file", {"file_path": "src/math.js"}).ok().text


def test_numbers_sent_as_text_and_no_limit_spelled_as_minus_one(call):
    text = call("inspect", "read", path="src/math.js", start_line="2", end_line=-1, verbose=True).ok().text
    assert "a + b + 1" in text and "export" not in text


def test_the_journal_records_each_repair(project, call):
    call.send(
        "edit", {"action": "str_replace", "file_path": "src/math.js", "search": "+ 1", "replace": "", "all": "no"}
    )
    repairs = next(journal.newest_first(project.store)).repairs
    assert repairs == ["action str_replace is replace", "file_path is path", "all read as bool"]


@pytest.mark.parametrize(
    ("tool", "sent", "says"),
    [
        (
            "edit",
            '{"action":"splice","path":"src/math.js","start_line":15,"end_line":20,'
            '"destination":"src/math.js:15-20, src/math.js:22-25"}',
            "content is missing",
        ),
        ("edit", '{"path":"/src/math.js","content":"return a + b","action":"replace"}', "search is missing"),
        ("edit", '{"action":"commit","operations":[{"action":"commit","path":"."}]}', "workspace_vcs"),
        ("edit", '{"action":"rollback","transaction_id":"1"}', "NOT_FOUND"),
        ("inspect", '{"action":"search","query":"math.js"}', "src/math.js"),
    ],
)
def test_calls_seen_from_a_3b_model(project, call, tool, sent, says):
    assert says in call.send(tool, sent).text
    assert project.files() == {"src/math.js": SOURCE.encode()}


@needs("node")
def test_job_calls_seen_from_a_3b_model(project, call):
    project["server.js"] = "setTimeout(() => {}, 60000)\n"
    start = '{"action":"start","command":"node server.js","cwd":".","timeout_seconds":3600,"job_id":"node_server_1"}'
    job = call.send("command", start).ok().id("job")
    assert call("command", "status", job_id="node_server_1").ok().id("job") == job
    cancel = '{"action":"cancel","command":"node server.js","cwd":".","timeout_seconds":3600}'
    assert call.send("command", cancel).ok().id("job") == job


TOOLS = tools.load()
WORDS = sorted(
    {word for tool in TOOLS for action in tool.actions.values() for word in (action.name, *action.args.model_fields)}
)
NAMES = st.sampled_from([*WORDS, "action", "arguments", "type", "dry_run"])
LEAVES = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8) | NAMES
VALUES = st.recursive(
    LEAVES, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner, max_size=4), max_leaves=8
)


@settings(max_examples=500, suppress_health_check=list(HealthCheck))
@given(st.data(), st.dictionaries(NAMES, VALUES, max_size=3))
def test_any_arguments_are_read_or_refused_in_few_words(data, extra):
    tool = data.draw(st.sampled_from(TOOLS))
    action = data.draw(st.sampled_from(list(tool.actions.values())))
    own = data.draw(st.dictionaries(st.sampled_from(["action", *action.args.model_fields]), VALUES, max_size=2))
    try:
        found, args = Repair(tool, TOOLS).read({"action": action.name, **action.example, **extra, **own})
    except Refusal as refusal:
        assert len(str(refusal)) < 700 and "pydantic" not in str(refusal)
    else:
        assert isinstance(args, found.args)


def test_a_guess_at_a_tiny_file_is_shown_the_file(call):
    text = call("edit", "replace", path="src/math.js", search="zzz", replace="y").refused("NO_MATCH").text
    assert "2|  return a + b + 1;" in text
    same = call("edit", "replace", path="src/math.js", search="i", replace="i").refused("INVALID_INPUT")
    assert same.calls == [("inspect", {"action": "read", "path": "src/math.js"})]


def test_a_regex_escape_that_json_made_a_backspace_is_written_and_named(call, project):
    assert "backspace" in call("edit", "create", path="a.js", content="/\bword/").ok().text
    assert project["a.js"] == b"/\bword/"


def test_a_rewrite_that_also_has_a_search_text_has_two_meanings(call, project):
    call("inspect", "read", path="src/math.js").ok()
    call("edit", "rewrite", content="// done", **EDIT).refused("INVALID_INPUT")
    assert project["src/math.js"] == SOURCE.encode()
    call("edit", "rewrite", path="src/math.js", content="// done", search="", replace="").ok()
