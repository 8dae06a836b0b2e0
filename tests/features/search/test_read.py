import hashlib
import json
import os
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentic_workspace.actions import Call
from agentic_workspace.base.settings import Settings
from agentic_workspace.base.texts.text import numbered, split_lines
from agentic_workspace.features.reading import lines, window
from agentic_workspace.files.reads import Reads
from agentic_workspace.files.workspace import Workspace
from tests.systems import needs_links

STREAMED = {"max_read_bytes": 1000, "max_editable_bytes": 1000}


def body(answer):
    return [line for line in answer.ok().text.split("\n") if line.partition("|")[0].isdigit()]


def pages(call, **fields):
    answers = [call("inspect", "read", **fields).ok()]
    while answers[-1].calls:
        answers.append(call.send(*answers[-1].calls[0]).ok())
    return answers


def pdf_of(*texts):
    kids = " ".join(f"{3 + 2 * place} 0 R" for place in range(len(texts)))
    parts = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Kids[{kids}]/Count {len(texts)}>>"]
    for text in texts:
        font, drawn = "<</Font<</F<</Subtype/Type1/BaseFont/Helvetica>>>>>>", f"BT /F 9 Tf ({text}) Tj ET"
        parts.append(f"<</Type/Page/Parent 2 0 R/Resources{font}/Contents {len(parts) + 2} 0 R>>")
        parts.append(f"<</Length {len(drawn)}>>stream\n{drawn}\nendstream")
    data, table = "%PDF-1.4\n", "0000000000 65535 f \n"
    for number, part in enumerate(parts, 1):
        data, table = f"{data}{number} 0 obj\n{part}\nendobj\n", f"{table}{len(data):010} 00000 n \n"
    size = len(parts) + 1
    return f"{data}xref\n0 {size}\n{table}trailer<</Size {size}/Root 1 0 R>>\nstartxref\n{len(data)}\n%%EOF\n"


@given(st.lists(st.sampled_from(["a", "bb", "\n", "\r\n", "é"])).map("".join), st.integers(1, 9), st.integers(1, 7))
def test_a_window_is_the_same_however_the_text_is_divided(text, first, size):
    blocks = [text[at : at + size] for at in range(0, len(text), size)]
    lines = [numbered(number, line) for number, line in enumerate(split_lines(text), 1)]
    found = window.cut(blocks, first, first + 2, 0, 1000)
    assert (found.lines, found.more) == (lines[first - 1 : first + 2], len(lines) > first + 2)
    assert window.count_lines(blocks) == len(lines)


@pytest.mark.parametrize("settings", [{}, STREAMED])
@pytest.mark.parametrize(
    ("encoding", "end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("cp1252", "\r")]
)
def test_paging_gives_every_line_once(project, encoding, end, settings):
    lines = [f"café number {number}\f." for number in range(1, 900)]
    project["a.txt"] = end.join(lines).encode(encoding)
    answers = pages(project.session(**settings), path="a.txt")
    assert [line for each in answers for line in body(each)] == [f"{n}|{line}" for n, line in enumerate(lines, 1)]
    assert len(answers) > 2 and all(len(each.text) < 6000 for each in answers) and ".agentic" not in project


@pytest.mark.parametrize("settings", [{}, STREAMED, {"max_result_chars": 1000}])
def test_a_very_long_line_is_paged_through(project, settings):
    long = "".join(f"{number}," for number in range(4000))
    project["a.txt"] = f"first\n{long}\nlast\n"
    call = project.session(**settings)
    shown = [line for each in pages(call, path="a.txt") for line in body(each)]
    assert "".join(line[2:] for line in shown[1:-1]) == long and (shown[0], shown[-1]) == ("1|first", "3|last")
    assert body(call.send(*call("inspect", "read", path="a.txt", start_line=2).calls[1])) == ["3|last"]
    assert ".agentic" not in project


@pytest.mark.parametrize(
    ("fields", "numbers"),
    [
        ({"start_line": 2, "end_line": 3}, [2, 3]),
        ({"start_line": 4, "end_line": 99}, [4, 5]),
        ({"start_line": 0, "end_line": -1}, [1, 2, 3, 4, 5]),
        ({"start_line": -2}, [4, 5]),
        ({"tail": 1}, [5]),
        ({"offset": 3, "limit": 2}, [3, 4]),
        ({"start_line": 1, "end_line": 1, "offset": 1}, [1]),
        ({"view_range": [4, -1]}, [4, 5]),
    ],
)
def test_the_usual_ways_to_name_a_range(project, fields, numbers):
    project["a"] = "x\n" * 5
    assert body(project.session()("inspect", "read", path="a", **fields)) == [f"{number}|x" for number in numbers]


def test_a_range_may_pass_the_usual_size_and_a_wrong_one_is_refused(project):
    project["a"] = ("x" * 50 + "\n") * 200
    call = project.session()
    assert len(body(call("inspect", "read", path="a", start_line=1, end_line=200))) == 200
    assert "only 200 lines" in call("inspect", "read", path="a", start_line=201).refused("INVALID_INPUT").text
    call("inspect", "read", path="a", start_line=5, end_line=4).refused("INVALID_INPUT")


@pytest.mark.parametrize(
    ("text", "asked", "ranges"),
    [
        ("a\nb\nc\n", (2, 3), ((2, 3),)),
        ("a\n" + "x" * 9000 + "\nc\n", (), ((1, 1),)),
        ("a\n" + "x" * 9000 + "\nc\n", (2,), None),
        ("a\n" + "x" * 9000 + "\nc\n", (2, 0, 8000), ((3, 3),)),
        ("", (), ()),
    ],
    ids=["range", "before a long line", "start of one", "end of one", "empty"],
)
def test_only_lines_shown_in_full_count_as_read(project, text, asked, ranges):
    project["a"], reads = text, Reads()
    lines.read(Workspace(project.root).existing("a"), lines.Range(*asked), Settings(), Call(), reads)
    seen = reads.get("a")
    assert (seen and seen[:2]) == (None if ranges is None else (hashlib.sha256(project["a"]).hexdigest(), ranges))


def test_a_big_file_is_not_held_in_memory(project):
    project["big.log"] = (b"x" * 99 + b"\n") * 200_000 + b"y" * 10_000_000 + b"\nend\n"
    call = project.session()
    call("inspect", "read", path="big.log").ok()
    tracemalloc.start()
    try:
        assert body(call("inspect", "read", path="big.log", start_line=200_002)) == ["200002|end"]
        assert tracemalloc.get_traced_memory()[1] < 4_000_000
    finally:
        tracemalloc.stop()


def test_a_notebook_is_shown_as_cells(project):
    outputs = [{"output_type": "display_data", "data": {"image/png": "QUJD" * 9000}}, {"text": ["2\n"]}]
    cells = [
        {"cell_type": "markdown", "source": "# Hi"},
        {"cell_type": "code", "source": ["a = 1\n", "a + 1"], "outputs": outputs},
    ]
    project["a.ipynb"], project["broken.ipynb"] = json.dumps({"cells": cells}), '{"cells": [1'
    call = project.session()
    shown = call("inspect", "read", path="a.ipynb").ok().text
    assert shown.endswith("[cell 1, markdown]\n# Hi\n[cell 2, code]\na = 1\na + 1\n[output]\n(image/png)\n2")
    assert body(call("inspect", "read", path="broken.ipynb")) == ['1|{"cells": [1']


def test_a_pdf_is_shown_as_text(project):
    project["a.pdf"], project["scan.pdf"], project["cut.pdf"] = pdf_of("One", "Two"), pdf_of(""), pdf_of("x")[:60]
    call = project.session()
    assert call("inspect", "read", path="a.pdf").ok().text.endswith("[page 1 of 2]\nOne\n[page 2 of 2]\nTwo")
    assert "no text" in call("inspect", "read", path="scan.pdf").refused("UNSUPPORTED").text
    assert "damaged" in call("inspect", "read", path="cut.pdf").refused("UNSUPPORTED").text


def test_a_binary_is_named_and_a_folder_is_listed(project):
    project["src/a.png"] = project["src/a.dat"] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"
    call = project.session()
    assert "damaged" in call("inspect", "read", path="src/a.png").refused("UNSUPPORTED").text
    assert "binary" in call("inspect", "read", path="src/a.dat").refused("UNSUPPORTED").text
    assert "src/a.png" in call("inspect", "read", path="src").ok().text


@needs_links
@pytest.mark.parametrize("action", ["read", "search", "semantic_search", "outline"])
def test_secrets_links_out_and_pipes_are_never_opened(project, tmp_path, action):
    project[".env"] = "token = hunter2\n"
    (tmp_path / "outside.py").write_text("token = hunter2\n")
    (project.root / "alias.py").symlink_to(".env")
    (project.root / "out.py").symlink_to(tmp_path / "outside.py")
    os.mkfifo(project.root / "pipe.py")
    call = project.session()
    codes = {
        ".env": "PROTECTED_PATH",
        "alias.py": "PROTECTED_PATH",
        "out.py": "OUTSIDE_WORKSPACE",
        "pipe.py": "UNSUPPORTED",
    }
    for path, code in codes.items():
        call("inspect", action, path=path, query="token").refused(code)
    assert "hunter2" not in call("inspect", action, path=".", query="token").ok().text


@pytest.mark.parametrize(
    ("data", "facts"),
    [
        (b"a\nb", ("utf-8", False, "LF", 2)),
        ("é\r\n".encode("utf-16"), ("utf-16-le", True, "CRLF", 1)),
        (b"caf\xe9\r\nb\n", ("cp1252", False, "mixed", 2)),
        (b"a\rb\r", ("utf-8", False, "CR", 2)),
        (b"", ("utf-8", False, "none", 0)),
    ],
)
def test_stat_gives_hash_encoding_and_line_ends(project, data, facts):
    project["a"] = data
    answer = project.session()("inspect", "stat", path="a").ok()
    assert tuple(answer.data[key] for key in ("encoding", "bom", "lineEnds", "lines")) == facts
    assert hashlib.sha256(data).hexdigest() in answer.text


@needs_links
def test_stat_tells_nothing_of_a_secret_or_of_what_lies_outside(project, tmp_path):
    project[".env"] = "PIN=1234"
    (project.root / "out").symlink_to(tmp_path)
    (project.root / "alias").symlink_to(".env")
    call = project.session()
    assert all("sha256" not in call("inspect", "stat", path=name).ok().data for name in (".env", "alias"))
    assert call("inspect", "stat", path="out").text == "out: a link that leads outside the workspace."
    assert call("inspect", "stat", path=".").data["type"] == "folder"


@pytest.mark.parametrize("seconds", [0, 2**33])
def test_stat_takes_any_modification_time(project, seconds):
    project["a.txt"] = "a"
    os.utime(project.root / "a.txt", (seconds, seconds))
    assert "modified" in project.session()("inspect", "stat", path="a.txt").ok().text
