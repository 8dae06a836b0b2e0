import shutil
import sys
import time

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from agentic_workspace.base.texts.text import decode, split_lines
from agentic_workspace.errors import Refusal
from agentic_workspace.features.search import matches, pattern, ripgrep
from agentic_workspace.features.search.request import Request
from agentic_workspace.files.walk import Sieve
from agentic_workspace.files.workspace import Workspace
from tests.support import Project, needs

LINES = ["a b", "", "ab ", " ba", "Ab.b", "café a", "éa", "b1_a", "a\tb", "aé b", "(a)"]
JAPANESE = "これは表示のテストです a\nソフト b\n"
TEXTS = {
    "lf": "\n".join(LINES).encode(),
    "ascii": "".join(f"{line}\n" for line in LINES if line.isascii()).encode(),
    "ascii-crlf": "".join(f"{line}\r\n" for line in LINES if line.isascii()).encode(),
    ".hidden/crlf": "\r\n".join(LINES).encode("utf-8-sig"),
    "cr": "\r".join(LINES).encode(),
    "latin": "\n".join([*LINES, "Les élèves sont déjà à l'école"]).encode("cp1252"),
    "wide": "\r\n".join(LINES).encode("utf-16"),
    "sjis": JAPANESE.encode("cp932"),
    "stray": b"a\rb\nba\n",
    "long": b"c" * 1500 + b"a b\n",
    "empty": b"",
}
UNSEEN = {"binary": b"a b\0\1", "late": b"a b\n" * 20_000 + b"\0", "ignored": b"a b", "k.pem": b"a b"}
UNSEEN["node_modules/a"] = b"a b"
ATOMS = [
    *"abAé .^$|表",
    r"\w",
    r"\W",
    r"\s",
    r"\S",
    r"\d",
    r"\b",
    r"\B",
    r"\.",
    r"\\",
    "[a-c]",
    "[^a]",
    "[é ]",
    "(a|b )",
    "(?=b)",
    r"\p{L}",
]
REGEXES = st.lists(
    st.tuples(st.sampled_from(ATOMS), st.sampled_from(["", "", "", "*", "+", "?", "{2}", "+?", "*+"])).map("".join),
    min_size=1,
    max_size=4,
).map("".join)


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("corpus").resolve() / "p")
    for name, data in (TEXTS | UNSEEN).items():
        project[name] = data
    project[".agenticignore"] = "ignored\n.agenticignore\n"
    return Workspace(project.root, secret=["*.pem"])


@needs("rg")
@settings(max_examples=250)
@example("a$$", True)
@example("$^", True)
@given(REGEXES, st.sampled_from([True, True, True, False]))
def test_ripgrep_and_the_scan_both_give_exactly_the_matching_lines(corpus, query, is_regex):
    try:
        search = pattern.parse(query, is_regex).expression.search
    except Refusal:
        return
    lines = {name: [line.rstrip("\r\n") for line in split_lines(decode(data).text)] for name, data in TEXTS.items()}
    expected = {name: hits for name in TEXTS if (hits := sum(bool(search(line)) for line in lines[name]))}
    for program in (shutil.which("rg"), None):
        assert matches.counted(Request(corpus, ".", query, is_regex, seconds=60, ripgrep=program))[0] == expected, (
            program
        )


@needs("rg")
@pytest.mark.parametrize("query", ["a b", r"^\w+\s[a-c]{1,2}$|\bab", "café"])
def test_ripgrep_really_takes_the_search_and_no_config_file(corpus, query, tmp_path, monkeypatch):
    (tmp_path / "config").write_text("--invert-match\n--count\n")
    monkeypatch.setenv("RIPGREP_CONFIG_PATH", str(tmp_path / "config"))
    wanted, deadline = pattern.parse(query, True), time.monotonic() + 600
    found = ripgrep.candidates(shutil.which("rg"), Sieve(corpus).top, ".", ["L*"], wanted, deadline)
    assert {"lf", "latin"} <= dict(found).keys() <= {"lf", "latin", "long", "late"}


def test_a_broken_ripgrep_gives_way_to_the_scan(corpus):
    assert matches.counted(Request(corpus, ".", "café", ripgrep=sys.executable))[0]["latin"] == 1


def test_hits_are_grouped_with_source_first(project, call):
    project["a.md"] = project["a_test.go"] = project["tests/b.py"] = "Needle\n"
    project["z/c.py"] = "needle(\nno\nNEEDLE\n"
    assert call("inspect", "search", query="needle").ok().text.split("\n") == [
        *("5 matches in 4 files:", "z/c.py", "1|needle(", "3|NEEDLE"),
        *("a_test.go", "1|Needle", "tests/b.py", "1|Needle", "a.md", "1|Needle"),
    ]
    assert call("inspect", "search", query="Needle").data["matches"] == 3
    assert call("inspect", "search", query="Needle", ignore_case=True).data["matches"] == 5
    assert call("inspect", "search", query="e(", output="count").text.endswith("\nz/c.py: 1")
    assert call("inspect", "grep", pattern="e(", output_mode="files_with_matches").text.endswith("\nz/c.py")
    assert ".agentic" not in project


def test_ignore_files_and_secrets_are_honoured(project, call):
    project[".gitignore"], project["a/.gitignore"], project["a/b/.agenticignore"] = "*.gen", "!kept.gen\nold/", "x.py"
    hidden = ["x.gen", "a/old/x.py", "a/b/x.py", ".env", "a/K.PEM", "node_modules/x.js", ".git/x", ".agentic/x"]
    for name in [*hidden, "a/kept.gen", ".env.example"]:
        project[name] = "needle"
    assert call("inspect", "search", query="needle", output="files").text.split("\n")[1:] == [
        ".env.example",
        "a/kept.gen",
    ]
    assert call("inspect", "search", query="needle", glob="*.gen").data["files"] == 1
    for path in ("a", "a/old", "x.gen", "node_modules"):
        assert call("inspect", "search", query="needle", path=path).data["files"] == 1
    project[".agenticignore"] = "!x.gen"
    assert call("inspect", "search", query="needle").data["files"] == 3


@pytest.mark.parametrize("fields", [{}, {"context": 2}, {"output": "files", "limit": 7}])
def test_paging_gives_every_hit_once(project, call, fields):
    for file in range(12):
        project[f"f{file:02}.py"] = "".join(f"hit {file}.{n} {'x' * 99}\n" + "-\n" * n for n in range(9))
    answers = [call("inspect", "search", query="hit", **fields).ok()]
    while answers[-1].calls:
        answers.append(call.send(*answers[-1].calls[0]).ok())
    mark = ".py" if "output" in fields else "|hit"
    shown = [line for each in answers for line in each.text.split("\n") if mark in line]
    assert len(answers) > 1 and max(len(each.text) for each in answers) < 6000
    assert len(set(shown)) == (12 if "output" in fields else 108) and (
        "context" in fields or len(shown) == len(set(shown))
    )
    call("inspect", "search", query="hit", offset=500).refused("INVALID_INPUT")


def test_context_joins_neighbours(project, call):
    project["a"] = "x\nhit\nhit\ny\nz\nw\nhit\n"
    shown = call("inspect", "search", query="hit", context=1).text.split("\n")[2:]
    assert shown == ["1|x", "2|hit", "3|hit", "4|y", "--", "6|w", "7|hit"]


def test_a_long_line_gives_a_window_and_its_offset(project, call):
    project["a"] = "x" * 500_000 + "[needle]" + "y" * 500_000
    text = call("inspect", "search", query="needle").text
    assert "x[needle]y" in text and "[offset 499921]" in text and len(text) < 400
    assert "1|" + "x" * 79 + "[needle]" in call("inspect", "read", path="a", start_line=1, offset=499921).text


def test_line_numbers_hold_across_the_pieces_of_a_big_file(project, call):
    project["big.log"] = (b"x" * 98 + b"\r\n") * 50_000 + b"needle\r\nafter"
    assert call("inspect", "search", query="needle$", regex=True, context=1).text.endswith("50001|needle\n50002|after")


def test_a_runaway_regex_times_out_with_what_was_found(project):
    project["a.py"], project["b.py"] = "aab\n", "a" * 80 + "!b\n"
    call = project.session(reply_seconds=8)
    call("inspect", "search", query="b")
    text = call("inspect", "search", query=r"^(a|aa)+(?=b)\1?", regex=True).refused("TIMEOUT").text
    assert "a.py\n1|aab" in text
    assert call("inspect", "search", query="!b").ok().data["matches"] == 1


@pytest.mark.parametrize("query", ["a(", "*", "((a{999}){999}){999}", "(" * 900 + ")" * 900])
def test_a_bad_regex_is_refused(project, query):
    assert (
        "not a valid regex"
        in project.session()("inspect", "search", query=query, regex=True).refused("INVALID_INPUT").text
    )


def test_a_query_stays_text(project, call):
    project["a"] = "--files $(x) \\\n"
    assert call("inspect", "search", query="--files $(x) \\").data["matches"] == 1


@pytest.mark.parametrize("other", ["", "import './math.js'"])
def test_a_file_name_is_answered_with_the_file(project, other):
    project["src/math.js"], project["src/b.js"] = "export const add = 1\n", other
    answer = project.session()("inspect", "search", query="math.js").ok()
    assert "src/math.js exists" in answer.text and answer.calls == [
        ("inspect", {"action": "read", "path": "src/math.js"})
    ]


@pytest.mark.parametrize("fields", [{"query": "add", "glob": "*.js"}, {"query": "adding up"}])
def test_a_miss_names_a_call_that_hits(project, fields):
    project["a.py"] = "def add(a, b):\n    return a + b\n"
    call = project.session()
    assert "def add" in call.send(*call("inspect", "search", **fields).calls[0]).ok().text


def test_several_lines_are_found_by_the_longest(project):
    project["a.py"] = "if x:\n    return a + b\n"
    assert "2|    return" in project.session()("inspect", "search", query="if x:\n  return a + b").text


def test_a_query_or_glob_too_long_to_be_a_file_name_just_finds_nothing(project):
    call, project["a.txt"] = project.session(), "a\n"
    assert call("inspect", "search", query="語" * 100).ok().data["matches"] == 0
    assert call("inspect", "find", glob="語" * 100).ok().data["total"] == 0
