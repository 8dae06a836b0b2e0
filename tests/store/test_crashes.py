"""Every disk operation fails once, and the power goes after each. The tree must be all old or all new."""

import random
import shutil
from contextlib import suppress
from itertools import count

import pytest

from agentic_workspace.errors import Refusal
from agentic_workspace.store import Store, evidence, transactions
from tests.store import disks
from tests.store.disks import OPERATIONS, SCENARIOS, FailingDisk, Killed, QuickDisk, VolatileDisk, tree
from tests.systems import windows_lacks

NEEDS_ROOM = ("create", "append", "mkdir", "link")


class Scene:
    def __init__(self, base, name):
        prepare, self.act = SCENARIOS[name]
        self.base, self.numbers = base.resolve(), count()
        self.start = disks.populate(self.base / "start")
        prepare(self.start)
        pass_a_check(Store(self.start))
        self.old, self.statuses = tree(self.start), statuses(self.start)
        self.act(done := self.copy(), QuickDisk())
        self.new, self.new_statuses = tree(done), statuses(done)
        assert self.old != self.new

    def fresh(self):
        return self.base / f"copy{next(self.numbers)}"

    def copy(self, source=None):
        return shutil.copytree(source or self.start, self.fresh(), symlinks=True)

    def settle(self, root):
        """Recovers as the next process would. Returns whether the change stands; the history must agree."""
        Store(root, QuickDisk()).recover()
        assert (tree(root), statuses(root)) in ((self.old, self.statuses), (self.new, self.new_statuses))
        assert not Store(root).names("intents")
        stands = tree(root) == self.new
        assert not (stands and evidence.current(Store(root)).passed), "a check of the old tree vouches for the new"
        return stands


def pass_a_check(store):
    evidence.ran(store, evidence.CheckRun("pytest", 0, "pytest", []), evidence.current(store).moment)
    assert evidence.current(store).passed


def statuses(root):
    return [each.status for each in transactions.recent(Store(root), 10)]


def choosers():
    """Nothing unsynced survives; only the user's side does; only the store's does; any mixture does."""
    dice = random.Random(7)
    return [
        lambda versions, path: versions[0],
        lambda versions, path: versions[0 if path.startswith("/.agentic/") else -1],
        lambda versions, path: versions[-1 if path.startswith("/.agentic/") else 0],
        lambda versions, path: dice.choice(versions),
    ]


def distinct(images):
    return {repr(image): image for image in images}.values()


@pytest.fixture(params=SCENARIOS)
def scene(request, tmp_path):
    return Scene(tmp_path, request.param)


def test_each_failed_operation_leaves_the_old_tree(scene):
    for at in count():
        root, disk = scene.copy(), FailingDisk(at)
        try:
            scene.act(root, disk)
        except (Refusal, OSError) as error:
            assert getattr(error, "code", "IO_ERROR") == "IO_ERROR" and "No space" in str(error)
            assert tree(root) == scene.old and not scene.settle(root), at
        else:
            assert scene.settle(root), at
        if not disk.failed:
            break
    assert at > 40


def test_a_disk_that_stays_full_leaves_the_old_tree(scene):
    """All room for files is taken before the first one changes, so none is needed to take it back."""

    class Filling(FailingDisk):
        def around(self, name, real, args):
            takes_room = name in NEEDS_ROOM and (name != "mkdir" or ".agentic" in args[0].parts)
            return super().around(name, real, args) if takes_room else real(*args)

    for at in count():
        root, disk = scene.copy(), Filling(at, NEEDS_ROOM)
        try:
            scene.act(root, disk)
        except (Refusal, OSError):
            assert tree(root) == scene.old and not scene.settle(root), at
        if not disk.failed:
            break
    assert at >= 10  # The plain apply of a plan makes the fewest files.


def test_death_at_each_operation_is_recovered(scene):
    outcomes = []
    for at in count():
        root, disk = scene.copy(), FailingDisk(at, OPERATIONS, Killed())
        with suppress(Killed):
            scene.act(root, disk)
        outcomes.append(scene.settle(root))
        if not disk.failed:
            break
    assert outcomes == sorted(outcomes) and not outcomes[0] and outcomes[-1]


def killed_at_the_last_moment(scene):
    class DiesBeforeCommitting(QuickDisk):
        def remove(self, path):
            if path.parent.name == "intents":
                raise Killed
            super().remove(path)

    with pytest.raises(Killed):
        scene.act(root := scene.copy(), DiesBeforeCommitting())
    assert tree(root) == scene.new
    return root


def test_recovery_can_fail_at_each_operation(scene):
    crashed = killed_at_the_last_moment(scene)
    for at in count():
        root, disk = scene.copy(crashed), FailingDisk(at, OPERATIONS)
        with suppress(Refusal):
            Store(root, disk).recover()
        assert not scene.settle(root), at
        if not disk.failed:
            break
    assert at > 25


@windows_lacks("syncing of folders, which the model of a disk assumes")
def test_a_power_cut_at_each_operation(scene):
    disk = VolatileDisk(root := scene.copy(), choosers())
    scene.act(root, disk)
    outcomes = set()
    for image in distinct(disk.images):
        disks.build(root := scene.fresh(), image)
        outcomes.add(scene.settle(root))
    assert outcomes == {False, True}
    for image in disk.cuts():
        disks.build(root := scene.fresh(), image)
        assert scene.settle(root), "an acknowledged commit was lost"
        if scene.act is not disks.rollback:
            disks.rollback(root, QuickDisk())
            assert tree(root) == scene.old, "its snapshots were lost"


@windows_lacks("syncing of folders, which the model of a disk assumes")
def test_a_power_cut_at_each_operation_of_recovery(tmp_path):
    scene = Scene(tmp_path, "commit")
    disk = VolatileDisk(root := killed_at_the_last_moment(scene), choosers())
    Store(root, disk).recover()
    for image in distinct(disk.images):
        disks.build(root := scene.fresh(), image)
        assert not scene.settle(root)


def test_recovery_keeps_and_reports_later_work(tmp_path):
    scene = Scene(tmp_path, "commit")
    root = killed_at_the_last_moment(scene)
    (root / "edit.txt").write_bytes(b"mine")
    (root / "new/mine.txt").write_bytes(b"mine too")
    (store := Store(root)).recover()
    assert "edit.txt" in store.notices[0] and "kept" in store.notices[0]
    now = tree(root)
    assert now.pop("edit.txt")[0] == b"mine" and now.pop("new/mine.txt")[0] == b"mine too" and now.pop("new")
    assert now == {name: state for name, state in scene.old.items() if name != "edit.txt"}
    (interrupted,) = transactions.recent(store, 5)
    assert interrupted.status == "interrupted" and "-one" in transactions.diff(store, interrupted.id)


def test_taking_the_lock_recovers_and_a_moved_folder_does_too(tmp_path):
    scene = Scene(tmp_path, "commit")
    moved = killed_at_the_last_moment(scene).rename(scene.fresh())
    with Store(moved).lock():
        assert tree(moved) == scene.old


def test_a_write_by_another_program_during_a_commit_wins(tmp_path):
    scene = Scene(tmp_path, "commit")
    root = scene.copy()

    class Overtaken(QuickDisk):
        def rmdir(self, path):
            if path.name == "was":
                (root / "edit.txt").write_bytes(b"saved just now")
            super().rmdir(path)

    with pytest.raises(Refusal, match=r"STALE: edit\.txt changed"):
        scene.act(root, Overtaken())
    assert tree(root) == scene.old | {"edit.txt": (b"saved just now", scene.old["edit.txt"][1])}
