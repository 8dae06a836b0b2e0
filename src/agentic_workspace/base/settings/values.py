"""Turns what a person typed into a setting's value, or says what would be right."""

import json
import os
import re
import shlex
from dataclasses import fields
from typing import Any, Literal, get_args, get_origin
from urllib.parse import urlsplit

from agentic_workspace.base.settings.schema import Default, Settings
from agentic_workspace.base.texts.words import SWITCHES, clip, nearest
from agentic_workspace.errors import Refusal, user_command

FIELDS = {field.name: field for field in fields(Settings)}
_MODE_NUMBERS = {"0": "manual", "1": "plan", "2": "auto"}


def known_key(key: str, origin: str = "") -> str:
    name = key.strip().lower().replace("-", "_")
    if name in FIELDS:
        return name
    near = ["permission_mode"] if name == "mode" else nearest(name, FIELDS, cutoff=0.5)
    cure = f"Did you mean {near[0]}?" if near else f"`{user_command('config')}` lists them."
    raise Refusal("INVALID_INPUT", f"There is no setting {clip(key)!r}{origin and f' (in {origin})'}. {cure}")


def parse(key: str, value: object, origin: str = "") -> Any:
    try:
        return _parse(key, value)
    except ValueError as wanted:
        where = origin and f" (in {origin})"
        raise Refusal("INVALID_INPUT", f"{key}{where} must be {wanted}, not {clip(str(value))!r}.") from None


def spell(value: object) -> str:
    """A value as `config set` would take it."""
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, tuple):
        return json.dumps(value) if any("," in item for item in value) else ", ".join(value)
    return json.dumps(value) if isinstance(value, dict) else str(value)


def _parse(key: str, value: object) -> Any:
    kind, metadata = FIELDS[key].type, FIELDS[key].metadata
    word = str(value).strip().lower()
    if kind is bool:
        if word not in SWITCHES:
            raise ValueError("on or off")
        return SWITCHES[word]
    if Default in get_args(kind):
        if word in ("default", ""):
            return "default"
        kind = get_args(kind)[0]
    if kind is float:
        low, high = metadata["range"]
        if not re.fullmatch(r"\d{1,3}(\.\d*)?|\.\d+", word, re.ASCII) or not low <= float(word) <= high:
            raise ValueError(f"a number from {low} to {high}, or default")
        return float(word)
    if kind is int:
        low, high = metadata["range"]
        if not re.fullmatch(r"(\d{1,15}|\d{1,3}([,_]\d{3}){1,4})(\.0)?", word, re.ASCII):
            raise ValueError(f"a whole number from {low:,} to {high:,}")
        number = int(re.sub(r"[,_]|\.0$", "", word))
        if not low <= number <= high:
            raise ValueError(f"from {low:,} to {high:,}")
        return number
    if get_origin(kind) is tuple:
        return tuple(_text(get_args(kind)[0], item, metadata["form"]) for item in _items(value))
    if get_origin(kind) is dict:
        if not isinstance(value, dict) or not all(isinstance(entry, dict) for entry in value.values()):
            raise ValueError(f"written in config.toml as [{key}.NAME] tables")
        return value
    if key == "permission_mode":
        value = _MODE_NUMBERS.get(word, value)
    return _text(kind, "off" if value is False and "off" in get_args(kind) else value, metadata["form"])


def _items(value: object) -> list[object]:
    if isinstance(value, str):
        try:
            listed = json.loads(value) if value.lstrip().startswith("[") else None
        except ValueError:
            listed = None  # A pattern may start with a bracket too.
        return listed or [item for item in re.split(r"[,\n]", value) if item.strip() and listed is None]
    if not isinstance(value, list | tuple):
        raise ValueError("a list")
    return list(value)


def _text(kind: Any, value: object, form: str) -> str:
    if get_origin(kind) is Literal:
        if (word := str(value).strip().lower()) not in get_args(kind):
            raise ValueError("one of " + ", ".join(get_args(kind)))
        return word
    if not isinstance(value, str) or "\0" in value:
        raise ValueError("text")
    text = value.strip()
    wanted, fits = _FORMS.get(form, ("", None))
    try:
        if fits and not fits(text):
            raise ValueError
    except ValueError:
        raise ValueError(wanted) from None
    return text


def _is_url(text: str) -> bool:
    parts = urlsplit(text)
    return not text or (parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0)


_FORMS = {
    "url": ("an http:// or https:// address", _is_url),
    "names": ("bare program names, without a folder", lambda text: bool(re.fullmatch(r"[^/\\\s]+|\./\*", text))),
    "folders": ("absolute paths, or paths that start with ~", lambda text: os.path.isabs(os.path.expanduser(text))),
    "commands": ("commands with balanced quotes", lambda text: bool(shlex.split(text))),
    "patterns": ("patterns as in .gitignore", lambda text: text not in ("", "!") and not text.endswith("\\")),
}
