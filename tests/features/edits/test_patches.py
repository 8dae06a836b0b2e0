import difflib
import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentic_workspace.base.texts.text import apply
from agentic_workspace.errors import Refusal
from agentic_workspace.features.edits import patches
from agentic_workspace.features.edits.hunks import Placer
from agentic_workspace.files.diffs import Diff

HEAD = "--- a/f.txt\n+++ b/f.txt\n"
BEFORE = "a\nb\n\nc\nd\n"
LINES = st.lists(
    st.sampled_from(["a\n", "b\n", "\n", "  c\n", "-- d\n", "@@\n", "```\n", "\\\n", "*** x\n"]), max_size=25
)


@pytest.mark.parametrize(
    "patch",
    [
        HEAD + "@@ -1,1 +1,1 @@\n a\n-b\n+B\n \n c\n-d\n+D\n",
        HEAD + "@@ -40,99 +40,99 @@\n a\n-b\n+B\n\n c\n-d\n+D",
        HEAD + "@@\n-d\n+D\n@@ ... @@\n a\n-b\n+B\n\n\n",
        HEAD + "-b\n+B\n\n c\n-d\n+D\n",
        "Here you are:\n```diff\n" + HEAD + "@@\n-b\n+B\n@@\n-d\n+D\n```\n- That is all.\n",
        "--- f.txt.orig\t2020-01-01 10:00\n+++ f.txt\t2020-01-01 10:01\n@@\n-b\n+B\n@@\n-d\n+D\n",
        ("diff --git a/f.txt b/f.txt\nindex 12ab..34cd 100644\n" + HEAD + "@@\n-b\n+B\n@@\n-d\n+D\n").replace(
            "\n", "\r\n"
        ),
        "--- f.txt\n+++ f.txt.new\n@@\n-b\n+B\n@@\n-d\n+D\n",
        "--- f.txt\n+++ b/f.txt\n@@\n-b\n+B\n@@\n-d\n+D\n",
        "Subject: Capitals\n\n---\n f.txt | 4 ++--\n\n" + HEAD + "@@\n-b\n+B\n@@\n-d\n+D\n-- \n2.39.0\n\n",
        "apply_patch <<'EOF'\n*** Begin Patch\n*** Update File: f.txt\n"
        "@@ a\n-b\n+B\n@@\n c\n-d\n+D\n*** End of File\n*** End Patch\nEOF\n",
    ],
)
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_every_spelling_applies_whole(project, call, patch, ending):
    project["f.txt"] = BEFORE.replace("\n", ending)
    call("edit", "patch", content=patch).ok()
    assert project["f.txt"].decode() == "a\nB\n\nc\nD\n".replace("\n", ending)


@pytest.mark.parametrize(
    "patch, code",
    [
        (HEAD + "@@\n-a\n+A\n@@\n-missing\n+x\n", "NO_MATCH"),
        (HEAD + "@@\n-a\n+A\nstray\n-d\n+D\n", "INVALID_INPUT"),
        (HEAD + "@@\n-a\n+A\n@@\n-a\n+Z\n", "INVALID_INPUT"),
        (HEAD + "@@\n-a\n+A\n--- a/none.txt\n+++ b/none.txt\n@@\n-a\n+A\n", "NOT_FOUND"),
        ("--- /dev/null\n+++ b/f.txt\n@@\n+x\n", "ALREADY_EXISTS"),
        ("--- /dev/null\n+++ b/../out.txt\n@@\n+x\n", "OUTSIDE_WORKSPACE"),
        ("--- a/f.txt\n+++ /dev/null\n@@\n-a\n", "NO_MATCH"),
        ("*** Begin Patch\n*** Delete File: f.txt\n*** End Patch", "DESTRUCTIVE_DISABLED"),
        ("diff --git a/f.txt b/g.txt\nrename from f.txt\nrename to g.txt\n", "DESTRUCTIVE_DISABLED"),
        ("@@\n-a\n+A\n", "INVALID_INPUT"),
        (HEAD, "INVALID_INPUT"),
        ("just words", "INVALID_INPUT"),
    ],
)
def test_a_bad_patch_changes_nothing(project, patch, code):
    project["f.txt"] = BEFORE
    project.session()("edit", "patch", content=patch).refused(code)
    assert project.files() == {"f.txt": BEFORE.encode()}


def test_equal_places_are_told_apart_by_line_or_anchor_and_never_guessed(project, call):
    project["f.txt"] = "def f():\n  pass\ndef g():\n  pass\ndef h():\n  pass\n"
    call("edit", "patch", path="f.txt", content="@@\n-  pass\n+  x\n").refused("AMBIGUOUS_MATCH")
    call("edit", "patch", path="f.txt", content="@@ def g():\n-  pass\n+  g\n@@ -6 +6 @@\n-  pass\n+  h\n").ok()
    assert project["f.txt"] == b"def f():\n  pass\ndef g():\n  g\ndef h():\n  h\n"


def test_an_anchor_that_is_not_unique_or_lies_below_the_only_match_places_nothing(project, call):
    before = "class A:\n  def f():\n    pass\nclass AB:\n  def f():\n    pass\ndef g():\n  x\n"
    project["f.txt"] = before
    call("edit", "patch", path="f.txt", content="@@ def f():\n-    pass\n+    y\n").refused("AMBIGUOUS_MATCH")
    call("edit", "patch", path="f.txt", content="@@ def g():\n-class A:\n+class C:\n").refused("NO_MATCH")
    call("edit", "patch", path="f.txt", content="@@ class A:\n@@ def f():\n-    pass\n+    y\n").ok()
    assert project["f.txt"].decode() == before.replace("pass", "y", 1)


@pytest.mark.parametrize("head", ["--- original\n+++ modified\n", "--- \n+++ \n", "--- f.txt\n+++ fixed.txt\n"])
def test_path_says_which_file_a_header_of_labels_means(project, call, head):
    project["f.txt"] = "a\n"
    call("edit", "patch", path="f.txt", content=head + "@@ -1 +1 @@\n-a\n+b\n").ok()
    assert project.files() == {"f.txt": b"b\n"}


def test_a_new_file_may_be_shown_as_one_that_was_empty(project, call):
    call("edit", "patch", content=HEAD + "@@ -3,0 +4 @@\n+a\n").refused("NOT_FOUND")
    call("edit", "patch", content=HEAD + "@@ -0,0 +1 @@\n+a\n").ok()
    assert project.files() == {"f.txt": b"a\n"}


def test_a_byte_order_mark_in_the_first_line_of_a_hunk_is_the_files_own(project, call):
    project["f.txt"] = "\ufeffa\nb\n"
    call("edit", "patch", content=HEAD + "@@ -1,2 +1,2 @@\n-\ufeffa\n+\ufeffA\n b\n").ok()
    assert project["f.txt"].decode() == "\ufeffA\nb\n"


def test_only_the_innermost_of_very_many_anchors_are_looked_for():
    (only,) = patches.parse("".join(f"@@ a{n}\n" for n in range(300)) + "-a\n", "f")
    assert only.hunks[0].anchors == [f"a{n}" for n in range(292, 300)]


def test_hunks_climb_the_ladder(project, call):
    project["f.go"] = "{\n\tif x {\n\t\ta()\n\t}\n}"
    call("edit", "patch", path="f.go", content="@@\n if x {\n+    b()\n     a()\n@@\n-}\n+} // end\n").ok()
    assert project["f.go"] == b"{\n\tif x {\n\t\tb()\n\t\ta()\n\t}\n} // end"


def test_the_begin_patch_form_adds_moves_and_deletes(project, call):
    project["a.txt"], project["b.txt"] = "a\n", "b\n"
    body = (
        "*** Add File: d/n.txt\n+n\n+\n*** Update File: a.txt\n*** Move to: m.txt\n@@\n-a\n+m\n*** Delete File: b.txt"
    )
    call("edit", "patch", content=f"*** Begin Patch\n{body}\n*** End Patch\n").ok()
    assert project.files() == {"d/n.txt": b"n\n\n", "m.txt": b"m\n"}


def test_what_git_writes_is_read_and_what_we_write_git_reads(project, call):
    before = {"é x.txt": b"1\n2", "w.bat": b"a\r\nb\r\n", "old.txt": b"a\nb\nc\nd\ne\n", "gone.txt": b"g\n"}
    after = {"é x.txt": b"1\n2\n3\n", "new.txt": b"a\nb\nc\nd\nE\n", "empty.txt": b""}
    after |= {"w.bat": b"a\r\nc\r\n", "n.bat": b"n\r\n"}
    for name, data in before.items():
        project[name] = data
    project.commit_all()
    project.git("rm", "-qr", ".")
    for name, data in after.items():
        project[name] = data
    project.git("add", "-A")
    project.git("diff", "--cached", "-M", "--output=.git/patch")
    patch = project[".git/patch"].decode()
    project.git("reset", "-q", "--hard")
    id = call("edit", "patch", content=patch).ok().id("tx")
    assert project.files() == after
    project.git("apply", "-R", f".agentic/transactions/{id}/changes.diff")
    assert project.files() == before


def patched(old, patch):
    (only,) = patches.parse(patch)
    return apply(old, Placer("f.txt", old, []).spans(only.hunks, lambda: None))


@given(LINES, LINES, st.integers(0, 3))
def test_difflibs_patches_apply(old, new, context):
    if old != new:
        assert patched("".join(old), "".join(difflib.unified_diff(old, new, "f", "f", n=context))) == "".join(new)


@given(LINES, LINES, st.sampled_from(["", "z", "y"]), st.sampled_from(["", "z"]))
def test_our_own_diffs_apply(old, new, old_end, new_end):
    old, new = "".join(old) + old_end, "".join(new) + new_end
    if old != new:
        assert patched(old, HEAD + Diff(old, new).hunks()) == new


PIECES = [
    "--- a",
    "+++ b",
    "@@",
    "@@ -0,0 +1 @@",
    "+x",
    "-a",
    " a",
    "",
    "\\",
    "```",
    "*** Add File: x",
    "*** Move to: y",
]


@given(st.lists(st.sampled_from([*PIECES, 'diff --git "\\x" b', "new mode 1"]) | st.text(max_size=5)).map("\n".join))
def test_any_text_is_read_or_refused(content):
    with suppress(Refusal):
        for each in patches.parse(content, "f"):
            Placer("f", "a\na", []).spans(each.hunks, lambda: None)
            assert each.old is not None or each.new is not None


@pytest.mark.parametrize("option", ["diff.mnemonicPrefix=true", "diff.noprefix=true", "diff.noprefix=false"])
def test_gits_own_diff_applies_whatever_its_prefixes(project, call, option):
    project["a/old.txt"], project["src/moved.txt"] = "one\n", "1\n2\n3\n4\n5\n"
    project.git("init", "-q")
    project.git("add", "-A")
    project.git("commit", "-qm", "First")
    (project.root / "src/moved.txt").unlink()
    project["a/old.txt"], project["my notes/é b.txt"], project["my notes/c d.txt"] = "two\n", "b\n", "c\n"
    project["lib/moved.txt"] = "1\n2\n3\n4\n5\n6\n"
    project.git("add", "-A")
    wanted, diff = project.files(), project.git("-c", option, "diff", "--cached")
    project.git("reset", "-q", "--hard")
    project.session(allow_destructive=True)("edit", "patch", content=diff).ok()
    assert project.files() == wanted


MARKED = "*** Begin Patch\n*** Update File: f.txt\n@@\n-a\n+b\n*** End Patch"
HEREDOC = f"apply_patch <<'EOF'\n{MARKED}\nEOF\n"


@pytest.mark.parametrize("wrapped", [["apply_patch", MARKED], {"command": ["bash", "-lc", HEREDOC]}, {"input": MARKED}])
def test_a_patch_inside_the_command_that_would_apply_it(wrapped):
    assert patches.parse(json.dumps(wrapped)) == patches.parse(HEREDOC) == patches.parse(MARKED)
