"""The input line of a real terminal: history, several lines, and completion."""

import re
from collections.abc import Callable, Iterator, Mapping
from itertools import islice

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.filters import has_completions
from prompt_toolkit.history import FileHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.output import ColorDepth
from prompt_toolkit.styles import Style

from agentic_workspace.base.settings import home
from agentic_workspace.base.texts.display import visible_line
from agentic_workspace.files.walk import walk
from agentic_workspace.files.workspace import Workspace

MAX_FILES = 20_000
MAX_COMPLETIONS = 50
MAX_HISTORY_BYTES = 1_000_000
_STYLE = {"prompt": "bold ansicyan", "bottom-toolbar": "noreverse ansibrightblack"}


class Completions(Completer):
    def __init__(self, commands: Callable[[], Mapping[str, str]], workspace: Callable[[], Workspace]) -> None:
        self._commands, self._workspace = commands, workspace
        self.files: list[str] | None = None

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        typed = document.text_before_cursor
        if re.fullmatch(r"/\S*", typed):
            for name, text in self._commands().items():
                if name.startswith(typed.lower()):
                    yield Completion(name, -len(typed), display_meta=visible_line(text))
        elif found := re.search(r"(?<!\S)@(\S*)$", typed):
            for name in self._matching(found[1].lower()):
                yield Completion(f'"{name}"' if " " in name else name, -len(found[1]), display=name)

    def _matching(self, word: str) -> list[str]:
        if self.files is None:
            workspace = self._workspace()
            names = (name for name, _ in islice(walk(workspace), MAX_FILES))
            self.files = [name for name in names if visible_line(name) == name and not workspace.is_secret(name)]
        names = (name for name in self.files if word in name.lower())
        ranked = sorted(names, key=lambda name: (f"/{word}" not in f"/{name.lower()}", len(name)))
        return ranked[:MAX_COMPLETIONS]


class Prompt:
    def __init__(
        self, completions: Completions, status: Callable[[], str], next_mode: Callable[[], None], is_plain: bool
    ) -> None:
        self._completions, self._status, self._shown_status = completions, status, ""
        keys = _keys()

        @keys.add("s-tab", filter=~has_completions)
        def change_mode(event: KeyPressEvent) -> None:
            next_mode()
            self._shown_status = status()

        self._session = PromptSession[str](
            history=_history(),
            completer=completions,
            complete_in_thread=True,
            key_bindings=keys,
            style=Style.from_dict(_STYLE),
            color_depth=ColorDepth.MONOCHROME if is_plain else None,
            bottom_toolbar=lambda: self._shown_status,
            prompt_continuation="  ",
            reserve_space_for_menu=5,
        )
        self.input = self._session.input

    def read(self, default: str = "") -> str:
        self._completions.files, self._shown_status = None, self._status()
        return self._session.prompt([("class:prompt", "› ")], default=default)


def _history() -> FileHistory:
    """Kept with the user's key: in the workspace, a clone could put `/mode auto` one key press away."""
    home.state_dir().mkdir(mode=0o700, parents=True, exist_ok=True)
    path = home.state_dir() / "prompt-history"
    path.touch(0o600)
    if path.stat().st_size > MAX_HISTORY_BYTES:
        path.write_bytes(b"\n#" + path.read_bytes()[-MAX_HISTORY_BYTES // 2 :].partition(b"\n#")[2])
    return FileHistory(path)


def _keys() -> KeyBindings:
    keys = KeyBindings()

    @keys.add("enter")
    def send(event: KeyPressEvent) -> None:
        buffer = event.current_buffer
        chosen = buffer.complete_state and buffer.complete_state.current_completion
        if chosen and not re.fullmatch(r"/\S*", buffer.text):
            buffer.insert_text(" ")
        elif buffer.document.text_before_cursor.endswith("\\"):
            buffer.delete_before_cursor()
            buffer.insert_text("\n")
        else:
            buffer.validate_and_handle()

    @keys.add("escape", "enter")
    def new_line(event: KeyPressEvent) -> None:
        event.current_buffer.insert_text("\n")

    return keys
