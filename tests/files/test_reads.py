import pytest

from agentic_workspace.files.reads import Seen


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
