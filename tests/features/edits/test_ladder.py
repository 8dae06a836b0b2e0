import pytest

CLASS = "class A:\n    def f(self):\n        if x:\n            a = 1\n        return a + 1\n"
GO = "func f() {\n\tif x {\n\t\ta()\n\t}\n}\n"


@pytest.mark.parametrize(
    "before, search, replace, after, rung",
    [
        ("a\r\nb\r\n", "a\nb", "a\nx\nb", "a\r\nx\r\nb\r\n", "line ends"),
        ("a\nb\n", "a\r\nb", "a\r\nx", "a\nx\n", "line ends"),
        ("a\rb\r", "a\nb", "a\nx\nb", "a\rx\rb\r", "line ends"),
        ("a  \nb\n", "a\nb", "a\nc", "a  \nc\n", "trailing spaces"),
        ("a\nb\nc\n", "b \n", "", "a\nc\n", "trailing spaces"),
        ("a\r\n  b\r\nc\r\n", "\n\tb", "", "a\r\nc\r\n", "indentation"),
        (
            CLASS,
            "if x:\n    a = 1",
            "if x:\n    if y:\n        a = 1",
            CLASS.replace("a = 1", "if y:\n                a = 1"),
            "indentation",
        ),
        (
            CLASS,
            "if x:\n  a = 1",
            "if x:\n  if y:\n    a = 1",
            CLASS.replace("a = 1", "if y:\n                a = 1"),
            "indentation",
        ),
        (
            CLASS,
            "\t\tif x:\n\t\t\ta = 1\n",
            "\t\ta = 2\n",
            CLASS.replace("if x:\n            a = 1", "a = 2"),
            "indentation",
        ),
        (CLASS, "    a = 1", "    a = 1\n    b = 2", CLASS.replace("a = 1", "a = 1\n            b = 2"), "indentation"),
        (CLASS, "a=1", "a = 1\nb = 2", CLASS.replace("a = 1", "a = 1\n            b = 2"), "spacing"),
        (
            CLASS,
            "if x :\n            a = 1",
            "if y:\n            a = 1\n        b = 2",
            CLASS.replace("x:", "y:").replace("= 1", "= 1\n        b = 2"),
            "spacing",
        ),
        (
            GO,
            "    if x {\n        a()",
            "    if x {\n        b()\n        a()",
            GO.replace("a()", "b()\n\t\ta()"),
            "indentation",
        ),
        (
            GO,
            "        a()",
            "        if y {\n            a()\n        }",
            GO.replace("a()", "if y {\n\t\t\ta()\n\t\t}"),
            "indentation",
        ),
        ("a\n\n\nb\n", "a\nb", "a\nc", "a\nc\n", "blank lines"),
        ("return a + b + 1;\nx + 10\n", "+1;", ";", "return a + b ;\nx + 10\n", "spacing"),
        (
            "# it’s “so” – yes\nx\n",
            '# it\'s "so" - yes\nx',
            '# it\'s "so" - yes\ny',
            "# it’s “so” – yes\ny\n",
            "typographic marks",
        ),
        ("say('a')\n", "say(‘a’)", "say('b')", "say('b')\n", "typographic marks"),
        ('say("a")\nb\n', 'say(\\"a\\")\\nb', 'say("\\n")', 'say("\\n")\n', "escapes"),
        (
            CLASS,
            "4|            a = 1",
            "4|            a = 2\n5|            b = 3",
            CLASS.replace("a = 1", "a = 2\n            b = 3"),
            "line numbers",
        ),
        ("a\nb\n", "     1\ta\n     2\tb", "a\nc", "a\nc\n", "line numbers"),
    ],
)
def test_each_rung(project, call, before, search, replace, after, rung):
    project["f.py"] = before
    answer = call("edit", "replace", path="f.py", search=search, replace=replace).ok()
    assert project["f.py"].decode() == after
    assert f"ignoring {rung}" in answer.text


@pytest.mark.parametrize(
    "before, search, code",
    [
        ("aaa\n", "aa", "AMBIGUOUS_MATCH"),
        ("x = 1\nx =  1\n", "x=1", "AMBIGUOUS_MATCH"),
        ("max = 10\n", "x=1", "NO_MATCH"),
        ("not able\n", "notable", "NO_MATCH"),
        ("self.x = 1\n", "    x = 1", "NO_MATCH"),
        ("x = 1 + y\n", "x=1\n", "NO_MATCH"),
        ("if a:\n    b\n    c\n", "if a:\n    b\nc", "NO_MATCH"),
        ("total = a + b\n", "total = a - b", "NO_MATCH"),
        ("a\n", "", "INVALID_INPUT"),
        ("a\n", "\t", "NO_MATCH"),
    ],
)
def test_what_is_unclear_is_refused(project, call, before, search, code):
    project["f.py"] = before
    call("edit", "replace", path="f.py", search=search, replace="new\n  text\n\tand\nmore").refused(code)
    assert project["f.py"].decode() == before


def test_the_strictest_rung_with_a_match_decides(project, call):
    project["f.py"] = "x=1\nx = 1\n"
    call("edit", "replace", path="f.py", search="x = 1", replace="y").ok()
    assert project["f.py"] == b"x=1\ny\n"


def test_all_refits_each_place(project, call):
    project["f.py"] = "if a:\n    f( x )\n    if b:\n        f(x )\n"
    assert "Replaced 2" in call("edit", "replace", path="f.py", search="f(x)", replace="g()\nh()", all=True).ok().text
    assert project["f.py"] == b"if a:\n    g()\n    h()\n    if b:\n        g()\n        h()\n"


def test_a_miss_shows_the_nearest_lines_even_in_a_long_file(project, call):
    project["f.py"] = "".join(f"def f{n}(a):\n    return a * {n}\n" for n in range(3000))
    text = (
        call("edit", "replace", path="f.py", search="def f1234(b):\n    return b * 1234", replace="")
        .refused("NO_MATCH")
        .text
    )
    assert "2469|def f1234(a):\n2470|    return a * 1234\n" in text


def test_an_edit_that_was_already_made_says_so(project, call):
    project["f.py"] = "x = a + b\n"
    assert (
        "already made" in call("edit", "replace", path="f.py", search="a - b", replace="a + b").refused("NO_MATCH").text
    )
    assert (
        "already made" in call("edit", "replace", path="f.py", search="a+b", replace="a + b").refused("NO_MATCH").text
    )


def test_calls_seen_from_a_small_model(project, call):
    project["src/math.js"] = "function add(a, b) {\n  return a + b + 1\n}\n"
    spliced = {"start_line": 15, "end_line": 20, "destination": "src/math.js:15-20, src/math.js:22-25"}
    call("edit", "splice", path="src/math.js", **spliced).refused("INVALID_INPUT")
    call("edit", "replace", path="/src/math.js", content="return a + b").refused("INVALID_INPUT")
    call("edit", "commit", operations=[{"action": "commit", "path": "."}]).refused("INVALID_INPUT")
    id = call("edit", "replace", path="src/math.js", search="+1", replace="").ok().id("tx")
    assert id in call("edit", "rollback", transaction_id="1").refused("NOT_FOUND").text
    assert project["src/math.js"] == b"function add(a, b) {\n  return a + b \n}\n"


@pytest.mark.parametrize(
    "line",
    [
        "# ... existing code ...",
        "    // ... rest of the file unchanged",
        "/* rest of the function remains the same */",
        "<!-- ... other content ... -->",
        "# existing code here",
        "... rest of code ...",
        'More: workspace_inspect {"action":"read","path":"f.py","start_line":201}',
        "f.py, lines 1-200 of 431:",
        "[1,234 characters left out to fit the context]",
    ],
)
def test_stand_ins_and_paging_notes_are_refused(project, call, line):
    project["f.py"] = "x = 1\n"
    call("edit", "replace", path="f.py", search="x = 1", replace=f"x = 2\n{line}").refused("INVALID_INPUT")
    project["f.py"] = f"x = 1\n{line}\n"
    call("edit", "replace", path="f.py", search=f"x = 1\n{line}", replace=f"x = 2\n{line}").ok()


@pytest.mark.parametrize(
    "name, content",
    [
        ("f.py", "def f():\n    ...\n# ...\n# Other methods\n# The rest of the code needs a lock.\n# wait for it...\n"),
        ("f.py", "if a:\n    # unchanged\n    pass\n"),
        ("f.md", "1. One\n2. Two\n\n    // ... existing code ...\n"),
        ("f.psv", "1|Ada\n2|Grace\n"),
        ("f.txt", "1: one\n2: two\n"),
        ("f.yaml", "1: one\n2: two\n"),
    ],
)
def test_honest_text_is_written_as_sent(project, call, name, content):
    call("edit", "create", path=name, content=content).ok()
    assert project[name].decode() == content


@pytest.mark.parametrize("name", ["f.py", "f.txt"])
def test_a_read_pasted_back_loses_its_numbers(project, call, name):
    project[name] = "a = 1\n\nb = 2\n"
    shown = call("inspect", "read", path=name).ok().text.partition("\n")[2]
    call("edit", "rewrite", path=name, content=shown.replace("b = 2", "b = 3") + "\n").ok()
    call("edit", "splice", path=name, start_line=1, end_line=1, content="1|a = 5").ok()
    assert project[name] == b"a = 5\n\nb = 3\n"
