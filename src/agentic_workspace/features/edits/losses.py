"""Whether an edit that deletes, overwrites or cuts a file would lose work of the user's."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property

from agentic_workspace.base.settings import Settings
from agentic_workspace.features.edits.texts import shrinkage
from agentic_workspace.files.disposable import is_disposable
from agentic_workspace.store import Store, ownership
from agentic_workspace.store.changes import Change, State
from agentic_workspace.store.showing import Shown
from agentic_workspace.store.transactions import Transaction

RECENT_TRANSACTIONS = 20
"""Code counts as moved if it is in a file that one of these changed."""
MAX_RECENT_FILES = 50


class Losses:
    def __init__(self, store: Store, settings: Settings, transaction: Transaction, shown: Sequence[Shown]) -> None:
        self._store, self._settings, self._transaction = store, settings, transaction
        self._shown = {each.change.path: each for each in shown}

    def loses_work(self, change: Change, has_git_copy: Callable[[str], bool], *, is_cut: bool) -> bool:
        name = change.path
        if not change.before.exists or ownership.is_own(self._own, name, change.before):
            return False
        if self._transaction.origin == "undo":
            return True  # A forced undo is asked for because someone else has changed the file.
        if is_disposable(self._store.root, name):
            return False
        if change.removes:
            return True
        if is_cut:
            return not self._keeps_enough(self._shown[name])
        return not has_git_copy(name)

    @cached_property
    def _own(self) -> dict[str, State]:
        return ownership.made(self._store)

    def _keeps_enough(self, file: Shown) -> bool:
        """Whether a cut only drops a side of a conflict, or code that is now in other files."""
        old, new = file.old.text if file.old else "", file.new.text if file.new else ""
        if new and "\n<<<<<<< " in f"\n{old}" and "\n>>>>>>> " in old:
            return True
        elsewhere = self._lines_elsewhere(file.change.path) - _lines(new)
        moved = [line for line in old.splitlines() if line.strip() in elsewhere]
        if not new:
            return _lines(old) <= elsewhere
        # Blank lines went along with the code, but cannot be matched.
        return not shrinkage(file.change.path, _without_blanks(old), _without_blanks("\n".join([new, *moved])))

    def _lines_elsewhere(self, name: str) -> set[str]:
        """Those of the other files that this edit writes, or that the model wrote just before it."""
        texts = [file.new.text for other, file in self._shown.items() if other != name and file.new]
        recent = reversed(ownership.recent(self._store)[-RECENT_TRANSACTIONS:])
        written = {change.path: None for each in recent for change in each.changes if change.after.sha256}
        for other in [each for each in written if each not in self._shown][:MAX_RECENT_FILES]:
            path = self._store.root / other
            with suppress(OSError):
                if path.is_file() and path.stat().st_size <= self._settings.max_editable_bytes:
                    texts.append(path.read_text(encoding="utf-8", errors="replace"))
        return {line for text in texts for line in _lines(text)}


def _lines(text: str) -> set[str]:
    return {line.strip() for line in text.splitlines()} - {""}


def _without_blanks(text: str) -> str:
    return "".join(f"{line}\n" for line in text.splitlines() if line.strip())
