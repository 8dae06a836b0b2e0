import pytest

FILES = ["a.py", "b.PY", "src/a.js", "src/lib/a.ts", "src/lib/data.py", "tests/a.py", "app/[id].tsx"]


def listed(answer):
    return answer.ok().text.split("\n")[1:]


@pytest.mark.parametrize(
    ("fields", "names"),
    [
        ({"glob": "*.py"}, "a.py b.PY src/lib/data.py tests/a.py"),
        ({"glob": ".ts"}, "src/lib/a.ts"),
        ({"glob": "src/*"}, "src/a.js"),
        ({"glob": "./src/**/*.{js,ts}"}, "src/a.js src/lib/a.ts"),
        ({"glob": "src\\lib\\*.py"}, "src/lib/data.py"),
        ({"glob": "*.py, !tests, !b.*"}, "a.py src/lib/data.py"),
        ({"glob": "tests"}, "tests/a.py"),
        ({"glob": "**.js"}, "src/a.js"),
        ({"glob": "lib/*.ts", "path": "src"}, "src/lib/a.ts"),
        ({"glob": "app/[id].tsx"}, "app/[id].tsx"),
        ({"query": "a.py"}, "a.py tests/a.py src/lib/data.py"),
        ({"query": "lib"}, "src/lib/"),
        ({"query": "lib data"}, "src/lib/data.py"),
        ({"query": "d*.py"}, "src/lib/data.py"),
        ({"path": "data.py"}, "src/lib/data.py"),
    ],
)
def test_find(project, fields, names):
    for name in [*FILES, "node_modules/a.py"]:
        project[name] = ""
    assert listed(project.session()("inspect", "find", **fields)) == names.split()


def test_a_glob_with_too_many_choices_is_refused(project):
    project.session()("inspect", "find", glob="{a,b}" * 30).refused("TOO_LARGE")


@pytest.mark.parametrize("action", ["list", "find"])
def test_a_long_listing_is_paged(project, action):
    for name in (names := [f"{'n' * 40}{number:03}.py" for number in range(300)]):
        project[name] = ""
    call = project.session()
    answers = [call("inspect", action)]
    while answers[-1].calls:
        answers.append(call.send(*answers[-1].calls[0]))
    assert [line for each in answers for line in listed(each) if line.endswith(".py")] == names
    assert max(len(each.text) for each in answers) < 6000 and ".agentic" not in project


def test_list_names_secrets_but_not_what_is_ignored(project):
    project[".gitignore"] = "*.log"
    project[".env"] = project["a.log"] = project["src/a.py"] = project["node_modules/a"] = ""
    call = project.session()
    assert listed(call("inspect", "list")) == ["src/", ".env", ".gitignore"]
    assert call("inspect", "list", path="src/a.py").calls[0][1]["action"] == "read"
    call("inspect", "list", path="nowhere").refused("NOT_FOUND")


def test_the_overview_of_a_small_project(project):
    project["src/calc.py"] = project["tests/test_calc.py"] = ""
    project["CLAUDE.md"], project[".git/HEAD"] = "Use tabs.\n", "ref: refs/heads/topic\n"
    text = project.session("plan")("inspect", "overview").ok().text
    for part in (
        str(project.root),
        "accepted",
        "Python",
        "Test with: ",
        "topic",
        "src/: calc.py",
        "CLAUDE.md:\nUse tabs.",
    ):
        assert part in text
    assert ".agentic" not in project and "accepted" not in project.session()("inspect", "overview").text


@pytest.mark.parametrize("most", [14_000, 1000])
def test_the_overview_stays_small(project, most):
    for number in range(400):
        project[f"{'long' * 20}{number % 90}/{'name' * 20}{number}.py"] = ""
    project["AGENTS.md"], project["CLAUDE.md"] = "Always use tabs.\n" + "More.\n" * 9000, "Not this."
    call = project.session(max_result_chars=most)
    call("notes", "append", content="Needs Node 22. " + "x" * 9000).ok()
    answer = call("inspect", "overview").ok()
    assert len(answer.text) <= min(2500, most) and "artifacts" not in answer.envelope
    assert "Always use tabs." in answer.text and "Node 22" in answer.text and "Not this" not in answer.text
    assert [tool for tool, _ in answer.calls] == ["inspect", "notes"]


def test_a_secret_guide_is_not_shown(project):
    project["AGENTS.md"] = "hunter2"
    assert "hunter2" not in project.session(secret_patterns="AGENTS.md")("inspect", "overview").ok().text
