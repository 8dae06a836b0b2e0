"""Disks that fail or lose power, and a transaction with every kind of change to run on them."""

import errno
import os
import stat

import pytest

from agentic_workspace.actions import Call
from agentic_workspace.base.settings import Settings
from agentic_workspace.features.edits import history, paths, planning, texts, turns
from agentic_workspace.files.disk import Disk
from agentic_workspace.files.reads import Reads
from agentic_workspace.files.workspace import Workspace
from agentic_workspace.store import Store

OPERATIONS = ("create", "copy", "append", "sync", "rename", "remove", "mkdir", "rmdir", "link", "hard_link", "chmod")
LINKS = os.name == "posix"


class Killed(BaseException):
    """Passes every handler, as the death of a process does."""


class QuickDisk(Disk):
    def sync(self, path):
        os.lstat(path)


class WatchedDisk(QuickDisk):
    """Calls `around` for each operation."""

    def __init__(self):
        for name in OPERATIONS:
            real = getattr(super(), name)
            setattr(self, name, lambda *args, name=name, real=real: self.around(name, real, args))


class FailingDisk(WatchedDisk):
    """Fails operation number `at`. `stays` names the operations that go on failing after it."""

    def __init__(self, at, stays=(), error=None):
        super().__init__()
        self.at, self.stays, self.count = at, stays, 0
        self.error = error or OSError(errno.ENOSPC, "No space left on device")

    @property
    def failed(self):
        return self.count > self.at

    def around(self, name, real, args):
        self.count += 1
        if self.count - 1 == self.at or (self.failed and name in self.stays):
            if name in ("create", "append") and self.count - 1 == self.at:
                real(args[0], args[1][: len(args[1]) // 2], *args[2:])
            raise self.error
        return real(*args)


class Node:
    """A file, link or folder, with every version since it was last synced. The last is the current one."""

    def __init__(self, content):
        self.versions, self.modes = [content], [0o755 if isinstance(content, dict) else 0o644]


class VolatileDisk(WatchedDisk):
    """Mirrors each operation in a model of what is durable, and takes images of what a power cut could leave."""

    def __init__(self, root, choosers):
        super().__init__()
        self.root, self.choosers, self.images = root, choosers, []
        self.top = self._load(root)

    def around(self, name, real, args):
        real(*args)
        path = args[0]
        if name == "create":
            self._enter(path, node := Node(b""))
            node.versions += args[1][: len(args[1]) // 2], args[1]
            node.modes = [stat.S_IMODE(os.lstat(path).st_mode)]
        elif name == "append":
            if self._find(path) is None:
                self._enter(path, Node(b""))
            versions = self._find(path).versions
            versions += versions[-1] + args[1][: len(args[1]) // 2], versions[-1] + args[1]
        elif name == "sync":
            node = self._find(path)
            node.versions, node.modes = node.versions[-1:], node.modes[-1:]
        elif name == "chmod":
            self._find(path).modes.append(args[1])
        elif name == "hard_link":
            self._enter(path, self._find(args[1]))
        elif name == "rename":
            self._enter(args[1], self._find(path))
            self._enter(path, None)
        else:
            self._enter(path, {"mkdir": Node({}), "link": Node(args[-1])}.get(name))
        self.images += self.cuts()

    def cuts(self):
        return [self._image(self.top, choose) for choose in self.choosers]

    def _load(self, path):
        if path.is_symlink():
            return Node(os.readlink(path))
        node = Node({each.name: self._load(each) for each in path.iterdir()} if path.is_dir() else path.read_bytes())
        node.modes = [stat.S_IMODE(path.stat().st_mode)]
        return node

    def _find(self, path):
        node = self.top
        for part in path.relative_to(self.root).parts:
            node = node.versions[-1].get(part)
        return node

    def _enter(self, path, node):
        versions = self._find(path.parent).versions
        versions.append(versions[-1] | {path.name: node})

    def _image(self, node, choose, path=""):
        """Each entry of a folder survives, or does not, by itself."""
        if not isinstance(node.versions[0], dict):
            return choose(node.versions, path), choose(node.modes, path)
        names = sorted({name for version in node.versions for name in version})
        kept = {name: choose([version.get(name) for version in node.versions], f"{path}/{name}") for name in names}
        entries = {name: self._image(each, choose, f"{path}/{name}") for name, each in kept.items() if each}
        return entries, choose(node.modes, path)


def build(path, image):
    content, mode = image
    if isinstance(content, str):
        return path.symlink_to(content)
    if isinstance(content, dict):
        path.mkdir()
        for name, each in content.items():
            build(path / name, each)
    else:
        path.write_bytes(content)
    return path.chmod(mode)


def tree(root):
    """Everything of the user's: drafts that were left behind would show too."""
    found = {}
    for folder, folders, files in os.walk(root):
        folders[:] = [name for name in folders if name != ".agentic"]
        for path in (root / folder / name for name in folders + files):
            state = (
                os.readlink(path) if path.is_symlink() else path.is_dir() or (path.read_bytes(), path.stat().st_mode)
            )
            found[path.relative_to(root).as_posix()] = state
    return found


def populate(root):
    for name in ("edit.txt", "gone.txt", "turns", "old/a.txt", "was/b.txt"):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(f"{name}\r\none\r\n".encode())
    (root / "edit.txt").chmod(0o750)
    if LINKS:
        (root / "old/link").symlink_to("a.txt")
    return root


def every_change(root, disk):
    operations = [
        lambda draft: texts.replace(draft, "edit.txt", "one", "two", False),
        lambda draft: paths.delete(draft, "gone.txt"),
        lambda draft: paths.move(draft, "old", "new/deep"),
        lambda draft: paths.delete(draft, "turns"),
        lambda draft: texts.create(draft, "turns/into.txt", "a folder"),
        lambda draft: paths.delete(draft, "was"),
        lambda draft: texts.create(draft, "was", "a folder once"),
    ]
    return planning.propose(Workspace(root), Store(root, disk), Settings(), Reads(), Call(), operations)


def commit(root, disk):
    every_change(root, disk).run()


def apply_planned(root, disk):
    planning.planned(Workspace(root), Store(root, disk), Settings(), Reads(), "").run()


def rollback(root, disk):
    store = Store(root, disk)
    history.reversal(Workspace(root), store, Settings(), [*turns.newest_edit(store).transactions]).run()


SCENARIOS = {
    "commit": (lambda root: None, commit),
    "apply": (lambda root: every_change(root, QuickDisk()).hold(), apply_planned),
    "rollback": (lambda root: commit(root, QuickDisk()), rollback),
}


def kill_an_edit(root):
    """Leaves one that is listed in the history, with half of its draft beside the user's files."""

    class DyingDisk(QuickDisk):
        def create(self, path, data, *rest):
            if path.parent != root:
                return super().create(path, data, *rest)
            super().create(path, data[:2], *rest)
            raise Killed

    steps = [lambda draft: texts.create(draft, "killed.txt", "new\n")]
    with pytest.raises(Killed):
        planning.propose(Workspace(root), Store(root, DyingDisk()), Settings(), Reads(), Call(), steps).run()
