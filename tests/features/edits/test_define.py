import pytest

CART = """import os


class Cart:
    limit = 3

    @property
    def total(self):
        return 1

    def size(self):
        return 1


def size():
    return 0
"""


@pytest.mark.parametrize(
    ("content", "old", "new"),
    [
        ("def total(self):\n    return 2", "total(self):\n        return 1", "total(self):\n        return 2"),
        ("    def size(self):\n        return 2\n", "size(self):\n        return 1", "size(self):\n        return 2"),
        ("def size():\n    return 2\n\nprint(size())", "return 0", "return 2"),
        (
            "class Cart:\n    def size(self):\n        return 2",
            "size(self):\n        return 1",
            "size(self):\n        return 2",
        ),
        (
            "def empty(self):\n    return 2",
            "\n\ndef size()",
            "\n    def empty(self):\n        return 2\n\n\ndef size()",
        ),
        ("def other():\n    pass", "return 0\n", "return 0\n\n\ndef other():\n    pass\n"),
    ],
)
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_definition_lands_in_its_place(project, content, old, new, end):
    project["cart.py"] = CART.replace("\n", end)
    project.session()("edit", "define", path="cart.py", content=content).ok()
    assert project["cart.py"].decode() == CART.replace(old, new).replace("\n", end)


def test_its_imports_come_along(project):
    project["cart.py"] = CART
    content = "import re\nfrom cart import Cart\n\ndef size():\n    return re.I or Cart"
    project.session()("edit", "define", path="cart.py", content=content).ok()
    assert project["cart.py"].decode() == CART.replace("os\n", "os\nimport re\n").replace("n 0", "n re.I or Cart")


@pytest.mark.parametrize(
    ("name", "text", "content"),
    [
        ("a.js", "class A {\n  f() {\n    return 1;\n  }\n}\n", "f() {\n  return 2;\n}"),
        ("a.ts", "export const f = (): number => {\n  return 1;\n};\n", "const f = (): number => {\n  return 2;\n};"),
        ("a.go", "package a\n\nfunc F() int {\n\treturn 1\n}\n", "package a\nfunc F() int {\n    return 2\n}"),
        ("a.rs", "impl A {\n    pub fn f(&self) -> u8 {\n        1\n    }\n}\n", "fn f(&self) -> u8 {\n    2\n}"),
        ("A.java", "class A {\n  int f() {\n    return 1;\n  }\n}\n", "int f() {\n  return 2;\n}"),
        ("a.c", "int f(void) {\n  return 1;\n}\n", "int f(void) {\n  return 2;\n}"),
    ],
)
def test_other_languages(project, name, text, content):
    project[name] = text
    project.session()("edit", "define", path=name, content=content).ok()
    assert project[name].decode() == text.replace("1", "2")


@pytest.mark.parametrize(
    ("name", "content", "code"),
    [
        ("a.py", "return 2", "INVALID_INPUT"),
        ("a.py", "def f(self): 2", "AMBIGUOUS_MATCH"),
        ("a.txt", "x", "UNSUPPORTED"),
    ],
)
def test_what_is_unclear_is_refused(project, name, content, code):
    project[name] = text = "class A:\n    def f(self): 1\n\n\nclass B:\n    def f(self): 1\n"
    project.session()("edit", "define", path=name, content=content).refused(code)
    assert project[name].decode() == text


def test_the_receipt_says_what_was_not_written(project):
    project["cart.py"] = CART
    reply = project.session()("edit", "define", path="cart.py", content="def size():\n    return 2\n\nprint(size())")
    assert "print(size())" in reply.text


@pytest.mark.parametrize(
    ("name", "content", "written"),
    [("a.css", "```css\na {}\n```\n", b"a {}\n"), ("a.md", "```sh\nls\n```\n", b"```sh\nls\n```\n")],
)
def test_a_fence_around_a_whole_file_is_not_written(project, name, content, written):
    project.session()("edit", "create", path=name, content=content).ok()
    assert project[name] == written
