"""The operations on whole files, links and folders. Each path in a folder is checked, not only the folder's own."""

from dataclasses import replace

from agentic_workspace.base.system.names import fold
from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal
from agentic_workspace.features.edits.draft import Draft
from agentic_workspace.files.workspace import Place
from agentic_workspace.store.changes import ABSENT, FOLDER, parent_of


def mkdir(draft: Draft, path: str) -> None:
    name = draft.overlay.writable(draft.overlay.place(draft.unquoted(path)))
    if (state := draft.overlay.state(name)).exists and state.kind != "folder":
        raise Refusal("ALREADY_EXISTS", f"{clip(name, 200)} already exists, as a {state.kind}.")
    draft.overlay.put(name, FOLDER)


def delete(draft: Draft, path: str, expected: str = "") -> None:
    place = draft.overlay.place(path, follow=False)
    name = _existing(draft, draft.overlay.writable(place), place, expected)
    _remove(draft, name)


def copy(
    draft: Draft, path: str, destination: str, overwrite: bool = False, expected: str = "", *, into: bool = True
) -> None:
    place = draft.workspace.check_readable(draft.overlay.place(path, near=True))
    source = _existing(draft, place.name, place, expected)
    _duplicate(draft, source, _target(draft, source, destination, overwrite, into, moving=False))


def move(
    draft: Draft, path: str, destination: str, overwrite: bool = False, expected: str = "", *, into: bool = True
) -> None:
    place = draft.overlay.place(path, follow=False, near=True)
    source = _existing(draft, draft.overlay.writable(place), place, expected)
    target = _target(draft, source, destination, overwrite, into, moving=True)
    _duplicate(draft, source, target)
    _remove(draft, source)
    draft.destroys.append(f"move {source} to {target}")
    if seen := draft.known(source):
        draft.seen[target] = seen


def _existing(draft: Draft, name: str, place: Place, expected: str) -> str:
    if not draft.overlay.state(name).exists:
        raise draft.workspace.missing(place.given)
    draft.expect(name, expected)
    return name


def _target(draft: Draft, source: str, destination: str, overwrite: bool, into: bool, *, moving: bool) -> str:
    """A destination that is a folder, or ends in a slash, takes a file in under its own name."""
    overlay, destination = draft.overlay, draft.unquoted(destination)
    place = overlay.place(destination, follow=not moving)
    if moving and place.name == source and fold(place.given) == fold(source):
        # A rename that changes only letter case, on a disk that ignores it.
        spelled = f"{parent_of(source)}/{place.given.rpartition('/')[2]}".lstrip("/")
        if spelled != source:
            return overlay.writable(overlay.named(spelled))
    is_file = overlay.state(source).kind != "folder"
    slash = destination.rstrip().endswith(("/", "\\"))
    occupied = overlay.state(overlay.writable(place) if place.name != "." else ".").kind == "folder"
    if into and ((is_file and (slash or occupied)) or (slash and occupied) or place.name == "."):
        place = overlay.place(f"{place.given}/{source.rpartition('/')[2]}", follow=not moving)
    target = overlay.writable(place)
    if source == "." or (target + "/").startswith(source + "/") or source.startswith(target + "/"):
        raise Refusal(
            "INVALID_INPUT", f"{clip(source, 200)} cannot go onto or into itself. Choose another destination."
        )
    if overlay.state(target).exists:
        if not overwrite:
            raise Refusal("ALREADY_EXISTS", f"{clip(target, 200)} already exists. Choose another destination.")
        draft.destroys.append(f"overwrite {target}")
        _remove(draft, target)
    return target


def _duplicate(draft: Draft, source: str, target: str) -> None:
    overlay = draft.overlay
    for name in [source, *overlay.below(source)]:
        draft.tick()
        draft.workspace.check_readable(overlay.named(name))
        twin = overlay.writable(overlay.named(target + name[len(source) :]))
        state, last = overlay.state(name), twin.rpartition("/")[2]
        if state.kind == "link" and last.startswith(".") and last != name.rpartition("/")[2]:
            # As `.vscode`, say, a link to a folder would give that folder's files protected names.
            raise Refusal("PROTECTED_PATH", f"A link cannot be given the hidden name {clip(twin)}. Ask the user to.")
        # A folder that we cannot write in could not be emptied again by undo.
        overlay.put(twin, replace(state, mode=state.mode | 0o700) if state.kind == "folder" and state.mode else state)


def _remove(draft: Draft, top: str) -> None:
    overlay = draft.overlay
    names = [overlay.writable(overlay.named(name)) for name in [top, *overlay.below(top)]]
    draft.removed.update(names)
    for name in reversed(names):
        draft.tick()
        overlay.put(name, ABSENT)
