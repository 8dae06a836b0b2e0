import pytest


@pytest.fixture
def call(project):
    project["src/a.py"] = b"old = 1\r\nold += 1\r\n"
    project["src/deep/b.py"] = "print(old)\n"
    project["src/c.py"] = "OLD = 1\n"
    project["src/d.txt"] = "old\n"
    project[".env"] = "old\n"
    return project.session()


def test_every_exact_match_in_the_glob_lands_as_one_transaction(call, project):
    before = project.files()
    call("edit", "replace", glob="*.py,.env", search="old", replace="new", all=True).ok()
    changed = {"src/a.py": b"new = 1\r\nnew += 1\r\n", "src/deep/b.py": b"print(new)\n"}
    assert project.files() == before | changed
    call("edit", "rollback").ok()
    assert project.files() == before


def test_a_path_narrows_the_glob(call, project):
    call("edit", "replace", path="src/deep", glob="*.py", search="old", replace="new").ok()
    assert project["src/deep/b.py"] == b"print(new)\n" and b"old" in project["src/a.py"]


def test_several_files_need_all_and_none_is_refused(call):
    assert "src/a.py" in call("edit", "replace", glob="*.py", search="old", replace="n").refused("AMBIGUOUS_MATCH").text
    call("edit", "replace", glob="*.py", search="absent", replace="n", all=True).refused("NO_MATCH")
    assert "path is missing" in call("edit", "replace", search="old", replace="n").refused("INVALID_INPUT").text
