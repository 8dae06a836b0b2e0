"""Random operations, outside edits, undo and redo, against a dictionary."""

import shutil
from itertools import count

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from tests.support import Project

FOLDER = "folder"
NAMES = st.sampled_from(["a", "b", "d", "d/a", "d/e", "d/e/a"])
WORDS = st.sampled_from(["one", "two", "é"])
CONTENTS = st.lists(WORDS, min_size=1, max_size=3).map(" ".join)
OPERATIONS = st.one_of(
    st.fixed_dictionaries(
        {"action": st.just("create"), "path": NAMES, "content": CONTENTS, "overwrite": st.booleans()}
    ),
    st.fixed_dictionaries({"action": st.just("replace"), "path": NAMES, "search": WORDS, "replace": WORDS}),
    st.fixed_dictionaries({"action": st.sampled_from(["delete", "mkdir"]), "path": NAMES}),
    st.fixed_dictionaries({"action": st.sampled_from(["copy", "move"]), "path": NAMES, "destination": NAMES}),
)


class Refused(Exception):
    pass


def need(condition):
    if not condition:
        raise Refused


def within(tree, top):
    return [name for name in sorted(tree) if (name + "/").startswith(top + "/")]


def put(tree, name, value):
    if parent := name.rpartition("/")[0]:
        need(tree.get(parent, FOLDER) == FOLDER)
        put(tree, parent, FOLDER)
    tree[name] = value


def perform(tree, action, path, content="", overwrite=False, search="", replace="", destination=""):
    old = tree.get(path)
    if action == "create":
        need(old is None or (overwrite and old != FOLDER))
        put(tree, path, content.encode())
    elif action == "replace":
        need(old not in (None, FOLDER) and search != replace and old.count(search.encode()) == 1)
        tree[path] = old.replace(search.encode(), replace.encode())
    elif action == "mkdir":
        need(old in (None, FOLDER))
        put(tree, path, FOLDER)
    else:
        need(old is not None)
        names = within(tree, path)
        if destination:
            if old != FOLDER and tree.get(destination) == FOLDER:
                destination += "/" + path.rpartition("/")[2]
            need(destination not in tree and not destination.startswith(path + "/"))
            for name in names:
                put(tree, destination + name[len(path) :], tree[name])
        for name in names if action != "copy" else ():
            del tree[name]


def revert(tree, before, after):
    due = sorted(name for name in before | after if after.get(name) != before.get(name) != tree.get(name))
    need(all(tree.get(name) == after.get(name) for name in due))
    for name in reversed(due):
        if tree.get(name) == FOLDER and within(tree, name)[1:]:
            need(name not in before)
        elif name not in before:
            del tree[name]
    for name in due:
        if name in before:
            put(tree, name, before[name])


class Edits(RuleBasedStateMachine):
    def __init__(self, root):
        super().__init__()
        self.project = Project(root)
        self.call = self.project.session(allow_destructive=True)
        self.tree, self.open = {}, {}

    def expect(self, change, send):
        tree = dict(self.tree)
        try:
            change(tree)
        except Refused:
            assert send().code
            return False
        answer = send().ok()
        if tree != self.tree:
            self.open[answer.data["transactionId"]] = self.tree, tree
            self.tree = tree
        return True

    @rule(operations=st.lists(OPERATIONS, min_size=1, max_size=3), previewed=st.booleans())
    def transact(self, operations, previewed):
        def send():
            answer = self.call("edit", "preview" if previewed else "apply", operations=operations)
            planned = answer.data.get("status") == "planned"
            return self.call("edit", "apply", transaction_id=answer.id("tx")) if planned else answer

        self.expect(lambda tree: [perform(tree, **operation) for operation in operations], send)

    @rule(name=NAMES, content=st.none() | CONTENTS)
    def edit_outside(self, name, content):
        path, tree = self.project.root / name, dict(self.tree)
        try:
            perform(tree, "create" if content else "delete", name, content, overwrite=True)
        except Refused:
            return
        self.tree = tree
        if content:
            self.project[name] = content
        else:
            shutil.rmtree(path) if path.is_dir() else path.unlink()

    @precondition(lambda self: self.open)
    @rule(back=st.integers(0, 3))
    def undo_or_redo(self, back):
        id = list(self.open)[-1 - back % len(self.open)]
        if self.expect(
            lambda tree: revert(tree, *self.open[id]), lambda: self.call("edit", "rollback", transaction_id=id)
        ):
            del self.open[id]

    @invariant()
    def the_disk_is_as_the_model_says(self):
        root = self.project.root
        paths = [path for top in root.iterdir() if top.name != ".agentic" for path in (top, *top.rglob("*"))]
        assert {p.relative_to(root).as_posix(): FOLDER if p.is_dir() else p.read_bytes() for p in paths} == self.tree


def test_against_a_plain_model(tmp_path):
    numbers = count()
    steps = settings(max_examples=25, stateful_step_count=25)
    run_state_machine_as_test(lambda: Edits(tmp_path.resolve() / str(next(numbers))), settings=steps)
