import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from agentic_workspace.base.settings import home
from agentic_workspace.base.texts import ranking
from agentic_workspace.features.search import index, semantic
from agentic_workspace.features.search.request import Request
from agentic_workspace.files.workspace import Workspace
from tests.support import eventually

RETRY = "import time\n\n\ndef retryWithBackoff(attempt):\n    return 2 ** attempt\n"


def paths(call, query, **fields):
    return call("inspect", "semantic_search", query=query, **fields).ok().data["paths"]


@pytest.mark.parametrize(
    "family",
    [
        "retry retried retries retrying",
        "parse parser parsing parsed",
        "validate validation validator",
        "cache cached caching caches",
        "serialize serializer serialization",
        "log logs logging logger",
        "URL URLs url",
        "café cafe",
        "class classes",
        "compress compression",
    ],
)
def test_the_forms_of_a_word_share_a_term(family):
    assert len(set(ranking.terms(family))) == 1


def test_identifiers_are_split_and_passages_ranked():
    assert ranking.terms("HTTPServer get_user2Name") == ranking.terms("http server get user name")
    assert (
        ranking.rank("where is the 数据库 retried", ["none of it", "retry later", "重试数据库连接 retries"])[0][0] == 2
    )
    assert ranking.rank("retry", []) == ranking.rank("the", ["the"]) == []


def test_definitions_paths_and_source_weigh_more(project):
    for number in range(9):
        project[f"other{number}.py"] = "def paint():\n    pass\n"
    project["net/client.py"] = project["tests/test_client.py"] = project["docs/client.md"] = RETRY
    project["app.py"] = "import time\n\n\ndef paint(attempt):\n    return retryWithBackoff(attempt)\n"
    project["billing/invoice.py"] = "x = 1\n"
    call = project.session()
    assert (
        "first:\nnet/client.py\n4|def retryWithBackoff"
        in call("inspect", "semantic_search", query="what is retried").text
    )
    assert paths(call, "tests for retrying")[0] == "tests/test_client.py"
    assert paths(call, "invoices") == ["billing/invoice.py"]
    assert paths(call, "retry", path="docs") == paths(call, "retry", glob="*.md") == ["docs/client.md"]
    assert paths(call, 'retry" OR * NEAR(', limit=1) + paths(call, "retry", offset=1) == paths(call, "retry")
    assert ".agentic" not in project and index.location(home.cache_dir(), project.root).exists()
    call("inspect", "semantic_search", query="where is it?").refused("INVALID_INPUT")


def test_every_kind_of_change_is_seen_at_once(project):
    project["src/a.py"], call = "apple = 1\n", project.session()
    path = project.root / "src/a.py"

    def settled():
        """Old enough for its stamps to be trusted, so that the quick check is what must notice."""
        assert eventually(
            lambda: (
                (project.root.parent / "tick").write_text("x")
                and (project.root.parent / "tick").stat().st_mtime
                > max(each.stat().st_ctime for each in [project.root, *project.root.rglob("*")]) + 0.03
            )
        )
        return paths(call, "apple mango")

    assert settled() == ["src/a.py"]
    before = path.stat()
    project["src/a.py"] = "mango = 1\n"
    if sys.platform != "win32":  # There a file's status has no time of change that would give this away.
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "1|mango = 1" in call("inspect", "semantic_search", query="mango").text
    assert paths(call, "apple") == [] and settled()
    project["src/b.py"], project[".gitignore"] = "apple = 2\n", "nothing"
    assert paths(call, "apple") == ["src/b.py"] and settled()
    project[".gitignore"] = "b.py"
    assert paths(call, "apple") == [] and settled()
    path.unlink()
    assert paths(call, "mango") == []


def test_a_secret_has_no_terms_in_the_index(project):
    project[".env"], project["later.txt"] = "walrus=1", "penguin"
    assert paths(project.session(), "walrus penguin") == ["later.txt"]
    assert not any(b"walrus" in file.read_bytes() for file in (home.cache_dir() / "index").iterdir())
    assert paths(project.session(secret_patterns=".env,later.txt"), "walrus penguin") == []


@pytest.mark.parametrize("damage", [lambda data: b"junk" * 999, lambda data: data[:5000], lambda data: b"", None])
def test_a_damaged_or_deleted_index_is_built_again(project, damage):
    project["a.py"], call = RETRY, project.session()
    paths(call, "retry"), paths(call, "retry")
    path = index.location(home.cache_dir(), project.root)
    path.write_bytes(damage(path.read_bytes())) if damage else path.unlink()
    assert paths(call, "retry") == ["a.py"]


def test_two_builders_share_an_index(project):
    for number in range(450):
        project[f"m{number}.py"] = f"value = {number}\n"
    project["z.py"] = RETRY
    with ThreadPoolExecutor() as pool:
        assert (
            list(pool.map(lambda call: paths(call, "retry"), [project.session(), project.session()])) == [["z.py"]] * 2
        )


def test_a_long_build_goes_on_after_the_answer(project, monkeypatch):
    project["a.py"], allowed, entry = RETRY, threading.Event(), index.entry
    monkeypatch.setattr(index, "entry", lambda *arguments: allowed.wait(30) and entry(*arguments))
    asked = Request(Workspace(project.root), ".", "retry", seconds=0.1)
    assert semantic.search(asked, home.cache_dir()).building
    allowed.set()
    found = semantic.search(asked._replace(seconds=60), home.cache_dir())
    assert not found.building and found.matches[0].name == "a.py"
