"""A client's config file. It is the user's: only our own entry ever changes, and only after a backup.

Each new text is parsed again and compared with the old one before it is written, so a fault in an editor
below cannot cost the user another entry.
"""

import os
import stat
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any, Protocol

from agentic_workspace.apps.setup import jsonc, toml_text
from agentic_workspace.apps.setup.known import Client
from agentic_workspace.apps.setup.launch import HOME_VARIABLES, Launch
from agentic_workspace.base.settings import home
from agentic_workspace.base.texts.text import Encoding, marked
from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal
from agentic_workspace.files.disk import Disk

NAME = home.APP
MAX_BYTES = 5_000_000
_Changes = Mapping[tuple[str, ...], object]
"""Values by their path below our entry. None removes."""


class _Syntax(Protocol):
    def loads(self, text: str, /) -> dict[str, Any]: ...
    def put(self, text: str, path: Sequence[str], value: object) -> str: ...
    def remove(self, text: str, path: Sequence[str]) -> str: ...


class ConfigFile:
    def __init__(self, client: Client, root: Path, path: Path | None = None) -> None:
        """Refuses a file that cannot be read or does not parse. A missing one is empty."""
        self.client, self.path = client, path or client.file(root)
        self._real = Path(os.path.realpath(self.path))  # A file kept in a dotfiles repository stays linked.
        self._root = root
        if client.in_project and not path and not self._real.is_relative_to(root):
            raise Refusal(
                "OUTSIDE_WORKSPACE", f"{self.path} is a link out of the project. Name its target: --config FILE"
            )
        self._syntax = _syntax(client)
        self._raw = self._read()
        self._encoding, self._mark = marked(self._raw or b"") or Encoding("utf-8")
        try:
            self._text = (self._raw or b"")[len(self._mark) :].decode(self._encoding, "surrogateescape")
            self._document = self._syntax.loads(self._text)
        except (ValueError, RecursionError) as error:
            raise self._refusal(f"it is not valid {client.syntax} ({clip(str(error), 200)})") from None
        if not isinstance(self._document.get(client.section) or {}, dict):
            raise self._refusal(f"its {client.section} is not a table of servers")

    @property
    def entry(self) -> Any:
        return (self._document.get(self.client.section) or {}).get(NAME)

    def distrusted(self) -> list[str]:
        """The variables and fields of our entry that `put` will drop.

        A project's file may have come with a clone, and a variable in it could set the mode or load code. Numbers
        and switches, such as a time-out, cannot.
        """
        if not self.client.in_project or not (old := self.client.launch(self.entry)):
            return []
        ours = self.client.entry(old)
        fields = [key for key, value in self.entry.items() if key not in ours and not isinstance(value, int | float)]
        return [*(name for name in old.env if name not in HOME_VARIABLES), *fields]

    def put(self, launch: Launch) -> Path | None:
        """Keeps what the user added to our entry, such as a time-out. Gives the backup, if one was needed."""
        client, old = self.client, self.client.launch(self.entry)
        if self.distrusted():
            harmless = {key: value for key, value in self.entry.items() if isinstance(value, int | float)}
            entry = client.timeout_field() | harmless | client.entry(launch)
            return self._change({(): entry}, entry)
        own = {name: value for name, value in old.env.items() if name not in HOME_VARIABLES} if old else {}
        fields = client.entry(launch._replace(env=own | launch.env))
        fields |= {key: value for key, value in client.timeout_field().items() if not old or key not in self.entry}
        if not old:
            return self._change({(): fields}, fields)
        changes: _Changes = {(key,): value for key, value in fields.items() if self.entry.get(key) != value}
        return self._change(changes, self.entry | fields) if changes else None

    def remove(self) -> Path | None:
        return self._change({(): None}, None)

    def _change(self, changes: _Changes, entry: Mapping[str, Any] | None) -> Path | None:
        text = self._text
        with suppress(ValueError):
            for below, value in changes.items():
                path = [self.client.section, NAME, *below]
                text = self._syntax.remove(text, path) if value is None else self._syntax.put(text, path, value)
            if self._split(self._syntax.loads(text)) == (entry, *self._split(self._document)[1:]):
                return self._save(text)
        raise Refusal("UNSUPPORTED", f"{self.path} cannot be changed safely. Edit it yourself: see `attach --print`.")

    def _save(self, text: str) -> Path | None:
        if self._raw is not None and not os.access(self._real, os.W_OK):
            raise Refusal("IO_ERROR", f"{self.path} is read-only. Add the entry yourself: see `attach --print`.")
        backup = self._back_up(self._raw) if self._raw else None
        if self._read() != self._raw:
            raise Refusal("STALE", f"{self.path} changed just now, so it was left alone. Try again.")
        self._real.parent.mkdir(parents=True, exist_ok=True)
        mode = 0o600 if self._raw is None else stat.S_IMODE(self._real.stat().st_mode)
        Disk().replace(self._real, self._mark + text.encode(self._encoding, "surrogateescape"), mode=mode)
        self._real.chmod(mode)
        return backup

    def _split(self, document: dict[str, Any]) -> tuple[object, object, object]:
        """Our entry, the other servers, and the rest of the file."""
        rest = dict(document)
        servers = dict(rest.pop(self.client.section, None) or {})
        return servers.pop(NAME, None), servers, rest

    def _back_up(self, raw: bytes) -> Path:
        """Never inside a project, where a copy of an ignored file, with its tokens, could be committed."""
        folder = home.state_dir() / "backups" if self.client.in_project else self.path.parent
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        prefix = f"{self._root.name}-" if self.client.in_project else ""
        stem = f"{prefix}{self.path.name}.{time.strftime('%Y%m%d-%H%M%S')}"
        names = (folder / f"{stem}{f'-{number}' if number else ''}.bak" for number in count())
        Disk().replace(backup := next(name for name in names if not os.path.lexists(name)), raw, mode=0o600)
        return backup

    def _read(self) -> bytes | None:
        if not self._real.exists():
            return None
        if not self._real.is_file() or self._real.stat().st_size > MAX_BYTES:
            raise self._refusal(f"it is not a plain file of at most {MAX_BYTES:,} bytes")
        return self._real.read_bytes()

    def _refusal(self, cause: str) -> Refusal:
        return Refusal("INVALID_INPUT", f"{self.path} was left as it is: {cause}. Correct it, then try again.")


def snippet(client: Client, launch: Launch) -> str:
    """A whole config file with our entry alone."""
    return _syntax(client).put("", [client.section, NAME], client.entry(launch) | client.timeout_field())


def _syntax(client: Client) -> _Syntax:
    return toml_text if client.syntax == "TOML" else jsonc
