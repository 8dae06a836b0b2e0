"""What only Windows does. `scripts/wine.py` runs these on Linux."""

import os
import stat
import subprocess
import sys
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentic_workspace.base.settings import home
from agentic_workspace.base.system import names, sharing
from agentic_workspace.errors import Refusal, command_line, windows_word
from agentic_workspace.features.commands import output, words
from agentic_workspace.files.disk import Disk
from agentic_workspace.store import Store

windows = pytest.mark.skipif(sys.platform != "win32", reason="only Windows does this")
SHARE = "//nobody.invalid/share"


@pytest.mark.parametrize("path", ["trail.", "dir./y.txt", "docs /x.txt", "a/NUL.txt", "a.txt:stream", "C:x"])
def test_names_that_windows_would_change(path):
    assert names.windows_fault(path)


@pytest.mark.parametrize("path", ["./a", "../a b/.env", "C:/x/y.txt", "C:\\x", "console.py", "."])
def test_names_that_windows_keeps(path):
    assert not names.windows_fault(path)


@given(st.lists(st.text("a \\\"&|'", max_size=8), min_size=1, max_size=4))
def test_a_windows_line_that_we_show_reads_back_as_the_same_words(given_words):
    line = " ".join(map(windows_word, given_words))
    assert [token.text for token in words.tokens(line, windows=True)] == given_words


def test_a_quoted_folder_may_end_in_a_backslash():
    found = words.tokens(r'''pytest "C:\a b\" -k "x" "print(\" a\")"''', windows=True)
    assert [token.text for token in found] == ["pytest", "C:\\a b\\", "-k", "x", 'print(" a")']


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le"])
def test_output_in_utf_16_is_read(encoding):
    text = "Größe des Ordners: 12 Dateien, keine Fehler"
    assert output.clean(f"{text}\r\n".encode(encoding)).strip() == text


@windows
def test_output_in_the_consoles_code_page_is_read_beside_utf_8():
    assert output.clean("Größe\n".encode("oem") + "日本".encode()) == "Größe\n日本"


@windows
def test_an_approval_shows_the_line_that_runs():
    line = command_line([sys.executable, "-c", 'import sys; print("a b", sys.argv[1])', "C:\\x y\\"])
    assert subprocess.check_output(line, text=True) == "a b C:\\x y\\\n"


@windows
def test_tests_cannot_reach_the_real_users_folders(private_home, monkeypatch):
    monkeypatch.delenv("AGENTIC_HOME")
    assert all(folder.is_relative_to(private_home) for folder in home.private_dirs())


@windows
@pytest.mark.parametrize(
    ("tool", "action", "fields"),
    [
        ("inspect", "read", {"path": f"{SHARE}/a.txt"}),
        ("inspect", "list", {"path": SHARE.replace("/", "\\")}),
        ("edit", "create", {"path": f"{SHARE}/a.txt", "content": "x"}),
        ("command", "run", {"command": f"{SHARE}/a.py"}),
        ("command", "run", {"command": f"rm {SHARE}/a.txt"}),
        ("command", "run", {"command": f"git -C {SHARE} alias"}),
        ("command", "run", {"command": "python a.py", "cwd": SHARE}),
    ],
)
def test_no_path_on_another_host_is_looked_at_unapproved(project, monkeypatch, tool, action, fields):
    seen = []

    def guarded(real):
        def stand_in(path, *rest, **named):
            if "nobody.invalid" in str(path):
                seen.append(path)
                raise FileNotFoundError(path)
            return real(path, *rest, **named)

        return stand_in

    for name in ("lexists", "exists", "isfile", "isdir", "realpath"):
        monkeypatch.setattr(os.path, name, guarded(getattr(os.path, name)))
    for module, name in ((os, "stat"), (os, "lstat"), (os, "scandir"), (subprocess, "Popen")):
        monkeypatch.setattr(module, name, guarded(getattr(module, name)))
    answer = project.session("manual")(tool, action, **fields)
    only_an_argument = fields.get("command", "").startswith("git ")
    assert answer.id("approval") if only_an_argument else answer.code
    assert seen == []


@windows
@pytest.mark.parametrize("path", ["trail.", "dir./y.txt", "docs /x.txt"])
def test_a_name_that_windows_would_change_is_refused(project, path):
    assert "Windows would drop" in project.session()("edit", "create", path=path, content="x").text
    assert set(os.listdir(project.root)) <= {".agentic"}


@windows
def test_an_edit_keeps_a_file_hidden(project):
    import win32file

    project["a.txt"] = "one\n"
    win32file.SetFileAttributesW(str(project.root / "a.txt"), stat.FILE_ATTRIBUTE_HIDDEN)
    project.session()("edit", "replace", path="a.txt", search="one", replace="two").ok()
    assert os.stat(project.root / "a.txt").st_file_attributes & stat.FILE_ATTRIBUTE_HIDDEN


@windows
def test_the_store_is_written_beside_a_busy_reader(project):
    store, done = Store(project.root), threading.Event()
    store.write("record", b"0")

    def read_on():
        while not done.is_set():
            store.read("record")

    (reader := threading.Thread(target=read_on)).start()
    try:
        for number in range(50):
            store.write("record", b"%d" % number, durable=False)
    finally:
        done.set()
        reader.join()
    assert store.read("record") == b"49"


@windows
def test_a_file_that_stays_open_elsewhere_is_named_as_such(tmp_path, monkeypatch):
    monkeypatch.setattr(sharing, "SECONDS", 0.05)
    (path := tmp_path / "a.txt").write_bytes(b"old")
    with open(path, "rb"), pytest.raises(PermissionError, match="Another program has the file open"):
        Disk().replace(path, b"new")
    assert os.listdir(tmp_path) == ["a.txt"] and path.read_bytes() == b"old"


@windows
def test_a_snapshot_under_a_long_root_is_named_in_the_unlimited_form(tmp_path):
    (root := tmp_path / ("long" * 20)).mkdir()
    store, name = Store(root), f"transactions/{'t' * 60}/{'0' * 64}"
    store.write(name, b"kept")
    assert str(store.path(name)).startswith("\\\\?\\") and store.read(name) == b"kept"
    store.remove("transactions")
    assert not store.exists("transactions")


@windows
@pytest.mark.parametrize(
    ("command", "advice"), [("dir", '"action":"list"'), ("set X=1 && python a.py", "export in place of set")]
)
def test_cmds_own_words_get_advice_that_works(project, command, advice):
    text = project.session()("command", "run", command=command).text
    assert advice in text and "allowed_executables" not in text


@windows
def test_a_command_too_long_for_windows_is_refused():
    with pytest.raises(Refusal, match="30,000 characters"):
        words.check(["x" * 32_000])
