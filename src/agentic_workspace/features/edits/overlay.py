"""The workspace as it would be after the operations so far. Nothing here writes to the disk."""

from dataclasses import replace

from agentic_workspace.base.system.names import fold
from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal
from agentic_workspace.files.workspace import Place, Workspace
from agentic_workspace.store.changes import (
    ABSENT,
    FOLDER,
    MAX_PATHS,
    MAX_TOTAL_BYTES,
    Blobs,
    Change,
    State,
    bytes_of,
    file_state,
    hashes,
    parent_of,
)
from agentic_workspace.store.tree import Tree, check_name

MAX_DEPTH = 200


class Overlay:
    def __init__(self, workspace: Workspace, *, any_size: bool = False) -> None:
        """`any_size` lifts the limits of an edit. An undo must be able to restore all that was recorded."""
        self.workspace = workspace
        self.tree = Tree(workspace.root, any_size=any_size)
        self._before: dict[str, State] = {}
        self._after: dict[str, State] = {}
        self._made: dict[str, dict[str, str]] = {}
        """For each folder, the names written in it, by the form under which the disk compares them."""
        self._blobs: Blobs = {}
        self._bytes = 0

    def place(self, raw: str, *, follow: bool = True, near: bool = False) -> Place:
        """Like `Workspace.resolve`, but aware of the links that earlier operations moved or deleted."""
        place = self.workspace.resolve(raw, follow=False, near=False)
        if place.given != place.name and any(folder in self._after for folder in ancestors(place.given)):
            place = self._at(place.given, place.given)
        place = self._at(self._spelled(place.name), place.given)
        if place.name == "." or (place.name in self._after and self._after[place.name].kind != "link"):
            return place
        if follow and place.name in self._after:
            message = f"{place.name} is a link that this transaction makes. Edit the file that it points to."
            raise Refusal("UNSUPPORTED", message)
        status = self.tree.status(place.name)
        if (follow and status and place.path.is_symlink()) or (near and not status):
            found = self.workspace.resolve(raw, follow=follow, near=near)
            return self._at(self._spelled(found.name), found.given)
        return place

    def writable(self, place: Place) -> str:
        """The name of a place that may be changed. Undo needs a copy of it, so a secret may not."""
        self.workspace.check_writable(place)
        if any(map(self.workspace.is_secret, place.names)):
            message = f"{clip(place.given, 200)} is a secret file (the secret_patterns setting), of which no diff or"
            raise Refusal("PROTECTED_PATH", f"{message} copy may be kept.", cure="Ask the user to make this change.")
        return place.name

    def named(self, name: str) -> Place:
        """The place of a name from a record or a listing, which is taken literally."""
        check_name(name)
        return self._at(name, name)

    def state(self, name: str) -> State:
        if name in self._after:
            return self._after[name]
        if name not in self._before:
            self._before[name] = FOLDER if name == "." else self.tree.state(name, self._blobs)
            self._spend(self._before[name].size)
        return self._before[name]

    def data(self, name: str) -> bytes:
        return bytes_of(self._blobs[self.state(name).sha256])

    def below(self, folder: str) -> list[str]:
        """Everything in a folder, at any depth, each folder before what it holds. No file is read."""
        found, folders = [], [folder]
        while folders:
            current = folders.pop()
            names = {f"{current}/{entry}" for entry in self.tree.entries(current)}
            for name in sorted(names.union(self._made.get(current, {}).values())):
                state = self._after.get(name)
                if state is None or state.exists:
                    found.append(name)
                    is_folder = state.kind == "folder" if state else self.tree.is_folder(name)
                    if is_folder:
                        folders.append(name)
            self._count(len(found))
        return found

    def write(self, name: str, data: bytes) -> None:
        """A file that is there keeps its mode."""
        old = self.state(name)
        self.put(name, file_state(data, old.mode if old.kind == "file" else None, self._blobs))

    def put(self, name: str, state: State, blobs: Blobs | None = None) -> None:
        """Makes the folders above it too."""
        if blobs and state.sha256:
            self._blobs[state.sha256] = blobs[state.sha256]
        if state.exists and (parent := parent_of(name)):
            if name.count("/") > MAX_DEPTH:
                raise Refusal("TOO_LARGE", f"A path may be {MAX_DEPTH} folders deep at most.")
            if not self.state(parent).exists:
                self.put(parent, FOLDER)
            elif self.state(parent).kind != "folder":
                raise Refusal("INVALID_INPUT", f"{clip(parent, 200)} is not a folder, so nothing can be put in it.")
        self.state(name)
        self._spend(state.size - self._after.get(name, ABSENT).size)
        self._after[name] = state
        if state.exists:
            self._made.setdefault(parent_of(name), {})[fold(name) if self.tree.folds else name] = name
        self._count(len(self._after))

    def forget_drafts(self) -> None:
        """Frees the versions that only lay between two operations."""
        if len(self._blobs) > len(self._before) + len(self._after) + 8:
            live = {state.sha256 for state in (*self._before.values(), *self._after.values())}
            self._blobs = {digest: data for digest, data in self._blobs.items() if digest in live}

    def result(self) -> tuple[list[Change], Blobs]:
        changes = []
        for name, after in sorted(self._after.items()):
            before = self._before[name]
            if after.mode is None and before.kind == after.kind:
                after = replace(after, mode=before.mode)
            if not before.same(after):
                changes.append(Change(name, before, after))
        return changes, {digest: self._blobs[digest] for digest in hashes(changes)}

    def _at(self, name: str, given: str) -> Place:
        return Place(self.workspace.root / name, name, given)

    def _spelled(self, name: str) -> str:
        """Where the disk ignores case, one file must not appear under two names."""
        if not self.tree.folds or name == ".":
            return name
        known = ""
        for part in name.split("/"):
            wanted = f"{known}/{part}" if known else part
            twin = self._made.get(known, {}).get(fold(wanted)) or self.tree.spelling(wanted)
            known = twin if self._after.get(twin, FOLDER).exists else wanted
        return known

    def _spend(self, size: int) -> None:
        self._bytes += size
        if self._bytes > MAX_TOTAL_BYTES and not self.tree.any_size:
            message = f"One transaction may hold {MAX_TOTAL_BYTES:,} bytes, old and new together."
            raise Refusal("TOO_LARGE", f"{message} Do it in parts, or ask the user to.")

    def _count(self, paths: int) -> None:
        if paths > MAX_PATHS and not self.tree.any_size:
            message = f"One transaction may change {MAX_PATHS:,} paths."
            raise Refusal("TOO_LARGE", f"{message} Do it in parts, or ask the user to.")


def ancestors(name: str) -> list[str]:
    return [name[:index] for index, mark in enumerate(name) if mark == "/"]
