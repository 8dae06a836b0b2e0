import codecs
from concurrent.futures import ThreadPoolExecutor

import pytest

from agentic_workspace.features import notes
from agentic_workspace.features.notes import files
from tests.systems import needs_links


@pytest.fixture
def note(project):
    call = project.session("plan")
    return lambda action, **fields: call("notes", action, **fields)


def test_reading_an_empty_project_makes_nothing(project, note):
    assert note("read").ok().text == "MEMORY.md is empty." and note("list").ok().text == "No notes yet."
    note("search", query="x").ok()
    note("read", name="design").refused("NOT_FOUND")
    assert notes.memory(project.store) == "" and ".agentic" not in project


def test_every_earlier_text_is_kept(project, note):
    for text in ("first", "second", "second", "null"):
        note("write", name="Design", content=text).ok()
    assert note("read", name="notes/design.md").ok().text == "Design, 1 line:\nnull"
    assert note("read", name="design", version=1).ok().text.endswith("first")
    assert "1 to 2" in note("read", name="design", version=9).refused("NOT_FOUND").text
    note("delete").refused("INVALID_INPUT")
    note("write", name="design", content=" ").refused("INVALID_INPUT")
    note("delete", name="design").ok()
    assert project[note("read", name="design").refused("NOT_FOUND").calls[0][1]["path"]] == b"null\n"


def test_only_the_newest_versions_stay(project, note, monkeypatch):
    monkeypatch.setattr(files, "MAX_VERSIONS", 3)
    for number in range(6):
        note("write", content=f"text {number}").ok()
    assert files.versions(project.store, files.MEMORY) == [3, 4, 5]


@pytest.mark.parametrize("name", ["../x", "..\\x", "a/../../x", "/etc/x", "~/x", "C:\\x", "..", "nul", "x" * 300])
def test_a_name_cannot_leave_the_folder(project, note, name):
    note("write", name=name, content="x").refused("INVALID_INPUT")
    assert project.files() == {} and project.store.names("notes") == []


@pytest.mark.parametrize(
    ("name", "file"), [("api/auth: plan?", "api-auth-plan"), ("数据 C#", "数据 C#"), (".versions", "versions")]
)
def test_an_odd_name_becomes_a_plain_file(project, note, name, file):
    note("write", name=name, content="x").ok()
    assert project[f".agentic/notes/{file}.md"] == b"x\n" and note("read", name=name).ok().text.endswith("x")


@pytest.mark.parametrize(
    ("bom", "codec"), [(codecs.BOM_UTF16_LE, "utf-16-le"), (codecs.BOM_UTF8, "utf-8"), (b"", "cp1252")]
)
def test_the_users_encoding_and_line_ends_are_kept(project, note, bom, codec):
    project[".agentic/MEMORY.md"] = bom + "Café\r\nThé".encode(codec)
    note("append", name="memory", content="Crème").ok()
    assert project[".agentic/MEMORY.md"] == bom + "Café\r\nThé\r\nCrème\r\n".encode(codec)
    note("append", content="数据").ok()
    assert notes.memory(project.store) == "Café\nThé\nCrème\n数据\n"


def test_search_ranks_lines_from_all_notes(note):
    note("append", content="The build needs Node 22.\nRequests time out after 5 s.").ok()
    note("write", name="network", content="x " * 500 + "\nFailed requests are retried with retryWithBackoff.").ok()
    lines = note("search", query="retry a request").ok().text.split("\n")
    assert lines[1].startswith("network:2: Failed") and lines[2].startswith("MEMORY.md:2:") and len(lines) == 3
    assert len(note("search", query="network").ok().text) < 400


def test_sizes_have_limits(project, note):
    note("write", name="long", content="".join(f"line {number}\n" for number in range(1, 2001))).ok()
    first = note("read", name="long").ok()
    start = first.calls[0][1]["start_line"]
    assert len(first.text) < 6000 and f"line {start - 1}\nThe rest" in first.text
    note("append", name="long", content="x" * files.MAX_NOTE_BYTES).refused("TOO_LARGE")
    assert project[".agentic/notes/long.md"].endswith(b"line 2000\n")


@needs_links
def test_a_damaged_note_spoils_no_listing_and_no_link_is_followed(project, note):
    project["private.txt"] = "hunter2"
    project[".agentic/notes/binary.md"] = b"\0\1\2"
    (project.root / ".agentic/MEMORY.md").symlink_to(project.root / "private.txt")
    note("write", name="good", content="fine").ok()
    assert "binary: (cannot be read)\ngood: fine" in note("list").ok().text
    note("append", content="x").refused("IO_ERROR")
    assert notes.memory(project.store) == "" and note("search", query="hunter2").ok().data["matches"] == 0


def test_two_servers_lose_no_line_and_no_item(project):
    calls = [project.serve(), project.serve()]

    def work(number):
        calls[number % 2]("notes", "append", content=f"line {number}").ok()
        calls[number % 2]("tasks", "add", items=[f"item {number}"]).ok()

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, range(20)))
    assert sorted(notes.memory(project.store).splitlines()) == sorted(f"line {number}" for number in range(20))
    assert calls[0]("tasks", "show").ok().data["total"] == 20
