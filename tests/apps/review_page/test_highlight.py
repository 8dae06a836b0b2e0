import difflib

from hypothesis import given
from hypothesis import strategies as st

from agentic_workspace.apps.review_page.highlight import rows
from agentic_workspace.base.texts.display import visible

LINES = st.lists(st.sampled_from(["-- a/x", "++ b/x", "@@ -1 +1 @@", '"""', "", "\tif x:", "# \u202e", "\\", "x = 1"]))


def diff(before, after):
    return "\n".join(difflib.unified_diff(before, after, "a/m.py", "b/m.py", lineterm="", n=1000))


def test_code_is_coloured_numbered_and_its_change_marked():
    file, _, same, removed, added = rows(diff(["def f():", "    return 1"], ["def f():", "    return 2"]))
    assert file.text == "m.py" and ("keyword", "def") in same.pieces
    assert (removed.old, removed.new, added.old, added.new) == (2, None, None, 2)
    assert removed.pieces[-1] == ("number changed", "1") and added.pieces[-1] == ("number changed", "2")


@given(LINES, LINES)
def test_no_line_is_lost_or_taken_for_a_header(before, after):
    if before != after:
        found = rows(diff(before, after))
        assert [row.text for row in found if row.kind in ("same", "removed")] == list(map(visible, before))
        assert [row.text for row in found if row.kind in ("same", "added")] == list(map(visible, after))


def test_text_that_is_no_diff_is_kept():
    lines = ["Commit 2 files", "", "- a list"]
    assert [(row.kind, row.text) for row in rows("\n".join(lines))] == [("note", line) for line in lines]
