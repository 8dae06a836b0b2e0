"""The user's own commands, started on a prompt and around each call. Each gets one JSON object on stdin."""

import json
import os
import shlex
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from agentic_workspace.base.settings import Settings, home
from agentic_workspace.base.texts.words import clip

TIMEOUT_SECONDS = 60
MAX_OUTPUT_BYTES = 2000


class Said(NamedTuple):
    ok: bool
    text: str


def run(
    commands: Sequence[str], facts: dict[str, Any], root: Path, settings: Settings, cancelled: threading.Event | None
) -> Said:
    """Stops at the first that fails. One that cannot start, or does not end, has failed."""
    stdin = json.dumps(facts | {"workspace": str(root)}).encode()
    printed = []
    for command in commands:
        said = _run_one(command, stdin, root, settings, cancelled)
        if not said.ok:
            return said
        printed.append(said.text)
    return Said(True, "\n".join(filter(None, printed)))


def user_program(word: str, root: Path) -> str | None:
    """A relative path starts at the config folder, and a bare name is never found in the workspace."""
    from agentic_workspace.spawn.programs import own_program

    if os.path.basename(word) == word:
        return own_program(word, root)
    return os.path.join(home.config_dir(), os.path.expanduser(word))


def _run_one(command: str, stdin: bytes, root: Path, settings: Settings, cancelled: threading.Event | None) -> Said:
    from agentic_workspace.spawn import running
    from agentic_workspace.spawn.environment import environment

    first, *rest = shlex.split(command)
    name = f"The hook `{clip(command, 60)}`"
    if not (program := user_program(first, root)):
        return Said(False, f"{name} could not start: {first} was not found.")
    try:
        done = running.run(
            [program, *map(os.path.expanduser, rest)],
            cwd=root,
            env=environment(root, settings, project=False),
            timeout=TIMEOUT_SECONDS,
            input=stdin,
            cancelled=cancelled,
            max_bytes=MAX_OUTPUT_BYTES,
        )
    except OSError as error:
        return Said(False, f"{name} could not start: {error.strerror}.")
    out, err = (stream.decode("utf-8", "replace").strip() for stream in (done.stdout, done.stderr))
    if done.stopped:
        return Said(False, f"{name} was stopped{f' after {TIMEOUT_SECONDS} s' if done.timed_out else ''}.")
    if done.exit_code:
        return Said(False, f"{name} failed (exit {done.exit_code}). {err or out}".rstrip())
    return Said(True, out)
