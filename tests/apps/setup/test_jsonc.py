import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentic_workspace.apps.setup import jsonc

PATH = ["servers", "ours"]
ENTRY = {"command": 'C:\\é "x"', "args": ["//", "/* */"]}
GAPS = st.lists(st.sampled_from([" ", "\n", "\r\n", "\t", '// a "b, }\n', "/* {, */", "/*\n*/"]), max_size=3).map(
    "".join
)
KEYS = st.sampled_from(["servers", "ours", "a", "//", 'q"{'])
LEAVES = st.sampled_from([1, None, "x,]", "http://a/*", [], [1, "}"]])


@st.composite
def objects(draw, depth=2):
    members = []
    for key in draw(st.lists(KEYS, max_size=4)):
        nested = depth and (key == "servers" or draw(st.booleans()))
        value = draw(objects(depth - 1)) if nested else json.dumps(draw(LEAVES))
        members.append(draw(GAPS).join(["", json.dumps(key), ":", value, ""]))
    last = "," if members and draw(st.booleans()) else ""
    return "{" + ",".join(members) + last + draw(GAPS) + "}"


@given(objects())
def test_only_our_member_changes(text):
    before = jsonc.loads(text)
    others = {key: value for key, value in before.get("servers", {}).items() if key != "ours"}
    added = jsonc.put(text, PATH, ENTRY)
    assert jsonc.loads(added) == before | {"servers": others | {"ours": ENTRY}}
    assert jsonc.loads(jsonc.remove(added, PATH)) == before | {"servers": others}
    if "ours" not in before.get("servers", {}):
        remaining = iter(added)
        assert all(character in remaining for character in text)


@pytest.mark.parametrize(
    "text",
    [
        '{"servers":{"a":1}}',
        '{\n  "servers": {}\n}\n',
        '{\n\t"servers": {\n\t\t"a": 1 // mine\n\t}\n}',
        '// top\r\n{\r\n    "servers": {\r\n        "a": 1, // mine\r\n        // "b": 2,\r\n    },\r\n}\r\n',
    ],
)
def test_removing_gives_back_the_same_bytes(text):
    assert jsonc.remove(jsonc.put(text, PATH, ENTRY), PATH) == text


def test_new_lines_take_the_files_indentation_and_line_end():
    text = '{\r\n\t"servers": {\r\n\t\t"a": 1 // mine\r\n\t}\r\n}'
    expected = '{\r\n\t"servers": {\r\n\t\t"a": 1, // mine\r\n\t\t"ours": {\r\n\t\t\t"b": 2\r\n\t\t}\r\n\t}\r\n}'
    assert jsonc.put(text, PATH, {"b": 2}) == expected


@pytest.mark.parametrize("text", ["", "\n", "// nothing yet", '{"servers": null}'])
def test_an_empty_file_or_section_gets_its_objects(text):
    assert jsonc.loads(jsonc.put(text, PATH, 1)) == {"servers": {"ours": 1}}


@pytest.mark.parametrize("text", ["{", "[]", "{,}", '{"a": [1,,]}', "{} {}", "{} /* open", "{'a': 1}"])
def test_what_is_not_json_is_refused(text):
    with pytest.raises(ValueError):
        jsonc.loads(text)
