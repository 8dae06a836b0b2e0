"""Seals prove that this user's own process wrote a record, for this folder."""

import hmac
import os
import secrets
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Protocol, TypeVar

from agentic_workspace.base.settings import home
from agentic_workspace.base.system import sharing
from agentic_workspace.errors import Refusal
from agentic_workspace.files.disk import Disk
from agentic_workspace.store import records

KEY_BYTES = 32


class Sealable(Protocol):
    __dataclass_fields__: ClassVar[dict[str, Any]]

    @property
    def seal(self) -> str: ...


R = TypeVar("R", bound=Sealable)


def key_file() -> Path:
    return home.state_dir() / "key"


def seal(purpose: str, data: bytes, folder: Path | None = None) -> str:
    """`purpose` keeps one kind of sealed record from passing as another."""
    return _signed(purpose, data, folder and home.one_spelling(folder))


def is_sealed(claimed: object, purpose: str, data: bytes, folder: Path | None = None) -> bool:
    if not (isinstance(claimed, str) and claimed.isascii() and key_file().exists()):
        return False
    spellings = dict.fromkeys([folder and home.one_spelling(folder), folder])  # Release 1.0 took it as typed.
    return any(hmac.compare_digest(claimed, _signed(purpose, data, each)) for each in spellings)


def sealed(purpose: str, record: R, folder: Path | None = None) -> R:
    """The record with its `seal` field covering all the others."""
    return replace(record, seal=seal(purpose, records.dumps(replace(record, seal="")), folder))


def is_intact(purpose: str, record: Sealable, folder: Path | None = None) -> bool:
    return is_sealed(record.seal, purpose, records.dumps(replace(record, seal="")), folder)


def _signed(purpose: str, data: bytes, folder: Path | None) -> str:
    place = os.fsencode(os.path.normcase(folder)) if folder else b""
    return hmac.new(_key(), b"\0".join((purpose.encode(), place, data)), "sha256").hexdigest()


def _key() -> bytes:
    path = key_file()
    if not path.exists():
        import filelock

        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with filelock.FileLock(path.with_suffix(".lock"), timeout=10):
            if not path.exists():
                Disk().replace(path, secrets.token_bytes(KEY_BYTES), mode=0o600)
    with sharing.opened(path) as file:
        key = file.read()
    if len(key) != KEY_BYTES:
        raise Refusal("IO_ERROR", f"The key {path} is damaged. Delete it; open approvals must then be given again.")
    return key
