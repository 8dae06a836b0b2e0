import pytest

from agentic_workspace.files.reads import Seen
from agentic_workspace.llm import tokens


@pytest.mark.parametrize(
    ("text", "ranges", "is_whole"),
    [
        ("", (), True),
        ("a", (), False),
        ("a\nb\n", ((1, 2),), True),
        ("a\r\nb", ((1, 2),), True),
        ("a\rb\rc\r", ((1, 2),), False),
        ("a\nb\n\n", ((1, 2),), False),
        ("a\nb\n", ((2, 2),), False),
        ("a\nb\nc\n", ((1, 1), (3, 3)), False),
    ],
)
def test_a_file_is_known_whole_after_an_edit_only_if_every_line_was_seen(text, ranges, is_whole):
    assert Seen("old", ranges).edited("new", [], text).whole == is_whole


@pytest.mark.parametrize("is_cut", [False, True])
def test_a_read_that_compaction_cut_permits_no_rewrite(project, is_cut):
    project["a.py"] = content = "".join(f"v{number} = {number}\n" for number in range(100))
    call = project.session()
    text = call("inspect", "read", path="a.py").ok().text
    call.session.keep_reads_shown_in([tokens.shorten(text, 300) if is_cut else text])
    answer = call("edit", "rewrite", path="a.py", content=f"# Header\n{content}")
    assert answer.code == ("READ_REQUIRED" if is_cut else None)
