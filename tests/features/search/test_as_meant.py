"""Searches that are written for grep, or that name a folder which is usually left out."""

import pytest


@pytest.mark.parametrize(
    "fields", [{"query": r"quince(\|medlar"}, {"query": r"quince\|medlar", "regex": True}, {"query": "quince|medlar"}]
)
def test_a_query_that_matches_nothing_as_text_is_tried_as_grep_would_read_it(project, fields):
    project["a.py"] = "quince()\nmedlar = 1\npear = 2\n"
    assert project.session()("inspect", "search", **fields).ok().data["matches"] == 2


def test_text_that_is_there_is_not_taken_for_a_regex(project):
    project["a.py"] = "x = quince|medlar\nmedlar = 1\n"
    assert project.session()("inspect", "search", query="quince|medlar").ok().data["matches"] == 1


@pytest.mark.parametrize("folder", [".venv", "py312"])
def test_a_virtualenv_is_searched_only_by_name(project, folder):
    project[f"{folder}/.gitignore"] = "*\n"
    project[f"{folder}/lib/site-packages/fruit.py"] = "class Quince: ...\n"
    call = project.session()
    assert call("inspect", "search", query="Quince").ok().data["matches"] == 0
    assert call("inspect", "search", query="Quince", path=folder).ok().data["matches"] == 1
    assert "fruit.py" in call("inspect", "find", glob="*.py", path=folder).ok().text
