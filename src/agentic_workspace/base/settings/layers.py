"""Flag, then environment, then the config's table for the folder, then its top level, then the default."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from agentic_workspace.base.settings import config_file, home
from agentic_workspace.base.settings.schema import Settings
from agentic_workspace.base.settings.values import FIELDS, known_key, parse
from agentic_workspace.base.texts.words import nearest
from agentic_workspace.errors import Refusal, user_command

MODEL_KEYS = ("model", "agent_model", "planning_model", "review_model")


class Loaded(NamedTuple):
    settings: Settings
    origins: dict[str, str]
    folder: str


class Source:
    """The settings of one process. The config is read again for each call, so a change holds at once.

    With no `folder`, the workspace is whatever the `workspace` setting says at the time.
    """

    def __init__(self, folder: Path | None = None, flags: Mapping[str, object] | None = None) -> None:
        self.folder = folder
        self.flags = _layer(flags or {}, "a flag")
        self._environment = _from_environment()
        self._file = home.config_file()
        self._last: tuple[object, Loaded] | None = None

    def settings(self) -> Settings:
        return self.load().settings

    def root(self) -> Path:
        """The workspace, resolved."""
        folder = self.load().folder
        if not folder:
            cure = user_command("use", "FOLDER")
            raise Refusal("INVALID_INPUT", f"No workspace folder is set. Ask the user to run: {cure}")
        return existing_folder(folder)

    def stored(self, key: str) -> Any:
        """A value by the config alone, and by its top level alone when there is no `folder`."""
        top, tables = self._read(config_file.read(self._file))
        own = [table for name, table in tables.items() if self.folder and config_file.same_folder(name, self.folder)]
        return next((layer[key] for layer in (*reversed(own), top) if key in layer), getattr(Settings(), key))

    def load(self) -> Loaded:
        raw = config_file.read(self._file)
        key = (raw, self.folder, dict(self.flags))
        if (last := self._last) is None or last[0] != key:
            last = self._last = key, self._merge(*self._read(raw))
        return last[1]

    def _read(self, raw: bytes) -> tuple[dict[str, Any], dict[str, dict[str, Any]]]:
        document = config_file.parse(raw, self._file)
        tables = {
            name: _layer(table, f"the table for {name} in {self._file}")
            for name, table in document.pop(config_file.FOLDERS, {}).items()
        }
        return _layer(document, str(self._file)), tables

    def _merge(self, top: dict[str, Any], tables: dict[str, dict[str, Any]]) -> Loaded:
        folder = str(self.folder or (top | self._environment | self.flags).get("workspace", ""))
        own = [table for name, table in tables.items() if folder and config_file.same_folder(name, folder)]
        layers = [("config", top), *(("config, for this folder", table) for table in own)]
        layers += [("environment", self._environment), ("flag", self.flags)]
        values: dict[str, Any] = {}
        origins: dict[str, str] = {}
        for name, layer in layers:
            for key in _outdated(values, layer):
                values.pop(key, None)
            values |= layer
            origins |= dict.fromkeys(layer, name)
        return Loaded(Settings(**values), {key: origins[key] if key in values else "default" for key in FIELDS}, folder)


def existing_folder(folder: str | Path) -> Path:
    root = Path(os.path.realpath(os.path.expanduser(folder)))
    if not root.is_dir():
        problem = "is a file, not a folder" if root.exists() else "does not exist"
        raise Refusal("NOT_FOUND", f"The workspace folder {folder} {problem}.")
    return root


def _outdated(below: Mapping[str, Any], layer: Mapping[str, Any]) -> tuple[str, ...]:
    """A layer that leaves or takes a provider sets aside what lower ones chose for the other server."""
    before = below.get("provider", "")
    after = layer.get("provider", "" if "model_url" in layer else before)
    return ("provider", *MODEL_KEYS) if after != before else ()


def _layer(values: Mapping[str, object], origin: str) -> dict[str, Any]:
    named = {known_key(key, origin): value for key, value in values.items()}
    return {key: parse(key, value, origin) for key, value in named.items()}


def _from_environment() -> dict[str, Any]:
    values: dict[str, Any] = {}
    for variable, value in os.environ.items():
        name = variable.removeprefix("AGENTIC_").lower()
        # Other programs use the prefix too, so only a near miss counts as a mistake.
        if variable.startswith("AGENTIC_") and value and (name in FIELDS or nearest(name, FIELDS, cutoff=0.88)):
            values |= _layer({name: value}, variable)
    return values
