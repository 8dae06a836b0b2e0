"""Turns a path as a model wrote it into a place inside the workspace, or refuses it.

Links are resolved first and containment is then judged by component, so no spelling of a path gets out.
Rules are applied to both the name given and the name it leads to.
"""

import os
import re
import sys
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from copy import copy
from functools import cached_property, lru_cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from agentic_workspace.base.system import names
from agentic_workspace.base.texts.words import clip, nearest
from agentic_workspace.errors import Refusal, hint
from agentic_workspace.files import personal, rules
from agentic_workspace.files.walk import walk

MAX_PATH_CHARS = 4096
MAX_NEIGHBOURS = 5000
MAX_LOOPS = 8
ENV_FILES = (".env", ".env.*", "*.env", ".dev.vars")


class Place(NamedTuple):
    path: Path
    """Absolute, with links resolved."""
    name: str
    """`path` relative to the root, with forward slashes; "." for the root."""
    given: str
    """The same before links were resolved."""

    @property
    def names(self) -> tuple[str, ...]:
        """Each name that a rule is held against."""
        return (self.name,) if self.given == self.name else (self.given, self.name)


class Workspace:
    """Made for one call. `notes` collects what the model should hear about how its paths were read."""

    def __init__(
        self, root: Path, protected: Sequence[str] = (), secret: Sequence[str] = (), private: Sequence[Path] = ()
    ) -> None:
        self.root = root
        self.protected_patterns = tuple(protected)
        self.secret_patterns = tuple(secret)
        self.private = tuple(private)
        self.notes: list[str] = []
        self.guards_client_configs = self.guards_missing_env_files = self.guards_nested_repositories = True

    def __getstate__(self) -> dict[str, object]:
        """What is secret is settled here, not by the environment of a worker that this is sent to."""
        return vars(self) | {"private_names": self.private_names}

    def with_client_configs_open(self) -> "Workspace":
        """For an edit that the person allows singly: of a client's config, or one that makes a `.env` file."""
        opened = copy(self)
        opened.guards_client_configs = opened.guards_missing_env_files = False
        return opened

    def for_undo(self) -> "Workspace":
        """For taking back what is known to have been done here."""
        opened = copy(self)
        opened.guards_client_configs = opened.guards_nested_repositories = False
        return opened

    def resolve(self, raw: str, *, follow: bool = True, near: bool = True) -> Place:
        """The place need not exist. `follow=False` means a final link itself; `near=False` forbids guessing."""
        text = self._plain(raw)
        place = self._contain(text, raw, follow)
        if os.path.lexists(place.path):
            return place
        # Such a file could be made here, but then the project could not be checked out on Windows.
        parts = place.name.split("/")
        devices = [self.root.joinpath(*parts[:end]) for end, part in enumerate(parts, 1) if names.is_device(part)]
        if devices and not os.path.lexists(devices[-1]):
            raise Refusal("INVALID_INPUT", f"{clip(raw)} is a device name on Windows.", cure="Choose another name.")
        if near and (twin := self._twin(place.given)):
            self.notes.append(f"Used the existing path {twin}.")
            return self._contain(twin, raw, follow)
        return place

    def existing(self, raw: str, *, follow: bool = True, near: bool = True) -> Place:
        place = self.resolve(raw, follow=follow, near=near)
        if os.path.lexists(place.path):
            return place
        if near and (rest := self.without_own_name(place.given)):
            self.notes.append(f"{place.given.partition('/')[0]} is the workspace itself, so the path is {rest}")
            return self._contain(rest, raw, follow)
        raise self.missing(place.given)

    def without_own_name(self, name: str) -> str:
        """The existing path that `name` means if it starts with the workspace folder's own name, or nothing."""
        top, _, rest = name.partition("/")
        named = top.lower() == self.root.name.lower() and not os.path.lexists(self.root / top)
        return (rest or ".") if named and os.path.lexists(self.root / rest) else ""

    def missing(self, name: str) -> Refusal:
        """NOT_FOUND, with the names that may have been meant."""
        wanted = name.rpartition("/")[2]
        by_base: dict[str, list[str]] = {}
        for found, entry in islice(walk(self), MAX_NEIGHBOURS):
            by_base.setdefault(entry.name.lower(), []).append(found)
        near = [found for base in nearest(wanted.lower(), by_base, 3, 0.75) for found in by_base[base]][:3]
        cure = f"Did you mean {', '.join(near)}?" if near else f"See what exists: {hint('inspect', 'list')}"
        return Refusal("NOT_FOUND", f"{clip(name, 200)} does not exist.", cure=cure)

    def name_of(self, path: str | Path) -> str | None:
        """The relative name of an absolute path, or None when it lies outside. Resolves no links."""
        text, root = str(path), str(self.root).rstrip(os.sep)
        if os.path.normcase(text + os.sep).startswith(os.path.normcase(root + os.sep)):
            return text[len(root) + 1 :].replace(os.sep, "/") or "."
        return None

    def is_secret(self, name: str) -> bool:
        is_named = rules.matcher(self.secret_patterns)(name) and not self._may_create(name)
        return is_named or rules.is_under(name, self.private_names)

    def is_env_file(self, name: str) -> bool:
        """Whether it is a file like `.env`, and is off limits only because of that."""
        is_off_limits = rules.always_protected(name) or rules.is_under(name, self.private_names)
        is_named = rules.matcher(ENV_FILES)(name.rpartition("/")[2]) and rules.matcher(self.secret_patterns)(name)
        return is_named and not is_off_limits

    def protection(self, name: str) -> str:
        """Why `name` may not be written, or nothing."""
        is_open = not self.guards_nested_repositories and rules.nested_repository(name)
        if not is_open and (reason := rules.always_protected(name, self.guards_client_configs)):
            return reason
        if rules.is_under(name, self.private_names):
            return "it holds the user's credentials or this server's own settings"
        if self.guards_client_configs and rules.is_under(name, self._start_up_names):
            return "the user's shell or session runs it at start-up"
        if rules.is_under(name, self.git_names):
            return "git runs or reads it as its own set-up"
        if rules.matcher(self.protected_patterns)(name) and not self._may_create(name):
            return "it matches the protected_patterns setting"
        return ""

    def check_readable(self, place: Place) -> Place:
        if any(map(self.is_secret, place.names)):
            message = f"{place.given} is secret (a credential, or by secret_patterns), so its contents are not shown."
            raise Refusal("PROTECTED_PATH", f"{message} Ask the user for what you need from it.")
        return place

    def check_writable(self, place: Place) -> Place:
        if place.name == ".":
            raise Refusal("PROTECTED_PATH", "That is the workspace folder itself. Name a path inside it.")
        for reason in filter(None, map(self.protection, place.names)):
            message = f"{clip(place.given, 200)} cannot be changed: {reason}."
            raise Refusal("PROTECTED_PATH", message, cure="Ask the user to make this change.")
        return place

    @cached_property
    def private_names(self) -> list[str]:
        return _private_names(self.root, self.private, personal.environment())

    @cached_property
    def _start_up_names(self) -> list[str]:
        return _names_within(self.root, personal.start_up_files())

    @cached_property
    def git_names(self) -> list[str]:
        return self._inside(map(os.path.realpath, rules.git_setup(self.root)))

    def _may_create(self, name: str) -> bool:
        """A missing `.env` file holds no secret yet, so the user can allow one to be made."""
        return not self.guards_missing_env_files and self.is_env_file(name) and not os.path.lexists(self.root / name)

    def _inside(self, paths: Iterable[str]) -> list[str]:
        return [name for name in map(self.name_of, paths) if name and name != "."]

    def _plain(self, raw: str) -> str:
        if len(raw) > MAX_PATH_CHARS:
            raise Refusal("TOO_LARGE", f"A path may have {MAX_PATH_CHARS:,} characters at most.")
        if re.search("[\0\ud800-\udc7f\udd00-\udfff]", raw):
            raise Refusal("INVALID_INPUT", "The path holds a character that no file name can. Send it again.")
        # Only other systems have names that the steps below would spoil. On Windows a look is not harmless.
        if raw and sys.platform != "win32" and os.path.lexists(os.path.join(self.root, raw)):
            return raw
        text = names.from_file_url(raw.strip()).replace("\\", "/")
        if re.search(r"[\x00-\x1f]", text):
            raise Refusal("INVALID_INPUT", f"The path {clip(raw)!r} holds a control character. Use forward slashes.")
        return os.path.expanduser(text) if text == "~" or text.startswith("~/") else text

    def _contain(self, text: str, raw: str, follow: bool) -> Place:
        joined = os.path.join(self.root, text)
        if not self._is_foreign(text):
            if sys.platform == "win32" and (fault := names.windows_fault(text)):
                raise Refusal("INVALID_INPUT", f"{clip(raw)} {fault}.", cure="Choose another name.")
            parent, last = os.path.split(joined.rstrip("/") or "/")
            whole = follow or last in ("", ".", "..")
            real = _real(joined) if whole else os.path.join(_real(parent), last)
            if name := self.name_of(real):
                return Place(Path(real), name, self.name_of(os.path.normpath(joined)) or name)
            top = text.lstrip("/").partition("/")[0]
            rooted = text.startswith("/") and not self.name_of(os.path.normpath(text))
            if rooted and top != ".." and os.path.lexists(self.root / top):
                return self._contain(text.lstrip("/"), raw, follow)
        message = f"{clip(raw, 200)} is outside the workspace."
        raise Refusal("OUTSIDE_WORKSPACE", message, cure="Use a path relative to it, such as src/main.py.")

    def _is_foreign(self, text: str) -> bool:
        """Whether the text alone shows that it is outside."""
        if sys.platform == "win32":
            return names.is_remote(text) and not self.name_of(os.path.normpath(text))
        else:
            return bool(re.match(r"[A-Za-z]:/", text))

    def _twin(self, name: str) -> str | None:
        """The one existing path that differs from `name` only by quoting, Unicode form or spacing."""
        found = self.root
        for part in name.split("/"):
            if not os.path.lexists(found / part):
                try:
                    with os.scandir(found) as entries:
                        others = [entry.name for entry in islice(entries, MAX_NEIGHBOURS)]
                except OSError:
                    return None
                wanted = _loosely(part)
                twins = [other for other in others if _loosely(other) == wanted]
                if len(twins) != 1:
                    return None
                part = twins[0]
            found /= part
        return self.name_of(found)


@lru_cache(maxsize=16)
def _private_names(root: Path, private: tuple[Path, ...], environment: object) -> list[str]:
    """Every read asks. `environment` is only for the cache, and is quicker to compare than the paths."""
    return _names_within(root, (*private, *personal.credentials(), personal.npmrc()))


@lru_cache(maxsize=16)
def _names_within(root: Path, paths: tuple[Path, ...]) -> list[str]:
    """A link counts under its own name and under its target's."""
    spellings = (each for path in paths for each in (_real_parent(path), os.path.realpath(path)))
    return Workspace(root)._inside(dict.fromkeys(spellings))


def _real_parent(path: Path) -> str:
    return os.path.join(os.path.realpath(path.parent), path.name)


def _real(path: str) -> str:
    """At a loop of links `realpath` gives up and leaves the rest unresolved, so it is asked until it has no more."""
    with suppress(OSError):
        return os.path.realpath(path, strict=True)
    for _ in range(MAX_LOOPS):
        path, last = os.path.realpath(path), path
        if path == last:
            return path
    raise Refusal("INVALID_INPUT", "The path leads through a loop of symbolic links.")


def _loosely(part: str) -> str:
    plain = unicodedata.normalize("NFKC", part).replace("%20", " ").replace("’", "'").strip("\"'`“”‘ ")
    return "".join(plain.split())
