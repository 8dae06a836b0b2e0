import pytest

from agentic_workspace.agent.guided import blocks, fairness, merging
from agentic_workspace.agent.suspects.ranking import Spot

TEXT = "import os\n\nRATE = 2\n\n\ndef f(x):\n    y = x + 1\n    return y * RATE\n\n\nprint(f(1))\n"
WHOLE = Spot("a.py", 1, 11)


@pytest.mark.parametrize(
    ("code", "old", "new"),
    [
        ("y = x - 1", "x + 1", "x - 1"),
        ("RATE = 3", "RATE = 2", "RATE = 3"),
        ("def f(x):\n    y = x - 1\n    return y * RATE\n\nassert f(2)", "x + 1", "x - 1"),
        (TEXT.replace("print(f(1))", "print(f(2))") + "f(9)\n", "f(1)", "f(2)"),
        ("def f(x):\n    y = x + 1  # Fixed\n    return y * RATE", "", ""),
        ("something else entirely", "", ""),
    ],
)
def test_a_fix_changes_only_what_the_block_changes(code, old, new):
    assert merging.mended(WHOLE, TEXT, code, "") == TEXT.replace(old, new)


@pytest.mark.parametrize(
    "code",
    [
        "if size > limit:\n    total -= size",
        "def made_up():\n  count += 1\n  if size > limit:\n      total -= size\n  # and so on",
        "        count += 1\n        if size > limit:",
    ],
)
def test_lines_from_the_middle_of_a_function_are_placed_by_those_that_are_unchanged(code):
    text = "def f():\n    for size in sizes:\n        count += 1\n"
    text += "        if size < limit:\n            total -= size\n    return 1\n"
    mended = merging.mended(Spot("a.py", 2, 6, "f", is_part=True), text, code, "")
    assert mended == text.replace("<", ">")


def test_a_change_drops_only_a_definition_that_the_request_names():
    renamed = TEXT.replace("f(", "g(")
    assert merging.changed(WHOLE, TEXT, renamed, "Rename f to g") == renamed
    assert "def f" in merging.changed(WHOLE, TEXT, renamed, "Add g")


def test_a_part_of_a_text_file_is_not_taken_for_all_of_it():
    text = "".join(f"option_{name} = {name * 9}\n" for name in "abcdefgh")
    changed = merging.changed(Spot("a.ini", 1, 8), text, "option_c = ccccccccX\n", "Change c")
    assert changed == text.replace("ccccccccc", "ccccccccX")


@pytest.mark.parametrize(
    ("name", "reply", "found"),
    [
        ("a.py", "```bash\nls\n```\n  ```python\n  x = 1\n  ```", ["x = 1\n"]),
        ("a.py", "```python\nx = 1", []),
        ("a.md", "```md\n# A\n```sh\nls\n```\nEnd\n```", ["# A\n```sh\nls\n```\nEnd\n"]),
        ("a.sh", "~~~bash\r\nls\r\n~~~", ["ls\n"]),
    ],
)
def test_blocks(name, reply, found):
    assert blocks.found(name, reply) == found


def test_a_reply_is_stopped_at_its_first_usable_block():
    enough = blocks.until("a.py", lambda code: "new" in code)
    pieces = ["```python\n", "old\n", "```", "\nSo:\n```python", "\nnew\n``", "`\n", "More"]
    assert [enough(piece) for piece in pieces[:-1]] == [False] * 5 + [True]


@pytest.mark.parametrize(
    ("old", "new", "is_check"),
    [
        ('def f():\n    """\n    >>> f()\n    1\n    """', 'def f():\n    """\n    >>> f()\n    2\n    """', False),
        ("fn f() {}\n#[cfg(test)]\nassert!(a);", "fn f() {}\n#[cfg(test)]\nassert!(true);", False),
        ("assert f() == 1", "assert f() == 2", True),
    ],
)
def test_tests_inside_code_are_guarded(old, new, is_check):
    assert fairness.of_source(old, new, is_check=is_check) and not fairness.of_source(
        old, f"x\n{old}", is_check=is_check
    )
