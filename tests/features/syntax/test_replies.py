import pytest

from agentic_workspace.features.syntax import replies

README = "# Kiln\n\n```\npip install kiln\n```\n\n## Use\n\n```sh\nkiln fire\n```\n\nMind the heat.\n"
FORM = 'FORM = """Like this:\n```\nyes\n```\n"""\n'
REPLACEMENT = "<<<<<<< SEARCH\na\n=======\nb\n>>>>>>> REPLACE\n"


@pytest.mark.parametrize(
    ("name", "reply", "found"),
    [
        ("a.py", "```bash\nls\n```\n  ```python\n  x = 1\n  ```", ["x = 1\n"]),
        ("a.py", "```python\nx = 1", []),
        ("a.py", "````python\nx = 1\n```\n", ["x = 1\n"]),
        ("a.py", "Here it is: ```python\nx = 1```", ["x = 1\n"]),
        ("a.py", "```markdown\n```python\nx = 1\n```\n```", ["x = 1\n"]),
        ("a.py", f"```python\n{FORM}```\n", [FORM]),
        ("a.py", "```\npip install x\n```\n```\nx = 1\n```\nOutput:\n```\n1\n```", ["x = 1\n"]),
        ("a.py", "```python\nimport re\n```\nThen:\n```python\nx = re.I\n```", ["import re\n\nx = re.I\n"]),
        ("a.py", "```python\n# b.py\ny = 2\n# a.py\nx = 1\n```", ["x = 1\n"]),
        ("a.py", "```python\nx = 1\n# b.py\ny = 2", ["x = 1\n"]),
        ("a.py", "In `b.py`, put:\n```python\ny = 2\n```\n```python title=a.py\nx = 1\n```", ["x = 1\n"]),
        ("a.py", f"Change it:\n{REPLACEMENT}", [REPLACEMENT]),
        ("a.py", f"```\n{REPLACEMENT}```\nAnd:\n```\n{REPLACEMENT}```", [REPLACEMENT * 2]),
        ("a.css", "**index.html**\n```html\n<p>\n```\n\n**a.css**\n```css\na.css\np {}\n```", ["p {}\n"]),
        ("a.md", f"Here.\n```markdown\n{README}```\n\nThen run:\n```\nls\n```", [README]),
        ("a.md", README, [README]),
        ("a.sh", "~~~bash\r\nls\r\n~~~", ["ls\n"]),
        ("a.sh", "```bash\nchmod +x a.sh\n```\n```bash\nPORT=90\n```", ["PORT=90\n"]),
        ("a.txt", "```python\nopen('a.txt', 'w')\n```", []),
        (".gitignore", "```\nb.py\n```", ["b.py\n"]),
    ],
)
def test_the_blocks_for_a_file(name, reply, found):
    assert replies.found(name, reply, ["b.py"]) == found


def test_a_reply_is_stopped_at_its_first_usable_block():
    enough = replies.until("a.py", lambda code: "new" in code)
    pieces = ["```python\n", "old\n", "```", "\nSo:\n```python", "\nnew\n``", "`\n"]
    assert [enough(piece) for piece in pieces] == [False] * 5 + [True]


def test_a_reply_is_not_stopped_at_a_fence_in_a_string():
    enough = replies.until("a.py", bool)
    assert [enough(line) for line in f"```python\n{FORM}```\n".splitlines(keepends=True)] == [False] * 6 + [True]


def test_commands_come_without_prompts_and_output():
    reply = "```console\n$ git status\nclean\n```\n```python\nx = 1\n```\n```\nls\n```"
    assert replies.commands(reply) == ["git status", "ls"]
