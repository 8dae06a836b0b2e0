"""Undo by turn and by hunk, and a history that shows what the files hold."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentic_workspace.base.settings import Settings
from agentic_workspace.errors import Refusal
from agentic_workspace.features.edits import history, three_way, turns
from agentic_workspace.files.workspace import Workspace
from agentic_workspace.store import transactions
from agentic_workspace.store.authors import Author
from tests.store.disks import kill_an_edit

LINES = "".join(f"line {number}\n" for number in range(10))


def needs_of(project):
    return Workspace(project.root), project.store, Settings()


def in_turn(project, chat, turn):
    call = project.session()
    call.session.chat, call.session.author = chat, Author(turn=turn, request=f"Do {turn}")
    return call


def create(call, *names):
    return [call("edit", "create", path=name, content=name).ok().id("tx") for name in names]


def statuses(project, ids):
    return [transactions.get(project.store, id).status for id in ids]


def test_turns_are_undone_and_redone_in_order(project):
    for turn in ("ab", "cd", "ef"):
        create(in_turn(project, "chat_a", turn), *turn)
    assert [turn.title for turn in turns.listing(project.store)] == ["Do ef", "Do cd", "Do ab"]
    turns.undo(*needs_of(project))
    assert sorted(project.files()) == list("abcd")
    with pytest.raises(Refusal):
        turns.undo(*needs_of(project), 3)
    turns.undo(*needs_of(project), 2)
    assert not project.files()
    for expected in ("abcd", "abcdef"):
        turns.redo(*needs_of(project))
        assert sorted(project.files()) == list(expected)
    with pytest.raises(Refusal):
        turns.redo(*needs_of(project))
    project.cli("undo", "2")
    project.cli("redo")
    assert sorted(project.files()) == list("abcdef")


def test_an_edit_that_was_killed_is_no_turn(project, call):
    create(call, "a.txt")
    kill_an_edit(project.root)
    turns.undo(*needs_of(project))
    assert not project.files()


def test_a_chat_undoes_its_own_turn_around_another_chats(project):
    ours, theirs = in_turn(project, "chat_a", "one"), in_turn(project, "chat_b", "two")
    for call, name in zip((ours, theirs, ours, theirs), "abcd", strict=True):
        create(call, name)
    turns.undo(*needs_of(project), chat="chat_a")
    assert sorted(project.files()) == ["b", "d"]
    with pytest.raises(Refusal):
        turns.undo(*needs_of(project), chat="chat_a")


def test_a_models_rollback_means_its_own_newest_edit(project):
    ours, theirs = in_turn(project, "chat_a", "one"), in_turn(project, "chat_b", "two")
    create(ours, "a", "b")
    create(theirs, "c")
    ours("edit", "rollback").ok()
    assert sorted(project.files()) == ["a", "c"]
    create(ours, "d")
    in_turn(project, "chat_a", "next")("edit", "rollback", whole_turn=True).ok()
    assert sorted(project.files()) == ["c"]
    in_turn(project, "chat_c", "three")("edit", "rollback").refused("NOT_FOUND")


def test_a_restarted_server_can_roll_back_what_it_did_before(project, call):
    project.cli("call", "edit", '{"action": "create", "path": "a", "content": "a"}', "--mode", "auto")
    call("edit", "rollback").ok()
    assert not project.files()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_the_users_lines_stay_through_undo_and_redo(project, call, encoding):
    project["a.txt"] = LINES.encode(encoding)
    call("edit", "replace", path="a.txt", search="line 2", replace="changed").ok()
    project["a.txt"] = edited = (project["a.txt"].decode(encoding) + "mine é\n").encode(encoding)
    turns.undo(*needs_of(project))
    assert project["a.txt"].decode(encoding) == LINES + "mine é\n"
    turns.redo(*needs_of(project))
    assert project["a.txt"] == edited


@given(st.lists(st.sampled_from(["same", "ours", "theirs"]), max_size=12), st.data())
def test_a_revert_keeps_exactly_the_later_changes(owners, data):
    """Each stretch is changed by at most one side, and two unique lines keep it apart from the next."""
    before, after, now, wanted = b"", b"", b"", b""
    for number, owner in enumerate(owners):
        old, new = (data.draw(st.integers(0, 2)) * f"{side} {number}\r\n".encode() for side in ("old", "new"))
        gap = b"gap %d\n" % number
        before += old + gap
        after += (new if owner == "ours" else old) + gap
        now += (old if owner == "same" else new) + gap
        wanted += (new if owner == "theirs" else old) + gap
    assert three_way.revert(before, after, now) == wanted


@pytest.mark.parametrize("now", [b"a\nmine\nc\n", b"a\nB\nmine\nc\n", b"a\nB\nc\n\0"])
def test_a_revert_gives_up_on_an_overlap_and_on_binary_data(now):
    assert three_way.revert(b"a\nb\nc\n", b"a\nB\nc\n", now) is None


@pytest.fixture
def chain(project, call):
    project["a.txt"] = "0\n"
    return [call("edit", "replace", path="a.txt", search=f"{n}", replace=f"{n + 1}").ok().id("tx") for n in range(2)]


def test_a_forced_undo_marks_what_it_removed_and_a_redo_unmarks_it(project, call, chain):
    operations = [{"action": "append", "path": "a.txt", "content": "x"}, {"action": "mkdir", "path": "d"}]
    operations.append({"action": "create", "path": "b.txt", "content": "b"})
    ids = [*chain, call("edit", "apply", operations=operations).ok().id("tx")]
    history.undo(*needs_of(project), chain[0], force=True)
    assert statuses(project, ids) == ["undone", "undone", "partly_undone"]
    turns.redo(*needs_of(project))
    assert statuses(project, ids) == ["committed"] * 3


def test_a_forced_redo_marks_what_it_brought_back(project, chain):
    undos = [history.undo(*needs_of(project), id).data["transactionId"] for id in reversed(chain)]
    history.undo(*needs_of(project), undos[0], force=True)
    assert project["a.txt"] == b"2\n"
    assert statuses(project, chain) == ["committed", "committed"]
