"""A change worked out as a value, so that it can be judged before it happens."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from agentic_workspace.actions.results import Result
from agentic_workspace.errors import Code, Refusal

Kind = Literal["edit", "command", "git", "publish", "web", "agent"]


@dataclass(frozen=True)
class Restriction:
    """A limit that refuses an effect, unless the person allows that one effect."""

    code: Code
    message: str
    way: str = ""
    """What else can be done."""
    programs: tuple[str, ...] = ()
    """Those that `accept --always` would put on the allowlist."""

    def refusal(self) -> Refusal:
        return Refusal(self.code, f"{self.message} {self.way}".rstrip())


@dataclass(frozen=True)
class Effect:
    """Everything that the gate knows of a call. Making one changes none of the user's files."""

    kind: Kind
    title: str
    preview: str
    """What a person must see to decide: the whole diff, command or address."""
    digest: str
    """Covers all that decides what `run` does. Equal digests share an approval."""
    run: Callable[[], Result]
    """May raise `Changed`; unless it was singly approved, the call is then prepared again under the lock."""
    destructive: str = ""
    """What would be destroyed ("delete a.txt"), or nothing."""
    also: tuple[Kind, ...] = ()
    """Further kinds that it counts as: a push is `publish`, and also `git`."""
    paths: tuple[str, ...] = ()
    """Every path that an edit writes, for plans accepted with `--only`."""
    argv: tuple[str, ...] = ()
    """A command's words, the program by its bare name, for `approved_commands`."""
    singly: bool = False
    """It needs an approval of its own in every mode."""
    hold: Callable[[], tuple[Result, dict[str, Any]]] | None = None
    """Saves an edit as a planned transaction, and gives that result and the short arguments that apply it."""
    restriction: Restriction | None = None
    reads_only: bool = False
    """It can change nothing, so only `always_ask` and a denial stop it."""


def digest_of(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()
