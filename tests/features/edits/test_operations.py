import hashlib
import os
import re

import pytest

from agentic_workspace.base.settings import Settings
from agentic_workspace.errors import Refusal
from agentic_workspace.features.edits import overlay, planning
from agentic_workspace.store import tree
from agentic_workspace.store.opening import workspace_at
from tests.systems import UNDER_WINE, needs_links, windows_lacks

EUC = "# coding: euc_jp\nこんにちは".encode("euc_jp")
TWENTY = "".join(f"line {n}\n" for n in range(1, 21))


@pytest.mark.parametrize(
    "before, search, replace, after",
    [
        (b"a\r\nb\nc\r\nd\n", "a\nb\nc\nd", "A\nb\nx\nc\nD", b"A\r\nb\nx\nc\r\nD\n"),
        (b"a\r\nb\r\n", "\nb", "\nx\nb", b"a\r\nx\r\nb\r\n"),
        (b"a\r\nb\r\n", "a", "x\ny", b"x\r\ny\r\nb\r\n"),
        (b"\xef\xbb\xbfa\xff\n", "a", "é", b"\xef\xbb\xbf\xc3\xa9\xff\n"),
        (b"caf\xe9 \x81 x\n", "x", "€", b"caf\xe9 \x81 \x80\n"),
        ("\ufeffa\r\n".encode("utf-16-be"), "a", "😀\nb", "\ufeff😀\r\nb\r\n".encode("utf-16-be")),
        ("# これは表\nx\n".encode("cp932"), "x", "ソ", "# これは表\nソ\n".encode("cp932")),
        (EUC + b"\x8f\xa2\xb7 x\x8f\xa2\xb7 y\n", "x~", "z", EUC + b"\x8f\xa2\xb7 z y\n"),
        (b"a\x0cb\xe2\x80\xa8c", "c", r"$1 \1 &lt; \n", b"a\x0cb\xe2\x80\xa8" + rb"$1 \1 &lt; \n"),
    ],
)
def test_only_the_edit_changes_and_undo_restores(project, call, before, search, replace, after):
    project["f.txt"] = before
    call("edit", "replace", path="f.txt", search=search, replace=replace).ok()
    assert project["f.txt"] == after
    call("edit", "rollback").ok()
    assert project["f.txt"] == before


def test_text_that_the_encoding_cannot_hold_is_refused(project, call):
    project["f.txt"] = b"caf\xe9\n"
    assert (
        "cannot hold" in call("edit", "replace", path="f.txt", search="caf", replace="日").refused("UNSUPPORTED").text
    )
    call("edit", "create", path="g.txt", content="\ud83d").refused("UNSUPPORTED")
    assert project.files() == {"f.txt": b"caf\xe9\n"}
    project["f.txt"] = EUC + b" 5\n"
    call("edit", "replace", path="f.txt", search="5", replace="¥5").refused("UNSUPPORTED")


def test_a_rewrite_keeps_the_undecodable_bytes_of_a_line_that_it_repeats(project, call):
    project["f.txt"] = "\ufeffé ü ö à\n".encode() + b"caf\xe9\nx\n"
    assert "2|caf\ufffd" in call("inspect", "read", path="f.txt").ok().text
    call("edit", "rewrite", path="f.txt", content="é ü ö à\ncaf\ufffd\ny\n").ok()
    assert project["f.txt"] == "\ufeffé ü ö à\n".encode() + b"caf\xe9\ny\n"


def test_making_mixed_line_ends_crlf_doubles_no_return(project, call):
    project["f.txt"] = "a\r\nb\n\r\n"
    call("edit", "replace", path="f.txt", search="\n", replace="\r\n", all=True).ok()
    assert project["f.txt"] == b"a\r\nb\r\n\r\n"


def test_rewrite_keeps_the_mark_encoding_and_line_ends(project, call):
    project["f.txt"] = before = "\ufeffa\r\nb\r\n".encode("utf-16-le")
    call("edit", "rewrite", path="f.txt", content="x\n", expected_sha256="0" * 64).refused("STALE")
    call("edit", "rewrite", path="f.txt", content="a\nc\n", expected_sha256=hashlib.sha256(before).hexdigest()).ok()
    assert project["f.txt"] == "\ufeffa\r\nc\r\n".encode("utf-16-le")


@pytest.mark.parametrize(
    "before, first, last, content, after",
    [
        ("a\r\nb\r\n", 2, 1, "x", "a\r\nx\r\nb\r\n"),
        ("a\nb\n", 1, 0, "x\n", "x\na\nb\n"),
        ("a\nb\n", 3, 2, "x", "a\nb\nx\n"),
        ("a\r\nb", 3, 2, "x\n", "a\r\nb\r\nx"),
        ("a\nb", 2, 2, "x\ny\n", "a\nx\ny"),
        ("a\r\nb", 2, 2, "", "a"),
        ("a\nb\nc\n", 2, 2, "", "a\nc\n"),
        ("", 1, 0, "x", "x\n"),
    ],
)
def test_splice(project, call, before, first, last, content, after):
    project["f.txt"] = before
    call("inspect", "read", path="f.txt").ok()
    call("edit", "splice", path="f.txt", start_line=first, end_line=last, content=content).ok()
    assert project["f.txt"].decode() == after


def test_a_splice_whose_text_came_as_replace_does_not_delete_the_lines(project, call):
    call("edit", "create", path="f.txt", content="a\nb\n").ok()
    call("edit", "splice", path="f.txt", start_line=1, end_line=1, content="", replace="x").refused("INVALID_INPUT")
    call("edit", "splice", path="f.txt", start_line=1, end_line=1, replace="x").ok()
    assert project["f.txt"] == b"x\nb\n"


def test_what_was_read_follows_edits(project, call):
    def splice(line, content="x"):
        return call("edit", "splice", path="f.txt", start_line=line, end_line=line, content=content)

    project["f.txt"] = TWENTY
    call("inspect", "read", path="f.txt", start_line=1, end_line=10).ok()
    splice(11).refused("READ_REQUIRED")
    splice(21).refused("INVALID_INPUT")
    call("edit", "rewrite", path="f.txt", content=TWENTY).refused("READ_REQUIRED")
    splice(3).ok()
    splice(9).ok()
    splice(5, "two\nlines").ok()
    (again,) = splice(8).refused("READ_REQUIRED").calls
    splice(2).ok()
    splice(6).ok()
    call.send(*again).ok()
    splice(8).ok()
    project.session()("edit", "splice", path="f.txt", start_line=1, end_line=1, content="y").refused("READ_REQUIRED")
    project["f.txt"] = TWENTY
    splice(1).refused("STALE")


def test_what_was_written_counts_as_read_until_it_lapses(project, call, monkeypatch):
    call("edit", "create", path="f.txt", content="a\n").ok()
    call("edit", "replace", path="f.txt", search="a", replace="a\nb").ok()
    call("edit", "rewrite", path="f.txt", content="c\n").ok()
    monkeypatch.setattr("time.time", lambda: 4e9)
    call("edit", "rewrite", path="f.txt", content="d\n").refused("READ_REQUIRED")


@pytest.mark.parametrize(
    "arguments",
    [
        {"action": "rewrite", "content": "short\n"},
        {"action": "rewrite", "content": ""},
        {"action": "splice", "start_line": 1, "end_line": 15, "content": ""},
        {"action": "create", "content": TWENTY + "more\n", "overwrite": True},
        {"action": "move", "destination": "g.txt"},
        {"action": "delete"},
    ],
)
def test_the_ceiling_holds_directly_and_through_a_preview(project, arguments):
    project["f.txt"] = TWENTY
    call, operation = project.session(), {"path": "f.txt", **arguments}
    call("inspect", "read", path="f.txt").ok()
    call.send("edit", operation).refused("DESTRUCTIVE_DISABLED")
    call("edit", "preview", operations=[operation]).ok()
    call("edit", "apply").refused("DESTRUCTIVE_DISABLED")
    assert project.files() == {"f.txt": TWENTY.encode()}


@needs_links
def test_links_and_modes(project, call):
    project["real.sh"] = "a\n"
    (real := project.root / "real.sh").chmod(0o751)
    (project.root / "link").symlink_to("real.sh")
    os.link(real, project.root / "twin")
    assert "hard link" in call("edit", "replace", path="link", search="a", replace="b").ok().text
    assert project.files() == {"real.sh": b"b\n", "link": b"b\n", "twin": b"a\n"}
    assert (project.root / "link").is_symlink() and real.stat().st_mode & 0o777 == 0o751
    call(
        "edit",
        "apply",
        operations=[{"action": "delete", "path": "link"}, {"action": "create", "path": "link", "content": "c"}],
    ).ok()
    assert project["real.sh"] == b"b\n" and project["link"] == b"c"
    call("edit", "rollback").ok()
    assert os.readlink(project.root / "link") == "real.sh"


@needs_links
def test_no_write_goes_through_a_link_that_the_transaction_moved(project, call):
    (project.root / "out").symlink_to(project.root.parent)
    moved = {"action": "move", "path": "out", "destination": "in"}
    call("edit", "apply", operations=[moved, {"action": "create", "path": "in/x", "content": "x"}]).refused(
        "INVALID_INPUT"
    )
    os.mkfifo(project.root / "pipe")
    call("edit", "replace", path="pipe", search="a", replace="b").refused("UNSUPPORTED")
    assert not (project.root.parent / "x").exists()


@needs_links
def test_a_link_cannot_be_renamed_to_stand_for_a_clients_folder(project, call):
    project["plain/mcp.json"] = "{}"
    (project.root / "link").symlink_to("plain")
    call("edit", "move", path="link", destination=".vscode").refused("PROTECTED_PATH")


@pytest.mark.parametrize("last", [{"action": "delete"}, {"action": "replace", "search": "x", "replace": "y"}])
def test_a_read_only_folder_halfway_leaves_the_old_tree(project, call, last):
    project["a/1"], project["m/2"], project["z/3"] = "x", "x", "x"
    before = project.files()
    (locked := project.root / "m").chmod(0o555)
    try:
        if os.access(locked, os.W_OK):
            pytest.skip("permissions do not bind root, nor anyone under Wine")
        operations = [last | {"path": name} for name in before]
        assert "Nothing was changed" in call("edit", "apply", operations=operations).refused("IO_ERROR").text
        assert project.files() == before
    finally:
        locked.chmod(0o755)


def test_a_precondition_beside_the_operations_is_heeded(project, call):
    project["a"] = "x"
    call("edit", "apply", operations=[{"action": "delete", "path": "a"}], expected_sha256="0" * 64).refused("STALE")


def test_binaries_are_moved_but_not_edited(project, call):
    project["a.png"] = data = bytes(range(256))
    call("edit", "replace", path="a.png", search="A", replace="B").refused("UNSUPPORTED")
    assert "moved a.png to img/a.png" in call("edit", "move", path="a.png", destination="img/").ok().text
    assert project.files() == {"img/a.png": data}


@pytest.fixture(params=[False, True], ids=["as this disk is", "as if it ignored case"])
def any_case(request, monkeypatch):
    if request.param:
        monkeypatch.setattr(tree, "ignores_case", lambda root: True)
    return request.param


def test_a_case_only_rename_renames(project, call, any_case):
    project["dir/readme.md"] = "x"
    call("edit", "move", path="dir/readme.md", destination="dir/README.md").ok()
    call("edit", "move", path="dir", destination="Dir").ok()
    assert project.files() == {"Dir/README.md": b"x"}
    call("edit", "rollback").ok()
    call("edit", "rollback").ok()
    assert project.files() == {"dir/readme.md": b"x"}
    if any_case:
        edits = [
            {"path": "DIR/readme.md", "search": "x", "replace": "y"},
            {"path": "dir/Readme.md", "search": "y", "replace": "z"},
        ]
        call("edit", "apply", operations=edits).ok()
        assert project.files() == {"dir/readme.md": b"z"}


@pytest.mark.parametrize(
    "arguments",
    [
        {"action": "replace", "path": "d/token.txt", "search": "SECRE", "replace": "x"},
        {"action": "replace", "path": "d/token.txt", "search": "SECRET=2", "replace": "x"},
        {"action": "copy", "path": "d/token.txt", "destination": "open.txt"},
        {"action": "copy", "path": "d", "destination": "e"},
        {"action": "move", "path": "d", "destination": "e"},
        {"action": "delete", "path": "d"},
        {"action": "delete", "path": "sub"},
        {"action": "delete", "path": "."},
        {"action": "copy", "path": "plain", "destination": ".vscode"},
        {"action": "create", "path": "d/token.txt", "content": "", "overwrite": True},
    ],
)
def test_secret_and_protected_paths_hold_inside_folders_too(project, arguments):
    project["d/token.txt"], project["sub/.git/HEAD"], project["plain/mcp.json"] = "SECRET=1\n", "ref", "{}"
    before = project.files()
    answer = project.session(allow_destructive=True, secret_patterns="d/token.txt").send("edit", arguments)
    assert "SECRET=1" not in answer.refused("PROTECTED_PATH").text
    assert project.files() == before and ".agentic/transactions" not in project


def test_limits(project, monkeypatch):
    call = project.session(max_editable_bytes=1000)
    project["big.txt"], project["a.txt"] = "x" * 1001, "x" * 500
    call("edit", "replace", path="big.txt", search="x", replace="y", all=True).refused("TOO_LARGE")
    call("edit", "replace", path="a.txt", search="x", replace="xyz", all=True).refused("TOO_LARGE")
    call("edit", "apply", operations=[{"action": "mkdir", "path": "d"}] * 5001).refused("TOO_LARGE")
    monkeypatch.setattr(overlay, "MAX_TOTAL_BYTES", 2500)
    copies = [{"action": "copy", "path": "big.txt", "destination": name} for name in "bc"]
    assert "Operation 2 of 2" in call("edit", "apply", operations=copies).refused("TOO_LARGE").text
    assert len(project.files()) == 2


def test_receipts(project, call):
    project["a.py"] = "def f():\n    return 1\n"
    text = call("edit", "replace", path="a.py", search="1", replace="2").ok().text
    assert re.fullmatch(r"Applied tx_\w{5}: changed a\.py \+1 -1\n2\|    return 2", text)
    assert (
        "New syntax error in a.py, line 2" in call("edit", "replace", path="a.py", search="2", replace="(2").ok().text
    )
    assert "\n" not in call("edit", "create", path="b.py", content="x = 1\n").ok().text
    many = [{"action": "create", "path": f"d/{n}.txt", "content": f"{n}"} for n in range(300)]
    text = call("edit", "apply", operations=many).ok().text
    assert "300 paths +300 -0" in text and len(text) < 400


def test_a_staged_edit_resumes_by_id_or_by_the_same_call(project):
    from agentic_workspace.dispatch.approvals import ApprovalStore, decisions

    call = project.session("manual")
    for name, by_id in (("a.txt", True), ("b.txt", False)):
        edit = {"action": "create", "path": name, "content": "x", "idempotency_key": name}
        resume = call.send("edit", edit).ok().data["approval"]["resume"]["arguments"]
        assert resume["action"] == "apply" and name not in project
        decisions.accept(ApprovalStore(project.store, Settings()))
        id = call.send("edit", resume if by_id else edit).ok().id("tx")
        assert project[name] == b"x" and project.session("manual").send("edit", edit).ok().id("tx") == id
        call.send("edit", edit | {"content": "y"}).refused("INVALID_INPUT")


def test_whole_contents_can_be_planned(project, call):
    project["a.txt"], project["b.txt"] = "a", "b"
    needs = workspace_at(project.root, Settings()), project.store, Settings(), "From a run"
    with pytest.raises(Refusal, match="STALE"):
        planning.plan_contents(*needs, {"a.txt": b"x"}, {"a.txt": None})
    planned = planning.plan_contents(*needs, {"a.txt": b"x", "b.txt": None, "d/c": b"c"}, {"d/c": None})
    project.session()("edit", "apply", transaction_id=planned.id).refused("DESTRUCTIVE_DISABLED")
    call("edit", "apply", transaction_id=planned.id).ok()
    assert project.files() == {"a.txt": b"x", "d/c": b"c"}
    call("edit", "apply", transaction_id=planned.id).refused("STALE")


@pytest.mark.parametrize(
    "path",
    [
        "new/" + "x" * 300,
        pytest.param("new/" + "語" * 300 + "/f", marks=pytest.mark.skipif(UNDER_WINE, reason="Wine cuts it short")),
        "/".join(["d" * 200] * 20) + "y" * 54,
    ],
)
def test_a_name_that_the_disk_cannot_hold_fails_one_call_and_leaves_nothing(project, call, path):
    call("edit", "create", path=path, content="x").refused("IO_ERROR")
    assert os.listdir(project.root) in ([], [".agentic"])
    call("edit", "create", path="f.txt", content="x").ok()


def test_deleting_a_file_and_making_it_again_is_held_to_the_ceiling(project):
    call, project["f.png"] = project.session(), b"\0picture"
    delete, create = {"action": "delete", "path": "f.png"}, {"action": "create", "path": "f.png", "content": "x"}
    assert "overwrite f.png" in call("edit", "apply", operations=[delete, create]).refused("DESTRUCTIVE_DISABLED").text
    call("edit", "apply", operations=[each | {"path": "new"} for each in (create, delete, create)]).ok()
    assert project.files() == {"f.png": b"\0picture", "new": b"x"}


def test_quotes_around_a_new_path_are_no_part_of_its_name(project, call):
    call("edit", "create", path='"src/a.txt"', content="a").ok()
    call("edit", "create", path="`src/a.txt`", content="b").refused("ALREADY_EXISTS")
    call("edit", "copy", path="src/a.txt", destination="'b.txt'").ok()
    call("edit", "mkdir", path='"d"').ok()
    assert project.files() == {"src/a.txt": b"a", "b.txt": b"a"} and "d" in project


def test_a_rewrite_under_the_workspaces_own_name_makes_no_stray_copy(project, call):
    path, project["a.txt"] = f"{project.root.name}/a.txt", "a"
    call("inspect", "read", path=path).ok()
    assert "Did you mean a.txt?" in call("edit", "rewrite", path=path, content="b").refused("NOT_FOUND").text
    assert project.files() == {"a.txt": b"a"}


@windows_lacks("folders with a device's name")
def test_a_folder_with_a_device_name_takes_new_files_once_it_exists(project, call):
    call("edit", "create", path="aux/b.c", content="b").refused("INVALID_INPUT")
    project["aux/a.c"] = "a"
    call("edit", "create", path="aux/b.c", content="b").ok()
    call("edit", "create", path="aux/con.c", content="c").refused("INVALID_INPUT")
