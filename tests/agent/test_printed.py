import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentic_workspace.agent import printed

LISTING = [
    {"name": f"workspace_{name}", "inputSchema": {"properties": {"action": {"enum": actions}}}}
    for name, actions in (("inspect", ["read", "list"]), ("edit", ["create", "list"]))
]
READ = {"action": "read", "path": "a.py"}
ARGS = json.dumps(READ)
CALL = json.dumps({"name": "workspace_inspect", "arguments": READ})


@pytest.mark.parametrize(
    "form",
    [
        f"<tool_call>\n{CALL}\n</tool_call>",
        f"</tool_call>\n{CALL}\n</tool_call>",
        f"<tool_call>{CALL}",
        f"<tool_call>{CALL}}}</tool_call>\n<tool_response>made up</tool_response>",
        f"```json\n{CALL}\n```",
        CALL,
        f"[{CALL}]",
        f"[TOOL_CALLS] [{CALL}]",
        f"[TOOL_CALLS]workspace_inspect[ARGS]{ARGS}",
        f"[TOOL_REQUEST]{CALL}[END_TOOL_REQUEST]",
        f'<|python_tag|>{{"name": "workspace_inspect", "parameters": {ARGS}}}',
        f"<|channel|>commentary to=functions.workspace_inspect <|constrain|>json<|message|>{ARGS}<|call|>",
        f"<function=workspace_inspect>{ARGS}</function>",
        "<tool_call>\n<function=workspace_inspect>\n<parameter=action>\nread\n</parameter>\n"
        "<parameter=path>\na.py\n</parameter>\n</function>\n</tool_call>",
        '<invoke name="workspace_inspect"><parameter name="action">read</parameter>'
        '<parameter name="path">a.py</parameter></invoke>',
        "<tool_call>workspace_inspect\n<arg_key>action</arg_key><arg_value>read</arg_value>"
        "<arg_key>path</arg_key><arg_value>a.py</arg_value></tool_call>",
        json.dumps({"type": "function", "function": {"name": "workspace_inspect", "arguments": ARGS}}),
        json.dumps({"tool": "workspace_inspect", **READ}),
        str({"name": "workspace_inspect", "arguments": READ}),
        CALL[:-1] + ",}",
        f"workspace_inspect {ARGS}",
        f"Call: workspace_inspect {ARGS}",
        '```python\nworkspace_inspect(action="read", path="a.py")\n```',
        "[workspace_inspect('read', path='a.py')]",
        ARGS,
        f"<tools> {CALL} </tools>",
        '<|python_start|>[workspace_inspect(action="read", path="a.py")]<|python_end|>',
        '<|tool_call>call:workspace_inspect{action:<|"|>read<|"|>,path:<|"|>a.py<|"|>}<tool_call|>',
        "<start_function_call>call:workspace_inspect{action:<escape>read<escape>,path:<escape>a.py<escape>}",
        f"<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>workspace_inspect<｜tool▁sep｜>{ARGS}<｜tool▁call▁end｜>",
        f"<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>workspace_inspect\n```json\n{ARGS}\n```",
        '<｜DSML｜tool_calls>\n<｜DSML｜invoke name="workspace_inspect">\n'
        '<｜DSML｜parameter name="action" string="true">read</｜DSML｜parameter>\n'
        '<｜DSML｜parameter name="path" string="true">a.py</｜DSML｜parameter>\n</｜DSML｜invoke>',
        "<|tool_calls_section_begin|><|tool_call_begin|>functions.workspace_inspect:0"
        f"<|tool_call_argument_begin|>{ARGS}<|tool_call_end|>",
        f"[TOOL_CALLS]workspace_inspect[CALL_ID]a1b2c3d4e[ARGS]{ARGS}",
    ],
)
def test_each_common_form(form):
    for words in ("", "I am looking."):
        found = printed.find(f"{words}\n{form}", LISTING)
        assert [(call.name, call.parsed()) for call in found.calls] == [("workspace_inspect", READ)]
        assert found.text == words and not found.broken


@pytest.mark.parametrize("text", [f"```json\n{CALL}\n```", f"Zum Beispiel:\n{CALL}", f"{CALL}\nwould do it."])
def test_a_call_without_markup_in_a_fence_or_among_words_is_only_quoted(text):
    assert printed.find(text, LISTING).quoted
    assert not printed.find(CALL, LISTING).quoted and not printed.find(f"So:<tool_call>{CALL}", LISTING).quoted


def test_several_calls_keep_their_order():
    other = CALL.replace("a.py", "b.py")
    for text in (f"<tool_call>{CALL}</tool_call><tool_call>{other}</tool_call>", f"[{CALL}, {other}]"):
        assert [call.parsed()["path"] for call in printed.find(text, LISTING).calls] == ["a.py", "b.py"]


@pytest.mark.parametrize(
    "text",
    [
        f"You could send workspace_inspect {ARGS} to see it.",
        'The package file is:\n```json\n{"name": "app", "arguments": {}}\n```',
        'It returns\n{"action": "list"}',
        "workspace_inspect is the tool for reading.",
        "Templates wrap a call in <tool_call> tags.",
        "It writes <tool_call> tags when it wants workspace_edit.",
        "They look like this:\n```\n<tool_call>…</tool_call>\n```",
        'def f():\n    print({"a": 1})',
    ],
)
def test_talk_about_calls_runs_nothing(text):
    assert printed.find(text, LISTING) == printed.Printed((), text)


@pytest.mark.parametrize(
    "text",
    [
        f"<tool_call>{CALL[:-12]}",
        CALL[:-12],
        "<function=workspace_edit>\n<parameter=content>\nhalf",
        '<|tool_call>call:workspace_edit{content:<|"|>half}',
        "<function=workspace_edit>\n<parameter=content>\na\n<parameter=path>\nb\n</parameter>\n</function>",
        "<function=workspace_edit>\n<parameter=content>\na\n</function>\n</tool_call>\n<tool_call>\n"
        "<function=workspace_inspect>\n<parameter=action>\nlist\n</parameter>\n</function>",
        "<tool_call>read the file</tool_call>",
        "<|begin_of_action|>workspace_inspect: read a.py<|end_of_action|>",
        '<use_tool name="workspace_inspect" path="a.py"/>',
        "<workspace_inspect>\n<path>a.py</path>\n</workspace_inspect>",
    ],
)
def test_half_a_call_or_one_in_an_unknown_form_is_broken(text):
    assert printed.find(text, LISTING) == printed.Printed((), text, broken=True)


@given(st.lists(st.sampled_from([CALL, "\n", "</tool_call>", '"', "\\", "}", "é", " "])).map("".join))
def test_content_is_never_read_as_further_calls(content):
    arguments = {"action": "create", "content": content}
    found = printed.find(f"<tool_call>{json.dumps({'name': 'workspace_edit', 'arguments': arguments})}", LISTING)
    assert [call.parsed() for call in found.calls] == [arguments]


@pytest.mark.parametrize("piece", ['{"a":', "{'", "workspace_edit(", "<function=x><parameter=y>", "a", "x: "])
def test_a_runaway_reply_runs_nothing(piece):
    assert not printed.find(piece * 4000, LISTING).calls


@given(st.text().filter(lambda text: '<|"|>' not in text))
def test_gemmas_strings_are_taken_as_they_are(text):
    form = f'<|tool_call>call:workspace_edit{{all:true,list:[{{a:<|"|>{text}<|"|>}},-1.5]}}<tool_call|>'
    assert printed.find(form, LISTING).calls[0].parsed() == {"all": True, "list": [{"a": text}, -1.5]}
