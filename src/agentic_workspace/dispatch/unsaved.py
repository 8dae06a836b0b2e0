"""Text that the user has typed in their editor and not yet saved.

Every tool works on the disk, and undo rests on that. So a read tells the model how the editor's text differs, and an
edit goes ahead only once that text is saved. An edit under an unsaved buffer would cost the user one of the two.
"""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Protocol

from agentic_workspace.actions import Effect, Result
from agentic_workspace.errors import Refusal
from agentic_workspace.files.diffs import Diff
from agentic_workspace.files.workspace import Workspace

MAX_BYTES = 2_000_000
MAX_FILES = 200
"""Of one edit, the editor is asked about this many."""
RELOAD_SECONDS = 0.3
"""An editor needs a moment to notice that a file has changed on disk, and shows the old text until then."""


class Editor(Protocol):
    def text_of(self, path: Path) -> str | None:
        """As the editor has it, or None if it does not say."""

    def save(self, path: Path, text: str, difference: str) -> bool:
        """Asks the user whether to save it, and has the editor do so."""


class Unsaved:
    def __init__(self, editor: Editor) -> None:
        self._editor = editor
        self._shown: set[Path] = set()
        """The files whose unsaved text the model has seen, and may quote in its next edit."""
        self._declined: set[int] = set()
        self._was_on_disk: set[int] = set()
        """Both hold the hashes of (path, text) pairs."""

    def note(self, workspace: Workspace, operation: str, result: Result) -> str:
        """What to add to a result, if that shows a file which has unsaved changes."""
        name = result.data.get("path") if operation == "inspect.read" else None
        if not name or workspace.is_secret(name) or not (found := self._find(workspace.root / name)):
            return ""
        self._shown.add(workspace.root / name)
        return f"That is {name} as saved. The user's editor has these unsaved changes to it:\n{found[1]}"

    def prepared(self, root: Path, prepare: Callable[[], Result | Effect]) -> Result | Effect:
        """Prepares a change, after the user has saved the files that it depends on."""
        while self._shown:
            self._offer_to_save(self._shown.pop())
        outcome = prepare()
        if isinstance(outcome, Result):
            return outcome
        answers = {name: self._offer_to_save(root / name) for name in outcome.paths[:MAX_FILES]}
        if blocked := [name for name, is_saved in answers.items() if is_saved is False]:
            message = f"Nothing was changed, because the user's editor has unsaved changes to {', '.join(blocked)}."
            raise Refusal("DENIED", f"{message} Ask the user to save or discard them.")
        return prepare() if any(answers.values()) else outcome

    def _offer_to_save(self, path: Path) -> bool | None:
        """Whether it is now saved. None if there was nothing to save."""
        if not (found := self._find(path)):
            return None
        text, difference = found
        if hash((path, text)) not in self._declined and self._editor.save(path, text, difference):
            return not self._find(path)
        self._declined.add(hash((path, text)))
        return False

    def _find(self, path: Path) -> tuple[str, str] | None:
        """The editor's text and a diff from the disk to it, if they differ."""
        if self._differing(path) is None:
            return None
        time.sleep(RELOAD_SECONDS)
        return self._differing(path)

    def _differing(self, path: Path) -> tuple[str, str] | None:
        saved = _saved_text(path)
        text = None if saved is None else self._editor.text_of(path)
        if saved is None or text is None:
            return None
        self._was_on_disk.add(hash((path, _plain(saved))))
        # A buffer that equals an earlier version is only behind, and saving it would take back what came since.
        if hash((path, _plain(text))) in self._was_on_disk:
            return None
        return text, Diff(_plain(saved), _plain(text)).hunks()


def _saved_text(path: Path) -> str | None:
    """None for what cannot be compared with an editor's text."""
    try:
        if not path.exists():
            return ""
        is_comparable = path.is_file() and path.stat().st_size <= MAX_BYTES
        text = path.read_bytes().decode() if is_comparable else None
    except (OSError, UnicodeDecodeError):
        return None
    return None if text is None or "\0" in text else text


def _plain(text: str) -> str:
    """Without what editors change by themselves when they open a file."""
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n")
    return f"{text}\n" if text else ""
